//! Several models on one rig at once, each in a server of its own.

mod ladder;
mod packer;

use std::sync::Arc;

use strum::VariantArray;

use self::ladder::Ladder;
use self::packer::Packer;
use crate::caveat::{Caveat, Caveats};
use crate::engine::flags::PORT;
use crate::engine::{Engine, Note};
use crate::error::{Result, usage};
use crate::hardware::{CUDA_VISIBLE_DEVICES, PCI_ORDER};
use crate::limits;
use crate::model::{Model, Summary, Task};
use crate::options::NamedOption;
use crate::options::workload::QUANT;
use crate::placement::{Machine, Verdict};
use crate::planner::sharing::{self, Tenant};
use crate::planner::{Finding, selection};
use crate::query::Query;
use crate::shell::{Action, Shell};
use crate::speed::traffic::PRICE;
use crate::text::with_commas;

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

pub(crate) fn plan(models: &[&Model], query: &Query) -> Result<Together> {
    let machine = only_machine(models, query)?;
    let (mut caveats, query) = (query.caveats.clone(), &with_servers_only(query)?);
    let largest = models.iter().max_by_key(|it| it.parameters);
    let lead = largest.and_then(|it| selection::engines(it, query).first().copied());
    let ladders: Vec<_> = models
        .iter()
        .map(|it| {
            Ladder::new(it, query, lead, &machine).map_err(|error| error.within(&it.origin.id))
        })
        .collect::<Result<_>>()?;

    let found = Packer { ladders: &ladders, machine: &machine }.best();
    caveats.no_effect_of(&query.options.only(&[&PRICE]), "the plan gives no speed, and so no cost");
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
    let servers = Engine::VARIANTS.iter().filter_map(|it| it.capabilities().server);
    let mut decided = servers.flat_map(|it| {
        it.share.map(|it| it.name()).into_iter().chain(it.picks_gpus.iter().copied())
    });
    if let Some(name) = decided.find(|name| query.options.text(name).is_some()) {
        return Err(usage!(
            "--together works out each model's GPUs and share, so it takes no --{name}"
        )
        .with_hint("--reserve keeps memory for other programs"));
    } else if query.contexts.len() > 1 {
        return Err(usage!("--together takes one --context"));
    }
    match &query.machines()?[..] {
        [only] if !query.has_default_rigs && !only.rig.is_cpu() => Ok(Arc::new(only.clone())),
        _ => Err(usage!("--together plans for one rig with GPUs")
            .with_hint("name it, such as --gpu l40s")),
    }
}

/// The query with only the engines that start a server for each model.
fn with_servers_only(query: &Query) -> Result<Query> {
    let is_able = |it: &Engine| it.capabilities().server.is_some();
    let engines: Vec<_> = query.engines.iter().copied().filter(is_able).collect();
    if engines.is_empty() {
        let able: Vec<_> =
            Engine::VARIANTS.iter().copied().filter(is_able).map(Engine::id).collect();
        return Err(usage!(
            "--together starts a server for each model, and {} does not",
            query.engines[0]
        )
        .with_hint(format_args!("choose --engine from {}", able.join(", "))));
    }
    Ok(Query { engines, ..query.clone() })
}

/// The engine's own command, kept to its GPUs and given a port.
fn command(tenant: &Tenant, port: usize, whole: &Machine) -> Option<String> {
    let shell = Shell::of(&tenant.trial.setup.options);
    let mut script = shell.read(tenant.trial.outcome.command.as_ref()?).ok()?;
    let Action::Run(server) = &mut script.0.last_mut()?.action else { return None };
    server.option(PORT, port);
    if whole.rig.has_unlike_nvidia_gpus()
        && server.variables.iter().all(|(name, _)| name != PCI_ORDER.0)
    {
        server.variable(PCI_ORDER.0, PCI_ORDER.1);
    }
    if whole.rig.can_be_parted() {
        server.variable(CUDA_VISIBLE_DEVICES, with_commas(&tenant.gpus));
    }
    Some(shell.script(&script))
}
