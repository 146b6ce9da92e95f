//! One server of a command, a script or a deployment file: its model, its name and its place.

use std::rc::Rc;

use super::container::ANY_ADDRESS;
use super::options::MODEL;
use super::pasted::Pasted;
use crate::caveat::Caveat;
use crate::deployment::{FlagChange, Folder, Layout, Place, Service};
use crate::error::{Error, Lack, Result};
use crate::load::Target;
use crate::load::request::ModelRequest;
use crate::options::Options;

#[derive(Clone)]
pub(crate) struct Server {
    pub name: String,
    pub pasted: Rc<Pasted>,
    /// The options of `explain`, with the `--model` that is this server's.
    pub given: Options,
    pub layout: Layout,
    /// Its model, if the command names a path of a container's and that was followed to the host,
    /// or if it is an Ollama server and a client's command names the model.
    pub mounted_model: Option<String>,
    /// It is one of several, or stands in a file, so a message must say which is meant.
    pub(super) is_named: bool,
    /// Which of the service's replicas it is, from 0. The others follow the first.
    pub replica: usize,
    pub(super) service: Rc<Service>,
}

impl Server {
    pub(super) fn has_model(&self) -> bool {
        self.pasted.parsed.model.is_some() || self.mounted_model.is_some() || self.given.has(&MODEL)
    }

    pub(crate) fn within(&self, error: Error) -> Error {
        if self.is_named { within(error, &self.name, self.layout.place.as_ref()) } else { error }
    }

    fn model_hint(&self) -> String {
        let server = if self.is_named { format!("{}=", self.name) } else { String::new() };
        format!("name the model with --model, such as --model {server}Qwen/Qwen3-8B")
    }

    /// An error that `--model` would mend.
    pub(crate) fn needs_model(&self, why: impl std::fmt::Display) -> Error {
        let error = self.within(Error::usage(why)).with_hint(self.model_hint());
        let server = self.is_named.then(|| self.name.clone());
        error.with_page_hint("say which model it is").for_lack_of(Lack::Model { server })
    }

    /// The model that it needs.
    pub(crate) fn model(&self) -> Result<ModelRequest> {
        let name = match (
            self.given.get(&MODEL)?.or(self.mounted_model.clone()),
            &self.pasted.parsed.model,
        ) {
            (Some(name), _) if self.given.has(&MODEL) || self.pasted.parsed.model.is_none() => name,
            (Some(path), _) => as_path(&path),
            (None, None) => return Err(self.needs_model("the command names no model")),
            (None, Some(model)) if model.has_expansion => {
                let name = &model.name;
                return Err(self.needs_model(format_args!(
                    "the command's model is {name}, and variables are not expanded"
                )));
            }
            (None, Some(model)) if self.pasted.remote_model().is_none() => as_path(&model.name),
            (None, Some(model)) => model.name.clone(),
        };
        Ok(ModelRequest::new(Some(&name), &self.pasted.loading_options(&self.given)))
    }

    /// Why its model could not be read, with what to do about a file that is not on this machine.
    pub(crate) fn unread(&self, error: Error, request: &ModelRequest, folder: &Folder) -> Error {
        let name = request.name().filter(|_| !self.given.has(&MODEL));
        let why = match name.filter(|it| Target::parse_name(it).is_err()) {
            Some(_) if folder.is_closed() => "is a path, which cannot be read from here",
            Some(name) if Target::parse(name).is_err() => "is not on this machine",
            _ => return self.within(error),
        };
        self.needs_model(format_args!("the command's model, {}, {why}", name.unwrap_or_default()))
    }

    /// The line that a warning is about, if it is known.
    pub(crate) fn place_of(&self, caveat: &Caveat) -> Option<Place> {
        let noted = self.service.warnings.iter().find(|(_, it)| it == caveat);
        let is_about_gpus = match caveat {
            Caveat::AbsentGpu { written, .. } => written.starts_with("--gpus"),
            other => matches!(other, Caveat::NoContainerGpu | Caveat::NoGpuLeft { .. }),
        };
        let granted = || self.layout.place_of_grant().filter(|_| is_about_gpus);
        noted
            .map(|(place, _)| place.clone())
            .or_else(granted)
            .or_else(|| self.layout.find(caveat.flag()?))
    }

    /// What mends the syntax of its file.
    pub(super) fn own_mends(&self) -> &[FlagChange] {
        &self.service.mends
    }

    /// Whether a file makes it start only once `earlier` is ready.
    pub(super) fn waits_for(&self, earlier: &Self) -> bool {
        self.service.waits_for.contains(&earlier.service.name)
    }

    /// Whether both stand in one script that a `sh -c` runs.
    pub(super) fn shares_a_shell_with(&self, other: &Self) -> bool {
        let outer = |it: &Self| {
            Some((it.replica, it.pasted.invocation.path[0].step))
                .filter(|_| it.pasted.invocation.path.len() > 1)
        };
        Rc::ptr_eq(&self.service, &other.service)
            && outer(self).is_some()
            && outer(self) == outer(other)
    }

    /// Whether both would listen on the same port of the same host, if they had the same number.
    pub(super) fn shares_a_network_with(&self, other: &Self) -> bool {
        let network = |it: &Self| {
            let own = it.pasted.invocation.container.as_ref().filter(|it| !it.is_on_host_network);
            let step = own
                .filter(|_| it.service.name.is_empty())
                .map(|_| it.pasted.invocation.path[0].step);
            let replica = if it.service.network.is_empty() { 0 } else { it.replica };
            (it.service.network.clone(), step, replica)
        };
        network(self) == network(other)
    }

    /// The addresses and ports of the host that it takes, if its engine listens on `port`.
    pub(super) fn host_ports(&self, port: Option<u16>) -> Vec<(String, u16)> {
        let container = self.pasted.invocation.container.as_ref();
        let is_on_host = if self.service.name.is_empty() {
            container.is_none_or(|it| it.is_on_host_network)
        } else {
            self.service.network.is_empty()
        };
        match container {
            Some(container) if !is_on_host => container.published.clone(),
            _ => Vec::from_iter(port.map(|port| (ANY_ADDRESS.into(), port))),
        }
    }
}

pub(super) fn within(error: Error, name: &str, place: Option<&Place>) -> Error {
    match place {
        Some(place) if error.place().is_none() => {
            place.mark(error.within(label(name, Some(place))))
        }
        None if !name.is_empty() => error.within(name),
        _ => error,
    }
}

/// `llm (compose.yaml:12)`.
pub(crate) fn label(name: &str, place: Option<&Place>) -> String {
    match place {
        Some(place) if name.is_empty() => place.to_string(),
        Some(place) => format!("{name} ({place})"),
        None => name.to_owned(),
    }
}

/// The loader would ask the Hub for `models/a.gguf`.
fn as_path(name: &str) -> String {
    if Target::parse_name(name).is_ok() { format!("./{name}") } else { name.to_owned() }
}
