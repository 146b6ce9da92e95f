//! The services of a Compose file, as `docker compose up` would start them.

mod service;
mod split;

use std::collections::BTreeSet;

use super::variables::Values;
use super::{Reading, Service};
use crate::caveat::Caveat;
use crate::error::Result;
use crate::format::yaml::{Flaw, Node};

const NOT_MERGED: &str = "it is not merged in; explain what `docker compose config` prints";
/// How many services in a row may each extend the next.
const MOST_BASES: usize = 8;

/// A service and those that it extends, the nearest first.
struct Definition<'n> {
    name: &'n str,
    /// The line of its name.
    line: usize,
    layers: Vec<&'n Node>,
}

impl<'n> Definition<'n> {
    fn get(&self, keys: &str) -> Option<&'n Node> {
        self.layers.iter().find_map(|layer| layer.get(keys))
    }

    /// For a key whose lists or mappings add up, the farthest first.
    fn each(&self, keys: &'n str) -> impl Iterator<Item = &'n Node> {
        self.layers.iter().rev().filter_map(move |layer| layer.get(keys))
    }

    fn items(&self, keys: &'n str) -> impl Iterator<Item = &'n Node> {
        self.each(keys).flat_map(Node::one_or_more)
    }

    /// A line that a new key can follow, at the same indentation.
    fn line_for_a_key(&self) -> usize {
        let is_whole =
            |(key, value): &&(Node, Node)| key.line > self.line && value.last_line == key.line;
        self.layers[0].pairs().iter().find(is_whole).map_or(self.line, |(key, _)| key.line)
    }

    /// The services that it depends on, each with what it waits for.
    fn dependencies(&self) -> Vec<(&'n str, Option<&'n str>)> {
        let listed = self.items("depends_on").filter_map(|it| Some((it.text()?, None)));
        let required = self
            .each("depends_on")
            .flat_map(Node::entries)
            .filter(|(_, it)| it.get("required").and_then(Node::as_bool) != Some(false));
        let mapped = required.map(|(name, it)| (name, it.text_at("condition")));
        listed.chain(mapped).collect()
    }
}

struct Project<'r, 'a> {
    reading: &'r mut Reading<'a>,
    root: &'r Node,
    /// From the `.env` beside the file.
    values: Values,
}

impl Reading<'_> {
    pub(super) fn compose(&mut self, documents: &[Node]) -> Result<Vec<Service>> {
        let Some(root) =
            documents.iter().find(|it| it.get("services").is_some()).or(documents.first())
        else {
            return Ok(Vec::new());
        };
        // People also paste a service without the key above it.
        let services = root.get("services").unwrap_or(root);
        let names: Vec<_> = services.entries().map(|(name, _)| name).collect();
        self.check_names(&names)?;
        self.note_other_files(documents);
        let all: Vec<_> = services
            .pairs()
            .iter()
            .filter_map(|(key, node)| definition(key, node, services))
            .collect();

        let beside =
            self.file.name.as_ref().map(|_| self.folder.read(".env")).transpose()?.flatten();
        let entries =
            beside.map(|file| self.substitutions.env_file(&file, &Values::new())).transpose()?;
        let values = entries.into_iter().flatten().map(|(name, value, _)| (name, value)).collect();
        let mut project = Project { reading: self, root, values };
        let mut started = Vec::new();
        for index in project.started(&all)? {
            project.start(index, &all, &mut BTreeSet::new(), &mut started)?;
        }
        Ok(started)
    }

    /// Compose merges these into the file, and they may change any service.
    fn note_other_files(&mut self, documents: &[Node]) {
        let name = self.file.name.as_deref().map(crate::shell::program_name).unwrap_or_default();
        let stem = name
            .rsplit_once('.')
            .map(|it| it.0)
            .filter(|it| ["compose", "docker-compose"].contains(it));
        let overrides = stem
            .into_iter()
            .flat_map(|stem| ["yaml", "yml"].map(|it| format!("{stem}.override.{it}")));
        let mut others: Vec<_> = overrides.filter(|it| self.folder.find(it).is_some()).collect();
        others.extend(
            documents.iter().any(|it| it.get("include").is_some()).then(|| "`include`".into()),
        );
        others.extend((documents.len() > 1).then(|| "a second document".into()));
        self.warnings.extend(others.into_iter().map(|it| Caveat::unmodelled(it, NOT_MERGED)));
    }
}

fn definition<'n>(key: &'n Node, node: &'n Node, services: &'n Node) -> Option<Definition<'n>> {
    let base = |node: &&Node| {
        let extends = node.get("extends").filter(|it| it.get("file").is_none())?;
        let name = extends.text().or(extends.text_at("service"))?;
        services.entries().find(|(known, _)| *known == name).map(|(_, base)| base)
    };
    let layers = std::iter::successors(Some(node), base).take(MOST_BASES).collect();
    node.is_mapping().then_some(Definition { name: key.text()?, line: key.line, layers })
}

impl Project<'_, '_> {
    /// The services that were asked for, or else those with no profile or with an active one.
    fn started(&mut self, all: &[Definition]) -> Result<Vec<usize>> {
        let active = self.values.get("COMPOSE_PROFILES").cloned().unwrap_or_default();
        let is_active = |profile: &Node| {
            active.split(',').any(|it| it == "*" || Some(it.trim()) == profile.text())
        };
        let wanted = self.reading.wanted;
        let is_started = |it: &Definition| match it.get("profiles").map(Node::one_or_more) {
            _ if !wanted.is_empty() => wanted.iter().any(|name| name == it.name),
            None | Some([]) => true,
            Some(profiles) => profiles.iter().any(is_active),
        };
        let (started, idle): (Vec<_>, Vec<_>) =
            (0..all.len()).partition(|&at| is_started(&all[at]));
        if wanted.is_empty() && !idle.is_empty() {
            let names = idle.iter().map(|&at| all[at].name.to_owned()).collect();
            self.reading.warnings.push(Caveat::ServicesLeftOut(names));
        }
        Ok(started)
    }

    /// Adds a service after those that it depends on.
    fn start(
        &mut self,
        index: usize,
        all: &[Definition],
        on_the_way: &mut BTreeSet<usize>,
        started: &mut Vec<Service>,
    ) -> Result<()> {
        let definition = &all[index];
        if started.iter().any(|it| it.name == definition.name) {
            return Ok(());
        } else if !on_the_way.insert(index) || on_the_way.len() > crate::limits::NESTING {
            let cause =
                format!("`depends_on` of {} goes in a circle, or too deep", definition.name);
            return Err(self.reading.file.error(Flaw::at(definition.line, cause)));
        }
        let mut waits_for = BTreeSet::new();
        for (name, condition) in definition.dependencies().into_iter().collect::<BTreeSet<_>>() {
            self.reading.substitutions.spend(all.len())?;
            let Some(other) = all.iter().position(|it| it.name == name) else {
                let what = format_args!(
                    "{name}, which {} depends on and this file lacks,",
                    definition.name
                );
                self.reading.warnings.push(Caveat::unmodelled(what, NOT_MERGED));
                continue;
            };
            self.start(other, all, on_the_way, started)?;
            waits_for.extend(
                started.iter().filter(|it| it.name == name).flat_map(|it| it.waits_for.clone()),
            );
            waits_for.extend(
                condition.is_some_and(|it| it != "service_started").then(|| name.to_owned()),
            );
            self.reading.substitutions.spend(waits_for.len())?;
            if let Some(job) = started
                .iter_mut()
                .find(|it| it.name == name && condition == Some("service_completed_successfully"))
            {
                let ends = Caveat::unmodelled(
                    format_args!("the end of {name}"),
                    "it is counted as still running",
                );
                job.warnings.extend(job.layout.place.clone().map(|it| (it, ends)));
            }
        }
        on_the_way.remove(&index);
        let container = self.container(definition)?;
        started.push(Service { waits_for, ..self.reading.service(container)? });
        Ok(())
    }
}
