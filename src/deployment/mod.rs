//! Deployment files, read into the commands that they start. Nothing is run, and nothing is taken
//! from this process's environment.
//!
//! `compose` and `kubernetes` each fill in a `Container`, which is written as the `docker run` that
//! starts it, so that all that `explain` knows of commands holds for files too. `config_file` gives
//! the flags in a `--config`. A [`Layout`] remembers where each word stood, and writes a change in
//! that place's own form.

mod compose;
pub(crate) mod config_file;
mod container;
mod folder;
mod kubernetes;
mod layout;
mod variables;
mod words;

use std::collections::BTreeSet;

pub(crate) use self::container::on_host;
pub(crate) use self::folder::{Folder, SourceFile};
pub(crate) use self::layout::{Field, FlagChange, Layout, Place};
use self::variables::Substitutions;
use crate::caveat::Caveat;
use crate::error::{Result, usage};
use crate::format::yaml::Node;
use crate::text::{Pattern, pattern, some_of};

/// No real file has as many services or containers.
const MOST_SERVICES: usize = 1000;
const YAML_ENDINGS: [&str; 2] = [".yaml", ".yml"];
const SCRIPT_ENDINGS: [&str; 5] = [".sh", ".bash", ".ps1", ".bat", ".cmd"];

/// What only Helm's templates have. KServe, Prometheus and chat templates use the braces too.
static HELM: Pattern =
    pattern!(r#"(?m)^[^#\n]*\{\{[^}\n]*(\.Values\b|\.Release\.|\.Chart\.|\b(include|template) ")"#);

pub(crate) struct Deployment {
    /// In the order in which they start.
    pub services: Vec<Service>,
    pub warnings: Vec<Caveat>,
}

/// A service of Compose's, a container of a pod, or a whole script.
#[derive(Default)]
pub(crate) struct Service {
    /// It is empty for a script.
    pub name: String,
    /// A POSIX command that starts the same. One that names no engine has only its GPUs.
    pub command: String,
    /// The same if the image's own entry point is the engine that its name suggests.
    pub guess: Option<(String, Caveat)>,
    pub layout: Layout,
    pub replicas: usize,
    /// Kubernetes gives a GPU to one container only.
    pub owns_its_gpus: bool,
    /// The services that are ready before it starts.
    pub waits_for: BTreeSet<String>,
    /// Servers with the same one cannot listen on the same port.
    pub network: String,
    /// Files whose text is in the deployment file, by their paths in the container.
    pub files: Vec<(String, SourceFile)>,
    pub warnings: Vec<(Place, Caveat)>,
    /// What mends those of the warnings that are about the file's own syntax.
    pub mends: Vec<FlagChange>,
    /// The script that an engine's image runs, if that cannot be read.
    pub unread: Option<String>,
}

/// What the readers of one file share.
struct Reading<'a> {
    file: &'a SourceFile,
    folder: &'a Folder,
    /// The services that were asked for. With none, those that start by default are meant.
    wanted: &'a [String],
    substitutions: Substitutions,
    warnings: Vec<Caveat>,
}

/// Whether a path is that of a deployment file, by its ending.
pub(crate) fn is_file_name(path: &str) -> bool {
    has_ending(path, &YAML_ENDINGS) || has_ending(path, &SCRIPT_ENDINGS)
}

fn has_ending(path: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| path.to_lowercase().ends_with(ending))
}

/// Whether a text is meant as YAML, however broken, and not as a script.
pub(crate) fn is_yaml(file: &SourceFile) -> bool {
    static START: Pattern = pattern!(r#"^(\{|(- )?["']?[\w.-]+["']? *:(\s|$))"#);
    static TELLING_KEY: Pattern = pattern!(
        r#"(?m)(^|[{,])\s*["']?(services|apiVersion|kind|containers|image|model|model[-_]path"#,
        r#"|max[-_]model[-_]len|tensor[-_]parallel[-_]size|tp[-_]size)["']? *:(\s|$|["{\[])"#
    );
    let is_aside = |line: &&str| ["#", "---", "%", "```"].iter().any(|it| line.starts_with(it));
    let mut lines = file.text.lines().map(str::trim).filter(|it| !it.is_empty() && !is_aside(it));
    file.name.as_ref().is_some_and(|name| has_ending(name, &YAML_ENDINGS))
        || lines.next().is_some_and(|line| START.is_match(line)) && TELLING_KEY.is_match(&file.text)
}

/// Reads a Compose file, Kubernetes manifests, or an engine's config file.
pub(crate) fn read(file: &SourceFile, folder: &Folder, wanted: &[String]) -> Result<Deployment> {
    if let Some(found) = HELM.find(&file.text) {
        let place = file.place(1 + file.text[..found.start()].matches('\n').count());
        return Err(place
            .mark(usage!("{place}: this is a Helm template that has not been rendered"))
            .with_hint("render it first: helm template CHART | vram-fit explain --gpu GPU"));
    }
    let yaml = file.yaml()?;
    let (substitutions, warnings) = Default::default();
    let mut reading = Reading { file, folder, wanted, substitutions, warnings };
    let documents: Vec<_> = yaml.documents.into_iter().filter(|it| !it.is_null()).collect();
    let any = |key| documents.iter().any(|it: &Node| it.get(key).is_some());
    let services = if any("apiVersion") || any("kind") || any("containers") || any("spec") {
        reading.manifests(&documents)?
    } else if let Some(service) = config_file::alone(file, &documents) {
        vec![service]
    } else if let Some(flaw) = yaml.repeated_key {
        return Err(file.error(flaw));
    } else {
        reading.compose(&documents)?
    };
    let Reading { substitutions, mut warnings, .. } = reading;
    warnings.extend(substitutions.warning());
    Ok(Deployment { services, warnings })
}

impl Reading<'_> {
    /// A file that this one refers to, if it is there and may be read.
    fn referred(&mut self, path: &str) -> Result<Option<SourceFile>> {
        let file = self.folder.read(path)?;
        self.substitutions.spend(file.as_ref().map_or(0, |it| it.text.len()) + path.len() * 8)?;
        Ok(file)
    }

    /// Refuses too many services, and a name that was asked for and is none of theirs.
    fn check_names(&self, names: &[&str]) -> Result<()> {
        if names.len() > MOST_SERVICES {
            return Err(usage!(
                "{} has more than the limit of {MOST_SERVICES} services",
                self.file
            ));
        }
        match self.wanted.iter().find(|name| !names.contains(&name.as_str())) {
            Some(name) => Err(usage!("{} has no service `{name}`", self.file)
                .with_hint(format_args!("it has {}", some_of(names)))),
            None => Ok(()),
        }
    }
}
