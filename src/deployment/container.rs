//! A container as Compose and Kubernetes both describe it, written as the `docker run` that starts it.

use super::layout::{Field, Shape};
use super::variables::Values;
use super::words::Platform;
use super::{Place, Reading, Service};
use crate::caveat::Caveat;
use crate::error::Result;
use crate::format::yaml::Node;
use crate::shell::secrets::is_secret_name;
use crate::shell::{program_name, quoted_as_it_is};
use crate::text::{Pattern, contains_any, pattern};

/// What the name of an engine's image or program has, and the command that such an image most likely runs.
const ENGINES: [(&str, &str); 5] = [
    ("vllm", "vllm serve"),
    ("sglang", "sglang serve"),
    ("ollama", "ollama"),
    ("llama", "llama-server"),
    ("mlx_lm", "mlx_lm.server"),
];
/// How the variables start that an engine or a GPU's runtime reads. No other leaves the file.
const READ_VARIABLES: [&str; 9] =
    ["VLLM_", "SGLANG_", "LLAMA_", "OLLAMA_", "GGML_", "CUDA_", "NVIDIA_", "ROCR_", "HIP_"];
/// Reading a byte of a command takes this many times the work of copying one.
const COMMAND_COST: usize = 16;
/// Images that are given GPUs only to watch them.
const MONITORS: [&str; 5] = ["exporter", "dcgm", "device-plugin", "netdata", "glances"];

#[derive(Default)]
pub(super) struct Container {
    pub service: Service,
    pub platform: Option<Platform>,
    pub image: String,
    /// `None` leaves the image's own.
    pub entrypoint: Option<Vec<String>>,
    pub arguments: Vec<String>,
    pub variables: Values,
    /// Docker's flags that give it GPUs.
    pub gpu_flags: Vec<String>,
    /// Paths of the host, and where each is mounted.
    pub mounts: Vec<(String, String)>,
    pub ports: Vec<String>,
    pub working_folder: Option<String>,
    /// The items that its words are made of, with their keys.
    pub items: Vec<(&'static str, Node)>,
}

/// Where a path of a container's is on the host, if one of these paths of the host is mounted around it.
pub(crate) fn on_host(mounts: &[(String, String)], path: &str) -> Option<String> {
    static HERE: Pattern = pattern!(r"^\$(\(pwd\)|\{?PWD\}?)");
    let below = |at: &str| {
        path.strip_prefix(at.trim_end_matches('/'))
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let found = mounts.iter().filter_map(|(host, at)| Some((host, below(at)?)));
    let (host, rest) = found.min_by_key(|(_, rest)| rest.len())?;
    Some(format!("{}{rest}", HERE.replace(host, ".")))
}

impl Container {
    pub(super) fn words(&self) -> impl Iterator<Item = &String> {
        self.entrypoint.iter().flatten().chain(&self.arguments)
    }

    pub(super) fn warn(&mut self, place: Place, caveat: Caveat) {
        self.service.warnings.push((place, caveat));
    }

    /// Notes variables that stand together, with the place of each.
    pub(super) fn set(
        &mut self,
        key: &'static str,
        shape: Shape,
        all: Vec<(String, String, Place)>,
    ) {
        let lines = all.iter().map(|(name, _, place)| (place.clone(), name.clone())).collect();
        self.service.layout.variables.push(Field { key, shape, lines });
        self.variables.extend(all.into_iter().map(|(name, value, _)| (name, value)));
    }
}

impl Reading<'_> {
    pub(super) fn service(&mut self, mut container: Container) -> Result<Service> {
        self.follow_script(&mut container)?;
        let image = container.image.to_lowercase();
        let names_engine =
            |text: &String| ENGINES.iter().any(|(name, _)| text.to_lowercase().contains(name));
        if !names_engine(&image) && !container.words().any(names_engine) {
            let is_monitor = contains_any(&image, &MONITORS);
            let gpu_flags = if is_monitor { Vec::new() } else { container.gpu_flags };
            container.variables.retain(|name, _| name.ends_with("_VISIBLE_DEVICES"));
            let Container { service, image, variables, ports, .. } = container;
            let command = docker_run(&Container {
                image,
                variables,
                gpu_flags,
                ports,
                ..Container::default()
            });
            self.substitutions.spend(COMMAND_COST * command.len())?;
            return Ok(Service { command, unread: None, ..service });
        }
        let command = docker_run(&container);
        self.substitutions.spend(COMMAND_COST * command.len())?;
        let takes_flags = container.entrypoint.is_none()
            && container.arguments.first().is_none_or(|it| it.starts_with('-') || it.contains('/'));
        let name = program_name(image.split(':').next().unwrap_or_default());
        let likely = ENGINES.iter().find(|(engine, _)| takes_flags && name.contains(engine));
        let guess = likely.map(|(_, program)| {
            container.entrypoint = Some(program.split(' ').map(str::to_owned).collect());
            let what = format!("the entry point of {}", container.image);
            (
                docker_run(&container),
                Caveat::unmodelled(what, format!("it is taken to be `{program}`")),
            )
        });
        Ok(Service { command, guess, ..container.service })
    }
}

fn docker_run(container: &Container) -> String {
    let is_read = |(name, _): &(&String, &String)| {
        READ_VARIABLES.iter().any(|it| name.starts_with(it)) && !is_secret_name(name)
    };
    let variables = container
        .variables
        .iter()
        .filter(is_read)
        .map(|(name, value)| ("-e", format!("{name}={value}")));
    let flags = variables
        .chain(container.mounts.iter().map(|(host, at)| ("-v", format!("{host}:{at}"))))
        .chain(container.ports.iter().map(|it| ("-p", it.clone())))
        .chain(container.working_folder.clone().map(|it| ("-w", it)))
        .chain(container.entrypoint.as_ref().map(|_| ("--entrypoint", String::new())));
    let flags = flags.flat_map(|(flag, value)| [flag.to_owned(), value.replace('\n', " ")]);
    // An image that is a variable would be taken for one that holds flags.
    let image =
        container.image.replace(['$', '{', '}', ' '], "").trim_start_matches('-').to_owned();
    let image = if image.is_empty() { "image".into() } else { image };
    let words = container
        .gpu_flags
        .iter()
        .cloned()
        .chain(flags)
        .chain([image])
        .chain(container.words().cloned());
    words.fold("docker run -d".to_owned(), |line, word| line + " " + &quoted_as_it_is(&word))
}
