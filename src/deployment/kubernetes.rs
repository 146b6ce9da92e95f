//! The containers of Kubernetes manifests, whatever kind of object holds them.

use super::container::Container;
use super::layout::{Field, FlagChange, Grant, GrantForm, Shape};
use super::words::Platform;
use super::{Reading, Service};
use crate::caveat::Caveat;
use crate::error::Result;
use crate::format::yaml::Node;
use crate::shell::program_name;
use crate::text::{Pattern, pattern};

/// The keys that say how many copies of a pod run.
const COPIES: [&str; 3] = ["replicas", "minReplicas", "parallelism"];
/// The resources that are one whole GPU each.
const WHOLE_GPUS: [&str; 4] =
    ["nvidia.com/gpu", "amd.com/gpu", "gpu.intel.com/i915", "gpu.intel.com/xe"];

static NODES: Pattern = pattern!(r"--nnodes[= ]+(\d+)");
static LATER_NODE: Pattern = pattern!(r"--node[-_]rank[= ]+[1-9]");

#[derive(Clone, Copy)]
struct Pod<'n> {
    /// That of the object that it is in.
    name: &'n str,
    spec: &'n Node,
    replicas: usize,
    /// The pods that make one server, as a LeaderWorkerSet's group does.
    group: usize,
    /// It is a KServe runtime, whose resources are in the services that use it.
    is_template: bool,
}

impl Reading<'_> {
    pub(super) fn manifests(&mut self, documents: &[Node]) -> Result<Vec<Service>> {
        let objects = documents.iter().flat_map(|it| it.get("items").unwrap_or(it).one_or_more());
        let (objects, mut pods): (Vec<_>, _) = (objects.collect(), Vec::new());
        for &spec in &objects {
            let name = spec.text_at("metadata name").unwrap_or("pod");
            let is_template = spec.text_at("kind").is_some_and(|it| it.ends_with("ServingRuntime"));
            find_pods(Pod { name, spec, replicas: 1, group: 1, is_template }, &mut pods);
        }
        let containers = pods.iter().enumerate().flat_map(|(index, pod)| {
            let all = pod.spec.items_at("containers");
            all.iter().map(move |node| match node.text_at("name").filter(|_| all.len() > 1) {
                Some(own) => (format!("{}/{own}", pod.name), index, node),
                None => (pod.name.to_owned(), index, node),
            })
        });
        let containers: Vec<_> = containers.collect();
        self.check_names(&containers.iter().map(|it| it.0.as_str()).collect::<Vec<_>>())?;
        let maps: Vec<_> =
            objects.into_iter().filter(|it| it.text_at("kind") == Some("ConfigMap")).collect();
        let mut services = Vec::new();
        for (name, index, node) in containers {
            if self.wanted.is_empty() || self.wanted.contains(&name) {
                let mut container = self.pods_container(pods[index], node, &maps)?;
                (container.service.name, container.service.network) =
                    (name, format!("pod {index}"));
                services.push(self.service(container)?);
            }
        }
        Ok(services)
    }

    fn pods_container(&mut self, mut pod: Pod, node: &Node, maps: &[&Node]) -> Result<Container> {
        self.substitutions.spend(node.weight())?;
        let image = node.text_at("image").unwrap_or_default().to_owned();
        let working_folder = node.text_at("workingDir").map(str::to_owned);
        let mut container = Container {
            image,
            working_folder,
            platform: Some(Platform::Kubernetes),
            ..Container::default()
        };

        let line = node.line_of("args").or(node.line_of("command")).unwrap_or(node.line);
        container.service.layout.place = Some(self.file.place(line));
        container.variables.insert("LWS_GROUP_SIZE".into(), pod.group.to_string());
        self.env(node, maps, &mut container)?;
        for key in ["command", "args"] {
            let Some(list) = node.get(key) else { continue };
            let texts = list.one_or_more().iter().map(|it| it.text().unwrap_or_default());
            let words: Vec<_> = texts
                .map(|it| self.substitutions.parentheses(it, &container.variables))
                .collect::<Result<_>>()?;
            let words =
                self.list_words((key, list), words, &mut container, Platform::Kubernetes)?;
            if key == "args" {
                container.arguments = words;
            } else {
                container.entrypoint = Some(words).filter(|it| !it.is_empty());
            }
        }
        // The pods of a server that spans nodes are counted as one, with the first.
        let words = container.words().cloned().collect::<Vec<_>>().join(" ");
        if let Some(nodes) = NODES
            .captures(&words)
            .and_then(|it| it[1].parse().ok())
            .filter(|&it| it > 1 && pod.group == 1)
        {
            (pod.group, pod.replicas) = (nodes, pod.replicas.div_ceil(nodes));
        }
        // A workload that is scaled to zero is still meant to run one day.
        container.service.replicas =
            if LATER_NODE.is_match(&words) { 0 } else { pod.replicas.max(1) };
        self.resources(pod, node, &mut container);
        self.mount_config_maps(pod, node, maps, &mut container)?;
        Ok(container)
    }

    fn env(&mut self, node: &Node, maps: &[&Node], container: &mut Container) -> Result<()> {
        for source in node.items_at("envFrom") {
            self.substitutions.spend(maps.len())?;
            let Some(name) = source.text_at("configMapRef name") else { continue };
            let Some(data) = data_of(name, maps) else {
                let instead = "it is not in the file, so its variables are left out";
                container.warn(
                    self.file.place(source.line),
                    Caveat::unmodelled(format_args!("the ConfigMap {name}"), instead),
                );
                continue;
            };
            let prefix = source.text_at("prefix").unwrap_or_default();
            self.substitutions.spend(4 * data.weight() + prefix.len() * data.pairs().len())?;
            let all = data.entries().filter_map(|(name, it)| {
                Some((format!("{prefix}{name}"), it.text()?.to_owned(), self.file.place(it.line)))
            });
            container.set("data", Shape::Mapping, all.collect());
        }
        let mut lines = vec![(self.file.place(node.line), String::new())];
        let searched = maps
            .iter()
            .map(|it| 1 + it.get("data").map_or(0, |it| it.pairs().len()))
            .sum::<usize>();
        self.substitutions.spend(maps.len())?;
        for entry in node.items_at("env") {
            let name = entry.text_at("name").unwrap_or_default().to_owned();
            let mapped = entry
                .get("valueFrom configMapKeyRef")
                .and_then(|it| data_of(it.text_at("name")?, maps)?.get(it.text_at("key")?));
            self.substitutions.spend(
                entry.get("valueFrom").map_or(0, |_| searched) + mapped.map_or(0, Node::weight),
            )?;
            let value = match (entry.get("value"), mapped.and_then(Node::text)) {
                (Some(value), _) => {
                    container.require_text(
                        &self.file.place(value.line),
                        ("value", &name),
                        value,
                        Platform::Kubernetes,
                    );
                    self.substitutions
                        .parentheses(value.text().unwrap_or_default(), &container.variables)?
                }
                (None, Some(text)) => text.to_owned(),
                (None, None) if entry.get("valueFrom").is_some() => format!("${{{name}}}"),
                (None, None) => String::new(),
            };
            lines.push((self.file.place(entry.line), name.clone()));
            container.variables.insert(name, value);
        }
        container.service.layout.variables.push(Field {
            key: "env",
            shape: Shape::NameAndValue,
            lines,
        });
        Ok(())
    }

    fn resources(&mut self, pod: Pod, node: &Node, container: &mut Container) {
        let (limits, requests) = (node.get("resources limits"), node.get("resources requests"));
        let is_gpu =
            |(name, _): &(&str, &Node)| name.contains("gpu") || name.starts_with("nvidia.com/");
        let asked = || requests.into_iter().chain(limits).flat_map(Node::entries).filter(is_gpu);
        let is_instance = |name: &str| name.starts_with("nvidia.com/mig-");
        let counted = asked().rfind(|(name, _)| WHOLE_GPUS.contains(name) || is_instance(name));
        let count = counted.and_then(|(_, it)| it.text()?.parse::<usize>().ok());
        container.service.layout.grant = Some(Grant {
            place: self.file.place(counted.map(|it| it.1).or(limits).unwrap_or(node).line),
            written: counted.zip(count).map(|((name, _), count)| format!("{name}: {count}")),
            form: GrantForm::Resource { pods: pod.group },
        });
        if let Some((name, value)) =
            counted.filter(|(name, _)| limits.is_none_or(|it| it.get(name).is_none()))
        {
            let request = format!("the request for {name}");
            let change = FlagChange::in_words(
                &self.file.place(value.line),
                "resources",
                &request,
                "a limit",
            );
            container.refuse(Platform::Kubernetes, "a GPU is asked for under `limits`", change);
        }
        let part = asked().find(|(name, _)| !WHOLE_GPUS.contains(name) || count.is_none());
        let elsewhere = (pod.is_template && count.is_none())
            .then_some(("a runtime with no GPUs of its own", node));
        let unknown =
            part.or(node.get("resources claims").map(|it| ("a resource claim", it))).or(elsewhere);
        if let Some((what, at)) = unknown {
            let instead = "the container is taken to have whole GPUs of --gpu";
            container.warn(self.file.place(at.line), Caveat::unmodelled(what, instead));
        }
        // Without a limit, NVIDIA's runtime shows a container the GPUs that its variable names.
        let is_shown = container.variables.contains_key("NVIDIA_VISIBLE_DEVICES")
            || pod.spec.text_at("runtimeClassName") == Some("nvidia");
        container.service.owns_its_gpus = count > Some(0) || !is_shown && unknown.is_none();
        container.gpu_flags = match count {
            Some(count @ 1..) => vec!["--gpus".into(), count.saturating_mul(pod.group).to_string()],
            _ if container.service.owns_its_gpus => Vec::new(),
            _ => vec!["--runtime".into(), "nvidia".into()],
        };
        if pod.group > 1 {
            let instead = "its pods are taken for one server that has the GPUs of them all";
            container.warn(
                self.file.place(pod.spec.line),
                Caveat::unmodelled("a group of pods", instead),
            );
        }
    }

    fn mount_config_maps(
        &mut self,
        pod: Pod,
        node: &Node,
        maps: &[&Node],
        container: &mut Container,
    ) -> Result<()> {
        let words = container.words().cloned().collect::<Vec<_>>().join(" ");
        for mount in node.items_at("volumeMounts") {
            self.substitutions.spend(pod.spec.items_at("volumes").len() + maps.len())?;
            let is_it = |volume: &&Node| volume.text_at("name") == mount.text_at("name");
            let Some(map) =
                pod.spec.items_at("volumes").iter().find(is_it).and_then(|it| it.get("configMap"))
            else {
                continue;
            };
            let at = mount.text_at("mountPath").unwrap_or_default().trim_end_matches('/');
            let data = map.text_at("name").and_then(|name| data_of(name, maps));
            for (key, value) in data.into_iter().flat_map(Node::entries) {
                self.substitutions
                    .spend(map.items_at("items").len() + at.len() + key.len() + words.len() / 8)?;
                let renamed =
                    map.items_at("items").iter().find(|it| it.text_at("key") == Some(key));
                let name = renamed.and_then(|it| it.text_at("path")).unwrap_or(key);
                let path = match mount.text_at("subPath") {
                    None => format!("{at}/{name}"),
                    Some(only) if only == name => at.to_owned(),
                    Some(_) => continue,
                };
                // Only the files that the command names are copied, since a map may be mounted many times.
                if words.contains(program_name(&path)) {
                    self.substitutions.spend(value.weight())?;
                    let text = value.text().unwrap_or_default().into();
                    container.service.files.push((path, self.file.part(value.line, text)));
                }
            }
        }
        Ok(())
    }
}

/// Collects the pods at any depth below `outer.spec`.
fn find_pods<'n>(outer: Pod<'n>, found: &mut Vec<Pod<'n>>) {
    let node = outer.spec;
    if node.get("containers").is_some() {
        return found.push(outer);
    }
    let number = |key: &&str| node.text_at(key)?.parse().ok();
    let pod = Pod { replicas: COPIES.iter().find_map(number).unwrap_or(outer.replicas), ..outer };
    if let Some(workers) = node.get("workerTemplate") {
        let spec = node.get("leaderTemplate").unwrap_or(workers);
        return find_pods(Pod { spec, group: number(&"size").unwrap_or(1).max(1), ..pod }, found);
    }
    let inner = node.entries().filter(|(key, _)| *key != "status").map(|(_, value)| value);
    inner
        .chain(node.list().unwrap_or_default())
        .for_each(|spec| find_pods(Pod { spec, ..pod }, found));
}

fn data_of<'n>(name: &str, maps: &[&'n Node]) -> Option<&'n Node> {
    maps.iter().find(|it| it.text_at("metadata name") == Some(name))?.get("data")
}
