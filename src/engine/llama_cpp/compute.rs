//! llama.cpp's compute buffer: the most that one micro-batch has alive at any point of the graph.

use super::builds::Build;
use super::cache::Cells;
use super::settings::LlamaSettings;
use crate::model::{Ffn, Kind, Model};
use crate::units::{Bytes, Tokens};

/// A pipeline keeps this many copies of whatever enters or leaves a GPU (`GGML_SCHED_MAX_COPIES`).
const PIPELINE_COPIES: f64 = 4.0;

/// The widths that the buffer depends on, in floats for each token.
#[derive(Clone)]
pub(super) struct Shape {
    hidden: f64,
    vocab: f64,
    heads: f64,
    /// All heads' queries.
    queries: f64,
    /// The feed-forward block's peak.
    ffn: f64,
    /// The queries of latent attention, before and after they absorb the key projection.
    latent_queries: f64,
    /// Sliding-window layers have an attention mask of their own.
    window: Option<Tokens>,
}

/// What a GPU computes, which decides its buffer.
pub(super) struct GpuRole {
    pub is_first: bool,
    pub has_output: bool,
    pub is_pipelined: bool,
    /// While a prompt is read, weights in RAM are copied to the first GPU one tensor at a time.
    pub largest_tensor_from_ram: Bytes,
    /// The largest layer's keys and values in F16, if flash attention must convert them.
    pub f16_cache_copy: Bytes,
}

impl Shape {
    pub(super) fn of(model: &Model, window: Option<Tokens>, build: Build) -> Self {
        let largest = |widths: &mut dyn Iterator<Item = f64>| widths.fold(0.0, f64::max);
        let mut latent = model.attentions().filter_map(|attention| {
            let head = attention.latent?;
            let absorbed = if build.has_wide_compute_buffer { head.nope_dim } else { 0 };
            let each = 2 * attention.key_width + head.nope_dim + head.rope_dim + absorbed;
            Some(attention.heads as f64 * each as f64)
        });
        let mut queries = model.attentions().map(|it| match it.latent {
            Some(_) => it.heads as f64 * it.key_width as f64,
            None => it.query_width() as f64,
        });
        let is_gated = model.layers.iter().any(|layer| layer.ffn.gated);
        // The up projection and the activation are alive together, and with a gate their product too.
        let ffn_tensors = if is_gated { 3.0 } else { 2.0 };
        let ffn = if build.has_wide_compute_buffer {
            model.widest_ffn() as f64 * ffn_tensors
        } else {
            largest(&mut model.layers.iter().map(|layer| ffn_peak(model, layer.ffn, ffn_tensors)))
        };
        Self {
            hidden: model.dims.hidden as f64,
            vocab: if model.kind == Kind::Encoder { 0.0 } else { model.dims.vocab as f64 },
            heads: largest(&mut model.attentions().map(|attention| attention.heads as f64)),
            queries: largest(&mut queries),
            ffn,
            latent_queries: largest(&mut latent),
            window,
        }
    }

    pub(super) fn buffer(&self, cells: &Cells, settings: &LlamaSettings, role: &GpuRole) -> Bytes {
        if settings.build.has_wide_compute_buffer {
            self.wide_buffer(cells, settings.flash_attn(), role)
        } else {
            self.narrow_buffer(cells, settings.flash_attn(), role)
        }
    }

    /// `llama-server` reserves logits for one token of each sequence, so they take next to nothing.
    fn narrow_buffer(&self, cells: &Cells, flash_attn: bool, role: &GpuRole) -> Bytes {
        let Self { hidden, heads, queries, ffn, latent_queries, window, .. } = *self;
        let bytes = |floats: f64| Bytes::rounded(floats * 4.0 * cells.ubatch as f64);
        let full_cells = if heads > 0.0 { cells.per_stream as f64 } else { 0.0 };
        let sliding_cells = if window.is_some() { cells.in_stream(window) as f64 } else { 0.0 };
        // Flash attention takes its masks in F16. Without it, every head's scores are stored.
        let mask = (full_cells + sliding_cells) * if flash_attn { 0.5 } else { 1.0 };
        let scores = if flash_attn { 0.0 } else { heads * full_cells };

        let mut peak = bytes(mask + 4.0 * hidden + ffn.max(scores + latent_queries));
        if flash_attn && role.f16_cache_copy > Bytes::ZERO {
            let copy = role.f16_cache_copy * cells.streams;
            peak = peak.max(copy + bytes(mask + 3.0 * hidden + 3.0 * queries));
        }
        let more_copies = PIPELINE_COPIES - 1.0;
        let pipeline = match (role.is_pipelined, role.is_first) {
            (true, true) => more_copies * (mask + 4.0 * hidden),
            (true, false) => more_copies * (mask + hidden),
            (false, _) => 0.0,
        };
        peak + bytes(pipeline) + role.largest_tensor_from_ram
    }

    fn wide_buffer(&self, cells: &Cells, flash_attn: bool, role: &GpuRole) -> Bytes {
        let Self { hidden, vocab, heads, ffn, latent_queries, .. } = *self;
        let bytes = |floats: f64| Bytes::rounded(floats * 4.0 * cells.ubatch as f64);
        let logits = if role.has_output { vocab + hidden } else { 0.0 };
        let feed_forward = 3.0 * hidden + ffn;
        // The mask arrives as F32. Flash attention makes an F16 copy, and only that lives on.
        let mask = if heads > 0.0 { cells.per_stream as f64 } else { 0.0 };
        let (mask_copy, scores) = if flash_attn { (0.5 * mask, 0.0) } else { (0.0, heads * mask) };
        let kept_mask = if flash_attn { mask_copy } else { mask };
        let attention = scores + latent_queries.max(4.0 * hidden);

        let in_layers = attention.max(feed_forward);
        match (role.is_pipelined, role.is_first) {
            (true, true) => {
                bytes(logits.max(in_layers + mask_copy) + PIPELINE_COPIES * (mask + hidden))
            }
            (true, false) => {
                bytes(logits.max(in_layers) + PIPELINE_COPIES * (kept_mask + 2.0 * hidden))
            }
            (false, _) => {
                let masking = mask + mask_copy + 4.0 * hidden;
                let peak = logits.max(masking).max(mask + attention);
                bytes(peak).max(bytes(kept_mask + feed_forward) + role.largest_tensor_from_ram)
            }
        }
    }
}

/// One layer's feed-forward peak in the narrow buffer: that of the dense MLP, or of the active experts.
fn ffn_peak(model: &Model, ffn: Ffn, tensors_alive: f64) -> f64 {
    let (hidden, width) = (model.dims.hidden as f64, ffn.expert_width as f64);
    // Each expert's output is as wide as the hidden state. The allocator puts the outputs where
    // the experts' inputs were if those are wide enough, and otherwise needs new room for them.
    let outputs = if ffn.expert_width == 0 || 2.0 * width >= hidden {
        0.0
    } else if 3.0 * width >= hidden && ffn.dense_width == 0 {
        1.0
    } else {
        2.0
    };
    let experts = model.dims.active_experts as f64 * (tensors_alive * width + outputs * hidden);
    // With no gate, the activation takes the place of its input.
    experts.max(if ffn.gated { tensors_alive } else { 1.0 } * ffn.dense_width as f64)
}
