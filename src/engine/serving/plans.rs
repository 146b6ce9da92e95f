//! The layouts that operators use on a number of GPUs, as options, the most usual first.

use super::GPUS_PER_NODE;
use super::options::{
    DATA_PARALLEL, DP_ATTENTION, EXPERT_PARALLEL, PIPELINE_PARALLEL, TENSOR_PARALLEL,
};
use crate::model::Model;
use crate::options::{AnyOption, Options};
use crate::placement::Machine;

const LAYOUT_OPTIONS: [&dyn AnyOption; 5] =
    [&TENSOR_PARALLEL, &PIPELINE_PARALLEL, &DATA_PARALLEL, &EXPERT_PARALLEL, &DP_ATTENTION];

/// How an engine keeps the replicas of a mixture of experts from each holding every expert.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::engine) enum Replicas {
    ShareExperts,
    DpAttention,
}

/// Tensor parallelism within a node and pipeline stages across nodes come first. Replicas follow,
/// the most first, since they help only where a cache would be copied or the heads do not divide.
/// The engine's own choice, which may have stages within a node, is the last, and the only one on
/// an unusual rig or where a part of the layout is `given`.
pub(in crate::engine) fn layouts(
    replicas: Replicas,
    model: &Model,
    given: &Options,
    machine: &Machine,
) -> Vec<Options> {
    let (gpus, has_experts) = (machine.budgets.len(), model.dims.experts > 0);
    let node = gpus.min(GPUS_PER_NODE);
    let mut layouts = Vec::new();
    let is_usual = node > 1 && node.is_power_of_two() && gpus.is_multiple_of(node);
    if is_usual && machine.rig.repeatable_gpu().is_some() && given.only(&LAYOUT_OPTIONS).is_empty()
    {
        layouts.push(split(node, gpus / node, 1));
        if has_experts {
            layouts.push(with(split(node, gpus / node, 1), &EXPERT_PARALLEL));
        }
        for tensor in [1, 2, 4, GPUS_PER_NODE].into_iter().filter(|&tensor| tensor < gpus) {
            if has_experts && replicas == Replicas::DpAttention {
                let attention = with(split(gpus, 1, gpus / tensor), &DP_ATTENTION);
                layouts.extend([attention.clone(), with(attention, &EXPERT_PARALLEL)]);
            }
            if has_experts && (tensor > 1 || replicas == Replicas::ShareExperts) {
                layouts.push(with(split(tensor, 1, gpus / tensor), &EXPERT_PARALLEL));
            }
            layouts.push(split(tensor, 1, gpus / tensor));
        }
        if gpus > node {
            layouts.push(split(gpus, 1, 1));
        }
    }
    layouts.push(Options::default());
    layouts
}

fn split(tensor: usize, pipeline: usize, data: usize) -> Options {
    let mut options = Options::from_iter([
        (TENSOR_PARALLEL.name(), tensor),
        (PIPELINE_PARALLEL.name(), pipeline),
    ]);
    if data > 1 {
        options.set(DATA_PARALLEL.name(), data);
    }
    options
}

fn with(mut options: Options, switch: &dyn AnyOption) -> Options {
    options.set(switch.info().name, true);
    options
}
