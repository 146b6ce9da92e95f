//! vLLM's memory on each GPU, and what is left of it for the KV pool (`v1/worker/gpu_worker.py`).

use super::launch::{Scheduler, VllmLaunch};
use super::release::PoolRule;
use super::server::VllmServer;
use crate::caveat::{Phrase, phrase};
use crate::engine::serving::gpus::GpuClass;
use crate::engine::serving::{Layout, Need, Stage, StageUsage};
use crate::hardware::Vendor;
use crate::model::Kind;
use crate::placement::{GpuBudget, Usage};
use crate::units::{Bytes, Tokens};

/// CUDA graphs for all batch sizes up to 512: 0.6 to 1.8 GiB for 28 to 80 layers in H100 logs.
const GRAPHS_PER_LAYER: Bytes = Bytes::mib(24);
const LARGEST_GRAPH: u64 = 512;

/// What each GPU of one pipeline stage holds, with the parts of its overhead.
#[derive(Clone, Copy, Debug)]
pub(super) struct StageMemory {
    pub usage: StageUsage,
    pub need: Need,
    /// In use before loading, and so outside vLLM's budget.
    context: Bytes,
    libraries: Bytes,
    graphs: Bytes,
}

impl VllmServer<'_> {
    /// On one GPU that is large enough, with an H100's defaults.
    pub(super) fn on_one_gpu(&self, context: Tokens) -> Usage {
        let (layout, usual) = (Layout::ONE_GPU, Scheduler::H100);
        let scheduler = self.scheduler(usual, context, layout);
        let generation = GpuClass::H100.generation;
        let launch =
            VllmLaunch { context, layout, generation, offload: Bytes::ZERO, scheduler, usual };
        self.memory(&launch, &self.setup.stages(layout, GpuClass::H100)[0], GpuClass::H100)
            .usage
            .gpu
    }

    pub(super) fn memory(
        &self,
        launch: &VllmLaunch,
        stage: &Stage,
        class: GpuClass,
    ) -> StageMemory {
        let layout = launch.layout;
        let offloaded = launch.offload.min(stage.layer_weights);
        let read_from_host =
            stage.reads.scaled(offloaded.as_f64() / stage.weights.as_f64().max(1.0));
        let need = self.need(launch, stage);

        let sharing_layers = layout.tensor * self.linked_replicas(layout);
        let context = class.context(sharing_layers * layout.pipeline);
        // What cuBLAS and NCCL allocate while the model is profiled, in published logs.
        let libraries = Bytes::mib(match sharing_layers {
            1 if class.is_large => 256,
            1 => 96,
            _ if class.has_fast_links => 2150,
            _ => 320,
        });
        let graphs = self.graphs(stage.layer_count(), launch.scheduler.sequences);
        let gpu = Usage {
            weights: stage.weights - offloaded,
            cache: need.for_batch(self.setup.batch_per_replica(layout)),
            compute: self.activation_peak(launch, stage)
                + self.rope_table()
                + self.sparse_workspace(launch.context),
            overhead: context + libraries + graphs,
            reads: stage.reads - read_from_host,
        };
        let host = Usage { weights: offloaded, reads: read_from_host, ..Usage::default() };
        StageMemory { usage: StageUsage { gpu, host }, need, context, libraries, graphs }
    }

    /// The replicas that exchange tokens. Those of a dense model are independent.
    fn linked_replicas(&self, layout: Layout) -> usize {
        if self.setup.model.dims.experts > 0 { layout.data } else { 1 }
    }

    /// The profiling run: the image encoder, a full batch of tokens through a layer, and then
    /// sampling for every sequence.
    fn activation_peak(&self, launch: &VllmLaunch, stage: &Stage) -> Bytes {
        let (model, width, ways) =
            (self.setup.model, self.setup.width(), launch.layout.tensor as u64);
        let Scheduler { tokens, sequences } = launch.scheduler;
        // Experts get the tokens of the other replicas too, and send as many back.
        let hidden_copies = 4 + 2 * (self.linked_replicas(launch.layout) as u64 - 1);
        let per_token =
            Bytes::new(self.widest_ffn) * 3 / ways + Bytes::new(model.dims.hidden) * hidden_copies;
        let mut peak = per_token * tokens * width;
        if stage.is_last && model.kind != Kind::Encoder {
            let logits = Bytes::product(&[
                self.settings.release.sampler_bytes(),
                sequences,
                model.dims.vocab,
            ]);
            peak = peak.max(logits + Bytes::product(&[tokens, model.dims.hidden, width]));
        }
        match self.vision {
            Some(vision) if stage.is_first => {
                let (encoder, output) =
                    vision.profile(launch.scheduler, launch.context, ways, width);
                peak.max(encoder) + output
            }
            _ => peak,
        }
    }

    /// Sparse attention gathers the latents of whole prompts at 16 bits, and its indexer their keys,
    /// in memory that is reserved at the start (`v1/attention/backends/mla/flashmla_sparse.py`).
    fn sparse_workspace(&self, context: Tokens) -> Bytes {
        let setup = &self.setup;
        if !setup.has_sparse_latent_attention() || setup.has_compressed_cache() {
            return Bytes::ZERO;
        }
        let latent = setup.model.attentions().map(|it| it.key_width).max().unwrap_or(0);
        let contexts = self.settings.release.sparse_workspace_contexts(context);
        Bytes::product(&[contexts, context.get(), latent, 2])
    }

    /// Sines and cosines for every position that the model declares.
    fn rope_table(&self) -> Bytes {
        let model = self.setup.model;
        match (model.attentions().next(), model.dims.max_context) {
            (Some(attention), Some(positions)) if model.mechanics.rotary => {
                let rotated = attention.latent.map_or(attention.head_dim(), |head| head.rope_dim);
                Bytes::product(&[positions.get(), rotated, self.setup.width()])
            }
            _ => Bytes::ZERO,
        }
    }

    fn graphs(&self, layers: u64, sequences: u64) -> Bytes {
        if self.settings.enforce_eager {
            return Bytes::ZERO;
        }
        let decoded = sequences * (1 + self.setup.draft_tokens());
        let largest = (2 * decoded).clamp(LARGEST_GRAPH / 4, LARGEST_GRAPH);
        GRAPHS_PER_LAYER * layers * largest / LARGEST_GRAPH
    }

    /// What counts against the budget before the pool does.
    pub(super) fn beside_the_pool(&self, memory: &StageMemory) -> Bytes {
        let counts_graphs = self.settings.release.sizing() != PoolRule::Profiled;
        let Usage { weights, compute, .. } = memory.usage.gpu;
        weights
            + memory.libraries
            + compute
            + if counts_graphs { memory.graphs } else { Bytes::ZERO }
    }

    /// vLLM's "Available KV cache memory" on a GPU, or why it does not get that far.
    pub(super) fn pool(&self, memory: &StageMemory, gpu: &GpuBudget) -> Result<Bytes, Phrase> {
        let (release, peak) = (self.settings.pool_release(), memory.usage.gpu.compute);
        let utilization = self.settings.utilization.unwrap_or(release.default_utilization());
        let (budget, free) = (gpu.gpu.capacity.scaled(utilization), gpu.free() - memory.context);

        if release.sizing() != PoolRule::Extensible && free < budget {
            return Err(phrase![
                "vLLM refuses to start: only ",
                free,
                " are free, under its budget of ",
                budget,
                "; lower --gpu-memory-utilization"
            ]);
        }
        if let Some(fixed) = self.settings.kv_cache_memory {
            let room = free - memory.usage.gpu.weights - memory.libraries - peak - memory.graphs;
            if fixed > room {
                return Err(phrase![
                    "vLLM runs out of memory: --kv-cache-memory is ",
                    fixed,
                    ", and only ",
                    room,
                    " are left"
                ]);
            }
            return Ok(fixed);
        }
        let least_margin = Bytes::gib(if gpu.gpu.vendor == Some(Vendor::Amd) { 3 } else { 1 });
        let usable = match release.sizing() {
            PoolRule::Profiled | PoolRule::ProfiledWithGraphs => budget,
            PoolRule::Extensible => budget.min(free - peak.scaled(0.75).max(least_margin)),
        };
        Ok(usable - self.beside_the_pool(memory))
    }
}
