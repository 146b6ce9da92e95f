//! A container as Compose and Kubernetes both describe it, written as the `docker run` that starts it.

use super::layout::{Field, FlagChange, Shape};
use super::variables::Values;
use super::{Place, Reading, SCRIPT_ENDINGS, Service, has_ending};
use crate::caveat::Caveat;
use crate::error::Result;
use crate::format::yaml::Node;
use crate::shell::secrets::is_secret_name;
use crate::shell::{is_script_flag, is_shell, program_name, quoted_as_it_is};
use crate::text::contains_any;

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
/// Images that are given GPUs only to watch them.
const MONITORS: [&str; 5] = ["exporter", "dcgm", "device-plugin", "netdata", "glances"];

#[derive(Default)]
pub(super) struct Container {
    pub service: Service,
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

/// What is left of `path` below the place at which something is mounted.
pub(crate) fn mounted<'p>(path: &'p str, at: &str) -> Option<&'p str> {
    path.strip_prefix(at.trim_end_matches('/'))
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Container {
    pub(super) fn words(&self) -> impl Iterator<Item = &String> {
        self.entrypoint.iter().flatten().chain(&self.arguments)
    }

    /// Takes the words of a list, and notes each item that is not text, at which `program` stops.
    pub(super) fn take_list(
        &mut self,
        reading: &Reading,
        (key, list): (&'static str, &Node),
        words: &[String],
        program: &str,
    ) {
        self.service.layout.words.push(Field::of_list(key, reading.file, list, words));
        for item in list.one_or_more() {
            self.items.push((key, item.clone()));
            self.require_text(reading, (key, item), program);
        }
    }

    pub(super) fn require_text(
        &mut self,
        reading: &Reading,
        (key, node): (&str, &Node),
        program: &str,
    ) {
        // Compose follows YAML 1.2, to which `on` and `no` are text.
        let is_switch = |text: &str| program != "Compose" || ["true", "false"].contains(&text);
        let place = reading.file.place(node.line);
        let written = match node.text() {
            Some(text) if node.is_number() || node.as_bool().is_some() && is_switch(text) => text,
            Some(_) => return,
            None => "{…}",
        };
        // A key of digits alone is a secret too, which only the word before it would show.
        let written = if written.len() > 7 { "…" } else { written }.to_owned();
        let texts = [Some(written.clone()), Some(format!("\"{written}\""))];
        self.service.mends.push(FlagChange::at(&place, key, texts));
        let why = format!("`{key}` takes only text, so it needs quotes");
        self.warn(place, Caveat::RefusedFlag { engine: program.into(), written, why });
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
            let Container { service, image, variables, .. } = container;
            let other = Container { image, variables, gpu_flags, ..Container::default() };
            return Ok(Service { command: docker_run(&other), ..service });
        }
        let command = docker_run(&container);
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

    /// If the container runs a script, in its words or in a file that is mounted, puts the script's
    /// lines in the layout, and the container's variables in the script.
    fn follow_script(&mut self, container: &mut Container) -> Result<()> {
        let words: Vec<_> = container.words().cloned().collect();
        let flag = words.iter().position(|it| is_script_flag(it));
        let is_run = |at: &usize| words[..*at].iter().any(|it| is_shell(program_name(it)));
        let (shell, script) = if let Some(flag) = flag.filter(is_run) {
            let Some(script) = words.get(flag + 1) else { return Ok(()) };
            // A command in one string has its lines in the layout already.
            let from_the_end = words.len() - (flag + 1);
            if let Some((key, item)) = container.items.iter().rev().nth(from_the_end - 1)
                && container.service.layout.words.last().is_some_and(|it| it.shape != Shape::Shell)
            {
                let lines = Field::of_lines(key, self.file, [item.line, item.last_line]);
                container.service.layout.words.push(lines);
            }
            (words[..=flag].to_vec(), script.clone())
        } else if let Some(path) = words.iter().take(2).find(|it| has_ending(it, &SCRIPT_ENDINGS)) {
            let inline = container.service.files.iter().find(|(at, _)| at == path);
            let mut on_host = container
                .mounts
                .iter()
                .filter_map(|(host, at)| Some(format!("{host}{}", mounted(path, at)?)));
            let file = match (inline, on_host.next_back()) {
                (Some((_, file)), _) => Some(file.clone()),
                (None, Some(path)) => self.folder.read(&path)?,
                (None, None) => None,
            };
            let Some(file) = file else {
                container.service.unread = Some(format!("runs {path}, which cannot be read"));
                return Ok(());
            };
            container.service.layout.words = vec![Field::of_lines("", &file, [1, usize::MAX])];
            (vec!["sh".into(), "-c".into()], file.text)
        } else {
            return Ok(());
        };
        let script = self.substitutions.in_script(&script, &container.variables)?;
        container.arguments = shell.into_iter().chain([script]).collect();
        container.entrypoint.iter_mut().for_each(Vec::clear);
        Ok(())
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
