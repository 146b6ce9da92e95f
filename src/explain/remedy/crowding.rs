//! Makes servers that each start alone start together. Those that fail move to idle GPUs, or get
//! the shares that are left; then all get new shares; and last the largest caches are halved.

use super::{Remedy, launches};
use crate::caveat::Caveat;
use crate::engine::flags::PORT;
use crate::explain::correction::Correction;
use crate::explain::edit::{Edit, Edited};
use crate::explain::rollout::Rollout;
use crate::hardware::CUDA_VISIBLE_DEVICES;
use crate::placement::{Machine, Verdict};
use crate::planner::policy::USEFUL_CONTEXT;
use crate::planner::sharing::{self, Occupancy, Tenant};
use crate::shell::Word;
use crate::text::with_commas;

impl Rollout<'_, '_> {
    pub(super) fn together(
        &self,
        mut drafts: Vec<Correction>,
        machine: &Machine,
    ) -> Option<Remedy> {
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
        let mut read = self.read(drafts)?;
        for index in 0..drafts.len() {
            let clash = self.port_clash(&launches(&read, drafts), index, &Vec::from_iter(0..index));
            if let Some(Caveat::PortTaken { port, .. }) = clash {
                let free = (port..u16::MAX)
                    .find(|&it| read.iter().all(|other| other.parsed.port != Some(it)))?;
                drafts[index] = self.setting(index, &drafts[index], PORT, free)?;
                read[index] = self.read_one(index, &drafts[index])?;
            }
        }
        Some(())
    }

    /// Moves each server that does not start to GPUs that nothing uses, if there are enough.
    fn use_idle_gpus(&self, drafts: &mut [Correction]) -> Option<()> {
        let mut tenants = self.tenants(drafts)?;
        for (index, server) in self.servers.list.iter().enumerate().skip(1) {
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
                self.servers.list.iter().filter(|it| it.shares_a_shell_with(server)).count() < 2;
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
            match self.tenants(drafts).filter(|it| it[index].verdict() != Verdict::No) {
                Some(now) => tenants = now,
                None => drafts[index] = kept,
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
}
