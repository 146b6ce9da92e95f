//! Checks that a claim's command, or the servers of a deployment file, start.

use std::path::Path;
use std::rc::Rc;

use super::check::Checker;
use super::judge::{self, Expectation, Judgement, Wanted};
use super::models::{ModelToRead, Repository};
use super::recorded::{self, COMMAND, MODEL, THIS_REPOSITORY};
use super::results::Position;
use crate::deployment::Folder;
use crate::error::{Result, usage};
use crate::explain::{self, Explanation, Server, Servers};
use crate::hardware::options::GPU;
use crate::load::Target;
use crate::model::Model;
use crate::options::Options;
use crate::options::workload::QUANT;
use crate::report::words;
use crate::shell::{SHELL, Shell};
use crate::source::folder::folder_of;

impl Checker<'_> {
    /// Each model is the one that its command downloads. If that names a path, which is one on
    /// someone else's machine, the card's own repository stands in.
    pub(super) fn judge_command(
        &mut self,
        repository: &Repository,
        claim: &Options,
        command: String,
    ) -> Result<Judgement> {
        let expected = self.expectation(claim, Wanted::ToStart)?;
        let folder = match &repository.target {
            Target::Path(path) => Folder::confined_to(path),
            _ => Folder::default(),
        };
        let mut given = claim.clone();
        given.set(SHELL.name(), Shell::Posix);
        let mut servers = Servers::read(&[command], &given, &folder)?;
        let (mut models, mut faults) = (Vec::new(), Vec::new());
        for server in &mut servers.list {
            let (named, other) = (server.pasted.remote_model(), server.given.get(&MODEL)?);
            let mut subject = self.models.subject(repository, &server.given)?;
            match (named, other) {
                (Some(named), Some(other))
                    if Target::parse_name(&other).is_ok_and(|it| it != named) =>
                {
                    faults.push(format!("`model: {other}` is sized in the place of the one that the command downloads"));
                }
                (_, Some(_)) => {}
                (Some(target), None) => subject = downloaded(target, server),
                (None, None) => server.given.set(MODEL.name(), THIS_REPOSITORY),
            }
            if let (Some(named), Some(other)) =
                (&server.pasted.parsed.quant, claim.text(QUANT.name()))
                && !named.eq_ignore_ascii_case(other)
            {
                faults.push(format!(
                    "`quant: {other}` is sized in the place of the command's {named}"
                ));
            }
            if server.replica == 0 {
                models.push(
                    self.models.load(&subject, &server.pasted.loading_options(&server.given))?,
                );
            }
        }
        let explanation = self.explain(&servers, &models)?;
        let mut judgement = judge::judge_command(&explanation, &without_secrets(claim), &expected);
        judgement.faults.extend(faults);
        Ok(judgement)
    }

    /// Adds a check for each server of a file, at the first line that has to change.
    pub(super) fn deployment(&mut self, path: &str, typed: &Options) {
        let (explanation, expected) = match self.explain_file(path, typed) {
            Ok(found) => found,
            Err(error) => return self.results.add_unread(path, error),
        };
        let rigs = typed.text(GPU.name()).unwrap_or_default();
        let remedy = explanation.remedy().filter(|_| explanation.rigs.len() == 1);
        for (index, server) in explanation.servers.iter().enumerate() {
            let mut judgement =
                judge::judge_server(&explanation, index, &mut typed.clone(), &expected)
                    .under(expected.strict);
            let changes = remedy.iter().flat_map(|it| &it.servers[index].changes);
            let fixes: Vec<_> = changes.clone().map(words::explain::change_at).collect();
            if !fixes.is_empty() {
                let lead = if judgement.faults.is_empty() {
                    "to leave room for the others"
                } else {
                    "to fix it"
                };
                judgement.faults.push(format!("{lead}, {}", fixes.join(", and ")));
            }
            let place = changes.filter_map(|it| it.place()).next().or(server.place.clone());
            let position = Position {
                file: Some(place.as_ref().and_then(|it| it.file.as_deref()).unwrap_or(path)),
                line: place.as_ref().map(|it| it.line),
            };
            self.results.add(position, &format!("{} starts on {rigs}", server.name), Ok(judgement));
        }
    }

    fn explain_file(&mut self, path: &str, typed: &Options) -> Result<(Explanation, Expectation)> {
        let mut given = recorded::for_deployment(typed)?;
        given.set(SHELL.name(), Shell::Posix);
        let expected = self.expectation(&given, Wanted::ToStart)?;
        // A pull request writes the file, so it may refer to nothing outside of the checkout.
        let checkout = Folder::confined_to(Path::new("."));
        let (folder, name) = match checkout.find(path) {
            Some(_) => (checkout, path),
            None if Path::new(path).exists()
                && Path::new(path).is_relative()
                && !path.starts_with("..") =>
            {
                return Err(usage!("a link leads it out of this folder"));
            }
            None => {
                (Folder::confined_to(folder_of(Path::new(path))), crate::shell::program_name(path))
            }
        };
        let file = folder.read(name)?.ok_or_else(|| usage!("there is no such regular file"))?;
        let servers = Servers::of_file(&file, &given, &folder.around(name))?;
        let mut models = Vec::new();
        for server in servers.originals() {
            let request = server.model()?;
            let subject = match (server.pasted.remote_model(), request.name()) {
                (_, Some(name)) if server.given.has(&MODEL) => ModelToRead {
                    target: Target::parse(name)?,
                    revision: None,
                    base_model: None,
                    is_typed: true,
                },
                (Some(target), _) => downloaded(target, server),
                (None, Some(name))
                    if server.mounted_model.is_some() && server.pasted.parsed.model.is_some() =>
                {
                    downloaded(Target::Path(name.into()), server)
                }
                (None, Some(name)) if server.mounted_model.is_some() => {
                    downloaded(Target::parse_name(name)?, server)
                }
                (None, name) => {
                    return Err(server.needs_model(format_args!(
                        "its model, {}, is not in this folder",
                        name.unwrap_or_default()
                    )));
                }
            };
            let model = self.models.load(&subject, &server.pasted.loading_options(&server.given));
            models.push(model.map_err(|it| server.within(it))?);
        }
        Ok((self.explain(&servers, &models)?, expected))
    }

    fn explain(&mut self, servers: &Servers, models: &[Rc<Model>]) -> Result<Explanation> {
        let models: Vec<_> = models.iter().map(Rc::as_ref).collect();
        let explanation = explain::explain(servers, &models, self.models.catalog)?;
        self.results.warn_about(&explanation.caveats);
        Ok(explanation)
    }
}

fn downloaded(target: Target, server: &Server) -> ModelToRead {
    ModelToRead {
        target,
        revision: server.pasted.parsed.revision.clone(),
        base_model: None,
        is_typed: false,
    }
}

/// The claim as a log may show it. A command that cannot be read may still hold a secret.
pub(super) fn without_secrets(claim: &Options) -> Options {
    let mut shown = claim.clone();
    if let Some(command) = claim.text(COMMAND.name()) {
        let safe = explain::without_secrets(command, Shell::Posix).map(|it| it.text);
        shown.set(COMMAND.name(), safe.unwrap_or_else(|_| "…".into()));
    }
    shown
}
