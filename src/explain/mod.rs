//! Whether a command, or all the servers of a script or a deployment file, start. The text is read,
//! and never run.
//!
//! `servers` finds them, through `invocation`, which looks behind wrappers and containers, and
//! `pasted`, which has the engines read them. `as_written` makes a set-up of one, and judges it, and
//! `rollout` does so for each beside those before it. If they do not start, `remedy` finds the
//! nearest way in which they do: `correction` searches for one command, and `edit` writes it.

mod as_written;
mod container;
mod correction;
mod edit;
mod files;
mod invocation;
mod options;
mod pasted;
mod remedy;
mod rollout;
mod server;
mod servers;
mod visible_gpus;

use self::options::STRICT;
pub(crate) use self::options::{FILE_OPTIONS, OPTIONS};
#[cfg(test)]
pub(crate) use self::pasted::Pasted;
pub(crate) use self::pasted::without_secrets;
pub(crate) use self::remedy::{Corrected, Remedy};
use self::rollout::Rollout;
#[cfg(feature = "native")]
pub(crate) use self::server::Server;
pub(crate) use self::server::label;
pub(crate) use self::servers::Servers;
use crate::advice::TableCell;
use crate::caveat::{Bearing, Caveat, Caveats, Code};
use crate::deployment::Place;
use crate::error::{Result, usage};
use crate::hardware::{self, Catalog, Rig};
use crate::model::{Model, Summary};
use crate::options::workload::RESERVE;
use crate::placement::{Machine, Verdict};
use crate::planner::sharing::{self, Tenant};
use crate::planner::{Finding, Planner};

/// The servers as they are written, on each rig.
pub(crate) struct Explanation {
    /// In the order in which they start. There is at least one.
    pub servers: Vec<Explained>,
    /// Those of all servers, each after the name or the line that it is about.
    pub caveats: Caveats,
    pub rigs: Vec<RigExplanation>,
    /// They stand in YAML, so a correction is a list of changes and not a command.
    pub is_in_yaml: bool,
    /// `--strict` was given.
    is_strict: bool,
}

pub(crate) struct Explained {
    pub name: String,
    pub place: Option<Place>,
    pub model: Summary,
    /// Its own, and for the first server also those about them all.
    pub caveats: Caveats,
}

pub(crate) struct RigExplanation {
    /// The whole rig.
    pub machine: Machine,
    /// One for each server, on the GPUs that it can see, less what those before it hold.
    pub findings: Vec<Finding>,
    pub tenants: Vec<Tenant>,
    /// Nothing that decides whether they start had to be left out.
    pub is_certain: bool,
    /// Ways in which they start there if they do not as written, the nearest first.
    pub remedies: Vec<Remedy>,
    /// If the only command hides some GPUs: whether it starts only on the whole rig.
    pub starts_on_whole_rig: Option<bool>,
}

impl RigExplanation {
    pub(crate) fn verdict(&self) -> Verdict {
        sharing::verdict(&self.tenants)
    }

    /// Whether all of them start, with room for their contexts.
    pub(crate) fn starts(&self) -> bool {
        self.verdict() != Verdict::No
    }

    /// The GPUs that the only command can see, or else all.
    pub(crate) fn rig(&self) -> &Rig {
        match &self.findings[..] {
            [only] => &only.setup.machine.rig,
            _ => &self.machine.rig,
        }
    }
}

impl Explanation {
    /// False under `--strict`, unless every server starts and no warning is a fault.
    pub(crate) fn passed(&self) -> bool {
        !self.is_strict || !self.caveats.has_fault() && self.rigs.iter().all(RigExplanation::starts)
    }

    /// The nearest way in which they start, on the first rig where they do not.
    pub(crate) fn remedy(&self) -> Option<&Remedy> {
        self.rigs.iter().find(|rig| !rig.starts())?.remedies.first()
    }

    /// One server's. Rigs share a cell unless the engine picks another context on each.
    pub(crate) fn cells(&self, server: usize) -> Vec<TableCell> {
        let findings: Vec<_> = self.rigs.iter().map(|rig| rig.findings[server].clone()).collect();
        let runs = findings.chunk_by(|a, b| a.setup.context == b.setup.context);
        runs.map(|run| TableCell(run.to_vec())).collect()
    }
}

/// `models` are those of [`Servers::models`].
pub(crate) fn explain(
    servers: &Servers,
    models: &[&Model],
    catalog: &Catalog,
) -> Result<Explanation> {
    if models.len() != servers.originals().count() {
        return Err(usage!("the models given are not those that the request needs"));
    }
    let each =
        servers.originals().zip(models).flat_map(|(it, &model)| vec![model; it.service.replicas]);
    let planners: Vec<_> = each.map(Planner::new).collect();
    let (given, mut general) = (&servers.given, Caveats::default());
    let mut explained: Vec<_> = (servers.list.iter().zip(&planners))
        .map(|(it, planner)| Explained {
            name: it.name.clone(),
            place: it.layout.place.clone(),
            model: planner.model.summary(),
            caveats: Caveats::default(),
        })
        .collect();
    let mut rigs = Vec::new();
    for rig in &hardware::options::rigs(given, catalog, &mut general)? {
        let rollout = Rollout { servers, planners: &planners, catalog, rig };
        rigs.push(explain_on(rollout, &mut explained, &mut general)?);
    }
    general.extend(servers.warnings.iter().cloned());
    let findings = rigs.iter().flat_map(|it| &it.findings);
    crate::advice::unused_options::warn_about_speed(given, findings, &mut general);

    let mut caveats = general.clone();
    for (server, own) in servers.list.iter().zip(&mut explained) {
        own.caveats
            .add(Caveat::RuntimeAllowance((server.pasted.engine.capabilities().allowance)()));
        for caveat in own.caveats.iter() {
            let subject = match (server.place_of(caveat), &servers.list[..]) {
                (Some(place), _) => Some(place.to_string()),
                (None, [_]) => None,
                (None, _) => Some(server.name.clone()),
            };
            caveats.add_about(
                subject.filter(|_| caveat.bearing() != Bearing::Footnote).as_slice(),
                caveat.clone(),
            );
        }
    }
    explained[0].caveats.absorb(&general);
    let is_in_yaml = servers.list.iter().any(|it| it.layout.is_in_yaml());
    Ok(Explanation {
        servers: explained,
        caveats,
        rigs,
        is_in_yaml,
        is_strict: given.is_on(&STRICT),
    })
}

fn explain_on(
    rollout: Rollout,
    explained: &mut [Explained],
    general: &mut Caveats,
) -> Result<RigExplanation> {
    let Rollout { servers, planners, rig, .. } = rollout;
    let launches: Vec<_> = servers.list.iter().map(|it| (&*it.pasted, None)).collect();
    let (tenants, caveats): (Vec<_>, Vec<_>) = rollout.start(&launches)?.into_iter().unzip();
    let is_stopped = caveats.iter().any(|it| it.has_bearing(Bearing::Refusal));
    let mut findings = Vec::new();
    for (index, (tenant, own)) in tenants.iter().zip(&caveats).enumerate() {
        explained[index].caveats.absorb(own);
        let mut finding = planners[index].finding(tenant.trial.clone())?;
        // No number of GPUs mends a command that is refused, and the others would be on each of them.
        finding.cards_needed.take_if(|_| is_stopped || tenants.len() > 1);
        findings.push(finding);
    }

    let (all, starts) = (Vec::from_iter(&tenants), sharing::verdict(&tenants) != Verdict::No);
    let doubts =
        [rollout.unsized_neighbours(&all), starts.then(|| rollout.race(&launches, &all)).flatten()];
    let unknown_gpus = rollout.unknown_gpus(&caveats);
    let is_unverified = |it: &Caveat| it.bearing() == Bearing::Unverified;
    // What else uses the GPUs can only take memory away.
    let is_certain = is_stopped
        || !caveats
            .iter()
            .flat_map(Caveats::iter)
            .chain(&servers.warnings)
            .chain(&unknown_gpus)
            .chain(doubts.iter().flatten().filter(|_| starts))
            .any(is_unverified);
    general.extend(doubts.into_iter().flatten().chain(unknown_gpus));

    let machine = Machine::new(rig.clone(), servers.given.get(&RESERVE)?, None, 0.0);
    let remedies = if starts { Vec::new() } else { rollout.remedies(&machine) };
    for (index, corrected) in remedies
        .iter()
        .flat_map(|it| it.servers.iter().enumerate())
        .filter(|(_, it)| it.quant.is_some())
    {
        // Other weights than the pasted command's may have a size that is only a guess.
        let caveats = &planners[index].profile(&corrected.tenant.trial.setup)?.caveats;
        explained[index]
            .caveats
            .extend(caveats.iter().filter(|it| it.code() == Code::AssumedWeights).cloned());
    }
    let starts_on_whole_rig = match (&servers.list[..], &findings[..]) {
        ([server], [seen])
            if seen.setup.machine.rig.name() != rig.name()
                && !server.pasted.parsed.is_cpu_build =>
        {
            Some(
                !starts
                    && !is_stopped
                    && rollout.written(0, &rollout.empty()).starts_on_whole_rig(&server.pasted),
            )
        }
        _ => None,
    };
    Ok(RigExplanation { machine, findings, tenants, is_certain, remedies, starts_on_whole_rig })
}
