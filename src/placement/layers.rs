//! Dealing consecutive layers to GPUs, as llama.cpp and accelerate do.

use super::{GpuBudget, Placement, Usage, Verdict, headroom, search};
use crate::units::Bytes;

/// Evening the GPUs out more finely than this moves no layer.
const BALANCE_STEP: Bytes = Bytes::mib(64);

/// A model's layers in order, with the output head as the last. Each GPU takes a consecutive run.
#[derive(Clone, Debug)]
pub(crate) struct LayerSequence {
    /// The layers that go on GPUs.
    pub layers: Vec<Usage>,
    /// What stays in RAM.
    pub host: Usage,
    /// What a GPU holds apart from its layers, by whether it is the first and has the output head.
    fixed_buffers: [[Usage; 2]; 2],
    /// Tensors that are on a particular GPU, wherever their layers are.
    pinned: Vec<(usize, Usage)>,
}

impl LayerSequence {
    /// `fixed_buffers` is asked with whether a GPU is the first, and whether it has the output head.
    pub(crate) fn new(
        layers: Vec<Usage>,
        host: Usage,
        fixed_buffers: impl Fn(bool, bool) -> Usage,
    ) -> Self {
        let fixed_buffers = [false, true]
            .map(|is_first| [false, true].map(|has_output| fixed_buffers(is_first, has_output)));
        Self { layers, host, fixed_buffers, pinned: Vec::new() }
    }

    /// On fewer GPUs than `pinned` names, the last one takes what is left over.
    pub(crate) fn with_pinned(self, pinned: &[(usize, Usage)], gpus: usize) -> Self {
        let last = gpus.saturating_sub(1);
        Self { pinned: pinned.iter().map(|&(gpu, usage)| (gpu.min(last), usage)).collect(), ..self }
    }

    /// What a GPU holds before it gets any layer, and whether it holds that even if it gets none.
    fn before_layers(&self, gpu: usize, has_output: bool) -> (Usage, bool) {
        let (mut usage, mut is_used) = (self.fixed_buffers(gpu, has_output), gpu == 0);
        for (_, pinned) in self.pinned.iter().filter(|it| it.0 == gpu) {
            usage.add_layer(pinned);
            is_used = true;
        }
        (usage, is_used)
    }

    pub(crate) fn fixed_buffers(&self, gpu: usize, has_output: bool) -> Usage {
        self.fixed_buffers[usize::from(gpu == 0)][usize::from(has_output)]
    }

    /// Gives each GPU its count of layers. One with none may stay idle.
    pub(crate) fn place(&self, counts: &[usize]) -> Placement {
        let mut layers = self.layers.iter();
        let gpus = counts.iter().enumerate().map(|(gpu, &count)| {
            let has_output = count > 0 && count >= layers.len();
            let (fixed, is_used) = self.before_layers(gpu, has_output);
            let mut usage = if is_used || count > 0 { fixed } else { Usage::default() };
            layers.by_ref().take(count).for_each(|layer| usage.add_layer(layer));
            usage
        });
        Placement { gpus: gpus.collect(), host: self.host }
    }

    pub(crate) fn on_one_gpu(&self) -> Usage {
        self.place(&[self.layers.len()]).gpus[0]
    }
}

/// The layers for each GPU under llama.cpp's `--tensor-split`: layer `j` of `n` goes to the first
/// GPU whose cumulative share exceeds `j / n`.
pub(crate) fn split_by_shares(
    layers: usize,
    shares: impl Iterator<Item = f64> + Clone,
) -> Vec<usize> {
    let total: f64 = shares.clone().sum();
    let (mut cumulative, mut dealt) = (0.0, 0);
    let counts = shares.map(|share| {
        cumulative += share;
        // The tolerance keeps a share that is exactly `j / n` from rounding past it.
        let end = (cumulative / total * layers as f64 - 1e-9).ceil() as usize;
        let end = end.clamp(dealt, layers);
        end - std::mem::replace(&mut dealt, end)
    });
    counts.collect()
}

/// The best verdict that any split gets.
pub(crate) fn best_verdict(sequence: &LayerSequence, budgets: &[GpuBudget]) -> Verdict {
    if fill(sequence, budgets, GpuBudget::headroom).is_some() {
        Verdict::Fits
    } else if fill(sequence, budgets, |_| Bytes::ZERO).is_some() {
        Verdict::Tight
    } else {
        Verdict::No
    }
}

/// The split by free memory if that leaves the headroom, or else the split that leaves the most.
pub(crate) fn best_split(sequence: &LayerSequence, budgets: &[GpuBudget]) -> Vec<usize> {
    let free = budgets.iter().map(|budget| budget.free().as_f64().max(1.0));
    let by_free_memory = split_by_shares(sequence.layers.len(), free);
    if budgets.len() == 1
        || headroom::judge(budgets, &sequence.place(&by_free_memory).gpus) == Verdict::Fits
    {
        return by_free_memory;
    }
    let keeps_headroom = best_verdict(sequence, budgets) == Verdict::Fits;
    let split_leaving = |steps| {
        fill(sequence, budgets, |budget| {
            let headroom = if keeps_headroom { budget.headroom() } else { Bytes::ZERO };
            headroom + BALANCE_STEP * steps
        })
    };
    let most_steps = budgets[0].free().get() / BALANCE_STEP.get();
    search::largest(0..=most_steps, |steps| split_leaving(steps).is_some())
        .and_then(split_leaving)
        .unwrap_or(by_free_memory)
}

/// Fills each GPU as far as it goes while leaving `spare` free; `None` if layers are left over.
/// It starts from the last GPU, because that one takes the output head and its logits.
fn fill(
    sequence: &LayerSequence,
    budgets: &[GpuBudget],
    spare: impl Fn(&GpuBudget) -> Bytes,
) -> Option<Vec<usize>> {
    let mut counts = vec![0; budgets.len()];
    let mut left = sequence.layers.len();
    for (gpu, budget) in budgets.iter().enumerate().rev() {
        let has_output = left > 0 && left == sequence.layers.len();
        let (fixed, is_used) = sequence.before_layers(gpu, has_output);
        let mut used = fixed.total() + spare(budget);
        if is_used && used > budget.free() {
            return None;
        }
        while left > 0 && used + sequence.layers[left - 1].total() <= budget.free() {
            left -= 1;
            used += sequence.layers[left].total();
            counts[gpu] += 1;
        }
    }
    (left == 0).then_some(counts)
}
