//! Several models on one rig at once, each in a server of its own.

use std::cmp::Reverse;
use std::sync::Arc;

use strum::VariantArray;

use super::choice::{quants_to_try, usual_context};
use crate::caveat::{Caveat, Caveats};
use crate::engine::flags::PORT;
use crate::engine::{Engine, Note};
use crate::error::{Error, Result, usage};
use crate::model::{Model, Summary, Task};
use crate::options::NamedOption;
use crate::options::workload::QUANT;
use crate::placement::{Machine, Verdict};
use crate::planner::policy::{self, Cost, Costs, Goal};
use crate::planner::sharing::{self, Occupancy, Tenant};
use crate::planner::{Finding, Lever, Planner, Search, Setup, selection};
use crate::query::Query;
use crate::shell::{Action, Shell};
use crate::text::with_commas;
use crate::units::{Bytes, Tokens};
use crate::{limits, text};

pub(crate) const TOGETHER: NamedOption<bool> = NamedOption::switch(
    "together",
    "Plan the models side by side on one rig, with a share and a port for each",
);
const FIRST_PORT: usize = 8000;

/// The plan, or if there is none, the least that each model takes.
#[derive(Debug)]
pub(crate) struct Together {
    pub machine: Arc<Machine>,
    pub verdict: Verdict,
    /// In the order given, which is also the one to start them in.
    pub members: Vec<Member>,
    pub caveats: Caveats,
}

#[derive(Debug)]
pub(crate) struct Member {
    pub model: Summary,
    pub finding: Finding,
    pub tenant: Tenant,
    /// As its engine's flag takes it; `None` if it needs none.
    pub share: Option<f64>,
    /// With its GPUs and its port; `None` if there is no plan.
    pub command: Option<String>,
}

/// One model's ways to run, each smaller than the one before it.
struct Ladder<'a> {
    planner: Planner<'a>,
    /// What was asked for.
    start: Setup,
    rungs: Vec<Rung>,
    /// Longer contexts that it gets if there is room, the longest first.
    longer: Vec<Tokens>,
}

struct Rung {
    setup: Setup,
    size: Bytes,
    costs: Costs,
}

type Plan = Vec<(Option<f64>, Tenant)>;

pub(crate) fn plan(models: &[&Model], query: &Query) -> Result<Together> {
    let machine = only_machine(models, query)?;
    let mut caveats = query.caveats.clone();
    let lead =
        models.iter().max_by_key(|it| it.parameters).and_then(|it| engines(it, query).next());
    let ladders: Vec<_> = models
        .iter()
        .map(|it| {
            Ladder::new(it, query, lead, &machine).map_err(|error| error.within(&it.origin.id))
        })
        .collect::<Result<_>>()?;

    let found = Packer { ladders: &ladders, machine: &machine }.best();
    let is_planned = found.is_some();
    let plan = found.map_or_else(|| ladders.iter().map(|it| it.least(&machine)).collect(), Ok)?;

    let mut members = Vec::new();
    for (index, ((share, tenant), Ladder { planner, .. })) in
        plan.into_iter().zip(&ladders).enumerate()
    {
        let (model, mut finding) = (planner.model, planner.finding(tenant.trial.clone())?);
        finding.outcome.notes.retain(|it| !matches!(it, Note::IdleGpus { .. }));
        let mut own = finding.caveats();
        own.extend(selection::missing_file(model, &finding.setup.quant));
        if model.task != Task::Generation && query.options.has(&QUANT) {
            own.no_effect(QUANT.name(), "an embedder or a reranker keeps its best quantization");
        }
        own.iter()
            .for_each(|it| caveats.add_about(std::slice::from_ref(&model.origin.id), it.clone()));
        caveats.add(Caveat::RuntimeAllowance((finding.setup.engine.capabilities().allowance)()));
        let command = is_planned.then(|| command(&tenant, FIRST_PORT + index, &machine)).flatten();
        members.push(Member { model: model.summary(), finding, tenant, share, command });
    }
    let verdict = if is_planned {
        sharing::verdict(members.iter().map(|it| &it.tenant))
    } else {
        Verdict::No
    };
    Ok(Together { machine, verdict, members, caveats })
}

fn only_machine(models: &[&Model], query: &Query) -> Result<Arc<Machine>> {
    if !(2..=limits::SERVERS).contains(&models.len()) {
        return Err(usage!("--together takes from 2 to {} models", limits::SERVERS));
    }
    let mut shares = query.engines.iter().filter_map(|it| it.capabilities().server?.share);
    if let Some(share) = shares.find(|it| query.options.has(*it)) {
        return Err(usage!("--together works out each model's --{}", share.name())
            .with_hint("leave that out; --reserve keeps memory for other programs"));
    }
    match &query.machines()?[..] {
        [only] if !query.has_default_rigs && !only.rig.is_cpu() => Ok(Arc::new(only.clone())),
        _ => Err(usage!("--together plans for one rig with GPUs")
            .with_hint("name it, such as --gpu l40s")),
    }
}

/// Those that run the model in a server of its own, in the order of preference.
fn engines(model: &Model, query: &Query) -> impl Iterator<Item = Engine> {
    selection::engines(model, query).into_iter().filter(|it| it.capabilities().server.is_some())
}

/// The engine's own command, kept to its GPUs and given a port.
fn command(tenant: &Tenant, port: usize, whole: &Machine) -> Option<String> {
    let shell = Shell::of(&tenant.trial.setup.options);
    let mut script = shell.read(tenant.trial.outcome.command.as_ref()?).ok()?;
    let Action::Run(server) = &mut script.0.last_mut()?.action else { return None };
    server.option(PORT, port);
    if whole.budgets.len() > 1 {
        server.variable("CUDA_VISIBLE_DEVICES", with_commas(&tenant.gpus));
    }
    Some(shell.script(&script))
}

impl<'a> Ladder<'a> {
    /// `lead` is the largest model's engine, which the others take too if they can.
    fn new(
        model: &'a Model,
        query: &Query,
        lead: Option<Engine>,
        machine: &Arc<Machine>,
    ) -> Result<Self> {
        let generates = model.task == Task::Generation;
        let mut query = query.clone();
        query.quants.retain(|it| generates && !selection::is_all(it));
        let mut able: Vec<_> = engines(model, &query).collect();
        query.engines.retain(|it| it.capabilities().server.is_some());
        able.sort_by_key(|&it| Some(it) != lead);
        let rows = able.iter().map(|&it| selection::rows(model, &query, it)).reduce(Result::or);
        let (engine, quants) = rows.ok_or_else(no_server)??.remove(0);

        let asked = query.contexts_for(model, &[], &mut Caveats::default())?;
        let limit = model.dims.max_context.filter(|_| !generates);
        let context = usual_context(&asked).unwrap_or(policy::default_contexts(model)[0]);
        let context = limit.map_or(context, |limit| limit.min(context));
        let (planner, start) = (
            Planner::new(model),
            Setup::asked(&query, engine, quants[0].clone(), context, machine)?,
        );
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
    fn least(&self, machine: &Arc<Machine>) -> Result<(Option<f64>, Tenant)> {
        let mut trial =
            self.planner.trial(self.rungs.last().map_or(&self.start, |it| &it.setup).clone())?;
        trial.outcome.details.pool.iter_mut().for_each(|it| it.is_taken = false);
        Ok((None, Tenant { trial, gpus: Vec::from_iter(0..machine.budgets.len()), owned: 0 }))
    }
}

fn no_server() -> Error {
    let able = Engine::VARIANTS.iter().filter(|it| it.capabilities().server.is_some());
    let able: Vec<_> = able.map(ToString::to_string).collect();

    usage!("--together plans for {}, and none of them is left for this model", text::some_of(&able))
        .with_hint("name one with --engine, or name the model by its id on the Hub")
}

struct Packer<'p, 'a> {
    ladders: &'p [Ladder<'a>],
    machine: &'p Arc<Machine>,
}

impl Packer<'_, '_> {
    /// Steps down whichever model loses the least, until all fit with headroom, or at the last without.
    fn best(&self) -> Option<Plan> {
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
        let counts: Vec<_> = (1..=all).filter(|it| it.is_power_of_two() || *it == all).collect();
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
        gpus.sort_by_key(|&it| (Reverse(budgets[it].gpu.capacity), it));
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
