//! The blocks that a request takes from vLLM's pool (`v1/core/kv_cache_planning.py`).

use std::rc::Rc;

use super::groups::{Bucket, CacheGroups, Kept};
use super::launch::VllmLaunch;
use super::server::VllmServer;
use crate::engine::serving::support::Trait;
use crate::engine::serving::{Need, Stage};
use crate::model::{Kind, Layer};
use crate::units::Bytes;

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
        let groups = self.groups(launch);
        let block = groups.block_bytes(stage);
        let request = |length| -> Bytes {
            let blocks = |bucket: &Bucket| self.blocks(launch, bucket, length, in_flight);
            groups.buckets.iter().map(|bucket| block * bucket.groups * blocks(bucket)).sum()
        };
        let each = request(typical);
        Need { longest: request(longest), first: each, further: each }
    }

    /// One block of the pool on a GPU of this stage, if the model has recurrent layers.
    pub(super) fn state_block(&self, launch: &VllmLaunch, stage: &Stage) -> Option<Bytes> {
        self.setup.has_recurrent_state().then(|| self.groups(launch).block_bytes(stage))
    }

    fn groups(&self, launch: &VllmLaunch) -> Rc<CacheGroups> {
        let VllmLaunch { layout, generation, .. } = *launch;
        let mut known = self.known_groups.borrow_mut();
        let groups = || self.cache_groups(layout, generation).into();
        known.entry((layout, generation)).or_insert_with(groups).clone()
    }

    /// What a request of `length` tokens takes in one of a bucket's groups.
    fn blocks(&self, launch: &VllmLaunch, bucket: &Bucket, length: u64, in_flight: u64) -> u64 {
        let (settings, release) = (&self.settings, self.settings.release);
        let in_blocks = |tokens: u64| tokens.div_ceil(bucket.block_tokens);
        match bucket.kept {
            Kept::EveryToken => in_blocks(length.div_ceil(settings.decode_context_parallel)),
            Kept::Chunk(chunk) => in_blocks(length.min(chunk + in_flight)),
            Kept::Window(window) => in_blocks(length.min(window + in_flight - 1)) + 1,
            // vLLM plans for as much of an encoder's output as one step can make.
            Kept::EncoderOutput => in_blocks(launch.scheduler.tokens),
            // Prefix caching keeps a copy of the state, and another from within a prompt's step.
            Kept::State => {
                let by_default = release.caches_recurrent_prefixes(self.setup.model);
                let has_checkpoint = release.checkpoints_states()
                    && !self.setup.rules.support.has(Trait::NoStateCheckpoint);
                let is_on = settings.serving.prefix_caching.unwrap_or(by_default);
                let copies = if is_on { 1 + u64::from(has_checkpoint) } else { 0 };
                1 + copies + self.setup.draft_tokens()
            }
        }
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
