//! How far back each layer's attention looks, which no tensor shows.

use serde_json::Value;

use super::settings::{ConfigView, Keys};
use crate::units::Tokens;

pub(in crate::model) const LAYER_TYPES: Keys = &["layer_types", "layers_block_type", "block_types"];
const WINDOW: Keys = &["sliding_window", "sliding_window_size", "attention_window_size"];

/// How far back a token looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AttentionSpan {
    Full,
    Sliding(Tokens),
    Chunked(Tokens),
}

impl AttentionSpan {
    pub(crate) fn window(self) -> Option<Tokens> {
        match self {
            Self::Full => None,
            Self::Sliding(window) | Self::Chunked(window) => Some(window),
        }
    }
}

/// What an entry of `layer_types` says.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::model) enum LayerType {
    Full,
    Sliding,
    Chunked,
    Recurrent,
    Convolution,
    NoMixer,
}

/// `Err` holds a type that is not understood.
pub(in crate::model) fn layer_type<'a>(
    layer: ConfigView<'a>,
) -> Option<Result<LayerType, &'a str>> {
    Some(Ok(match layer.item(LAYER_TYPES)?.as_str()? {
        "full_attention" | "attention" | "indexed_attention" | "hybrid" => LayerType::Full,
        "sliding_attention" | "hybrid_sliding" => LayerType::Sliding,
        // These keep a window beside their pooled entries.
        "compressed_sparse_attention" | "heavily_compressed_attention" => LayerType::Sliding,
        "chunked_attention" => LayerType::Chunked,
        "linear_attention" | "mamba" | "recurrent" => LayerType::Recurrent,
        "conv" => LayerType::Convolution,
        "moe" | "mlp" | "dummy" => LayerType::NoMixer,
        unknown => return Some(Err(unknown)),
    }))
}

pub(in crate::model) fn window(layer: ConfigView) -> Option<Tokens> {
    // ModernBERT's window reaches both ways.
    let tokens = layer.length(WINDOW).or_else(|| Some(layer.length(&["local_attention"])? / 2));
    if layer.flag(&["use_sliding_window"]) == Some(false) { None } else { tokens.map(Tokens::new) }
}

/// The attention span of layer `index`, and whether the config or the family table states it.
pub(in crate::model) fn of_layer(layer: ConfigView, index: usize) -> (AttentionSpan, bool) {
    let sliding = window(layer).map(AttentionSpan::Sliding);
    let chunked = layer
        .length(&["attention_chunk_size"])
        .map(|size| AttentionSpan::Chunked(Tokens::new(size)));
    let local = sliding.or(chunked);
    let span = match layer_type(layer) {
        Some(Ok(LayerType::Chunked)) => chunked,
        Some(Ok(LayerType::Sliding)) => sliding,
        // These older lists say where attention is, and not how far it looks.
        Some(Ok(LayerType::Full)) if layer.list(&["block_types"]).is_some() => sliding,
        Some(_) => None,
        None => match is_local(layer, index) {
            Some(true) => local,
            Some(false) => None,
            None => {
                return (
                    local.unwrap_or(AttentionSpan::Full),
                    local.is_none() || layer.config.is_known,
                );
            }
        },
    };
    (span.unwrap_or(AttentionSpan::Full), true)
}

/// Whether the layer has sliding or chunked attention, in configs older than `layer_types`.
fn is_local(layer: ConfigView, index: usize) -> Option<bool> {
    const PERIOD: Keys = &["sliding_window_pattern", "_sliding_window_pattern", "layer_switch"];
    let nth = |pattern: &str| pattern.as_bytes().get(index % pattern.len().max(1)).copied();
    if let Some(letters) = layer.text(PERIOD) {
        return Some(nth(letters)? == b'L');
    }
    if let Some(period) = layer.count(PERIOD) {
        return Some(!(index as u64 + 1).is_multiple_of(period));
    }
    if let Some(flag) = layer.item(&["hybrid_layer_pattern"]).and_then(Value::as_u64) {
        return Some(flag == 1);
    }
    if let Some(listed) = layer.lists_layer(&["local_layer_ids"]) {
        return Some(listed);
    }
    let pattern =
        layer.config.family.pattern.as_deref().filter(|pattern| pattern.contains(['S', 'C']));
    if let Some(period) = layer.count(&["global_attn_every_n_layers"]) {
        let starts_full = pattern.is_some_and(|pattern| pattern.starts_with('F'));
        return Some(!(index as u64 + u64::from(!starts_full)).is_multiple_of(period));
    }
    if let Some(pattern) = pattern {
        let has_rope = layer.item(&["no_rope_layers"]).and_then(Value::as_u64);
        return Some(has_rope.map_or(nth(pattern)? != b'F', |has_rope| has_rope == 1));
    }
    Some(index >= layer.index(&["max_window_layers"])?)
}
