//! A training run on a rig: its verdict, the GPUs that it needs, and its largest batch.

use super::choices::Choices;
use super::settings::{Method, Sharding};
use super::sharding::Cluster;
use super::step::{LiveMemory, TrainStep};
use crate::error::Result;
use crate::limits;
use crate::model::Model;
use crate::options::Options;
use crate::placement::{GpuBudget, Machine, Verdict, search};
use crate::units::Tokens;

/// A run as the options describe it. Every search judges its candidates through this type, as the
/// answer itself does, so that advice that is fed back gives the verdict that it promised.
pub(super) struct Run {
    pub options: Options,
    pub choices: Choices,
    pub step: TrainStep,
}

pub(super) struct StepVerdict {
    pub verdict: Verdict,
    /// `None` on one GPU.
    pub sharding: Option<Sharding>,
    pub peak: LiveMemory,
}

impl Run {
    pub(super) fn new(
        model: &Model,
        options: Options,
        method: Method,
        context: Tokens,
        has_bf16: bool,
    ) -> Result<Self> {
        let choices = Choices::read(&options)?;
        let step = TrainStep::new(model, choices.settings(method, context, has_bf16))?;
        Ok(Self { options, choices, step })
    }

    pub(super) fn judge(&self, budgets: &[GpuBudget]) -> StepVerdict {
        self.judge_batch(self.choices.batch, budgets)
    }

    fn judge_batch(&self, batch: u64, budgets: &[GpuBudget]) -> StepVerdict {
        let with = |sharding: Option<Sharding>| {
            let cluster = sharding.map(|sharding| Cluster { sharding, gpus: budgets.len() as u64 });
            let peak = self.step.peak(batch, cluster);
            let verdicts = budgets.iter().map(|budget| budget.judge(peak.total(), budget.free()));
            StepVerdict { verdict: verdicts.max().unwrap_or(Verdict::No), sharding, peak }
        };
        match self.choices.sharding {
            _ if budgets.len() == 1 => with(None),
            Some(sharding) => with(Some(sharding)),
            // DDP is simpler and faster, so FSDP is taken only where DDP does not fit.
            None => match with(Some(Sharding::Ddp)) {
                copies if copies.verdict == Verdict::Fits => copies,
                _ => with(Some(Sharding::Fsdp)),
            },
        }
    }

    /// The largest batch that fits with headroom, and the sharding that it takes.
    pub(super) fn largest_batch(&self, budgets: &[GpuBudget]) -> Option<(u64, Option<Sharding>)> {
        let fits = |batch| self.judge_batch(batch, budgets).verdict == Verdict::Fits;
        let batch = search::largest(1..=limits::BATCH, fits)?;
        Some((batch, self.judge_batch(batch, budgets).sharding))
    }

    pub(super) fn gpus_needed(&self, machine: &Machine) -> Option<usize> {
        let holds = |count: u64| {
            let budgets = machine.budgets_for(count as usize);
            budgets.is_some_and(|budgets| self.judge(&budgets).verdict.is_held())
        };
        search::smallest(limits::CARDS as u64, holds).map(|count| count as usize)
    }
}
