//! What to change so that all of the servers start.
//!
//! First each is corrected until it starts alone, and then `crowding` makes them start together. The
//! result is read back and started as the original was.

mod changes;
mod crowding;
mod script;

use self::script::joined;
use super::as_written::AsWritten;
use super::container::Container;
use super::correction::{Correction, Corrector};
use super::pasted::{Commands, Pasted};
use super::rollout::{Launch, Rollout};
use crate::caveat::Code;
use crate::deployment::FlagChange;
use crate::engine::Note;
use crate::placement::{Machine, Verdict};
use crate::planner::Planner;
use crate::planner::sharing::{self, Occupancy, Tenant};
use crate::quant::Quant;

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

    fn tenant(&self, index: usize, draft: &Correction, beside: &Occupancy) -> Option<Tenant> {
        let written = self.written(index, beside);
        let pasted = self.read_one(index, draft)?;
        Some(written.naming(draft.other_files.as_ref()).judge(&pasted, None).ok()?.0)
    }

    fn read(&self, drafts: &[Correction]) -> Option<Vec<Pasted>> {
        drafts.iter().enumerate().map(|(index, draft)| self.read_one(index, draft)).collect()
    }

    fn read_one(&self, index: usize, draft: &Correction) -> Option<Pasted> {
        let server = &self.servers.list[index];
        server.pasted.read_back(draft.command.clone(), &server.given)
    }

    fn tenants(&self, drafts: &[Correction]) -> Option<Vec<Tenant>> {
        let started = self.start(&launches(&self.read(drafts)?, drafts)).ok()?;
        Some(started.into_iter().map(|(tenant, _)| tenant).collect())
    }

    fn verified(&self, drafts: Vec<Correction>) -> Option<Remedy> {
        let (list, mut read) = (&self.servers.list, self.read(&drafts)?);
        let command =
            if let [only] = &drafts[..] { only.command.clone() } else { joined(list, &read)? };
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
        let mut servers: Vec<_> = drafts.iter().enumerate().map(corrected).collect();
        self.note_shared_lines(&mut servers);
        Some(Remedy { command, servers, needs_order })
    }
}

/// The most GPUs that a container's grant is raised to, one by one.
const MOST_GRANTED: usize = 16;

fn launches<'l>(read: &'l [Pasted], drafts: &'l [Correction]) -> Vec<Launch<'l>> {
    read.iter().zip(drafts).map(|(pasted, draft)| (pasted, draft.other_files.as_ref())).collect()
}
