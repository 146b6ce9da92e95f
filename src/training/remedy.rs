//! The cheapest options that make a training run fit.

use super::answer::Saving;
use super::fit::Run;
use super::options::{
    CHECKPOINTING, FUSED_LOSS, LORA_TARGETS, METHOD, NO_CHECKPOINTING, OPTIMIZER, PRECISION,
    SHARDING, TRAINER,
};
use super::settings::{Method, Optimizer, Precision, Sharding, TrainSettings, Trainer};
use crate::engine::transformers::{ATTENTION, AttentionKernel, device};
use crate::hardware::Vendor;
use crate::model::{Kind, Model};
use crate::options::workload::{BATCH, CONTEXT};
use crate::options::{NamedOption, as_flag};
use crate::placement::search::minimize;
use crate::placement::{Machine, Verdict};

/// Options that are set together, each as its name and its value.
#[derive(Clone, PartialEq)]
struct Tweak(Vec<(&'static str, String)>);

impl Tweak {
    fn set<T>(option: &NamedOption<T>, value: impl ToString) -> Self {
        Self(vec![(option.name(), value.to_string())])
    }
}

pub(super) struct Remedy {
    pub savings: Vec<Saving>,
    /// The run after all the changes.
    pub run: Run,
    /// Whether it then fits with headroom.
    pub suffices: bool,
}

/// Tries changes to a run on one machine.
struct Tuner<'a> {
    model: &'a Model,
    run: &'a Run,
    machine: &'a Machine,
}

/// If no changes suffice, it has all those that save anything.
pub(super) fn cheapest(model: &Model, run: &Run, machine: &Machine) -> Option<Remedy> {
    let search = Tuner { model, run, machine };
    let candidates = search.candidates(run);
    let enough = search.fewest(&[], &candidates).or_else(|| {
        let unsloth = [search.unsloth()?];
        search.fewest(&unsloth, &search.candidates(&search.changed(&unsloth)?))
    });
    search.remedy(match enough {
        Some(changes) => search.with_largest_batch(changes),
        None => search.helpful(candidates),
    })
}

impl Tuner<'_> {
    /// In the order of preference: changes that leave the result alone, then those that cost
    /// time, and last those that change what is learned.
    fn candidates(&self, run: &Run) -> Vec<Tweak> {
        let (settings, choices) = (&run.step.settings, &run.choices);
        let has_attention = self.model.attentions().next().is_some();
        let is_text = self.model.kind != Kind::Other;
        let without_scores = match choices.attention {
            AttentionKernel::Eager => AttentionKernel::Sdpa,
            // The model has no SDPA, and fell back to eager attention.
            _ => AttentionKernel::Flash,
        };
        let can_leave_eager = without_scores == AttentionKernel::Sdpa
            || device::has_flash_attention(&self.machine.rig);
        let can_shard_more = self.machine.budgets.len() > 1
            && choices.trainer != Trainer::Unsloth
            && choices.sharding.is_some_and(|sharding| sharding != Sharding::Fsdp);
        let lacks_bf16 = !device::has_bf16(&self.machine.rig);
        let candidates = [
            (
                has_attention && settings.attention == AttentionKernel::Eager && can_leave_eager,
                Tweak::set(&ATTENTION, without_scores),
            ),
            (can_shard_more, Tweak::set(&SHARDING, Sharding::Fsdp)),
            (choices.batch > 1, Tweak::set(&BATCH, 1)),
            (!settings.fused_loss, Tweak::set(&FUSED_LOSS, true)),
            (
                !settings.checkpointing && !run.options.is_on(&NO_CHECKPOINTING),
                Tweak::set(&CHECKPOINTING, true),
            ),
            (
                settings.optimizer.moments() == 2 && !settings.optimizer.is_8bit(),
                Tweak::set(&OPTIMIZER, Optimizer::Adamw8bit),
            ),
            (
                settings.precision.weight_bytes() > 2,
                Tweak::set(&PRECISION, Precision::half(!lacks_bf16)),
            ),
            (is_text && settings.method == Method::Full, Tweak::set(&METHOD, Method::Lora)),
            (is_text && settings.method != Method::Qlora, Tweak::set(&METHOD, Method::Qlora)),
            // An adapter on every expert can outweigh all the rest.
            (
                self.model.dims.experts > 0 && !run.options.has(&LORA_TARGETS),
                Tweak::set(&LORA_TARGETS, "qv"),
            ),
        ];
        candidates.into_iter().filter(|(applies, _)| *applies).map(|(_, change)| change).collect()
    }

    /// The move to Unsloth, if no library was asked for and it runs on the machine. It states the
    /// context and the batch size, since Unsloth's own defaults are larger.
    fn unsloth(&self) -> Option<Tweak> {
        let (options, settings) = (&self.run.options, &self.run.step.settings);
        let [budget] = self.machine.budgets.as_slice() else { return None };
        let is_supported = budget.gpu.vendor.is_none_or(|vendor| vendor == Vendor::Nvidia)
            && budget.gpu.compute_capability.is_none_or(|capability| capability >= 7.0);
        if options.has(&TRAINER) || !is_supported || self.model.kind != Kind::TextGenerator {
            return None;
        }
        let mut change = Tweak::set(&TRAINER, Trainer::Unsloth);
        if !options.has(&CONTEXT) {
            change.0.extend(Tweak::set(&CONTEXT, settings.context.get()).0);
        }
        if !options.has(&BATCH) {
            change.0.extend(Tweak::set(&BATCH, 1).0);
        }
        Some(change)
    }

    fn changed(&self, changes: &[Tweak]) -> Option<Run> {
        let TrainSettings { method, context, has_bf16, .. } = self.run.step.settings;
        let mut options = self.run.options.clone();
        changes.iter().flat_map(|it| &it.0).for_each(|(name, value)| options.set(name, value));
        let method = options.get(&METHOD).ok()?.unwrap_or(method);
        Run::new(self.model, options, method, context, has_bf16).ok()
    }

    fn fits(&self, changes: &[Tweak]) -> bool {
        let run = self.changed(changes);
        run.is_some_and(|run| run.judge(&self.machine.budgets).verdict == Verdict::Fits)
    }

    /// Adds candidates to `fixed` in order until the run fits, then drops each that is not needed.
    fn fewest(&self, fixed: &[Tweak], candidates: &[Tweak]) -> Option<Vec<Tweak>> {
        let fits = |changes: &[Tweak]| self.fits(&[fixed, changes].concat());
        let enough =
            (0..=candidates.len()).map(|count| &candidates[..count]).find(|it| fits(it))?;
        Some([fixed, &minimize(enough.to_vec(), fits)].concat())
    }

    /// The search lowers the batch size to 1. This raises it again as far as the other changes allow.
    fn with_largest_batch(&self, mut changes: Vec<Tweak>) -> Vec<Tweak> {
        let largest =
            self.changed(&changes).and_then(|run| run.largest_batch(&self.machine.budgets));
        let lowering = changes.iter_mut().find(|change| **change == Tweak::set(&BATCH, 1));
        if let (Some(change), Some((batch, _))) = (lowering, largest) {
            *change = Tweak::set(&BATCH, batch);
        }
        changes
    }

    /// The candidates without which the run would need more memory.
    fn helpful(&self, changes: Vec<Tweak>) -> Vec<Tweak> {
        let total = |changes: &[Tweak]| {
            self.changed(changes).map(|run| run.judge(&self.machine.budgets).peak.total())
        };
        let least = total(&changes);
        minimize(changes, |rest| least.is_none() || total(rest) <= least)
    }

    /// Lists the most far-reaching change first, so that each later saving is one that it leaves.
    fn remedy(&self, mut changes: Vec<Tweak>) -> Option<Remedy> {
        let budgets = &self.machine.budgets;
        changes.reverse();
        let (mut savings, mut before) = (Vec::new(), self.run.judge(budgets).peak.total());
        for (index, change) in changes.iter().enumerate() {
            let after = self.changed(&changes[..=index])?.judge(budgets).peak.total();
            let flags: Vec<_> = change.0.iter().map(|(name, value)| as_flag(name, value)).collect();
            let options = change.0.iter().cloned().collect();
            savings.push(Saving { flag: flags.join(" "), options, saves_bytes: before - after });
            before = after;
        }
        let run = self.changed(&changes)?;
        Some(Remedy { savings, suffices: run.judge(budgets).verdict == Verdict::Fits, run })
    }
}
