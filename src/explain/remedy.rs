//! What to change so that all of the servers start.
//!
//! First each is corrected until it starts alone. If they then do not start together, those that
//! fail move to idle GPUs, or get the shares that are left; then all get new shares; and last the
//! largest caches are halved. The result is read back and started as the original was.

use super::as_written::AsWritten;
use super::container::Container;
use super::correction::{Correction, Corrector};
use super::edit::{Edit, Edited};
use super::pasted::{Commands, Pasted};
use super::rollout::{Launch, Rollout};
use super::server::Server;
use super::visible_gpus::CUDA_VISIBLE_DEVICES;
use crate::caveat::{Caveat, Code};
use crate::deployment::FlagChange;
use crate::engine::Note;
use crate::engine::flags::PORT;
use crate::placement::{Machine, Verdict};
use crate::planner::Planner;
use crate::planner::policy::USEFUL_CONTEXT;
use crate::planner::sharing::{self, Occupancy, Tenant};
use crate::quant::Quant;
use crate::shell::{Action, Script, Word};
use crate::text::with_commas;

/// A way in which all of the servers start.
pub(crate) struct Remedy {
    /// All of their commands on one line. A container's is a `docker run`.
    pub command: String,
    /// One for each server.
    pub servers: Vec<Corrected>,
    /// They start only in their order, each once the one before it is ready.
    pub needs_order: bool,
}

pub(crate) struct Corrected {
    /// These are the flags to blame. A further replica has none of its own.
    pub changes: Vec<FlagChange>,
    pub tenant: Tenant,
    /// Its quantization, if that is another.
    pub quant: Option<Quant>,
    pub notes: Vec<Note>,
}

impl Remedy {
    pub(crate) fn changes(&self) -> impl Iterator<Item = &FlagChange> {
        self.servers.iter().flat_map(|it| &it.changes)
    }

    pub(crate) fn verdict(&self) -> Verdict {
        sharing::verdict(self.servers.iter().map(|it| &it.tenant))
    }
}

impl Rollout<'_, '_> {
    /// The nearest first. `machine` is the whole rig.
    pub(super) fn remedies(&self, machine: &Machine) -> Vec<Remedy> {
        let (mut drafts, mut before) = (Vec::<Correction>::new(), self.empty());
        for (index, server) in self.servers.list.iter().enumerate() {
            let own = if server.replica > 0 {
                vec![drafts[index - 1].clone()]
            } else {
                self.alone(index, &before)
            };
            if self.servers.list.len() == 1 {
                return own.into_iter().filter_map(|it| self.verified(vec![it])).collect();
            }
            let Some(draft) = own.into_iter().next() else { return Vec::new() };
            before.owned += draft.tenant.owned;
            drafts.push(draft);
        }
        Vec::from_iter(self.together(drafts, machine))
    }

    /// The corrections with which a server starts on GPUs that nothing else uses.
    fn alone(&self, index: usize, before: &Occupancy) -> Vec<Correction> {
        let (written, server) = (self.written(index, before), &self.servers.list[index]);
        let pasted = &*server.pasted;
        let Ok((Tenant { trial, .. }, caveats)) = written.judge(pasted, None) else {
            return Vec::new();
        };
        let (rigs, contexts) = ([trial.setup.machine.clone()], [trial.setup.context]);
        let planner = &Planner::for_rigs(written.planner.model, &rigs, &contexts);
        let written = AsWritten { planner, ..written };
        let lacks_files = caveats.has(Code::CannotLoad);
        let corrector =
            |mends| Corrector { written, pasted, setup: &trial.setup, mends, lacks_files };

        // A file that grants a number of GPUs is most simply mended by another number.
        let container = pasted
            .server()
            .container
            .as_ref()
            .filter(|_| server.layout.is_a_container() && trial.outcome.verdict == Verdict::No);
        let is_counted = |it: &&Container| {
            it.gpus.as_ref().map_or(server.service.owns_its_gpus, |it| it.count().is_some())
        };
        let most = self.rig.gpus.len().saturating_sub(before.owned).min(MOST_GRANTED);
        let least = container
            .and_then(|it| it.gpus.as_ref()?.count())
            .filter(|&it| it <= most)
            .unwrap_or(1);
        let grants = container
            .filter(is_counted)
            .into_iter()
            .flat_map(|it| (least..=most).map(move |count| it.granting(&count.to_string())));
        let grants: Vec<_> = grants.collect();
        if let Some(granted) =
            grants.iter().find_map(|mends| corrector(mends).mended(Verdict::Tight))
        {
            return vec![granted];
        }
        corrector(&written.visible(pasted).mends).corrections()
    }

    fn together(&self, mut drafts: Vec<Correction>, machine: &Machine) -> Option<Remedy> {
        self.part_ports(&mut drafts)?;
        self.use_idle_gpus(&mut drafts)?;
        let tenants = self.tenants(&drafts)?;
        let fails: Vec<_> = tenants.iter().map(|it| it.verdict() == Verdict::No).collect();
        if !fails.contains(&true) {
            return self.verified(drafts);
        }
        let has_neighbour = |(index, own): (usize, &Tenant)| {
            tenants.iter().enumerate().any(|(at, it)| at != index && it.shares_a_gpu_with(own))
        };
        let crowded: Vec<_> = tenants.iter().enumerate().map(has_neighbour).collect();
        if let Some(remedy) = self.divided(&drafts, &fails, machine) {
            return Some(remedy);
        }
        loop {
            if let Some(remedy) = self.divided(&drafts, &crowded, machine) {
                return Some(remedy);
            }
            self.halve_largest_cache(&mut drafts, &crowded)?;
        }
    }

    /// Gives each server whose port is taken the next one that none has.
    fn part_ports(&self, drafts: &mut [Correction]) -> Option<()> {
        for index in 1..drafts.len() {
            let read = self.read(drafts)?;
            let clash = self.port_clash(&launches(&read, drafts), index, &Vec::from_iter(0..index));
            if let Some(Caveat::PortTaken { port, .. }) = clash {
                let free = (port..u16::MAX)
                    .find(|&it| read.iter().all(|other| other.parsed.port != Some(it)))?;
                drafts[index] = self.setting(index, &drafts[index], PORT, free)?;
            }
        }
        Some(())
    }

    /// Moves each server that does not start to GPUs that nothing uses, if there are enough.
    fn use_idle_gpus(&self, drafts: &mut [Correction]) -> Option<()> {
        for index in 1..drafts.len() {
            let (tenants, server) = (self.tenants(drafts)?, &self.servers.list[index]);
            let mut busy: Vec<_> = self.of_others().flat_map(|(_, gpus)| gpus).collect();
            busy.extend(tenants.iter().flat_map(Tenant::takes).map(|(gpu, _)| gpu));
            let needed = drafts[index].tenant.takes().count();
            let idle: Vec<_> =
                (0..self.rig.gpus.len()).filter(|it| !busy.contains(it)).take(needed).collect();
            if tenants[index].verdict() != Verdict::No
                || idle.len() < needed
                || server.service.replicas > 1
            {
                continue;
            }
            let (list, invocation) = (with_commas(idle), server.pasted.server());
            let from = invocation.command.variable(CUDA_VISIBLE_DEVICES).cloned();
            let has_container_to_itself =
                self.servers.list.iter().filter(|it| it.shares_a_network_with(server)).count() == 1;
            let mends = match &invocation.container {
                Some(container) if from.is_none() && has_container_to_itself => {
                    container.granting(&format!("\"device={list}\""))
                }
                _ => [
                    &drafts[index].mends[..],
                    &[Edit::Variable {
                        name: CUDA_VISIBLE_DEVICES.into(),
                        from,
                        to: Some(Word::new(list)),
                    }],
                ]
                .concat(),
            };
            let Some(arguments) = drafts[index].arguments.clone() else { continue };
            let moved =
                drafts[index].edited(&Edited { pasted: &server.pasted, arguments, mends: &mends });
            let kept = std::mem::replace(&mut drafts[index], moved);
            if self.tenants(drafts).is_none_or(|it| it[index].verdict() == Verdict::No) {
                drafts[index] = kept;
            }
        }
        Some(())
    }

    fn divided(
        &self,
        drafts: &[Correction],
        is_open: &[bool],
        machine: &Machine,
    ) -> Option<Remedy> {
        let with_share = |index: usize, share: Option<f64>| {
            let Some(share) = share else { return Some(drafts[index].clone()) };
            let option = self.servers.list[index].pasted.engine.capabilities().server?.share?;
            self.setting(index, &drafts[index], &format!("--{}", option.name()), share)
        };
        let shares = sharing::divide(machine, &self.empty(), is_open, |index, share, beside| {
            self.tenant(index, &with_share(index, share)?, beside)
        })?;
        // Replicas have one command between them.
        let first = |index: usize| index - self.servers.list[index].replica;
        self.verified(
            (0..drafts.len())
                .map(|it| with_share(first(it), shares[first(it)].0))
                .collect::<Option<_>>()?,
        )
    }

    /// `None` once no context is longer than the shortest useful one.
    fn halve_largest_cache(&self, drafts: &mut [Correction], is_open: &[bool]) -> Option<()> {
        let shorter = drafts.iter().enumerate().filter(|(index, _)| is_open[*index]).filter_map(
            |(index, draft)| {
                let (server, setup) = (&self.servers.list[index], &draft.tenant.trial.setup);
                let context =
                    (setup.context.get().next_power_of_two() / 2).max(USEFUL_CONTEXT.get());
                let flag = server
                    .pasted
                    .engine
                    .capabilities()
                    .server?
                    .context
                    .filter(|_| server.replica == 0)?;
                let shorter = self.setting(
                    index,
                    draft,
                    flag,
                    context * server.pasted.parsed.sequences.unwrap_or(1),
                )?;
                let tenant = self.tenant(index, &shorter, &Occupancy::default())?;
                let cache =
                    draft.tenant.trial.outcome.placement.gpus.iter().map(|it| it.cache).max()?;
                (tenant.trial.setup.context < setup.context).then_some((
                    cache,
                    index,
                    Correction { tenant, ..shorter },
                ))
            },
        );
        let (_, index, shorter) = shorter.max_by_key(|(cache, ..)| *cache)?;
        drafts[index..][..self.servers.list[index].service.replicas].fill(shorter);
        Some(())
    }

    fn setting(
        &self,
        index: usize,
        draft: &Correction,
        flag: &str,
        value: impl std::fmt::Display,
    ) -> Option<Correction> {
        let pasted = &*self.servers.list[index].pasted;
        let arguments = pasted.parsed.arguments.setting(draft.arguments.as_ref()?, flag, value);
        Some(draft.edited(&Edited { pasted, arguments, mends: &draft.mends }))
    }

    fn tenant(&self, index: usize, draft: &Correction, beside: &Occupancy) -> Option<Tenant> {
        let written = self.written(index, beside);
        let pasted =
            self.servers.list[index].pasted.read_back(draft.command.clone(), written.given)?;
        Some(written.naming(draft.other_files.as_ref()).judge(&pasted, None).ok()?.0)
    }

    fn read(&self, drafts: &[Correction]) -> Option<Vec<Pasted>> {
        let each = self.servers.list.iter().zip(drafts);
        each.map(|(server, draft)| server.pasted.read_back(draft.command.clone(), &server.given))
            .collect()
    }

    fn tenants(&self, drafts: &[Correction]) -> Option<Vec<Tenant>> {
        let started = self.start(&launches(&self.read(drafts)?, drafts)).ok()?;
        Some(started.into_iter().map(|(tenant, _)| tenant).collect())
    }

    fn verified(&self, drafts: Vec<Correction>) -> Option<Remedy> {
        let (list, mut read) = (&self.servers.list, self.read(&drafts)?);
        let command = if let [only] = &drafts[..] { only.command.clone() } else { joined(&read) };
        // In one script, a variable that is exported for one server reaches the next.
        if list.len() > 1 && !list[0].layout.is_a_container() {
            let servers =
                Commands::read(std::slice::from_ref(&command), &list[0].given).ok()?.servers;
            read = Some(servers).filter(|it| it.len() == list.len())?;
        }
        let launches = launches(&read, &drafts);
        let started = self.start(&launches).ok()?;
        let tenants: Vec<_> = started.iter().map(|(tenant, _)| tenant).collect();
        (sharing::verdict(tenants.iter().copied()) != Verdict::No).then_some(())?;
        let corrected = |(index, draft): (usize, &Correction)| Corrected {
            changes: self.changes(&list[index], draft, &read[index]),
            tenant: tenants[index].clone(),
            quant: draft.quant.clone(),
            notes: draft.notes.clone(),
        };
        let needs_order = self.race(&launches, &tenants).is_some();
        Some(Remedy {
            command,
            servers: drafts.iter().enumerate().map(corrected).collect(),
            needs_order,
        })
    }

    /// Each change at its place, in the form that it has there.
    fn changes(&self, server: &Server, draft: &Correction, corrected: &Pasted) -> Vec<FlagChange> {
        let (layout, shell) = (&server.layout, server.pasted.shell);
        let own = draft.changes.iter().filter(|it| !(it.is_dockers && layout.is_a_container()));
        let mut changes = server.own_mends().to_vec();
        changes.extend(own.map(|it| layout.change(it.from.as_ref(), &it.to, shell)));
        if let Some((old, new)) =
            server.pasted.server().container.as_ref().zip(corrected.server().container.as_ref())
        {
            let gpus = |it: &Container| it.gpus.as_ref().map(|it| it.value.clone());
            if (gpus(old), old.lacks_gpus) != (gpus(new), new.lacks_gpus) {
                changes.extend(layout.regrant(gpus(new).as_deref(), self.rig.gpus[0].vendor));
            }
            changes
                .extend(layout.without_entry_point().filter(|_| old.entrypoint != new.entrypoint));
        }
        let name = (self.servers.list.len() > 1).then(|| server.name.clone());
        let named = changes.into_iter().map(|it| FlagChange { server: name.clone(), ..it });
        named.filter(|_| server.replica == 0).collect()
    }
}

/// The most GPUs that a container's grant is raised to, one by one.
const MOST_GRANTED: usize = 16;

fn launches<'l>(read: &'l [Pasted], drafts: &'l [Correction]) -> Vec<Launch<'l>> {
    read.iter().zip(drafts).map(|(pasted, draft)| (pasted, draft.other_files.as_ref())).collect()
}

/// The commands as one script, in which each but the last lets the next begin.
fn joined(all: &[Pasted]) -> String {
    let (mut script, mut shared) = (Script::default(), 0);
    for (index, pasted) in all.iter().enumerate() {
        let mut steps = pasted.script.0.clone();
        let Some(mut own) = steps.pop() else { continue };
        if let Action::Run(run) = &mut own.action {
            let is_detached = pasted.invocation.container.as_ref().is_some_and(|it| it.is_detached);
            run.is_in_background |= !is_detached && index + 1 < all.len();
        }
        // Each command has all the earlier steps that set the scene.
        script.0.extend(steps.into_iter().skip(shared).chain([own]));
        shared = pasted.script.0.len() - 1;
    }
    all[0].shell.script(&script)
}
