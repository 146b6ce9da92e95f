//! One cell of a table: a quantization at a context, and how it fares on each rig.

use schemars::JsonSchema;
use serde::Serialize;

use crate::advice::TableCell;
use crate::caveat::Bases;
use crate::engine::{Details, Engine, OllamaStatus};
use crate::model::Download;
use crate::placement::{Device, Verdict};
use crate::planner::Finding;
use crate::quant::quality::Quality;
use crate::report::{Unit, words};
use crate::speed::Load;
use crate::units::{Bytes, Tokens};

/// The model in one quantization and at one context, on one GPU that is large enough.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Estimate {
    /// The engine whose figures these are.
    pub engine: Engine,
    /// The release or build that is modelled.
    pub engine_version: String,
    /// The quantization's canonical name.
    pub quant: String,
    /// Tokens in each sequence.
    pub context: Tokens,
    /// Sequences held at once.
    pub batch: u64,
    /// The type of the cache.
    pub kv_type: String,
    /// All tensors, a projector's included.
    pub weights_bytes: Bytes,
    /// The weights that the engine keeps in RAM in any case.
    pub host_weights_bytes: Bytes,
    /// Keys, values and recurrent state.
    pub cache_bytes: Bytes,
    /// Working memory.
    pub compute_bytes: Bytes,
    /// The runtime's own memory, such as the CUDA context.
    pub overhead_bytes: Bytes,
    /// What the GPU holds: the weights that are not in RAM, and the three other parts.
    pub total_bytes: Bytes,
    /// How far each part can be trusted.
    pub basis: Bases,
    /// One for each rig, in order.
    pub fits: Vec<Fit>,
    /// What the quantization typically costs; `None` if no measurement covers it.
    pub quality: Option<Quality>,
    /// Where this quantization can be had, if that is not the model's own repository.
    pub download: Option<Download>,
    /// What the draft model adds to the GPU. It is already counted in the totals.
    pub draft_bytes: Option<Bytes>,
}

/// An estimate on one rig.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Fit {
    /// The rig's canonical name.
    pub gpu: String,
    /// The number of its GPUs.
    pub count: usize,
    /// Whether the rig, as given, runs it.
    pub verdict: Verdict,
    /// Why, in words.
    pub reason: String,
    /// The fewest such GPUs that hold everything; `None` if no number does, or none can be added.
    pub cards_needed: Option<usize>,
    /// The longest context that fits with headroom; zero if none does.
    pub longest_context: Option<Tokens>,
    /// What lands on each GPU.
    pub devices: Vec<Device>,
    /// What lands in RAM.
    pub host_bytes: Bytes,
    /// The layers on the GPUs. llama.cpp counts the output as one.
    pub gpu_layers: Option<usize>,
    /// llama.cpp's `--n-cpu-moe`.
    pub cpu_moe_layers: Option<usize>,
    /// The tensor-parallel size, under vLLM and SGLang.
    pub tensor_parallel: Option<usize>,
    /// The pipeline-parallel size, under vLLM and SGLang.
    pub pipeline_parallel: Option<usize>,
    /// The KV pool on the fullest GPU, recurrent state included, under vLLM and SGLang.
    pub kv_pool_bytes: Option<Bytes>,
    /// How many sequences of this context the KV pools of all replicas hold.
    pub max_sequences: Option<u64>,
    /// The speed of generation, for one sequence with its context full. It counts a draft's gain.
    pub tokens_per_second: Option<f64>,
    /// The command that starts it with this placement.
    pub command: Option<String>,
    /// The tokens that one replica's KV pool holds, under vLLM and SGLang.
    pub kv_pool_tokens: Option<Tokens>,
    /// The replicas, under vLLM and SGLang.
    pub data_parallel: Option<usize>,
    /// SGLang's share of each GPU for the weights and the KV pool.
    pub mem_fraction_static: Option<f64>,
    /// What Ollama picks, and what `ollama ps` shows.
    pub ollama: Option<OllamaStatus>,
    /// Sentences that go with the command, such as how to make a file that it names.
    pub notes: Vec<String>,
    /// The length of the prompt that the speeds are for.
    pub prompt_tokens: Option<Tokens>,
    /// The speed of reading that prompt, on an idle server.
    pub prompt_tokens_per_second: Option<f64>,
    /// What several users get.
    pub load: Option<Load>,
    /// Says which of the speeds no published run backs; `None` if all are backed.
    pub untested: Option<String>,
    /// The time that the prompt takes.
    pub prompt_seconds: Option<f64>,
    /// All that the set-up needs, against the rig's GPUs as one. It is given where the rig does not
    /// hold the set-up, and `devices` have only the part that was placed, or nothing.
    pub need: Option<Device>,
    /// The memory of all of the rig's GPUs, less what other programs hold.
    pub available_bytes: Bytes,
}

impl Estimate {
    pub(crate) fn of(cell: &TableCell) -> Self {
        let first @ Finding { setup, profile, footprint, .. } = cell.first();
        Self {
            engine: setup.engine,
            engine_version: profile.version.clone(),
            quant: setup.quant.to_string(),
            context: setup.context,
            batch: setup.batch(),
            kv_type: profile.cache_name.clone(),
            weights_bytes: footprint.weights(),
            host_weights_bytes: footprint.host_weights,
            cache_bytes: footprint.gpu.cache,
            compute_bytes: footprint.gpu.compute,
            overhead_bytes: footprint.gpu.overhead,
            total_bytes: first.total(),
            basis: first.basis(),
            fits: cell.0.iter().map(Fit::of).collect(),
            quality: first.quality,
            download: profile.download.clone(),
            draft_bytes: footprint.draft,
        }
    }
}

impl Fit {
    pub(super) fn of(finding @ Finding { setup, outcome, .. }: &Finding) -> Self {
        let Details { gpu_layers, cpu_moe_layers, pool, ollama, .. } = outcome.details;
        Self {
            gpu: setup.machine.rig.name(),
            count: setup.machine.budgets.len(),
            verdict: outcome.verdict,
            reason: words::reasons(outcome, Unit::default()),
            cards_needed: finding.cards_needed,
            longest_context: finding.longest_context,
            devices: finding.devices(),
            host_bytes: outcome.ram(),
            gpu_layers,
            cpu_moe_layers,
            tensor_parallel: pool.map(|it| it.layout.tensor),
            pipeline_parallel: pool.map(|it| it.layout.pipeline),
            kv_pool_bytes: pool.map(|it| it.bytes),
            max_sequences: pool.and_then(|it| it.sequences),
            tokens_per_second: outcome.tokens_per_second(),
            command: outcome.command.clone(),
            kv_pool_tokens: pool.and_then(|it| it.tokens),
            data_parallel: pool.map(|it| it.layout.data),
            mem_fraction_static: pool.and_then(|it| it.static_fraction),
            ollama,
            notes: words::notes(&outcome.notes),
            prompt_tokens: outcome.prompt_speed().map(|it| it.exchange.prompt),
            prompt_tokens_per_second: outcome.prompt_speed().map(|it| it.per_second),
            load: outcome.load().map(|it| it.at_price(setup.price_per_hour())),
            untested: words::untested([finding].into_iter()),
            prompt_seconds: outcome.prompt_speed().map(|it| it.seconds()),
            need: finding.unmet_need(),
            available_bytes: setup.machine.free(),
        }
    }
}
