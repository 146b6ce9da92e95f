//! The layouts that a model's dimensions allow on a number of GPUs.

use super::options::Parallelism;
use super::{Layout, Served};
use crate::model::{Layer, Packing};
use crate::{limits, text};

/// The vocabulary is padded to this before it is split.
const VOCAB_PADDING: u64 = 64;
/// A group of 4-bit weights, a Marlin tile and an FP8 block all span this many inputs.
const PACKED_SPAN: u64 = 128;

impl Parallelism {
    fn layout(self, tensor: usize, pipeline: usize) -> Layout {
        let Self { data, expert, dp_attention, .. } = self;
        Layout { tensor, pipeline, data, expert, dp_attention }
    }

    /// The layout on the fewest GPUs that has what was asked for.
    fn smallest(self) -> Layout {
        let least_tensor = if self.dp_attention { self.data } else { 1 };
        self.layout(self.tensor.unwrap_or(least_tensor), self.pipeline.unwrap_or(1))
    }
}

impl Served<'_> {
    /// The layouts to try on this many GPUs: as tensor-parallel as the model allows, then in
    /// stages. On mixed GPUs, fewer stages are tried too, which leaves the smallest GPUs idle.
    pub(super) fn layouts(&self, gpus: usize, is_mixed: bool) -> impl Iterator<Item = Layout> {
        let asked = self.parallelism;
        self.tensor_sizes().iter().rev().flat_map(move |&tensor| {
            let most = (gpus / asked.layout(tensor, 1).gpus()).min(self.model.layers.len());
            let stages = match asked.pipeline {
                Some(fixed) => fixed..=fixed,
                None if is_mixed => 1..=most,
                None => most..=most,
            };
            let possible = stages.rev().filter(move |stages| (1..=most).contains(stages));
            possible.map(move |pipeline| asked.layout(tensor, pipeline))
        })
    }

    /// Why there is no layout on this many GPUs.
    pub(super) fn why_no_layout(&self, gpus: usize) -> String {
        let (layout, layers) = (self.parallelism.smallest(), self.model.layers.len());
        if let Some(why) = self.why_undivided(layout) {
            why
        } else if layout.gpus() > gpus {
            let sizes = [
                ("--tensor-parallel", layout.tensor),
                ("--pipeline-parallel", layout.pipeline),
                ("--data-parallel", layout.data),
            ];
            let several = sizes.iter().filter(|(_, size)| *size > 1);
            let flags: Vec<_> = several.map(|(flag, size)| format!("{flag} {size}")).collect();
            format!("{} needs {} GPUs, and the rig has {gpus}", flags.join(" "), layout.gpus())
        } else {
            format!(
                "there are more stages than the model's {}",
                text::counted(layers as u64, "layer")
            )
        }
    }

    /// The tensor-parallel sizes that the model and the options allow, the smallest first.
    fn tensor_sizes(&self) -> &[usize] {
        self.tensor_sizes.get_or_init(|| {
            let sizes = self.parallelism.tensor.map_or(1..=limits::CARDS, |fixed| fixed..=fixed);
            let divides = |size| self.why_undivided(self.parallelism.layout(size, 1)).is_none();
            sizes.filter(|&size| self.divides_vocabulary(size) && divides(size)).collect()
        })
    }

    fn divides_vocabulary(&self, ways: usize) -> bool {
        self.model.dims.vocab.next_multiple_of(VOCAB_PADDING).is_multiple_of(ways as u64)
    }

    /// Which dimension of the model the layout cannot divide, if any.
    fn why_undivided(&self, layout: Layout) -> Option<String> {
        let Layout { tensor, data, .. } = layout;
        if layout.dp_attention && !tensor.is_multiple_of(data) {
            return Some(format!(
                "{data} attention replicas do not divide tensor parallelism of {tensor}"
            ));
        }
        let in_layers = self.layer_kinds.iter().find_map(|layer| self.undivided_in(layer, layout));
        if in_layers.is_none() && !self.divides_vocabulary(tensor) {
            return Some(format!(
                "tensor parallelism of {tensor} does not divide the padded vocabulary"
            ));
        }
        in_layers
    }

    fn undivided_in(&self, layer: &Layer, layout: Layout) -> Option<String> {
        let uneven = |what: &str, count: u64, ways: u64, block: u64| {
            // A width that is no whole number of blocks to begin with takes another kernel.
            let block = if count.is_multiple_of(block) { block } else { 1 };
            if count.is_multiple_of(ways * block) {
                return None;
            }
            let blocks = if block > 1 { format!(" in blocks of {block}") } else { String::new() };
            Some(format!("a split over {ways} GPUs does not divide {what} of {count}{blocks}"))
        };
        let (block, expert_block) = match self.checkpoint.packing {
            Some(Packing::Awq | Packing::Gptq | Packing::Integers) => (PACKED_SPAN, PACKED_SPAN),
            Some(Packing::Fp8) if self.model.mechanics.scales_by_block => {
                (PACKED_SPAN, self.rules.fp8_expert_block)
            }
            _ => (1, 1),
        };

        let heads = layer.attention.and_then(|attention| {
            let ways = layout.attention_ways();
            let is_copied = attention.latent.is_some() || ways.is_multiple_of(attention.kv_heads);
            let kv_heads = if is_copied { 0 } else { attention.kv_heads };
            uneven("the head count", attention.heads, ways, 1)
                .or_else(|| uneven("the KV head count", kv_heads, ways, 1))
        });
        let has_experts = layer.ffn.expert_width > 0;
        let mlp_ways =
            if has_experts { self.ways(layout).shared_experts } else { layout.tensor as u64 };
        let experts = || {
            let ways = self.expert_ways(layout);
            if !layout.expert {
                uneven("the expert width", layer.ffn.expert_width, ways, expert_block)
                    .map(|why| format!("{why} (try --expert-parallel)"))
            } else if self.rules.deals_experts_evenly {
                uneven("the expert count", self.model.dims.experts, ways, 1)
            } else {
                None
            }
        };
        heads
            .or_else(|| uneven("the MLP width", layer.ffn.dense_width, mlp_ways, block))
            .or_else(experts)
    }
}
