//! The keys of one service that bear on what it runs, and on which GPUs.

use super::split::{Split, split};
use super::{Definition, NOT_MERGED, Project};
use crate::caveat::Caveat;
use crate::deployment::Service;
use crate::deployment::container::Container;
use crate::deployment::layout::{Field, FlagChange, Grant, GrantForm, Shape};
use crate::deployment::variables::Syntax;
use crate::deployment::words::Platform;
use crate::error::{Error, Result};
use crate::format::yaml::{Flaw, Node};

/// The keys that bear on the answer. Compose stops at a misspelt one, which here would only be missed.
const READ_KEYS: [&str; 12] = [
    "command", "entrypoint", "environment", "env_file", "deploy", "gpus", "image", "volumes",
    "depends_on", "profiles", "runtime", "devices",
];

impl Project<'_, '_> {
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

    pub(super) fn container(&mut self, definition: &Definition) -> Result<Container> {
        let (file, name) = (self.reading.file, definition.name);
        self.reading.substitutions.spend(definition.layers.iter().map(|it| it.weight()).sum())?;
        self.check_keys(definition)?;
        let built = definition
            .get("build")
            .map(|it| it.get("dockerfile").or(it.get("context")).unwrap_or(it));
        let mut container = Container {
            platform: Some(Platform::Compose),
            image: self.aside(definition.get("image").or(built))?,
            ..Container::default()
        };
        if definition.get("image").is_none() {
            // A folder's name says nothing of a release, as a tag would.
            container.image = format!("{name}-{}", container.image.replace([':', '/', '.'], ""));
        }
        let replicas = self.text(definition.get("deploy replicas").or(definition.get("scale")))?;
        let mode = definition.get("network_mode").and_then(Node::text).unwrap_or_default();
        let is_on_host = mode == "host";
        container.service = Service {
            name: name.to_owned(),
            replicas: replicas.parse().unwrap_or(1),
            network: if is_on_host {
                String::new()
            } else {
                mode.strip_prefix("service:").unwrap_or(name).to_owned()
            },
            ..Service::default()
        };
        let command = definition.get("command");
        let line_of = |key| definition.layers.iter().find_map(|it| it.line_of(key));
        let line = line_of("command").or(line_of("entrypoint")).unwrap_or(definition.line);
        container.service.layout.place = Some(file.place(line));
        if replicas.contains('$') {
            container.warn(
                file.place(line),
                Caveat::unmodelled(
                    format_args!("the number of replicas, {replicas},"),
                    "one is counted",
                ),
            );
        }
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
            let [address, published] = ["host_ip", "published"].map(|key| port.get(key));
            let long = format!("{}:{}:0", self.aside(address)?, self.aside(published)?);
            let short = if published.is_some() {
                long.trim_start_matches(':').into()
            } else {
                self.aside(Some(port))?
            };
            let is_udp = short.ends_with("/udp") || port.text_at("protocol") == Some("udp");
            container.ports.extend(Some(short).filter(|it| it.contains(':') && !is_udp));
        }
        Ok(container)
    }

    fn check_keys(&self, definition: &Definition) -> Result<()> {
        for (key, _) in definition.layers[0].pairs() {
            let typed = key
                .text()
                .filter(|it| it.len() < 16 && *it != "cpus" && !READ_KEYS.contains(it))
                .unwrap_or_default();
            if let Some(meant) = READ_KEYS.iter().find(|it| strsim::osa_distance(it, typed) == 1) {
                return Err(
                    self.refusal(key, &format!("a service has no key `{typed}`; write `{meant}`"))
                );
            }
        }
        Ok(())
    }

    fn refusal(&self, node: &Node, why: &str) -> Error {
        self.reading.file.error(Flaw::at(node.line, format!("Compose refuses this: {why}")))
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
            return self
                .reading
                .list_words((key, node), words, container, Platform::Compose)
                .map(Some);
        }
        container.service.layout.words.push(self.reading.lines_of(key, node)?);
        let Split { words, has_stray_backslash } = split(&self.text(Some(node))?)
            .map_err(|cause| self.refusal(node, &format!("in `{key}`, {cause}")))?;
        if has_stray_backslash {
            let mut change = FlagChange::at(&file.place(node.line), key, [Some("\\".into()), None]);
            change.in_short[0] = Some("each \\ that ends a line".into());
            container.refuse(
                "the server",
                "no shell reads the command, so a backslash continues no line and becomes a word",
                change,
            );
        }
        Ok(Some(words))
    }

    fn environment(&mut self, definition: &Definition, container: &mut Container) -> Result<()> {
        let file = self.reading.file;
        for entry in definition.items("env_file") {
            let path = self.aside(Some(entry.get("path").unwrap_or(entry)))?;
            let Some(other) = self.reading.referred(&path)? else {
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
            let lines = vec![(file.place(definition.line_for_a_key()), String::new())];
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
        let mut grant = Grant {
            place: file.place(definition.line_for_a_key()),
            written: None,
            form: GrantForm::Gpus,
        };
        let computes = |entry: &&Node| {
            let named = entry.items_at("capabilities");
            named.is_empty() || named.iter().any(|it| matches!(it.text(), Some("gpu" | "compute")))
        };
        let requests = definition
            .items("deploy resources reservations devices")
            .chain(definition.items("gpus"));
        let mut reserved = definition.items("deploy resources reservations devices");
        if let Some(entry) = reserved.find(|it| it.get("capabilities").is_none()) {
            return Err(self.refusal(entry, "a device needs `capabilities: [gpu]`"));
        }
        let mut ids = Vec::new();
        for request in requests.filter(computes) {
            let (listed, count) = (request.get("device_ids"), request.get("count"));
            self.reading.substitutions.spend(8 * ids.len())?;
            if listed.is_some() && count.is_some() {
                return Err(self.refusal(request, "`count` and `device_ids` exclude each other"));
            }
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
            let all = self.root.get("configs");
            self.reading
                .substitutions
                .spend(self.root.pairs().len() + all.map_or(0, |it| it.pairs().len()))?;
            let declared = all.and_then(|it| it.get(name));
            if let Some(content) = declared.and_then(|it| it.get("content")) {
                let text = self.text(Some(content))?;
                container.service.files.push((at, self.reading.file.part(content.line, text)));
            } else if let Some(path) = declared.and_then(|it| it.get("file")) {
                container.mounts.push((self.aside(Some(path))?, at));
            }
        }
        Ok(())
    }
}
