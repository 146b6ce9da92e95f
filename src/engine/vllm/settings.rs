//! vLLM's options.

use super::release::Release;
use crate::engine::options::ENGINE_VERSION;
use crate::engine::serving::options::{
    AVERAGE_CONTEXT, DATA_PARALLEL, EXPERT_PARALLEL, NO_PREFIX_CACHING, PIPELINE_PARALLEL,
    ServingSettings, TENSOR_PARALLEL,
};
use crate::engine::{Stated, Workload};
use crate::error::{Error, Result};
use crate::limits;
use crate::options::workload::{DRAFT, DRAFT_TOKENS};
use crate::options::{NamedOption, OptionList, values};
use crate::units::Bytes;

pub(super) const GPU_MEMORY_UTILIZATION: NamedOption<f64> = NamedOption::new(
    "gpu-memory-utilization",
    "SHARE",
    "The share of each GPU that vLLM may use [default: the release's]",
    |text| values::between(text, 0.01..=1.0),
);
pub(super) const KV_CACHE_MEMORY: NamedOption<Bytes> =
    NamedOption::new("kv-cache-memory", "SIZE", "Fix the KV pool on each GPU", str::parse);
pub(super) const MAX_NUM_SEQS: NamedOption<u64> = NamedOption::up_to::<{ limits::BATCH }>(
    "max-num-seqs",
    "The most sequences in a step [default: by the GPU's size]",
);
pub(super) const MAX_NUM_BATCHED_TOKENS: NamedOption<u64> = NamedOption::up_to::<{ limits::CONTEXT }>(
    "max-num-batched-tokens",
    "The most tokens in a step [default: by the GPU's size]",
);
pub(super) const ENFORCE_EAGER: NamedOption<bool> =
    NamedOption::switch("enforce-eager", "Capture no CUDA graphs");
pub(super) const LANGUAGE_MODEL_ONLY: NamedOption<bool> =
    NamedOption::switch("language-model-only", "Load no vision or audio encoder");
pub(super) const DECODE_CONTEXT_PARALLEL: NamedOption<usize> = NamedOption::new(
    "decode-context-parallel",
    "N",
    "Share a KV cache among N of the GPUs that would each hold a copy",
    values::gpu_count,
)
.hidden_aliases(&["decode-context-parallel-size", "dcp"]);
pub(super) const CPU_OFFLOAD_GB: NamedOption<f64> = NamedOption::new(
    "cpu-offload-gb",
    "GIB",
    "Fix the GiB of each GPU's weights that stay in RAM",
    |text| values::between(text, 0.0..=1e6),
);

pub(super) const OPTIONS: OptionList = &[
    &ENGINE_VERSION, &GPU_MEMORY_UTILIZATION, &KV_CACHE_MEMORY, &MAX_NUM_SEQS,
    &MAX_NUM_BATCHED_TOKENS, &ENFORCE_EAGER, &LANGUAGE_MODEL_ONLY, &NO_PREFIX_CACHING,
    &TENSOR_PARALLEL, &PIPELINE_PARALLEL, &DATA_PARALLEL, &EXPERT_PARALLEL,
    &DECODE_CONTEXT_PARALLEL, &AVERAGE_CONTEXT, &DRAFT, &DRAFT_TOKENS, &CPU_OFFLOAD_GB,
];

#[derive(Clone, Debug)]
pub(in crate::engine) struct VllmSettings {
    pub(super) release: Release,
    pub serving: ServingSettings,
    pub utilization: Option<f64>,
    pub kv_cache_memory: Option<Bytes>,
    pub max_num_seqs: Option<u64>,
    pub max_num_batched_tokens: Option<u64>,
    pub enforce_eager: bool,
    pub language_model_only: bool,
    pub decode_context_parallel: u64,
    pub cpu_offload: Option<Bytes>,
    /// `--max-model-len auto`, which takes the longest context that the pool holds.
    pub fits_context: bool,
    pub chunks_prefill: bool,
    pub block_size: Option<u64>,
    pub max_lora_rank: Option<u64>,
}

impl VllmSettings {
    /// A pool of a fixed size cannot be extensible, so the rule and the default share before that hold.
    pub(super) fn pool_release(&self) -> Release {
        if self.kv_cache_memory.is_some() {
            self.release.min(Release::LAST_PROFILED)
        } else {
            self.release
        }
    }
    pub(super) fn read(workload: &Workload) -> Result<Self> {
        if let Some(Stated::Vllm(stated)) = workload.stated.as_deref() {
            return Ok(stated.clone());
        }
        let options = &workload.options;
        let release = match options.get(&ENGINE_VERSION)? {
            Some(version) => version.parse().map_err(Error::usage)?,
            None => Release::MODELLED,
        };
        Ok(Self {
            release,
            serving: ServingSettings::read(options)?,
            utilization: options.get(&GPU_MEMORY_UTILIZATION)?,
            kv_cache_memory: options.get(&KV_CACHE_MEMORY)?,
            max_num_seqs: options.get(&MAX_NUM_SEQS)?,
            max_num_batched_tokens: options.get(&MAX_NUM_BATCHED_TOKENS)?,
            enforce_eager: options.is_on(&ENFORCE_EAGER),
            language_model_only: options.is_on(&LANGUAGE_MODEL_ONLY),
            decode_context_parallel: options.get(&DECODE_CONTEXT_PARALLEL)?.unwrap_or(1) as u64,
            cpu_offload: options.get(&CPU_OFFLOAD_GB)?.map(|gib| Bytes::gib(1).scaled(gib)),
            fits_context: false,
            chunks_prefill: true,
            block_size: None,
            max_lora_rank: None,
        })
    }
}
