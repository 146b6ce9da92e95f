//! What was derived of a model, and from what.

use schemars::JsonSchema;
use serde::Serialize;

use super::provenance::Provenance;
use super::{AttentionSpan, Kind, Layer, Model, Place, Summary, Tensor};
use crate::caveat::Caveats;
use crate::text;
use crate::units::Bytes;

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Inspection {
    #[schemars(with = "Vec<crate::Warning>")]
    pub warnings: Caveats,
    pub model: Summary,
    pub kind: Kind,
    pub derived_from: Provenance,
    pub layer_kinds: Vec<LayerKind>,
    pub stored_types: Vec<StoredType>,
    pub tower_parameters: u64,
    /// Buffers, a tied head's copy and multi-token prediction.
    pub unloaded_bytes: Bytes,
    pub largest_layer_bytes: Bytes,
    /// At 16 bits, while no window is full.
    pub cache_bytes_per_token: Bytes,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct LayerKind {
    pub count: u64,
    pub first_layer: usize,
    pub mixer: String,
    pub feed_forward: String,
    pub cache_bytes_per_token: Bytes,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct StoredType {
    pub dtype: String,
    pub elements: u64,
    pub bytes: Bytes,
}

impl Model {
    pub(crate) fn inspect(&self) -> Inspection {
        let mut layer_kinds: Vec<LayerKind> = Vec::new();
        for (first_layer, layer) in self.layers.iter().enumerate() {
            let (mixer, feed_forward) = (mixer_in_words(layer), self.feed_forward_in_words(layer));
            match layer_kinds
                .iter_mut()
                .find(|kind| kind.mixer == mixer && kind.feed_forward == feed_forward)
            {
                Some(kind) => kind.count += 1,
                None => layer_kinds.push(LayerKind {
                    count: 1,
                    first_layer,
                    mixer,
                    feed_forward,
                    cache_bytes_per_token: self.per_token(layer),
                }),
            }
        }
        let mut stored_types: Vec<StoredType> = Vec::new();
        for tensor in &self.tensors {
            let (dtype, elements, bytes) =
                (text::printable(&tensor.dtype), tensor.elements(), tensor.stored);
            match stored_types.iter_mut().find(|known| known.dtype == dtype) {
                Some(known) => {
                    (known.elements, known.bytes) = (known.elements + elements, known.bytes + bytes)
                }
                None => stored_types.push(StoredType { dtype, elements, bytes }),
            }
        }
        stored_types.sort_by_key(|stored| std::cmp::Reverse(stored.bytes));
        let at = |place| self.tensors.iter().filter(move |tensor| tensor.place == place);
        Inspection {
            warnings: self.caveats.clone(),
            model: self.summary(),
            kind: self.kind,
            derived_from: self.provenance.clone(),
            layer_kinds,
            stored_types,
            tower_parameters: if self.kind == Kind::Other {
                0
            } else {
                at(Place::Tower).map(Tensor::elements).sum()
            },
            unloaded_bytes: at(Place::Unloaded)
                .chain(at(Place::Prediction))
                .map(|tensor| tensor.stored)
                .sum(),
            largest_layer_bytes: Bytes::new(self.largest_piece(|tensor| tensor.stored.get())),
            cache_bytes_per_token: self.layers.iter().map(|layer| self.per_token(layer)).sum(),
        }
    }

    fn per_token(&self, layer: &Layer) -> Bytes {
        let summaries =
            layer.summaries.iter().map(|summary| Bytes::new(summary.width / summary.ratio));
        let values = Bytes::new(layer.attention.map_or(0, |attention| attention.cached_width()))
            + summaries.sum();
        if self.kind == Kind::Encoder { Bytes::ZERO } else { values * 2 }
    }

    fn feed_forward_in_words(&self, layer: &Layer) -> String {
        let (active, experts) = (self.dims.active_experts, self.dims.experts);
        let mut parts = Vec::new();
        if layer.ffn.expert_width > 0 {
            parts.push(format!("{active} of {experts} experts of {}", layer.ffn.expert_width));
        }
        if layer.ffn.dense_width > 0 {
            parts.push(format!("MLP of {}", layer.ffn.dense_width));
        }
        listed(parts)
    }
}

fn mixer_in_words(layer: &Layer) -> String {
    let attention = layer.attention.map(|attention| {
        let span = match attention.span {
            AttentionSpan::Full => "full attention".to_owned(),
            AttentionSpan::Sliding(window) => format!("sliding window of {window}"),
            AttentionSpan::Chunked(chunk) => format!("chunks of {chunk}"),
        };
        match attention.latent {
            _ if attention.borrows_cache() => format!("{span} on a shared cache"),
            Some(_) => format!("{span}, latent of {}", attention.key_width),
            None => format!("{span}, {} KV × {}", attention.kv_heads, attention.head_dim()),
        }
    });
    let state = layer.state.map(|state| match state.recurrent {
        0 => format!("convolution of {}", state.conv_kernel),
        values => format!("recurrent state of {}", text::grouped(values)),
    });
    let ratio = layer.summaries.iter().map(|summary| summary.ratio).max();
    let summaries = ratio
        .map(|ratio| if ratio > 1 { format!("compressed {ratio}:1") } else { "indexer".into() });
    let cross = if layer.cross_width > 0 { Some("cross-attention".into()) } else { None };
    listed([attention, state, summaries, cross].into_iter().flatten().collect())
}

fn listed(parts: Vec<String>) -> String {
    if parts.is_empty() { "none".into() } else { parts.join(", ") }
}
