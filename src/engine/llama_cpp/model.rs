//! llama.cpp's weights, KV cache and buffers, layer by layer.

use super::cache::{self, Cells, LayerCache};
use super::compute::{self, GpuRole};
use super::settings::{LlamaSettings, ProjectorPlace};
use super::weights::{ModelFile, SortedWeights};
use super::{checks, projector, weights};
use crate::caveat::Caveats;
use crate::engine::weights::{LayerWeights, Share, Weights};
use crate::error::Result;
use crate::model::{DraftKind, Model, Upload};
use crate::placement::{LayerSequence, Reads, Usage};
use crate::quant::Quant;
use crate::units::{Bytes, Tokens};

/// The CUDA context, cuBLAS and a scratch pool, which no log shows. Anything from 250 to 700 MiB
/// agrees with the published runs that fitted and those that did not.
pub(in crate::engine) const RUNTIME: Bytes = Bytes::mib(400);

/// What stays off the GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::engine) struct Offload {
    /// `-ngl`, which counts from the output head backwards.
    pub gpu_layers: usize,
    /// `--n-cpu-moe`.
    pub cpu_moe: usize,
    /// Whether `--override-tensor` keeps any tensors in RAM.
    pub overrides: bool,
    /// `--no-kv-offload`.
    pub kv_cache: bool,
}

/// One quantization of a model under some settings, at any context.
#[derive(Clone)]
pub(in crate::engine) struct LlamaModel<'a> {
    pub model: &'a Model,
    pub settings: LlamaSettings,
    pub caveats: Caveats,
    pub quant: Quant,
    /// How the name starts of a file that is yet to be made.
    pub stem: String,
    /// The file that the command names, if that is someone's upload.
    pub upload: Option<&'a Upload>,
    pub batch: u64,
    /// What the projector takes, on the first GPU or in RAM.
    pub projector: Usage,
    pub(super) weights: Weights,
    pub(super) draft: Option<LlamaDraft<'a>>,
    /// The part of `weights` that `--override-tensor` keeps in RAM.
    overridden: Weights,
    /// The part of `weights` that every GPU holds whole when tensors are split.
    pub(super) mirrored: Weights,
    /// What `--override-tensor` puts on particular GPUs, which is not among `weights`.
    pub(super) pinned: Vec<(usize, Usage)>,
    /// Runs of layers whose caches are alike, since searches size them thousands of times.
    caches: Vec<(LayerCache, usize)>,
    compute: compute::Shape,
}

/// A draft for speculative decoding.
#[derive(Clone)]
pub(super) struct LlamaDraft<'a> {
    pub method: DraftKind,
    /// The draft's own file. It is `None` for an MTP layer inside the model's file.
    pub llama: Option<Box<LlamaModel<'a>>>,
}

impl<'a> LlamaModel<'a> {
    pub(super) fn without_draft(
        model: &'a Model,
        file: ModelFile<'a>,
        batch: u64,
        mut settings: LlamaSettings,
    ) -> Result<Self> {
        let (build, ModelFile { quant, upload, stem, .. }) = (settings.build, file.clone());
        let architecture = model.gguf_architecture.as_ref();
        if architecture.is_some_and(|it| build.without_flash_attention.contains(&it.name())) {
            settings.flash_attn = Some(false);
        }
        checks::check_model(model, &quant, build)?;
        cache::check_types(model, &settings)?;
        let mut caveats = model.caveats.clone();
        checks::flag_unsupported_model(model, build, &mut caveats);
        let SortedWeights { in_layers: weights, in_ram: overridden, mirrored, pinned } =
            weights::gather(model, &file, &settings, &mut caveats);
        let cache_of = |layer| LayerCache::of(model, layer, settings.cache_types, build);
        let caches: Vec<_> = model.layers.iter().map(cache_of).collect();
        let window = caches.iter().filter_map(|cache| cache.window).max();
        Ok(Self {
            stem,
            model,
            caveats,
            quant,
            upload,
            batch,
            projector: projector::usage(model, &settings),
            weights,
            draft: None,
            overridden,
            mirrored,
            pinned,
            caches: caches.chunk_by(PartialEq::eq).map(|run| (run[0], run.len())).collect(),
            compute: compute::Shape::of(model, window, build),
            settings,
        })
    }

    /// The MTP layers of the file. `-ngl` and `-ts` count them even when they are not loaded.
    fn prediction_layers(&self) -> usize {
        let is_kept = !self.model.gguf_files.is_empty()
            || self.model.gguf_architecture.as_ref().is_some_and(|it| {
                it.keeps_prediction_layers(self.settings.build.has_late_converter)
            });
        if is_kept { self.model.prediction_layers } else { 0 }
    }

    pub(in crate::engine) fn has_mtp_layer(&self) -> bool {
        self.weights.skipped > Bytes::ZERO && self.prediction_layers() > 0
    }

    /// The `-ngl` that offloads everything: the layers, any MTP layers, and the output head.
    pub(in crate::engine) fn layer_count(&self) -> usize {
        self.weights.layers.len() + self.prediction_layers() + 1
    }

    pub(in crate::engine) fn fully_on_gpus(&self) -> Offload {
        Offload { gpu_layers: self.layer_count(), cpu_moe: 0, overrides: false, kv_cache: false }
    }

    pub(in crate::engine) fn has_sliding_layers(&self) -> bool {
        self.caches.iter().any(|(cache, _)| cache.window.is_some())
    }

    pub(super) fn overrides_any_tensor(&self) -> bool {
        let mut blocks = self.overridden.layers.iter().chain([&self.overridden.output]);
        blocks.any(|block| block.bytes() > Bytes::ZERO)
    }

    pub(super) fn cells(&self, context: Tokens) -> Cells {
        Cells::new(self.model, context, self.batch, &self.settings)
    }

    /// For each layer, its KV cache if it attends to the whole context, and otherwise zero.
    pub(in crate::engine) fn full_attention_caches(&self, context: Tokens) -> Vec<Bytes> {
        let cells = self.cells(context);
        let runs = self.caches.iter().flat_map(|(cache, count)| {
            let bytes = if cache.window.is_none() { cache.kv_bytes(&cells) } else { Bytes::ZERO };
            std::iter::repeat_n(bytes, *count)
        });
        runs.collect()
    }

    /// The layers that go on `gpus` GPUs, each GPU's own buffers, and what stays in RAM, without
    /// a draft. `state_copies` are extra copies of each recurrent state.
    pub(super) fn own_layers(
        &self,
        context: Tokens,
        offload: Offload,
        gpus: usize,
        state_copies: u64,
    ) -> LayerSequence {
        let cells = self.cells(context);
        let mut ram = Ram::default();
        ram.usage.weights = self.weights.input;
        let first_on_gpu = self.layer_count().saturating_sub(offload.gpu_layers);
        let mut layers = Vec::with_capacity(self.layer_count());
        let mut f16_cache_copy = Bytes::ZERO;

        let mut blocks = self.weights.layers.iter().zip(&self.overridden.layers).enumerate();
        for (cache, count) in &self.caches {
            let bytes = cache.bytes(&cells);
            let cached = Usage {
                cache: bytes + cache.state * cells.sequences * state_copies,

                ..Usage::default()
            };
            f16_cache_copy = f16_cache_copy.max(cache.f16_copy(&cells));
            for (index, (block, overridden)) in blocks.by_ref().take(*count) {
                let is_on_gpu = index >= first_on_gpu;
                let overridden =
                    if offload.overrides { *overridden } else { LayerWeights::default() };
                let dense_in_ram = if is_on_gpu { overridden.dense } else { block.dense };
                let has_experts_on_gpu = is_on_gpu && index >= offload.cpu_moe;
                let experts_in_ram =
                    if has_experts_on_gpu { overridden.experts } else { block.experts };
                let mut layer = ram.take(dense_in_ram, block.dense);
                layer.add_layer(&ram.take(experts_in_ram, block.experts));
                let cache_holder =
                    if is_on_gpu && !offload.kv_cache { &mut layer } else { &mut ram.usage };
                cache_holder.add_layer(&cached);
                if is_on_gpu {
                    layers.push(layer);
                }
            }
        }
        let mtp_layers_on_gpu = self.prediction_layers().min(offload.gpu_layers.saturating_sub(1));
        layers.extend(std::iter::repeat_n(Usage::default(), mtp_layers_on_gpu));
        layers.extend(self.output_layer(offload, &mut ram));

        let is_pipelined = gpus > 1 && offload == self.fully_on_gpus() && self.pinned.is_empty();
        let mut on_first_gpu = Usage { weights: self.weights.extras, ..Usage::default() };
        let projector_holder = match self.settings.projector {
            ProjectorPlace::Gpu => &mut on_first_gpu,
            ProjectorPlace::Ram | ProjectorPlace::NotLoaded => &mut ram.usage,
        };
        projector_holder.add_layer(&self.projector);
        projector_holder.overhead += self.projector.overhead;

        let types = self.settings.cache_types;
        let is_quantized = types.keys.is_quantized() || types.values.is_quantized();
        let has_scratch = self.settings.build.has_wide_compute_buffer && is_quantized;
        let scratch = if has_scratch { f16_cache_copy } else { Bytes::ZERO };
        LayerSequence::new(layers, ram.usage, |is_first, has_output| {
            let mut usage = if is_first { on_first_gpu } else { Usage::default() };
            let largest_tensor_from_ram = if is_first { ram.largest_tensor } else { Bytes::ZERO };
            let role = GpuRole {
                is_first,
                has_output,
                is_pipelined,
                largest_tensor_from_ram,
                f16_cache_copy,
            };
            usage.compute += self.compute.buffer(&cells, &self.settings, &role);
            usage.overhead += RUNTIME + scratch;
            usage
        })
        .with_pinned(&self.pinned, gpus)
    }

    /// The output head, if it is on a GPU.
    fn output_layer(&self, offload: Offload, ram: &mut Ram) -> Option<Usage> {
        let (output, tied) = (self.weights.output.dense, self.weights.tied);
        if offload.gpu_layers == 0 {
            // A tied head is the embedding, which is in RAM already.
            let head =
                Share { bytes: Bytes::ZERO, reads: Reads::dense(tied), largest_tensor: tied };
            ram.take(output, output);
            ram.take(head, head);
            return None;
        }
        let in_ram =
            if offload.overrides { self.overridden.output.dense } else { Share::default() };
        let mut layer = ram.take(in_ram, output);
        layer.add_layer(&Usage { weights: tied, reads: Reads::dense(tied), ..Usage::default() });
        Some(layer)
    }

    /// The compute buffer of a GPU that holds the whole model, with an F16 cache.
    pub(super) fn compute_on_one_gpu(&self, cells: &Cells) -> Bytes {
        let role = GpuRole {
            is_first: true,
            has_output: true,
            is_pipelined: false,
            largest_tensor_from_ram: Bytes::ZERO,
            f16_cache_copy: Bytes::ZERO,
        };
        self.compute.buffer(cells, &self.settings, &role)
    }
}

/// The weights and caches that stay in RAM.
#[derive(Default)]
struct Ram {
    usage: Usage,
    largest_tensor: Bytes,
}

impl Ram {
    /// Moves `part` of `whole` to RAM, and returns the rest.
    fn take(&mut self, part: Share, whole: Share) -> Usage {
        self.usage.weights += part.bytes;
        self.usage.reads += part.reads;
        self.largest_tensor = self.largest_tensor.max(part.largest_tensor);
        Usage {
            weights: whole.bytes - part.bytes,
            reads: whole.reads - part.reads,
            ..Usage::default()
        }
    }
}
