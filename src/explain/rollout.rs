//! Starts the servers on one rig, each beside those before it.

use std::rc::Rc;

use super::as_written::AsWritten;
use super::container::ANY_ADDRESS;
use super::pasted::Pasted;
use super::server::Server;
use super::servers::Servers;
use super::visible_gpus;
use crate::caveat::{Caveat, Caveats, Code};
use crate::error::Result;
use crate::hardware::{Catalog, Rig};
use crate::options::workload::RESERVE;
use crate::placement::Verdict;
use crate::planner::Planner;
use crate::planner::sharing::{Occupancy, Tenant};
use crate::quant::Quant;

#[derive(Clone, Copy)]
pub(super) struct Rollout<'p, 'a> {
    pub servers: &'p Servers,
    /// One for each server.
    pub planners: &'p [Planner<'a>],
    pub catalog: &'p Catalog,
    pub rig: &'p Rig,
}

/// A server's command as it was written or corrected, and the quantization of any other files that it names.
pub(super) type Launch<'l> = (&'l Pasted, Option<&'l Quant>);

impl<'p, 'a> Rollout<'p, 'a> {
    pub(super) fn written<'o>(&self, index: usize, beside: &'o Occupancy) -> AsWritten<'o, 'a>
    where
        'p: 'o,
    {
        let Server { given, service, .. } = &self.servers.list[index];
        let (planner, Self { catalog, rig, .. }) = (&self.planners[index], *self);
        AsWritten {
            planner,
            catalog,
            given,
            rig,
            other_files: None,
            beside,
            owns_its_gpus: service.owns_its_gpus,
        }
    }

    /// The rig before any server starts: Kubernetes gives other containers their GPUs too.
    pub(super) fn empty(&self) -> Occupancy {
        let owners = self.servers.others.iter().filter(|it| it.service.owns_its_gpus);
        let owned = owners.map(|it| {
            let count = it.invocation.container.as_ref().and_then(|it| it.gpus.as_ref()?.count());
            count.unwrap_or(0).saturating_mul(it.service.replicas)
        });
        Occupancy::with_owned(owned.fold(0, usize::saturating_add).min(self.rig.gpus.len()))
    }

    /// What becomes of each server, in the order of the list.
    pub(super) fn start(&self, launches: &[Launch]) -> Result<Vec<(Tenant, Caveats)>> {
        self.in_order(launches, &Vec::from_iter(0..launches.len()))
    }

    fn in_order(&self, launches: &[Launch], order: &[usize]) -> Result<Vec<(Tenant, Caveats)>> {
        let (mut occupancy, mut started) = (self.empty(), Vec::new());
        for (position, &index) in order.iter().enumerate() {
            let (server, (pasted, other_files)) = (&self.servers.list[index], launches[index]);
            let clash = self.port_clash(launches, index, &order[..position]);
            let written = self.written(index, &occupancy).naming(other_files);
            let judged = written.judge(pasted, clash).map_err(|it| server.within(it))?;
            occupancy.admit(&judged.0);
            started.push(judged);
        }
        Ok(started)
    }

    pub(super) fn port_clash(
        &self,
        launches: &[Launch],
        index: usize,
        earlier: &[usize],
    ) -> Option<Caveat> {
        let (own, port) = (&self.servers.list[index], launches[index].0.parsed.port);
        let ours = own.host_ports(port);
        let on_host = |theirs: &[(String, u16)]| {
            let clashes = |(address, port): &&(String, u16)| {
                theirs.iter().any(|it| {
                    it.1 == *port
                        && (it.0 == *address || it.0 == ANY_ADDRESS || address == ANY_ADDRESS)
                })
            };
            ours.iter().find(clashes).map(|(_, port)| *port)
        };
        let servers = earlier.iter().map(|&at| {
            let (other, theirs) = (&self.servers.list[at], launches[at].0.parsed.port);
            let taken = if own.shares_a_network_with(other) {
                port.filter(|_| port == theirs)
            } else {
                on_host(&other.host_ports(theirs))
            };
            (taken, &other.name)
        });
        let others = self.servers.others.iter().filter(|it| {
            it.service.replicas > 0 && !Rc::ptr_eq(&it.service, &own.service)
                || it.service.name.is_empty()
        });
        let others = others.map(|it| {
            (it.invocation.container.as_ref().and_then(|it| on_host(&it.published)), &it.name)
        });
        servers.chain(others).find_map(|(port, by)| {
            Some(Caveat::PortTaken { port: port.filter(|&it| it > 0)?, by: by.clone() })
        })
    }

    /// A server that may be ready before its turn, and then keeps another from starting.
    pub(super) fn race(&self, launches: &[Launch], tenants: &[&Tenant]) -> Option<Caveat> {
        let list = &self.servers.list;
        (1..list.len()).find_map(|index| {
            let waits = |at: usize| launches[at].0.invocation.waits;
            let follows = |&at: &usize| {
                list[index].waits_for(&list[at])
                    || Rc::ptr_eq(&list[index].service, &list[at].service)
                        && waits(index) > waits(at)
            };
            let earliest = (0..index).rfind(follows).map_or(0, |at| at + 1);
            tenants[earliest..index].iter().find(|it| it.shares_a_gpu_with(tenants[index]))?;
            let mut order = Vec::from_iter(0..list.len());
            order[earliest..=index].rotate_right(1);
            let failed = self
                .in_order(launches, &order)
                .ok()?
                .iter()
                .position(|(it, _)| it.verdict() == Verdict::No)?;
            Some(Caveat::StartOrder {
                first: list[index].name.clone(),
                fails: list[order[failed]].name.clone(),
            })
        })
    }

    /// The GPUs that each service which is not sized can see, unless it has them to itself.
    pub(super) fn of_others(&self) -> impl Iterator<Item = (&'p str, Vec<usize>)> {
        let sharing = self
            .servers
            .others
            .iter()
            .filter(|it| !it.service.owns_its_gpus && it.service.replicas > 0);
        let given_any =
            sharing.filter(|it| it.invocation.container.as_ref().is_none_or(|it| !it.lacks_gpus));
        given_any.map(|it| {
            (it.name.as_str(), visible_gpus::of(self.rig, &it.invocation, false, None).gpus)
        })
    }

    /// What makes it a guess which GPUs each server gets.
    pub(super) fn unknown_gpus(&self, caveats: &[Caveats]) -> Option<Caveat> {
        let (list, gpus) = (&self.servers.list, &self.rig.gpus);
        if list.iter().any(|it| it.service.owns_its_gpus)
            && gpus.iter().any(|it| it.name != gpus[0].name)
        {
            return Some(Caveat::unmodelled(
                "the scheduler's choice among unlike GPUs",
                "they are dealt in the order of --gpu",
            ));
        }
        let is_guess =
            list.len() > 1 && gpus.len() > 1 && caveats.iter().any(|it| it.has(Code::VisibleGpus));
        is_guess.then(|| {
            Caveat::unmodelled(
                "a GPU that is not named by its number",
                "it is taken to be the first",
            )
        })
    }

    pub(super) fn unsized_neighbours(&self, tenants: &[&Tenant]) -> Option<Caveat> {
        let is_used = |gpu: &usize| tenants.iter().any(|it| it.takes().any(|(own, _)| own == *gpu));
        let near = self.of_others().filter(|(_, gpus)| gpus.iter().any(is_used));
        let names: Vec<_> = near.map(|(name, _)| name.to_owned()).collect();
        (!names.is_empty() && !self.servers.given.has(&RESERVE))
            .then_some(Caveat::UnsizedServices(names))
    }
}
