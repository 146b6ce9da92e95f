//! One model's ways to run on a shared rig, from the best to the smallest.

use std::sync::Arc;

use crate::advice::choice::{quants_to_try, usual_context};
use crate::caveat::Caveats;
use crate::engine::Engine;
use crate::error::Result;
use crate::model::{Model, Task};
use crate::placement::Machine;
use crate::planner::policy::{self, Cost, Costs, Goal};
use crate::planner::sharing::Tenant;
use crate::planner::{Lever, Planner, Search, Setup, selection};
use crate::query::Query;
use crate::units::{Bytes, Tokens};

/// One model's ways to run, each smaller than the one before it.
pub(super) struct Ladder<'a> {
    pub planner: Planner<'a>,
    /// What was asked for.
    start: Setup,
    pub rungs: Vec<Rung>,
    /// Longer contexts that it gets if there is room, the longest first.
    pub longer: Vec<Tokens>,
}

pub(super) struct Rung {
    pub setup: Setup,
    pub size: Bytes,
    pub costs: Costs,
}

impl<'a> Ladder<'a> {
    /// `lead` is the largest model's engine, which the others take too if they can.
    pub(super) fn new(
        model: &'a Model,
        query: &Query,
        lead: Option<Engine>,
        machine: &Arc<Machine>,
    ) -> Result<Self> {
        let generates = model.task == Task::Generation;
        let mut query = query.clone();
        query.quants.retain(|it| generates && !selection::is_all(it));
        let mut able = selection::engines(model, &query);
        able.sort_by_key(|&it| Some(it) != lead);
        let rows = able.iter().map(|&it| selection::rows(model, &query, it)).reduce(Result::or);
        let (engine, quants) = rows.expect("there is an engine")?.remove(0);

        let asked = query.contexts_for(model, &[], &mut Caveats::default())?;
        let limit = model.dims.max_context.filter(|_| !generates);
        let context = usual_context(&asked).unwrap_or(policy::default_contexts(model)[0]);
        let context = limit.map_or(context, |limit| limit.min(context));
        let mut planner = Planner::new(model);
        // Each model's files need a name of their own.
        planner.stem = model
            .origin
            .id
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
            .trim_start_matches(['-', '.'])
            .into();
        let start = Setup::asked(&query, engine, quants[0].clone(), context, machine)?;
        planner.profile(&start)?;
        let wanted = if query.quants.is_empty() { Vec::new() } else { quants };
        let quants =
            if wanted.is_empty() { quants_to_try(&planner, &start, &[]) } else { wanted.clone() };
        let goal = Goal {
            quants: wanted,
            keeps_context: !asked.is_empty(),
            keeps_options: true,
            min_speed: query.min_speed,
            ..Goal::default()
        };
        let search = Search::new(&planner, &start, goal).allowing(Lever::Quant(&quants));
        let search = if generates { search.allowing(Lever::QuantizedCache) } else { search };
        let mut rungs = Vec::<Rung>::new();
        for (trial, costs) in search.allowing(Lever::ShorterContext).ranked() {
            let is_allowed = trial.outcome.verdict.is_held()
                && trial.outcome.command.is_some()
                && ![Cost::NotAsked, Cost::TooSlow, Cost::TinyContext]
                    .iter()
                    .any(|&it| costs.has(it))
                && (generates
                    || rungs.first().is_none_or(|it| it.setup.quant == trial.setup.quant));
            let size = planner.footprint(&trial.setup)?.gpu.total();
            if is_allowed && rungs.last().is_none_or(|it| size < it.size) {
                rungs.push(Rung { setup: trial.setup, size, costs });
            }
        }
        let roomy = policy::roomy_context(model, &start).get();
        let longer = [roomy, roomy / 2]
            .map(Tokens::new)
            .into_iter()
            .filter(|&it| generates && asked.is_empty() && it > context);
        Ok(Self { longer: longer.collect(), planner, start, rungs })
    }

    /// Its smallest set-up, alone on the rig and with no more of a pool than it needs.
    pub(super) fn least(&self, machine: &Arc<Machine>) -> Result<(Option<f64>, Tenant)> {
        let mut trial =
            self.planner.trial(self.rungs.last().map_or(&self.start, |it| &it.setup).clone())?;
        trial.outcome.details.pool.iter_mut().for_each(|it| it.is_taken = false);
        Ok((None, Tenant { trial, gpus: Vec::from_iter(0..machine.budgets.len()), owned: 0 }))
    }
}
