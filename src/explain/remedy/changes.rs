//! A correction as changes to the lines of its files.

use std::rc::Rc;

use super::Corrected;
use crate::caveat::Caveat;
use crate::deployment::FlagChange;
use crate::explain::container::Container;
use crate::explain::correction::Correction;
use crate::explain::pasted::Pasted;
use crate::explain::rollout::Rollout;
use crate::explain::server::Server;
use crate::explain::servers::Servers;

impl Rollout<'_, '_> {
    /// A line in an anchor or in a mounted file may be several services'. A change that all of them
    /// need is listed once, and any other is for a copy of that line.
    pub(super) fn note_shared_lines(&self, corrected: &mut [Corrected]) {
        let Servers { list, others, .. } = self.servers;
        let all: Vec<_> = corrected.iter().map(|it| it.changes.clone()).collect();
        for (index, own) in corrected.iter_mut().enumerate() {
            own.changes.retain_mut(|change| {
                let Some(place) = change.place() else { return true };
                let is_alike = |it: &FlagChange| {
                    (it.place(), &it.written, &it.corrected)
                        == (change.place(), &change.written, &change.corrected)
                };
                let is_other = |service| !Rc::ptr_eq(service, &list[index].service);
                let users = list.iter().enumerate().filter(|(_, it)| {
                    it.replica == 0 && is_other(&it.service) && it.layout.has(&place)
                });
                let (agreeing, differing): (Vec<_>, Vec<_>) =
                    users.partition(|(at, _)| all[*at].iter().any(is_alike));
                let unsized_users = others
                    .iter()
                    .filter(|it| is_other(&it.service) && it.service.layout.has(&place));
                change.shared_with = differing
                    .iter()
                    .map(|(_, it)| it.name.clone())
                    .chain(unsized_users.map(|it| it.name.clone()))
                    .collect();
                !change.shared_with.is_empty() || agreeing.iter().all(|(at, _)| *at > index)
            });
        }
    }

    /// Each change at its place, in the form that it has there.
    pub(super) fn changes(
        &self,
        server: &Server,
        draft: &Correction,
        corrected: &Pasted,
    ) -> Vec<FlagChange> {
        let (layout, shell) = (&server.layout, server.pasted.shell);
        let own = draft.changes.iter().filter(|it| !(it.is_dockers && layout.is_a_container()));
        let mut changes = server.own_mends().to_vec();
        // A corrected command is on one line, and so has no such fault left to show.
        let broken = server.pasted.warnings.iter().filter_map(|it| {
            if let Caveat::BrokenLine { before } = it { layout.continuation(before) } else { None }
        });
        changes.extend(broken);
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
