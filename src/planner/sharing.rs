//! Servers that run at once: what each takes of the GPUs, and how to divide those among them.

use super::Trial;
use crate::engine::Reason;
use crate::placement::{Machine, Verdict};
use crate::units::Bytes;

/// Shares are written to two places.
const STEPS: f64 = 100.0;

/// A server on some of a rig's GPUs.
#[derive(Clone, Debug)]
pub(crate) struct Tenant {
    pub trial: Trial,
    /// The rig's numbers of the GPUs of its machine.
    pub gpus: Vec<usize>,
    /// How many GPUs no later container can be given.
    pub owned: usize,
}

/// What the servers that have started hold of a rig.
#[derive(Clone, Debug, Default)]
pub(crate) struct Occupancy {
    /// By the GPU's number. Each is as long as it needs to be.
    held: Vec<Bytes>,
    /// The same, with a stated share counted at its face value.
    claimed: Vec<Bytes>,
    ram: Bytes,
    /// The first so many GPUs each belong to one container.
    pub owned: usize,
}

impl Tenant {
    pub(crate) fn verdict(&self) -> Verdict {
        self.trial.outcome.verdict
    }

    /// Its memory on each GPU that it uses. A KV pool counts whole, however little of it the
    /// context needs. For one that does not start, this is what it asks for.
    pub(crate) fn takes(&self) -> impl Iterator<Item = (usize, Bytes)> {
        let outcome = &self.trial.outcome;
        let pool =
            outcome.details.pool.filter(|it| it.is_taken).map(|it| it.bytes).unwrap_or_default();
        let used = outcome.placement.gpus.iter().zip(&self.gpus).enumerate();
        used.filter(|(_, (usage, _))| usage.total() > Bytes::ZERO).map(
            move |(at, (usage, &gpu))| {
                let held = usage.total() + (pool - usage.cache);
                let asked = self.claim(at).filter(|_| outcome.verdict == Verdict::No);
                (gpu, held.max(asked.unwrap_or_default()))
            },
        )
    }

    /// What its stated share of the GPU at this place of its machine comes to.
    fn claim(&self, at: usize) -> Option<Bytes> {
        let share = self.trial.outcome.details.pool?.stated_share?;
        Some(self.trial.setup.machine.budgets[at].gpu.capacity.scaled(share))
    }

    fn claims(&self) -> impl Iterator<Item = (usize, usize, Bytes)> {
        self.takes().filter_map(|(gpu, held)| {
            let at = self.gpus.iter().position(|&it| it == gpu)?;
            Some((at, gpu, self.claim(at).unwrap_or(held)))
        })
    }

    pub(crate) fn shares_a_gpu_with(&self, other: &Self) -> bool {
        self.takes().any(|(gpu, _)| other.takes().any(|(theirs, _)| gpu == theirs))
    }

    /// The least share that leaves its pool the headroom and `extra`; `None` if its engine takes none.
    fn share_with(&self, extra: Bytes) -> Option<f64> {
        let (least, whole) = self.trial.outcome.details.pool?.least_share?;
        let more = least + extra.as_f64() / whole.as_f64().max(1.0);
        Some((least * STEPS).ceil().max((more * STEPS).floor()).min(STEPS) / STEPS)
    }

    /// Its part of the memory that is left over goes by its weights. With no cache, it needs none.
    fn appetite(&self) -> f64 {
        let gpus = &self.trial.outcome.placement.gpus;
        gpus.iter().filter(|it| it.cache > Bytes::ZERO).map(|it| it.weights.as_f64()).sum()
    }
}

impl Occupancy {
    pub(crate) fn with_owned(owned: usize) -> Self {
        Self { owned, ..Self::default() }
    }

    pub(crate) fn held_on(&self, gpu: usize) -> Bytes {
        self.held.get(gpu).copied().unwrap_or_default()
    }

    /// What is left of a machine that is made of these GPUs.
    pub(crate) fn leaves(&self, mut machine: Machine, gpus: &[usize]) -> Machine {
        for (budget, &gpu) in machine.budgets.iter_mut().zip(gpus) {
            budget.reserved += self.held_on(gpu);
        }
        machine.ram = machine.ram.map(|ram| ram - self.ram);
        machine
    }

    /// The server, turned down if it states a share of a GPU that is promised to others.
    pub(crate) fn judge(&self, mut tenant: Tenant) -> Tenant {
        let (Trial { setup, outcome }, share) = (&tenant.trial, tenant.trial.outcome.details.pool);
        let overfills = tenant.claims().find_map(|(at, gpu, claim)| {
            let (whole, others) = (setup.machine.budgets[at].gpu.capacity, *self.claimed.get(gpu)?);
            // Shares that add up to exactly 1 may be a few bytes over.
            (others + claim > whole + Bytes::mib(1)).then(|| others.as_f64() / whole.as_f64())
        });
        if let Some((share, taken)) = share.and_then(|it| it.stated_share).zip(overfills) {
            let others =
                if outcome.verdict == Verdict::No { outcome.reasons.clone() } else { Vec::new() };
            tenant.trial.outcome.overrule(Reason::ShareTaken { share, taken });
            tenant.trial.outcome.reasons.extend(others);
        }
        tenant
    }

    /// A server that does not start holds nothing, though its container keeps its GPUs.
    pub(crate) fn admit(&mut self, tenant: &Tenant) {
        self.owned += tenant.owned;
        if tenant.verdict() == Verdict::No {
            return;
        }
        for ((gpu, held), (.., claim)) in tenant.takes().zip(tenant.claims()) {
            for (all, own) in [(&mut self.held, held), (&mut self.claimed, claim)] {
                all.resize(all.len().max(gpu + 1), Bytes::ZERO);
                all[gpu] += own;
            }
        }
        self.ram += tenant.trial.outcome.ram();
    }
}

/// The worst verdict among them.
pub(crate) fn verdict<'t>(tenants: impl IntoIterator<Item = &'t Tenant>) -> Verdict {
    tenants.into_iter().map(Tenant::verdict).max().unwrap_or(Verdict::No)
}

/// A share for each server that `is_open`, such that all of them start in their order. Each gets
/// the least that it needs, and a part of what is then left. `start` tries the server at an index,
/// with a share or as it is.
pub(crate) fn divide(
    machine: &Machine,
    before: &Occupancy,
    is_open: &[bool],
    start: impl Fn(usize, Option<f64>, &Occupancy) -> Option<Tenant>,
) -> Option<Vec<(Option<f64>, Tenant)>> {
    let with = |extras: &[Bytes]| {
        let (mut occupancy, mut all) = (before.clone(), Vec::new());
        for (index, &extra) in extras.iter().enumerate() {
            let as_it_is = start(index, None, &occupancy)?;
            let share = as_it_is.share_with(extra).filter(|_| is_open[index]);
            let tenant = if share.is_some() { start(index, share, &occupancy)? } else { as_it_is };
            occupancy.admit(Some(&tenant).filter(|it| it.verdict() != Verdict::No)?);
            all.push((share, tenant));
        }
        Some((all, occupancy))
    };
    let (least, occupancy) = with(&vec![Bytes::ZERO; is_open.len()])?;
    let growing = || least.iter().filter(|(share, _)| share.is_some()).map(|(_, it)| it);
    let extra = |tenant: &Tenant| {
        let on_each = tenant.takes().map(|(gpu, _)| {
            let rivals = growing().filter(|it| it.takes().any(|(theirs, _)| theirs == gpu));
            let budget = &machine.budgets[gpu];
            // Engines keep a margin of their own beside the headroom.
            let spare = budget.free() - occupancy.held_on(gpu) - budget.headroom() * 2;
            spare.scaled(tenant.appetite() / rivals.map(Tenant::appetite).sum::<f64>().max(1.0))
        });
        on_each.min().unwrap_or_default()
    };
    let extras: Vec<_> =
        least.iter().map(|(share, it)| share.map_or(Bytes::ZERO, |_| extra(it))).collect();
    let worst = |all: &[(Option<f64>, Tenant)]| verdict(all.iter().map(|(_, it)| it));
    let grown = [1.0, 0.75, 0.5].into_iter().find_map(|part| {
        let (all, _) = with(&extras.iter().map(|it| it.scaled(part)).collect::<Vec<_>>())?;
        (worst(&all) <= worst(&least)).then_some(all)
    });
    Some(grown.unwrap_or(least))
}
