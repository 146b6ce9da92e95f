//! What a sequence takes from SGLang's pools (`model_executor/pool_configurator.py`,
//! `mem_cache/kv_cache_configurator.py`).

use super::fraction::Step;
use super::server::SglangServer;
use crate::engine::CacheType;
use crate::engine::serving::gpus::{Generation, GpuClass};
use crate::engine::serving::{Layout, Need, Served, Stage};
use crate::model::Layer;
use crate::units::{Bytes, Tokens};

/// Sliding layers beside full ones get a pool of this share of the tokens, whatever the window.
const WINDOWED_SHARE: f64 = 0.8;
/// Recurrent state gets this much memory for each byte of keys and values, whatever the batch.
const STATE_RATIO: f64 = 0.9;

/// How the pool of one GPU is spent: a share on recurrent state, a fixed part, and the rest on tokens.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pools {
    state_share: f64,
    /// What one running request takes of that share.
    state_per_request: Bytes,
    fixed: Bytes,
    /// The requests that the fixed part has room for, if it limits them.
    pub most_requests: Option<u64>,
    /// For each token of `max_total_num_tokens`.
    pub per_token: Bytes,
    /// A sequence takes whole pages of this many tokens.
    page: u64,
    /// The window of the layers that have a smaller pool, and that pool's share of the tokens.
    window: Option<(u64, f64)>,
}

impl Pools {
    /// `max_total_num_tokens`.
    pub(super) fn tokens_in(self, pool: Bytes) -> Option<u64> {
        (pool.scaled(1.0 - self.state_share) - self.fixed).get().checked_div(self.per_token.get())
    }

    /// The smallest pool that has this many tokens.
    pub(super) fn for_tokens(self, tokens: u64) -> Bytes {
        let bytes = self.fixed + self.per_token * tokens.next_multiple_of(self.page);
        bytes.scaled((1.0 - self.state_share).recip())
    }

    pub(super) fn need(self, longest: Tokens, typical: Tokens) -> Need {
        let for_window = |tokens: u64| match self.window {
            Some((window, share)) => (tokens.min(window) as f64 / share).ceil() as u64,
            None => 0,
        };
        let for_state = if self.state_share > 0.0 {
            self.state_per_request.scaled(self.state_share.recip())
        } else {
            Bytes::ZERO
        };
        let first = self.for_tokens(typical.get().max(for_window(typical.get())));
        Need {
            // SGLang refuses a sliding pool that is no larger than the window.
            longest: self.for_tokens(longest.get().max(for_window(u64::MAX))).max(for_state),
            first: first.max(for_state),
            further: (first - self.for_tokens(0)).max(for_state),
        }
    }
}

impl SglangServer<'_> {
    pub(super) fn pools(
        &self,
        layout: Layout,
        stage: &Stage,
        step: Step,
        class: GpuClass,
    ) -> Pools {
        let (setup, settings) = (&self.setup, &self.settings);
        let running = self.running_limit().map(|most| layout.per_attention_replica(most));
        let mut pools = Pools { page: settings.page_size.unwrap_or(1), ..Pools::default() };
        if setup.has_compressed_cache() {
            return self.compressed_pools(stage, running.unwrap_or(1), pools);
        }
        // With a limit on the requests and no prefixes to keep, what they need is known beforehand.
        let known_requests = running.filter(|_| !setup.has_prefix_caching);
        let window_of = |layer: &Layer| Some(layer.attention?.span.window()?.get());
        let window = setup.layers_in(stage).filter_map(|(layer, _)| window_of(layer)).max();
        let window = window.filter(|_| self.has_windowed_pool(class));
        let (mut windowed, mut slot) = (Bytes::ZERO, Bytes::ZERO);
        for (layer, count) in setup.layers_in(stage) {
            let bytes =
                (self.token_bytes(layer, layout, class) + Served::index_bytes(layer, 1)) * count;
            match window.and(window_of(layer)) {
                Some(_) => windowed += bytes,
                None => pools.per_token += bytes,
            }
            slot += self.state_bytes(layer) * count / layout.attention_ways();
        }

        // Its code for Gemma 4 gives every stage a cache for all the layers.
        if setup.model.config.model_type().is_some_and(|it| it.starts_with("gemma4")) {
            let stages = layout.pipeline as u64;
            (windowed, pools.per_token) = (windowed * stages, pools.per_token * stages);
        }

        match (window, known_requests.filter(|_| settings.release.has_newer_pools())) {
            (Some(window), Some(requests)) => {
                // Each request keeps up to 128 tokens past its window until they are evicted.
                let each = window + 128 * (1 + setup.draft_tokens()) + pools.page;
                pools.fixed =
                    windowed * requests.saturating_mul(each) + windowed * (2 * step.chunk);
            }
            (Some(window), None) => {
                let share = settings.hybrid.windowed_share.unwrap_or(WINDOWED_SHARE);
                pools.per_token += windowed.scaled(share);
                pools.window = Some((window, share));
            }
            (None, _) => {}
        }
        if slot > Bytes::ZERO {
            let stated = settings.hybrid.state_slots.map(|it| layout.per_attention_replica(it));
            let each = self.slots_per_request(layout);
            // A state is also kept for each token that is being verified.
            let verified = setup.draft.as_ref().map_or(0, |draft| draft.tokens + 1);
            if let Some(slots) = stated.or(known_requests) {
                let requests = (slots / each).min(running.unwrap_or(u64::MAX));
                pools.fixed += slot * (slots + 1 + (requests + 1) * verified);
                pools.most_requests = Some(requests);
            } else {
                let ratio = settings.hybrid.state_ratio.unwrap_or(STATE_RATIO);
                pools.state_share = ratio / (1.0 + ratio);
                pools.state_per_request = slot * (each + verified);
            }
        }
        pools
    }

    fn token_bytes(&self, layer: &Layer, layout: Layout, class: GpuClass) -> Bytes {
        let (setup, is_sparse) = (&self.setup, self.setup.has_sparse_latent_attention());
        match layer.attention {
            // From Blackwell on, sparse attention takes a plain FP8 latent by default.
            Some(attention)
                if is_sparse
                    && class.generation >= Generation::Blackwell
                    && !setup.states_16_bit_cache =>
            {
                CacheType::Fp8.bytes(attention.cached_width())
            }
            _ => setup.token_bytes(layer, layout),
        }
    }

    fn state_bytes(&self, layer: &Layer) -> Bytes {
        let Some(state) = layer.state else { return Bytes::ZERO };
        let is_f32 = self.setup.model.mechanics.f32_served_state != Some(false);
        let by_config = if is_f32 { CacheType::F32 } else { CacheType::Bf16 };
        Bytes::product(&[state.conv_channels, state.conv_kernel.saturating_sub(1), 2])
            + self.settings.hybrid.state_type.unwrap_or(by_config).bytes(state.recurrent)
    }

    /// The copies of its state that a running request takes.
    fn slots_per_request(&self, layout: Layout) -> u64 {
        match self.settings.hybrid.has_extra_buffer {
            _ if !self.setup.has_prefix_caching => 1,
            stated if !stated.unwrap_or(self.settings.release.has_newer_pools()) => 3,
            // A pipeline overlaps no batches, and so needs one buffer and not two.
            _ if layout.pipeline > 1 => 4,
            _ => 5,
        }
    }

    /// Gemma 3's sliding layers count whole under FlashAttention 3, the default on Hopper. So do
    /// those of a model that has no full layers.
    fn has_windowed_pool(&self, class: GpuClass) -> bool {
        let model_type = self.setup.model.config.model_type().unwrap_or_default();
        let is_gemma_3 = ["gemma3", "gemma3_text", "shieldgemma2"].contains(&model_type);

        !(self.settings.hybrid.has_one_pool || is_gemma_3 && class.generation == Generation::Hopper)
            && self.settings.release.pools_windows_of(model_type)
            && self.setup.attentions().any(|attention| attention.span.window().is_none())
    }

    /// DeepSeek-V4's pools are in FP8, and whole on every GPU.
    fn compressed_pools(&self, stage: &Stage, running: u64, pools: Pools) -> Pools {
        const WINDOWED_SHARE: f64 = 0.1;
        /// An entry is FP8 but for 64 rotary values, with 8 bytes of scales and 1 of padding.
        const ENTRY_EXTRA: u64 = 64 + 8 + 1;
        /// A compressor of this ratio or more keeps its state for each request, and not with the window.
        const LONG_RATIO: u64 = 128;
        let share = self.settings.hybrid.windowed_share.unwrap_or(WINDOWED_SHARE);
        let share = if self.settings.hybrid.has_one_pool { 1.0 } else { share };
        let (mut per_token, mut fixed) = (0.0, Bytes::ZERO);
        for (layer, count) in self.setup.layers_in(stage) {
            let width = layer.attention.map_or(0, |attention| attention.key_width);
            let mut bytes = share * (width + ENTRY_EXTRA) as f64;
            for it in &layer.summaries {
                let entry = it.width + if it.width == width { ENTRY_EXTRA } else { 4 };
                bytes += entry as f64 / it.ratio.max(1) as f64;
                if it.ratio >= LONG_RATIO {
                    // Its inputs and their scores, in float32.
                    fixed += Bytes::product(&[running + 3, it.ratio, it.width, 8, count]);
                } else {
                    bytes += share * it.width as f64 / 2.0;
                }
            }
            per_token += bytes * count as f64;
        }
        Pools { per_token: Bytes::rounded(per_token), fixed, most_requests: Some(running), ..pools }
    }
}
