//! The services of a Compose file, as `docker compose up` would start them.

use std::collections::BTreeSet;

use super::container::Container;
use super::layout::{Field, FlagChange, Grant, GrantForm, Shape};
use super::variables::{Syntax, Values};
use super::{Reading, Service, SourceFile};
use crate::caveat::Caveat;
use crate::error::Result;
use crate::format::yaml::{Flaw, Node};

const PROGRAM: &str = "Compose";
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

    /// The services that it depends on, and whether it waits for each to be healthy.
    fn dependencies(&self) -> Vec<(&'n str, bool)> {
        let listed = self.items("depends_on").filter_map(|it| Some((it.text()?, false)));
        let waits = |node: &Node| node.text_at("condition") == Some("service_healthy");
        let mapped =
            self.each("depends_on").flat_map(Node::entries).map(|(name, it)| (name, waits(it)));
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
        self.note_other_files(documents)?;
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
    fn note_other_files(&mut self, documents: &[Node]) -> Result<()> {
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
        Ok(())
    }
}

const NOT_MERGED: &str = "it is not merged in; explain what `docker compose config` prints";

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
        for (name, waits) in definition.dependencies().into_iter().collect::<BTreeSet<_>>() {
            let Some(other) = all.iter().position(|it| it.name == name) else { continue };
            self.start(other, all, on_the_way, started)?;
            waits_for.extend(
                started.iter().filter(|it| it.name == name).flat_map(|it| it.waits_for.clone()),
            );
            waits_for.extend(waits.then(|| name.to_owned()));
        }
        on_the_way.remove(&index);
        let container = self.container(definition)?;
        started.push(Service { waits_for, ..self.reading.service(container)? });
        Ok(())
    }

    /// A scalar with its variables replaced. It is empty for any other node.
    fn text(&mut self, node: Option<&Node>) -> Result<String> {
        let text = node.and_then(Node::text).unwrap_or_default();
        self.reading.substitutions.dollars(text, &self.values, Syntax::Compose)
    }

    /// The same for a value that bears on no figure, so that its default is not worth a word.
    fn aside(&mut self, node: Option<&Node>) -> Result<String> {
        let defaults = std::mem::take(&mut self.reading.substitutions.defaults);
        let text = self.text(node);
        self.reading.substitutions.defaults = defaults;
        text
    }

    fn container(&mut self, definition: &Definition) -> Result<Container> {
        let (file, name) = (self.reading.file, definition.name);
        let built = definition
            .get("build")
            .map(|it| it.get("dockerfile").or(it.get("context")).unwrap_or(it));
        let mut container = Container {
            image: self.aside(definition.get("image").or(built))?,
            ..Container::default()
        };
        if definition.get("image").is_none() {
            // A folder's name says nothing of a release, as a tag would.
            container.image = format!("{name}-{}", container.image.replace([':', '/', '.'], ""));
        }
        let replicas = self.text(definition.get("deploy replicas").or(definition.get("scale")))?;
        let is_on_host = definition.get("network_mode").and_then(Node::text) == Some("host");
        container.service = Service {
            name: name.to_owned(),
            replicas: replicas.parse().unwrap_or(1),
            network: if is_on_host { String::new() } else { name.to_owned() },
            ..Service::default()
        };
        let command = definition.get("command");
        let line = command.or(definition.get("entrypoint")).map_or(definition.line, |it| it.line);
        container.service.layout.place = Some(file.place(line));
        if let Some(other) = definition.get("extends file") {
            container.warn(
                file.place(other.line),
                Caveat::unmodelled("`extends` of another file", NOT_MERGED),
            );
        }
        container.entrypoint =
            self.words("entrypoint", definition.get("entrypoint"), &mut container)?;
        container.arguments = self.words("command", command, &mut container)?.unwrap_or_default();
        container.working_folder =
            Some(self.aside(definition.get("working_dir"))?).filter(|it| !it.is_empty());
        self.environment(definition, &mut container)?;
        self.gpus(definition, &mut container)?;
        self.mounts(definition, &mut container)?;
        for port in definition.items("ports").filter(|_| !is_on_host) {
            container.ports.extend(Some(self.aside(Some(port))?).filter(|it| it.contains(':')));
        }
        Ok(container)
    }

    fn words(
        &mut self,
        key: &'static str,
        node: Option<&Node>,
        container: &mut Container,
    ) -> Result<Option<Vec<String>>> {
        let Some(node) = node else { return Ok(None) };
        let file = self.reading.file;
        if let Some(items) = node.list() {
            let words = items.iter().map(|it| self.text(Some(it))).collect::<Result<Vec<_>>>()?;
            container.take_list(self.reading, (key, node), &words, PROGRAM);
            return Ok(Some(words));
        }
        container.service.layout.words.push(Field::of_lines(
            key,
            file,
            [node.line, node.last_line],
        ));
        let invalid = |cause| {
            file.error(Flaw::at(node.line, format!("{PROGRAM} cannot split `{key}`: {cause}")))
        };
        let Split { words, has_stray_backslash } =
            split(&self.text(Some(node))?).map_err(invalid)?;
        if has_stray_backslash {
            let place = file.place(node.line);
            let why =
                "no shell reads the command, so a backslash continues no line and becomes a word"
                    .into();
            container.service.mends.push(FlagChange::at(
                &place,
                key,
                [Some("each \\ that ends a line".into()), None],
            ));
            container.warn(
                place,
                Caveat::RefusedFlag { engine: "The server".into(), written: "\\".into(), why },
            );
        }
        Ok(Some(words))
    }

    fn environment(&mut self, definition: &Definition, container: &mut Container) -> Result<()> {
        let file = self.reading.file;
        for entry in definition.items("env_file") {
            let path = self.aside(Some(entry.get("path").unwrap_or(entry)))?;
            let Some(other) = self.reading.folder.read(&path)? else {
                if entry.get("required").and_then(Node::as_bool) != Some(false) {
                    let instead = "it cannot be read, so its variables are left out";
                    container.warn(
                        file.place(entry.line),
                        Caveat::unmodelled(format_args!("env_file {path}"), instead),
                    );
                }
                continue;
            };
            let entries = self.reading.substitutions.env_file(&other, &self.values)?.into_iter();
            container.set(
                "",
                Shape::Shell,
                entries.map(|(name, value, line)| (name, value, other.place(line))).collect(),
            );
        }
        for environment in definition.each("environment") {
            let mut all = Vec::new();
            for (key, value) in environment.pairs() {
                let name = key.text().unwrap_or_default().to_owned();
                let value = if value.is_null() {
                    self.values.get(&name).cloned()
                } else {
                    Some(self.aside(Some(value))?)
                };
                all.extend(value.map(|value| (name, value, file.place(key.line))));
            }
            for item in environment.list().unwrap_or_default() {
                let text = self.aside(Some(item))?;
                let passed_on = || self.values.get(&text).map(|value| (&*text, &**value));
                let pair = text.split_once('=').or_else(passed_on);
                all.extend(pair.map(|(name, value)| {
                    (name.to_owned(), value.to_owned(), file.place(item.line))
                }));
            }
            let shape = if environment.is_mapping() { Shape::Mapping } else { Shape::Assignments };
            container.set("environment", shape, all);
        }
        if definition.get("environment").is_none() {
            let lines = vec![(file.place(definition.line), String::new())];
            container.service.layout.variables.push(Field {
                key: "environment",
                shape: Shape::Mapping,
                lines,
            });
        }
        Ok(())
    }

    fn gpus(&mut self, definition: &Definition, container: &mut Container) -> Result<()> {
        let file = self.reading.file;
        let mut grant =
            Grant { place: file.place(definition.line), written: None, form: GrantForm::Gpus };
        let computes = |entry: &&Node| {
            let named = entry.items_at("capabilities");
            named.is_empty() || named.iter().any(|it| matches!(it.text(), Some("gpu" | "compute")))
        };
        let requests = definition
            .items("deploy resources reservations devices")
            .chain(definition.items("gpus"));
        let mut ids = Vec::new();
        for request in requests.filter(computes) {
            let (listed, count) = (request.get("device_ids"), request.get("count"));
            grant = Grant {
                place: file.place(listed.or(count).unwrap_or(request).line),
                written: None,
                form: GrantForm::Device,
            };
            let value = if let Some(listed) = listed {
                let own = listed
                    .one_or_more()
                    .iter()
                    .map(|it| self.text(Some(it)))
                    .collect::<Result<Vec<_>>>()?;
                grant.written =
                    Some(format!("device_ids: {}", serde_json::Value::from(own.clone())));
                // The Container Device Interface names a GPU as `nvidia.com/gpu=0`.
                ids.extend(own.iter().map(|it| it.rsplit('=').next().unwrap_or(it).to_owned()));
                if ids.iter().any(|it| it == "all") {
                    "all".into()
                } else {
                    format!("\"device={}\"", ids.join(","))
                }
            } else if count.is_some() {
                let count = self.text(count)?;
                grant.written = Some(format!("count: {count}"));
                if count == "-1" { "all".into() } else { count }
            } else {
                if request.text().is_some() {
                    (grant.written, grant.form) = (Some("gpus: all".into()), GrantForm::Gpus);
                }
                "all".into()
            };
            container.gpu_flags = vec!["--gpus".into(), value];
        }
        container.service.layout.grant = Some(grant);
        for (flag, key) in [("--runtime", "runtime"), ("--device", "devices")] {
            for node in definition.items(key) {
                let value = self.aside(Some(node.get("source").unwrap_or(node)))?;
                container.gpu_flags.extend([flag.into(), value]);
            }
        }
        Ok(())
    }

    fn mounts(&mut self, definition: &Definition, container: &mut Container) -> Result<()> {
        for volume in definition.items("volumes") {
            let (short, source, target) = (
                self.aside(Some(volume))?,
                self.aside(volume.get("source"))?,
                self.aside(volume.get("target"))?,
            );
            let mut parts = short.split(':');
            let (host, at) = parts.next().zip(parts.next()).unwrap_or((&source, &target));
            // Any other name is that of a volume, which only Docker can look into.
            if host.starts_with(['.', '/', '$', '~']) {
                container.mounts.push((host.to_owned(), at.to_owned()));
            }
        }
        for config in definition.items("configs") {
            let name = config.text().or(config.text_at("source")).unwrap_or_default();
            let at = config.text_at("target").map_or_else(|| format!("/{name}"), str::to_owned);
            let declared = self.root.get("configs").and_then(|it| it.get(name));
            if let Some(content) = declared.and_then(|it| it.get("content")) {
                let text = self.text(Some(content))?;
                container.service.files.push((
                    at,
                    SourceFile {
                        text,
                        lines_before: content.line - 1,
                        name: self.reading.file.name.clone(),
                    },
                ));
            } else if let Some(path) = declared.and_then(|it| it.get("file")) {
                container.mounts.push((self.aside(Some(path))?, at));
            }
        }
        Ok(())
    }
}

#[derive(Debug, Default, PartialEq)]
struct Split {
    words: Vec<String>,
    /// A backslash at the end of a line, which is left out.
    has_stray_backslash: bool,
}

/// Splits a command that is one string, as Compose does. That is not as a shell would: `#` starts
/// no comment, a backslash continues no line, and the first operator ends the command.
fn split(text: &str) -> Result<Split, &'static str> {
    let (mut split, mut word, mut quote) = (Split::default(), None::<String>, None);
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('\\', None | Some('"')) => match letters.next() {
                Some(next) if next.is_whitespace() && word.is_none() => {
                    split.has_stray_backslash = true
                }
                Some(next) => word.get_or_insert_default().push(next),
                None => return Err("it ends in a backslash"),
            },
            ('"' | '\'', None) => (quote, word) = (Some(letter), Some(word.unwrap_or_default())),
            (_, Some(open)) if letter == open => quote = None,
            (' ' | '\t' | '\n', None) => split.words.extend(word.take()),
            (';' | '&' | '|' | '<' | '>', None) => break,
            _ => word.get_or_insert_default().push(letter),
        }
    }
    split.words.extend(word);
    if quote.is_some() { Err("a quotation is never closed") } else { Ok(split) }
}
