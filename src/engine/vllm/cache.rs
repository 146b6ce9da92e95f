//! The blocks that a request takes from vLLM's pool (`v1/core/kv_cache_planning.py`).

use super::launch::VllmLaunch;
use super::server::VllmServer;
use crate::engine::serving::{Need, Served, Stage};
use crate::model::{AttentionSpan, Kind, Layer, State};
use crate::units::{Bytes, Tokens};

/// The tokens in a block, and the page that holds one layer's recurrent state.
#[derive(Clone, Copy)]
struct Paging {
    block: u64,
    state_page: Bytes,
}

impl VllmServer<'_> {
    /// What sequences need of the pool on one GPU of a stage.
    pub(super) fn need(&self, launch: &VllmLaunch, stage: &Stage) -> Need {
        let setup = &self.setup;
        let (longest, typical) = (launch.context.get(), setup.typical_length(launch.context).get());
        let in_flight = launch.scheduler.tokens
            * self.settings.release.batches_in_flight(launch.layout.pipeline);
        if setup.model.kind == Kind::Encoder {
            return Need::default();
        }
        if setup.has_compressed_cache() {
            let bytes = |length, in_flight| self.compressed_request(stage, length, in_flight);
            // Only tokens in flight hold a compressor's state, and all sequences share those.
            return Need {
                longest: bytes(longest, in_flight),
                first: bytes(typical, in_flight),
                further: bytes(typical, 1),
            };
        }
        let paging = self.paging(launch);
        let request = |length| -> Bytes {
            let of_layer = |(layer, count)| {
                self.layer_request(launch, layer, paging, length, in_flight) * count
            };
            setup.layers_in(stage).map(of_layer).sum()
        };
        let longest_bytes = request(longest);
        let each = if typical == longest { longest_bytes } else { request(typical) };
        Need { longest: longest_bytes, first: each, further: each }
    }

    /// One block of the pool on a GPU of this stage, if the stage has recurrent layers.
    pub(super) fn state_block(&self, launch: &VllmLaunch, stage: &Stage) -> Option<Bytes> {
        let count = |test: fn(&Layer) -> bool| -> u64 {
            self.setup.layers_in(stage).filter(|it| test(it.0)).map(|(_, count)| count).sum()
        };
        let recurrent = Some(count(|layer| layer.state.is_some())).filter(|&count| count > 0)?;
        let attending = count(|layer| layer.attention.is_some());
        let group = if attending == 0 { recurrent } else { attending.min(recurrent) };
        Some(self.paging(launch).state_page * group)
    }

    /// The block grows until an attention page holds a state, and the state is padded to that page.
    fn paging(&self, launch: &VllmLaunch) -> Paging {
        let (setup, usual) =
            (&self.setup, self.settings.block_size.unwrap_or(self.settings.release.block_tokens()));
        let Some(state) = setup.layer_kinds.iter().find_map(|layer| layer.state) else {
            return Paging { block: usual, state_page: Bytes::ZERO };
        };
        let state = self.state_bytes(state) / launch.layout.attention_ways();
        let mut tokens =
            setup.layer_kinds.iter().map(|layer| setup.token_bytes(layer, launch.layout));
        match tokens.find(|&token| token > Bytes::ZERO) {
            Some(token) => {
                let least = state.get().div_ceil(token.get()).clamp(1, u32::MAX.into());
                let block = least.next_multiple_of(usual);
                Paging { block, state_page: token * block }
            }
            None => Paging { block: usual, state_page: state },
        }
    }

    fn state_bytes(&self, state: State) -> Bytes {
        let width = self.setup.width();
        let recurrent_width = if self.setup.model.mechanics.f32_served_state { 4 } else { width };
        let kept_inputs = state.conv_kernel.saturating_sub(1) + self.setup.draft_tokens();
        Bytes::product(&[state.conv_channels, kept_inputs, width])
            + Bytes::new(state.recurrent) * recurrent_width
    }

    /// What a request of `length` tokens takes in one layer.
    fn layer_request(
        &self,
        launch: &VllmLaunch,
        layer: &Layer,
        paging: Paging,
        length: u64,
        in_flight: u64,
    ) -> Bytes {
        let (setup, settings, block) = (&self.setup, &self.settings, paging.block);
        let in_blocks = |tokens: u64| tokens.min(length).next_multiple_of(block);
        let own_share = length.div_ceil(settings.decode_context_parallel).next_multiple_of(block);
        let (tokens, padding) = match layer.attention.map(|attention| attention.span) {
            _ if !settings.release.frees_past_the_window() => (own_share, 1.0),
            None | Some(AttentionSpan::Full) => (own_share, self.padding.full),
            Some(AttentionSpan::Chunked(chunk)) => {
                (in_blocks(chunk.get() + in_flight), self.padding.windowed)
            }
            Some(AttentionSpan::Sliding(window)) => {
                (in_blocks(window.get() + in_flight - 1) + block, self.padding.windowed)
            }
        };
        let encoded = setup.model.dims.encoder_positions.map_or(length, Tokens::get);
        let mut bytes = (setup.token_bytes(layer, launch.layout) * tokens).scaled(padding)
            + Served::index_bytes(layer, own_share)
            + setup.cache_type.bytes(layer.cross_width) * encoded / launch.layout.attention_ways();
        if layer.state.is_some() {
            // Prefix caching keeps a second copy of the state, and each drafted token another.
            let is_on = settings
                .serving
                .prefix_caching
                .unwrap_or(settings.release.caches_recurrent_prefixes());
            let pages = 1 + u64::from(is_on) + setup.draft_tokens();
            bytes += (paging.state_page * pages).scaled(self.padding.recurrent);
        }
        bytes
    }

    /// DeepSeek-V4's request (`models/deepseek_v4/attention.py` and `compressor.py`). Every group
    /// takes blocks of one size: that of 256 tokens of every layer's compressed entries.
    fn compressed_request(&self, stage: &Stage, length: u64, in_flight: u64) -> Bytes {
        const BLOCK_TOKENS: u64 = 256;
        const PAGE_ALIGNMENT: u64 = 576;
        /// A window and its block: the last tokens' keys, which are two groups, and the state of
        /// the two kinds of compressor.
        const WINDOWS: [(u64, u64); 4] = [(128, 64), (128, 64), (8, 4), (128, 8)];

        let pages = |(layer, count): (&Layer, u64)| -> Bytes {
            let widest = layer.summaries.iter().map(|it| it.width).max().unwrap_or(0);
            let pages = layer.summaries.iter().map(|summary| {
                // An entry is FP8 but for 64 rotary values, with 8 bytes of scales. An index key has 4.
                let entry = summary.width + if summary.width == widest { 64 + 8 } else { 4 };
                Bytes::new(
                    (entry * BLOCK_TOKENS.div_ceil(summary.ratio)).next_multiple_of(PAGE_ALIGNMENT),
                )
            });
            pages.sum::<Bytes>() * count
        };
        let windowed =
            WINDOWS.map(|(window, block)| (window - 1 + in_flight).min(length).div_ceil(block) + 1);
        let blocks = length.div_ceil(BLOCK_TOKENS) + windowed.iter().sum::<u64>();
        self.setup.layers_in(stage).map(pages).sum::<Bytes>() * blocks
    }
}
