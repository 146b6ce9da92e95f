//! The size of transformers' `DynamicCache`.

use super::runner::TorchRunner;
use crate::engine::CacheType;
use crate::model::{Kind, Layer};
use crate::quant::{Quant, WeightFormat};
use crate::units::{Bytes, Tokens};

impl TorchRunner<'_> {
    /// One layer's cache for the whole batch. Unless `windowed`, a sliding layer keeps every token.
    pub(super) fn cache(&self, layer: &Layer, tokens: u64, windowed: bool) -> Bytes {
        if self.model.kind == Kind::Encoder {
            return Bytes::ZERO;
        }
        let mechanics = &self.model.mechanics;
        let width_or_f32 = |is_f32| if is_f32 { 4 } else { self.value_bytes };
        let attention = layer.attention.map_or(Bytes::ZERO, |attention| {
            // The newest token completes a window, so one fewer is kept.
            let window = if windowed { attention.span.window() } else { None };
            let kept = window.map_or(tokens, |window| tokens.min(window.get().saturating_sub(1)));
            Bytes::product(&[attention.cached_width(), kept, self.value_bytes])
        });
        let encoded = self.model.dims.encoder_positions.map_or(tokens, Tokens::get);
        let cross = Bytes::product(&[layer.cross_width, encoded, self.value_bytes]);
        let state = layer.state.map_or(Bytes::ZERO, |state| {
            Bytes::product(&[
                state.conv_channels,
                state.conv_kernel,
                width_or_f32(mechanics.f32_conv),
            ]) + Bytes::new(state.recurrent) * width_or_f32(!mechanics.half_state)
        });
        let summaries = layer.summaries.iter().map(|summary| {
            (Bytes::product(&[summary.width, tokens / summary.ratio]) + Bytes::new(summary.pending))
                * width_or_f32(mechanics.f32_index)
        });
        (attention + cross + state + summaries.sum()) * self.batch
    }
}

/// The cache has the type that the model computes in.
pub(super) fn cache_type(quant: &Quant, value_bytes: u64) -> CacheType {
    match quant.format() {
        _ if value_bytes == 4 => CacheType::F32,
        Some(WeightFormat::Fp16) => CacheType::F16,
        _ => CacheType::Bf16,
    }
}
