//! Each layer's attention and recurrent state, as llama.cpp reads them from a GGUF header.

use serde_json::Value;

use super::architecture::GgufArchitecture;
use super::metadata::Metadata;
use crate::model::config::attention_span::AttentionSpan;
use crate::model::config::heads::Latent;
use crate::model::layers::layer::{Attention, Compressed, Ffn, Layer, State};
use crate::model::tensors::tensor::{Part, Role, Tensor};
use crate::units::Tokens;

pub(super) struct GgufLayerReader<'a> {
    pub metadata: Metadata<'a>,
    pub architecture: &'a GgufArchitecture,
    pub hidden: u64,
    pub count: usize,
}

impl GgufLayerReader<'_> {
    pub(super) fn layer(&self, index: usize, tensors: &[&Tensor]) -> Layer {
        let has = |prefix: &str| tensors.iter().any(|tensor| tensor.name.starts_with(prefix));
        let is_recurrent = has("ssm_") || has("shortconv") || has("time_mix");
        let state = if is_recurrent { Some(self.state(tensors)) } else { None };
        // Gated-delta layers borrow attention's names, but project out through `ssm_out`.
        let attends = has("attn_out") && !has("ssm_conv1d_q");
        let mut attention = if attends { self.attention(index) } else { None };
        if self.architecture.hides_latent_attention() {
            attention = attention.map(|stated| as_latent(stated, tensors).unwrap_or(stated));
        }
        let indexer_keys =
            tensors.iter().filter(|it| it.part == Part::Indexer && it.role == Role::Key);
        let summaries =
            indexer_keys.map(|keys| Compressed { width: keys.rows, ratio: 1, pending: 0 });
        Layer {
            attention,
            state,
            summaries: summaries.collect(),
            ffn: Ffn::of(tensors),
            cross_width: 0,
        }
    }

    fn attention(&self, index: usize) -> Option<Attention> {
        let at = |key: &str| self.metadata.at(&format!("attention.{key}"), index);
        let heads = at("head_count").filter(|&heads| heads > 0)?;
        let kv_heads = Some(at("head_count_kv").unwrap_or(heads)).filter(|&heads| heads > 0)?;
        let span = self.span(index).unwrap_or(AttentionSpan::Full);
        let length = |key: &str| {
            let local = if span == AttentionSpan::Full { None } else { at(&format!("{key}_swa")) };
            local.or_else(|| at(key)).unwrap_or(self.hidden / heads)
        };
        let latent = at("key_length_mla").filter(|&length| length > 0).map(|expanded| {
            let rope_dim = self.metadata.count("rope.dimension_count");
            Latent {
                rope_dim,
                nope_dim: expanded.saturating_sub(rope_dim),
                value_dim: at("value_length_mla").unwrap_or(0),
            }
        });
        let sharing = self.count.saturating_sub(at("shared_kv_layers").unwrap_or(0) as usize);
        Some(Attention {
            span,
            heads,
            kv_heads,
            key_width: kv_heads * length("key_length"),
            value_width: if latent.is_some() { 0 } else { kv_heads * length("value_length") },
            latent,
            caches: u64::from(
                index
                    < self
                        .architecture
                        .windows()
                        .and_then(|windows| windows.caching_layers)
                        .unwrap_or(sharing),
            ),
        })
    }

    fn span(&self, index: usize) -> Option<AttentionSpan> {
        const WINDOW: &str = "attention.sliding_window";
        let windows = self.architecture.windows()?;
        let is_local = match self.metadata.get("attention.sliding_window_pattern") {
            Some(Value::Array(each)) => {
                each.get(index).is_some_and(|flag| *flag == true || *flag == 1)
            }
            stated => {
                let period = stated.and_then(Value::as_u64).unwrap_or(windows.period);
                period == 0
                    || !(index as u64 + u64::from(!windows.full_first)).is_multiple_of(period)
            }
        };
        // A window of zero switches chunks off.
        if !is_local || self.metadata.at(WINDOW, 0) == Some(0) {
            return None;
        }
        match windows.chunk {
            Some(size) => Some(AttentionSpan::Chunked(Tokens::new(size))),
            None => self.metadata.length(WINDOW).map(AttentionSpan::Sliding),
        }
    }

    /// `n_embd_r` and `n_embd_s` of `llama-hparams.cpp`.
    fn state(&self, tensors: &[&Tensor]) -> State {
        let count = |key| self.metadata.count(key);
        if count("wkv.head_size") > 0 {
            let shifts = self.metadata.at("token_shift_count", 0).unwrap_or(2);
            return State {
                conv_channels: self.hidden,
                conv_kernel: shifts + 1,
                recurrent: self.hidden * count("wkv.head_size"),
            };
        }
        let convolutions = tensors.iter().filter(|tensor| tensor.role == Role::Convolution);
        let conv_kernel = count("ssm.conv_kernel").max(count("shortconv.l_cache"));
        let conv_channels =
            convolutions.map(|conv| conv.elements()).sum::<u64>() / conv_kernel.max(1);
        let recurrent = match count("kda.head_dim") {
            0 => count("ssm.state_size") * count("ssm.inner_size"),
            dim => (dim * dim).saturating_mul(count("attention.head_count")),
        };
        State { conv_channels, conv_kernel, recurrent }
    }
}

/// Latent attention (MLA) from the tensors' shapes, for a file whose keys give per-head lengths.
fn as_latent(stated: Attention, tensors: &[&Tensor]) -> Option<Attention> {
    let named = |name: &str| tensors.iter().find(|tensor| tensor.name == name);
    let (down, keys, values) = (named("attn_kv_a_mqa")?, named("attn_k_b")?, named("attn_v_b")?);
    let rope_dim = down.rows.saturating_sub(values.cols);
    let latent = Latent { rope_dim, nope_dim: keys.cols, value_dim: values.rows };
    Some(Attention {
        kv_heads: 1,
        key_width: down.rows,
        value_width: 0,
        latent: Some(latent),
        ..stated
    })
}
