//! The cheapest changes that make a training run fit.

use super::{DEFAULT_RANK, Run, Saving, judge};
use crate::engine::AttentionKernel;
use crate::engine::training::{Method, Optimizer, Plan, Precision, Sharding, Targets};
use crate::fit::Verdict;
use crate::fit::site::Room;
use crate::model::Model;

/// Changes a run and names the flag that does so; `None` if there is nothing to change.
type Cure = fn(&mut Run) -> Option<String>;

/// From what changes nothing of the result, through what costs time, to what changes what is learned.
const CURES: &[Cure] = &[
    |run| {
        (run.settings.attention == AttentionKernel::Eager)
            .then(|| set(&mut run.settings.attention, AttentionKernel::Sdpa, "--attention"))
    },
    |run| {
        run.sharding
            .as_mut()
            .filter(|sharding| **sharding != Sharding::Fsdp)
            .map(|it| set(it, Sharding::Fsdp, "--sharding"))
    },
    |run| (run.batch > 1).then(|| set(&mut run.batch, 1, "--batch")),
    |run| (!std::mem::replace(&mut run.settings.fused_loss, true)).then(|| "--fused-loss".into()),
    |run| {
        (!std::mem::replace(&mut run.settings.checkpointing, true))
            .then(|| "--checkpointing".into())
    },
    |run| {
        (run.settings.optimizer == Optimizer::Adamw)
            .then(|| set(&mut run.settings.optimizer, Optimizer::Adamw8bit, "--optimizer"))
    },
    |run| {
        (run.settings.precision.weight_bytes() > 2)
            .then(|| set(&mut run.settings.precision, Precision::Bf16Autocast, "--precision"))
    },
    |run| (run.settings.method == Method::Full).then(|| adapt(run, Method::Lora)),
    |run| (run.settings.method != Method::Qlora).then(|| adapt(run, Method::Qlora)),
];

fn set<T: std::fmt::Display>(field: &mut T, value: T, flag: &str) -> String {
    *field = value;
    format!("{flag} {field}")
}

fn adapt(run: &mut Run, method: Method) -> String {
    if run.settings.method == Method::Full && run.settings.precision == Precision::Mixed {
        run.settings.precision = Precision::Bf16Autocast;
    }
    run.settings.lora_rank.get_or_insert(DEFAULT_RANK);
    run.settings.lora_targets.get_or_insert(Targets::AllLinear);
    set(&mut run.settings.method, method, "--method")
}

/// Takes cures in order until it fits, and then drops each that it can do without.
pub(super) fn cheapest(model: &Model, run: &Run, rooms: &[Room]) -> (Vec<Saving>, bool) {
    let peak = |run: &Run| {
        let cluster = run.sharding.map(|sharding| (sharding, rooms.len() as u64));
        Some(Plan::new(model, run.settings.clone()).ok()?.peak(run.batch, cluster))
    };
    let fits = |cures: &[Cure]| {
        let mut run = run.clone();
        cures.iter().for_each(|cure| drop(cure(&mut run)));
        peak(&run).is_some_and(|peak| judge(&peak, rooms) == Verdict::Fits)
    };
    let enough = (1..=CURES.len()).find(|&count| fits(&CURES[..count]));
    let mut cures = CURES[..enough.unwrap_or(CURES.len())].to_vec();
    for index in (0..cures.len()).rev().filter(|_| enough.is_some()) {
        let dropped = cures.remove(index);
        if !fits(&cures) {
            cures.insert(index, dropped);
        }
    }
    // The largest change first, so that each saving is one that the others leave.
    let mut run = run.clone();
    let savings = cures.iter().rev().filter_map(|cure| {
        let before = peak(&run)?.total();
        let flag = cure(&mut run)?;
        Some(Saving { flag, saves_bytes: before - peak(&run)?.total() })
    });
    (savings.collect(), enough.is_some())
}
