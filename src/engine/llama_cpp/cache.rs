//! llama.cpp's KV cache and recurrent state (`llama-kv-cache*.cpp`, `llama-memory-recurrent.cpp`).

use super::builds::Build;
use super::settings::{CacheTypes, DEFAULT_UBATCH, LlamaSettings, cache_type_name};
use crate::engine::CacheType;
use crate::error::{Error, Result};
use crate::model::{Kind, Layer, Model};
use crate::units::{Bytes, Tokens};

/// Cell counts are rounded up to this.
pub(super) const PADDING: u64 = 256;

/// The cells of the KV cache, one for each token. Sequences have a stream each, or share one.
pub(super) struct Cells {
    pub per_stream: u64,
    pub ubatch: u64,
    pub streams: u64,
    pub sequences: u64,
    swa_full: bool,
}

impl Cells {
    pub(super) fn new(
        model: &Model,
        context: Tokens,
        batch: u64,
        settings: &LlamaSettings,
    ) -> Self {
        let streams = if settings.kv_unified { 1 } else { batch };
        let asked = context.get() * batch;
        let per_stream = (asked.next_multiple_of(PADDING) / streams).next_multiple_of(PADDING);
        let ubatch = ubatch_flag(model, context, settings).min(asked);
        Self {
            per_stream: if reads_whole_input(model, settings) { ubatch } else { per_stream },
            ubatch,
            streams,
            sequences: settings.server_slots.unwrap_or(batch),
            swa_full: settings.swa_full,
        }
    }

    /// One stream's cells in a layer with this sliding window, or with none.
    pub(super) fn in_stream(&self, window: Option<Tokens>) -> u64 {
        match window {
            Some(window) if !self.swa_full => {
                let cells = window.get() * (self.sequences / self.streams) + self.ubatch;
                cells.min(self.per_stream).next_multiple_of(PADDING)
            }
            _ => self.per_stream,
        }
    }
}

/// The value of `-ub`. An encoder refuses an input that is longer than one micro-batch.
pub(super) fn ubatch_flag(model: &Model, context: Tokens, settings: &LlamaSettings) -> u64 {
    let needed = if reads_whole_input(model, settings) { context.get() } else { 0 };
    settings.ubatch.unwrap_or(DEFAULT_UBATCH.max(needed))
}

fn reads_whole_input(model: &Model, settings: &LlamaSettings) -> bool {
    model.kind == Kind::Encoder && settings.build.encodes_whole_input
}

/// What one layer caches.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct LayerCache {
    per_cell: Bytes,
    /// A cell's keys and values at 16 bits, counting only those that are stored in another type.
    f16_copy_per_cell: Bytes,
    pub window: Option<Tokens>,
    /// One sequence's recurrent state.
    pub state: Bytes,
}

impl LayerCache {
    pub(super) fn of(model: &Model, layer: &Layer, types: CacheTypes, build: Build) -> Self {
        let attention = if model.kind == Kind::Encoder { None } else { layer.attention };
        let is_expanded = model.gguf_architecture.as_ref().is_some_and(|it| it.expands_latent());
        let (keys, values) = attention.map_or((0, 0), |it| match it.latent {
            Some(head) if is_expanded => {
                (it.query_width(), it.heads.saturating_mul(head.value_dim))
            }
            _ => (it.key_width.saturating_mul(it.caches), it.value_width.saturating_mul(it.caches)),
        });
        let indexed = layer.summaries.iter().filter(|_| build.has_sparse_attention);
        let indexer_keys = indexed.map(|it| it.width / it.ratio).sum();
        let f16_copy = |kind, count| match kind {
            CacheType::F16 => Bytes::ZERO,
            _ => Bytes::new(count) * 2,
        };
        let honours_windows = model
            .gguf_architecture
            .as_ref()
            .is_none_or(|known| known.honours_windows(model.layers.len()));
        // Always F32, and the convolution keeps all but the newest of its inputs.
        let state = layer.state.map_or(Bytes::ZERO, |state| {
            let inputs =
                Bytes::product(&[state.conv_channels, state.conv_kernel.saturating_sub(1)]);
            (inputs + Bytes::new(state.recurrent)) * 4
        });
        Self {
            per_cell: types.keys.bytes(keys)
                + types.keys.bytes(indexer_keys)
                + types.values.bytes(values),
            f16_copy_per_cell: f16_copy(types.keys, keys) + f16_copy(types.values, values),
            window: if honours_windows { attention.and_then(|it| it.span.window()) } else { None },
            state,
        }
    }

    pub(super) fn kv_bytes(&self, cells: &Cells) -> Bytes {
        self.per_cell * cells.in_stream(self.window) * cells.streams
    }

    pub(super) fn bytes(&self, cells: &Cells) -> Bytes {
        self.kv_bytes(cells) + self.state * cells.sequences
    }

    /// The F16 copy through which flash attention reads one stream of a cache of another type.
    pub(super) fn f16_copy(&self, cells: &Cells) -> Bytes {
        self.f16_copy_per_cell * cells.in_stream(self.window)
    }
}

/// The checks on cache types that `llama_init_from_model` makes.
pub(super) fn check_types(model: &Model, settings: &LlamaSettings) -> Result<()> {
    let CacheTypes { keys, values } = settings.cache_types;
    let option = |half: &str, kind| {
        let name = cache_type_name(kind);
        if keys == values {
            format!("--kv-type {name}")
        } else {
            format!("--cache-type-{half} {name}")
        }
    };
    let refuse = |why: String, hint| Err(Error::usage(why).with_hint(hint));
    if values.is_quantized() && !settings.flash_attn() {
        let why = format!("{} needs flash attention in llama.cpp", option("v", values));
        return refuse(why, "leave out --flash-attn off, or use --kv-type f16");
    }
    let is_latent = model.attentions().any(|attention| attention.latent.is_some());
    if is_latent && keys != values {
        let why = "--cache-type-k and --cache-type-v differ, and latent attention (MLA) has one cache for both";
        return refuse(why.into(), "give both the same type with --kv-type");
    }
    for (half, kind) in [("k", keys), ("v", values)] {
        if kind == CacheType::Fp8 && (is_latent || !settings.build.has_fp8_cache) {
            let why = format!("{} needs build 12651 and a model without MLA", option(half, kind));
            return refuse(why, "use --kv-type q8_0");
        }
        let mut lengths = model.attentions().map(|it| match (it.latent, half) {
            (Some(_), _) => it.key_width,
            (None, "k") => it.head_dim(),
            (None, _) => it.value_width / it.kv_heads.max(1),
        });
        if let Some(length) = lengths.find(|&length| !kind.blocks().divides(length)) {
            let option = option(half, kind);
            let why =
                format!("{option} has blocks of 32, and this model's heads are {length} long");
            return refuse(why, "use --kv-type f16");
        }
    }
    Ok(())
}
