//! The working memory of reading a prompt in one pass.

use super::runner::TorchRunner;
use super::settings::AttentionKernel;
use crate::model::{Attention, Layer};
use crate::units::Bytes;

impl TorchRunner<'_> {
    /// The most that a layer has alive beside the weights and the cache.
    pub(super) fn working(&self, layer: &Layer, tokens: u64) -> Bytes {
        let (dims, width, length) = (&self.model.dims, self.value_bytes as f64, tokens as f64);
        let hidden = dims.hidden as f64;
        // The projections, the activation and their product; `gelu_new` has one more step alive.
        let copies = match (self.model.mechanics.activation_steps > 0, layer.ffn.gated) {
            (true, _) => 4.0,
            (false, true) => 3.0,
            (false, false) => 2.0,
        };
        let routed = if layer.ffn.expert_width > 0 { dims.active_experts as f64 } else { 0.0 };
        let expert_width = layer.ffn.expert_width as f64;
        let experts = routed * (4.0 * expert_width + hidden).max(3.0 * hidden);
        let mlp = width * ((copies * layer.ffn.dense_width as f64).max(experts) + 4.0 * hidden);
        let attention =
            layer.attention.map_or(0.0, |attention| self.attention_working(&attention, length));
        Bytes::rounded(self.batch as f64 * length * (mlp.max(attention) + self.mask(length)))
    }

    /// Attention's working memory, in bytes for each token.
    fn attention_working(&self, attention: &Attention, length: f64) -> f64 {
        let (width, hidden) = (self.value_bytes as f64, self.model.dims.hidden as f64);
        // The queries, their rotation, and keys and values repeated or expanded to every head.
        let projected = width * (3.0 * hidden + 3.0 * attention.query_width() as f64);
        // The scores, and the float32 copy and result of the softmax.
        let scores =
            if self.value_bytes == 4 { 8.0 } else { 10.0 } * attention.heads as f64 * length;
        if self.kernel == AttentionKernel::Eager { projected + scores } else { projected }
    }

    /// The attention mask's bytes for each token. SDPA needs a mask only once a window is passed.
    fn mask(&self, length: f64) -> f64 {
        let passes_a_window = self.shortest_window.is_some_and(|it| length >= it.get() as f64);
        match self.kernel {
            AttentionKernel::Eager => self.value_bytes as f64 * length,
            AttentionKernel::Sdpa if passes_a_window => length,
            _ => 0.0,
        }
    }
}
