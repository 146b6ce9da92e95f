//! llama.cpp's compute buffer: the most that one micro-batch has alive at any point of the graph.

use super::Options;
use super::cache::Cells;
use crate::model::{Kind, Model};
use crate::units::Bytes;

/// A pipeline over several cards keeps four copies of a micro-batch's inputs.
const EXTRA_INPUT_COPIES: f64 = 3.0;

/// The widths that the buffer depends on, in floats for each token.
pub(super) struct Shape {
    hidden: f64,
    vocab: f64,
    heads: f64,
    ffn: f64,
    /// The queries of latent attention, before and after they absorb the key projection.
    latent_queries: f64,
}

pub(super) struct Buffer {
    logits: Bytes,
    layers: Bytes,
    feed_forward: Bytes,
    input_copies: Bytes,
}

impl Shape {
    pub(super) fn of(model: &Model) -> Self {
        let latent = model.attentions().filter_map(|attention| {
            let head = attention.latent?;
            Some(
                attention.heads as f64
                    * (2 * attention.key_width + 2 * head.nope_dim + head.rope_dim) as f64,
            )
        });
        Self {
            hidden: model.dims.hidden as f64,
            vocab: if model.kind == Kind::Encoder { 0.0 } else { model.dims.vocab as f64 },
            heads: model.attentions().map(|attention| attention.heads).max().unwrap_or(0) as f64,
            ffn: model.widest_ffn() as f64,
            latent_queries: latent.fold(0.0, f64::max),
        }
    }

    pub(super) fn buffer(&self, cells: &Cells, options: &Options, is_pipelined: bool) -> Buffer {
        let Self { hidden, vocab, heads, ffn, latent_queries } = *self;
        let mask = if heads > 0.0 { cells.per_stream as f64 } else { 0.0 };
        let (attention, kept_mask) = if options.flash_attn() {
            // The F32 mask and its F16 copy; only the copy lives on.
            (1.5 * mask + 4.0 * hidden, 0.5 * mask)
        } else {
            // The mask, and each head's scores.
            (mask * (heads + 1.0) + (4.0 * hidden).max(latent_queries), mask)
        };
        let feed_forward = kept_mask + 3.0 * hidden + 3.0 * ffn;
        let bytes = |floats: f64| Bytes::rounded(floats * 4.0 * cells.ubatch as f64);
        Buffer {
            logits: bytes(vocab + hidden),
            layers: bytes(attention.max(feed_forward).max(mask + latent_queries)),
            feed_forward: bytes(feed_forward),
            input_copies: if is_pipelined {
                bytes(EXTRA_INPUT_COPIES * (mask + hidden))
            } else {
                Bytes::ZERO
            },
        }
    }
}

impl Buffer {
    /// While a prompt is read, weights in RAM visit the first card one tensor at a time.
    pub(super) fn on_card(&self, has_output: bool, largest_visitor: Bytes) -> Bytes {
        let logits = if has_output { self.logits } else { Bytes::ZERO };
        self.layers.max(logits).max(largest_visitor + self.feed_forward) + self.input_copies
    }
}
