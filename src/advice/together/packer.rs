//! Finds the best rung of each model's ladder at which all of them fit, and each one's GPUs.

use std::cmp::Reverse;
use std::sync::Arc;

use super::ladder::Ladder;
use crate::placement::{Machine, Verdict};
use crate::planner::Setup;
use crate::planner::policy::Cost;
use crate::planner::sharing::{self, Occupancy, Tenant};
use crate::units::Bytes;

/// Each server with its share, if it needs one.
type Plan = Vec<(Option<f64>, Tenant)>;

pub(super) struct Packer<'p, 'a> {
    pub ladders: &'p [Ladder<'a>],
    pub machine: &'p Arc<Machine>,
}

impl Packer<'_, '_> {
    /// Steps down whichever model loses the least, until all fit with headroom, or at the last without.
    pub(super) fn best(&self) -> Option<Plan> {
        let mut steps = vec![0; self.ladders.len()];
        let at = |steps: &[usize]| -> Option<Vec<Setup>> {
            self.ladders
                .iter()
                .zip(steps)
                .map(|(it, &step)| Some(it.rungs.get(step)?.setup.clone()))
                .collect()
        };
        let mut plan = loop {
            let setups = at(&steps)?;
            if let Some(plan) = self.pack(&setups, Verdict::Fits) {
                break plan;
            }
            let lower =
                self.ladders.iter().zip(&steps).enumerate().filter_map(|(index, (it, &step))| {
                    Some((&it.rungs.get(step + 1)?.costs, Reverse(it.rungs[step].size), index))
                });
            match lower.min() {
                // A tight fit is better than much less quality.
                Some((costs, ..))
                    if costs.worst() > Cost::NoHeadroom
                        && let Some(tight) = self.pack(&setups, Verdict::Tight) =>
                {
                    return Some(tight);
                }
                Some((.., index)) => steps[index] += 1,
                None => return self.pack(&setups, Verdict::Tight),
            }
        };
        // A later step of one model may have made an earlier step of another needless.
        let mut setups = at(&steps)?;
        let mut improve = |index: usize, better: &dyn Fn(&Setup) -> Vec<Setup>| {
            for setup in better(&setups[index]) {
                let kept = std::mem::replace(&mut setups[index], setup);
                if let Some(found) = self.pack(&setups, Verdict::Fits) {
                    return plan = found;
                }
                setups[index] = kept;
            }
        };
        for (index, ladder) in self.ladders.iter().enumerate() {
            improve(index, &|_| {
                ladder.rungs[..steps[index]].iter().map(|it| it.setup.clone()).collect()
            });
        }
        for (index, ladder) in self.ladders.iter().enumerate() {
            improve(index, &|setup| ladder.longer.iter().map(|&it| setup.at(it)).collect());
        }
        Some(plan)
    }

    /// The largest first, each on as few of the emptiest GPUs as hold it; or else on as many as it can use.
    fn pack(&self, setups: &[Setup], wanted: Verdict) -> Option<Plan> {
        let all = self.machine.budgets.len();
        let size =
            |index: usize| Some(self.ladders[index].planner.footprint(&setups[index]).ok()?.gpu);
        if (0..setups.len()).filter_map(size).map(|it| it.weights).sum::<Bytes>()
            > self.machine.free()
        {
            return None;
        }
        let mut order = Vec::from_iter(0..setups.len());
        order.sort_by_key(|&it| Reverse(size(it).map(|it| it.total())));
        let counts: Vec<_> = (1..=all)
            .filter(|it| it.is_power_of_two() && self.machine.rig.can_be_parted() || *it == all)
            .collect();
        let widest_first = Some(counts.iter().rev().copied().collect()).filter(|_| all > 1);
        [Some(counts), widest_first].into_iter().flatten().find_map(|counts: Vec<usize>| {
            let (mut places, mut plan) = (vec![Vec::new(); setups.len()], Plan::new());
            let mut load = vec![Bytes::ZERO; all];
            for &index in &order {
                plan = counts.iter().find_map(|&count| {
                    places[index] = self.emptiest(count, &load);
                    self.divide(setups, &places)
                        .filter(|it| sharing::verdict(it.iter().map(|it| &it.1)) <= wanted)
                })?;
                let each = size(index)?.total() / places[index].len() as u64;
                places[index].iter().for_each(|&gpu| load[gpu] += each);
            }
            Some(plan)
        })
    }

    /// The largest come first, as the engines rank them.
    fn emptiest(&self, count: usize, load: &[Bytes]) -> Vec<usize> {
        let (budgets, mut gpus) = (&self.machine.budgets, Vec::from_iter(0..load.len()));
        gpus.sort_by_key(|&it| Reverse(budgets[it].free() - load[it]));
        gpus.truncate(count);
        gpus.sort_by_key(|&it| {
            (self.machine.rig.can_be_parted().then(|| Reverse(budgets[it].gpu.capacity)), it)
        });
        gpus
    }

    /// The models that have GPUs so far, each with its share of them.
    fn divide(&self, setups: &[Setup], places: &[Vec<usize>]) -> Option<Plan> {
        let placed: Vec<_> = (0..setups.len()).filter(|&it| !places[it].is_empty()).collect();
        let has_neighbour = |&own: &usize| {
            placed
                .iter()
                .any(|&it| it != own && places[it].iter().any(|gpu| places[own].contains(gpu)))
        };
        let is_open: Vec<_> = placed.iter().map(has_neighbour).collect();
        sharing::divide(self.machine, &Occupancy::default(), &is_open, |at, share, beside| {
            let (index, gpus) = (placed[at], places[placed[at]].clone());
            let machine = beside.leaves(self.machine.with_rig(self.machine.rig.part(&gpus)), &gpus);
            let mut setup = Setup { machine: Arc::new(machine), ..setups[index].clone() };
            if let Some(share) = share {
                setup.options.set(setup.engine.capabilities().server?.share?.name(), share);
            }
            let tenant = beside.judge(Tenant {
                trial: self.ladders[index].planner.trial(setup).ok()?,
                gpus,
                owned: 0,
            });
            (tenant.takes().count() == tenant.gpus.len()).then_some(tenant)
        })
    }
}
