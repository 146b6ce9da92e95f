//! The verdict on a placement, and how much it has to spare.

use super::{GpuBudget, Usage, Verdict};
use crate::units::Bytes;

/// The worst verdict among the GPUs that hold anything.
pub(crate) fn judge(budgets: &[GpuBudget], usages: &[Usage]) -> Verdict {
    let verdicts = busy(budgets, usages).map(|(budget, used)| budget.judge(used, budget.free()));
    verdicts.max().unwrap_or(Verdict::Fits)
}

/// What the fullest GPU has to spare, or lacks.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Margin {
    pub used: Bytes,
    pub free: Bytes,
    pub headroom: Bytes,
    pub is_one_of_several: bool,
}

pub(crate) fn margin(budgets: &[GpuBudget], usages: &[Usage]) -> Margin {
    let fullest = busy(budgets, usages)
        .min_by_key(|(budget, used)| i128::from(budget.free().get()) - i128::from(used.get()));
    fullest.map_or(Margin::default(), |(budget, used)| Margin {
        used,
        free: budget.free(),
        headroom: budget.headroom(),
        is_one_of_several: budgets.len() > 1,
    })
}

/// The GPUs that hold anything, each with its total.
fn busy<'a>(
    budgets: &'a [GpuBudget],
    usages: &[Usage],
) -> impl Iterator<Item = (&'a GpuBudget, Bytes)> {
    budgets.iter().zip(usages.iter().map(Usage::total)).filter(|(_, used)| *used > Bytes::ZERO)
}
