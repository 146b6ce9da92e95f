//! A layer's attention heads, as the config states them.

use super::attention_span::AttentionSpan;
use super::dims;
use super::settings::{ConfigView, Keys};
use crate::limits;

/// The heads of a layer as its config gives them.
pub(in crate::model) struct Heads {
    pub query: u64,
    pub kv: u64,
    /// `None` if it is left to follow from the hidden size.
    pub dim: Option<u64>,
}

impl Heads {
    pub(in crate::model) fn read(layer: ConfigView, span: AttentionSpan) -> Option<Self> {
        let by_span = |global: Keys, sliding: Keys| {
            layer.count(if span == AttentionSpan::Full { global } else { sliding })
        };
        let query = by_span(&["num_global_attention_heads"], &["swa_num_attention_heads"])
            .or_else(|| layer.count(&["num_attention_heads_per_layer"]))
            .or_else(|| layer.dimension(dims::HEADS, limits::DIMENSION))?;
        let is_multi_query = layer.flag(&["multi_query"]) == Some(true)
            && layer.flag(&["new_decoder_architecture"]) != Some(true);
        let kv = by_span(&["num_global_key_value_heads"], &["swa_num_key_value_heads"])
            .or(if is_multi_query { Some(1) } else { None })
            .or_else(|| layer.dimension(dims::KV_HEADS, limits::DIMENSION));
        let dim = by_span(&["global_head_dim"], &["swa_head_dim"])
            .or_else(|| layer.count(dims::HEAD_DIM));
        Some(Self { query, kv: kv.unwrap_or(query), dim })
    }
}

/// The sizes of one head of latent attention (MLA), once expanded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Latent {
    pub rope_dim: u64,
    pub nope_dim: u64,
    pub value_dim: u64,
}

impl Latent {
    pub(in crate::model) fn read(layer: ConfigView) -> Self {
        let nope_dim = layer.count(&["qk_nope_head_dim"]).unwrap_or(0);
        let value_dim = layer.count(&["v_head_dim"]).unwrap_or(nope_dim);
        Self { rope_dim: layer.count(&["qk_rope_head_dim"]).unwrap_or(0), nope_dim, value_dim }
    }
}
