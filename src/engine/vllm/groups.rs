//! How vLLM sorts layers into groups that share one pool of equal blocks
//! (`v1/core/kv_cache_planning.py`, and `_align_hybrid_block_size` in `platforms/interface.py`).

use std::collections::BTreeMap;

use super::release::Release;
use super::server::VllmServer;
use crate::engine::CacheType;
use crate::engine::serving::gpus::Generation;
use crate::engine::serving::support::Trait;
use crate::engine::serving::{Layout, Served, Stage};
use crate::model::{AttentionSpan, Layer, State};
use crate::units::Bytes;

/// The kernels for latent attention take blocks in multiples of this.
const LATENT_BLOCK: u64 = 128;

/// What a layer keeps, which decides how many blocks a request takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kept {
    EveryToken,
    Window(u64),
    Chunk(u64),
    EncoderOutput,
    State,
}

/// Layers that keep the same, in blocks of the same number of tokens, and the groups that they make.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bucket {
    pub kept: Kept,
    pub block_tokens: u64,
    pub groups: u64,
}

#[derive(Debug, Default)]
pub(super) struct CacheGroups {
    pub buckets: Vec<Bucket>,
    /// For each group, its layers' indices and pages.
    pages: Vec<Vec<(usize, Bytes)>>,
}

impl CacheGroups {
    /// A block on each GPU of a stage has room for the largest part that the stage has of a group.
    pub(super) fn block_bytes(&self, stage: &Stage) -> Bytes {
        let in_stage = |group: &Vec<(usize, Bytes)>| {
            group.iter().filter(|it| stage.layers.contains(&it.0)).map(|it| it.1).sum()
        };
        self.pages.iter().map(in_stage).max().unwrap_or_default()
    }
}

impl VllmServer<'_> {
    pub(super) fn cache_groups(&self, layout: Layout, generation: Generation) -> CacheGroups {
        let block = self.block_tokens(layout, generation);
        let layers = self.setup.layers().enumerate();
        let pages: Vec<_> = layers
            .flat_map(|(index, layer)| {
                self.pages(layer, layout, generation, block).map(move |it| (index, it))
            })
            .collect();
        let is_uniform = pages.iter().all(|(_, (kept, _))| *kept == pages[0].1.0);
        let largest = pages.iter().map(|(_, (_, page))| *page).max().unwrap_or_default();

        // Unlike layers all get the largest page. A smaller one holds more tokens, if that comes
        // out even, and is padded otherwise.
        let mut sorted = BTreeMap::<_, Vec<_>>::new();
        for (index, (kept, own)) in pages {
            let page = if is_uniform { own } else { largest };
            let is_even = kept != Kept::State && page.get().is_multiple_of(own.get());
            let tokens = block.saturating_mul(if is_even { page.get() / own.get() } else { 1 });
            sorted.entry((kept, tokens)).or_default().push((index, page));
        }

        let counts = || sorted.values().map(Vec::len);
        let (fewest, most) = (counts().min().unwrap_or(1), counts().max().unwrap_or(1));
        let size = if 2 * most < 3 * fewest { most } else { fewest };
        let mut all = CacheGroups::default();
        for ((kept, block_tokens), layers) in sorted {
            let groups = layers.len().div_ceil(size);
            all.buckets.push(Bucket { kept, block_tokens, groups: groups as u64 });
            let dealt = |first| layers.iter().copied().skip(first).step_by(groups).collect();
            all.pages.extend((0..groups).map(dealt));
        }
        all
    }

    /// What one layer keeps, each with the bytes of its page on one GPU.
    fn pages(
        &self,
        layer: &Layer,
        layout: Layout,
        generation: Generation,
        block: u64,
    ) -> impl Iterator<Item = (Kept, Bytes)> {
        let setup = &self.setup;
        let span = match layer.attention.map(|attention| attention.span) {
            _ if !self.settings.release.frees_past_the_window() => Kept::EveryToken,
            None | Some(AttentionSpan::Full) => Kept::EveryToken,
            Some(AttentionSpan::Sliding(window)) => Kept::Window(window.get()),
            Some(AttentionSpan::Chunked(chunk)) => Kept::Chunk(chunk.get()),
        };
        let cross = setup.cache_type.bytes(layer.cross_width) / layout.attention_ways();
        let pages = [
            (
                span,
                self.token_bytes(layer, layout, generation) * block
                    + Served::index_bytes(layer, block),
            ),
            (Kept::EncoderOutput, cross * block),
            (Kept::State, layer.state.map_or(Bytes::ZERO, |it| self.state_bytes(it, layout))),
        ];
        pages.into_iter().filter(|(_, page)| *page > Bytes::ZERO)
    }

    /// Beside recurrent layers, the block grows until an attention page holds a state.
    fn block_tokens(&self, layout: Layout, generation: Generation) -> u64 {
        let (setup, settings) = (&self.setup, &self.settings);
        let usual = settings.block_size.unwrap_or(settings.release.block_tokens());
        let states = setup.layer_kinds.iter().filter_map(|layer| layer.state);
        let state = states.map(|state| self.state_bytes(state, layout)).max();
        let attending = setup.layer_kinds.iter().find(|it| it.attention.is_some());
        let Some((state, layer)) = state.zip(attending) else { return usual };
        let is_latent = layer.attention.is_some_and(|it| it.latent.is_some());
        let least = state.get().div_ceil(self.token_bytes(layer, layout, generation).get().max(1));
        let step = if is_latent { usual.max(LATENT_BLOCK) } else { usual };
        least.clamp(1, u32::MAX.into()).next_multiple_of(step)
    }

    /// Sparse attention has one kernel on each generation, and that kernel decides the format.
    fn token_bytes(&self, layer: &Layer, layout: Layout, generation: Generation) -> Bytes {
        let setup = &self.setup;
        let is_known = self.settings.release >= Release::MODELLED;
        let sparse = layer
            .attention
            .filter(|it| is_known && it.latent.is_some() && setup.has_sparse_latent_attention());
        let is_fp8 = setup.cache_type == CacheType::Fp8
            || setup.model.config.model_type() == Some("glm_moe_dsa")
                && !(setup.as_written && setup.states_16_bit_cache);
        match (sparse, generation) {
            (Some(it), Generation::Blackwell) if is_fp8 => CacheType::Fp8.bytes(it.cached_width()),
            (Some(it), Generation::RtxBlackwell) => Served::packed_fp8_bytes(it),
            _ => setup.token_bytes(layer, layout),
        }
    }

    fn state_bytes(&self, state: State, layout: Layout) -> Bytes {
        let (setup, width) = (&self.setup, self.setup.width());
        let stated = setup.model.mechanics.f32_served_state;
        let is_f32 = stated.unwrap_or(setup.rules.support.has(Trait::F32State));
        let kept_inputs = state.conv_kernel.saturating_sub(1) + setup.draft_tokens();
        let whole = Bytes::product(&[state.conv_channels, kept_inputs, width])
            + Bytes::new(state.recurrent) * if is_f32 { 4 } else { width };
        whole / layout.attention_ways()
    }
}
