//! What a sequence takes from SGLang's pools (`model_executor/pool_configurator.py`).

use super::server::SglangServer;
use crate::engine::serving::{Layout, Need, Served, Stage};
use crate::model::Layer;
use crate::units::{Bytes, Tokens};

/// Sliding layers beside full ones get a pool of this share of the tokens, whatever the window.
const WINDOWED_SHARE: f64 = 0.8;
/// Recurrent state gets this much memory for each byte of keys and values, whatever the batch.
const STATE_RATIO: f64 = 0.9;
/// The copies of its state that a running request takes with prefix caching on.
const SLOTS_WITH_PREFIXES: u64 = 5;

/// How the pool of one GPU is spent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pools {
    /// The pool divided by `max_total_num_tokens`.
    pub per_token: Bytes,
    /// The pool divided by the running requests that its state slots allow.
    per_request: Bytes,
    /// A sequence takes whole pages of this many tokens.
    page: u64,
    /// The window of the layers that have a smaller pool.
    window: Option<u64>,
    /// What is read for each token of context when a token is generated.
    pub read_per_token: Bytes,
}

impl Pools {
    pub(super) fn need(self, longest: Tokens, typical: Tokens) -> Need {
        let for_window = |tokens: u64| (tokens as f64 / WINDOWED_SHARE).ceil() as u64;
        let bytes = |tokens: u64| {
            (self.per_token * tokens.next_multiple_of(self.page)).max(self.per_request)
        };
        let window = self.window.unwrap_or(0);
        let each = bytes(typical.get().max(for_window(typical.get().min(window))));
        // SGLang refuses a sliding pool that is no larger than the window.
        Need { longest: bytes(longest.get().max(for_window(window))), first: each, further: each }
    }
}

impl SglangServer<'_> {
    pub(super) fn pools(&self, layout: Layout, stage: &Stage, is_hopper: bool) -> Pools {
        let setup = &self.setup;
        let window_of =
            |layer: &Layer| layer.attention.and_then(|attention| attention.span.window());
        let windows = setup.layers_in(stage).filter_map(|(layer, _)| window_of(layer));
        let window = windows.max().filter(|_| self.has_windowed_pool(is_hopper));
        let (mut tokens, mut slot) = (Bytes::ZERO, Bytes::ZERO);
        for (layer, count) in setup.layers_in(stage) {
            let bytes = (setup.token_bytes(layer, layout) + Served::index_bytes(layer, 1)) * count;
            let is_windowed = window.is_some() && window_of(layer).is_some();
            tokens += if is_windowed { bytes.scaled(WINDOWED_SHARE) } else { bytes };
            if let Some(state) = layer.state {
                let convolution =
                    Bytes::product(&[state.conv_channels, state.conv_kernel.saturating_sub(1), 2]);
                slot += (convolution + Bytes::new(state.recurrent) * 4) * count
                    / layout.attention_ways();
            }
        }
        let slots =
            setup.draft_tokens() + if setup.has_prefix_caching { SLOTS_WITH_PREFIXES } else { 1 };
        Pools {
            per_token: if slot > Bytes::ZERO { tokens.scaled(1.0 + STATE_RATIO) } else { tokens },
            per_request: (slot * slots).scaled((1.0 + STATE_RATIO) / STATE_RATIO),
            page: self.settings.page_size.unwrap_or(1),
            window: window.map(Tokens::get),
            read_per_token: tokens,
        }
    }

    /// Gemma 3's sliding layers count whole under FlashAttention 3, the default on Hopper, and
    /// Gemma 3n's always. So do those of a model that has no full layers.
    fn has_windowed_pool(&self, is_hopper: bool) -> bool {
        let mut attentions = self.setup.layer_kinds.iter().filter_map(|layer| layer.attention);
        match self.setup.model.config.model_type() {
            Some("gemma3n" | "gemma3n_text") => false,
            Some("gemma3" | "gemma3_text") if is_hopper => false,
            _ => attentions.any(|attention| attention.span.window().is_none()),
        }
    }
}
