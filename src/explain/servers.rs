//! The servers that a command, a script or a deployment file starts, in the order in which they start.

use std::rc::Rc;

use super::container::Container;
use super::invocation::Invocation;
use super::options::{DRAFT, MODEL, QUANT, SERVICE};
use super::pasted::{Commands, check_count};
use super::server::{Server, label, within};
use crate::caveat::Caveat;
use crate::deployment::{self, Deployment, Folder, Layout, Service, SourceFile, config_file};
use crate::error::{Error, Result, usage};
use crate::format::names;
use crate::load::request::ModelRequest;
use crate::options::Options;
use crate::options::workload::REVISION;
use crate::shell::{SHELL, Shell};
use crate::text::some_of;

/// A longer operand is a text, and no path.
const MOST_PATH_BYTES: usize = 4096;
const ENGINES: &str =
    "explain reads llama-server, llama-cli, vllm serve, sglang, ollama run and mlx_lm";

const SET_IT: &str = "your shell's variables are not read: give it a default, or set it in the file or in a .env beside it";

pub(crate) struct Servers {
    /// There is at least one.
    pub list: Vec<Server>,
    pub(super) others: Vec<OtherService>,
    pub(super) warnings: Vec<Caveat>,
    /// The options of `explain` itself.
    pub(super) given: Options,
}

/// A container that runs none of the engines, or no model that is known.
pub(super) struct OtherService {
    pub name: String,
    pub invocation: Invocation,
    pub service: Rc<Service>,
}

impl Servers {
    /// `operands` are a path, a text, or the words of a command. No file is read but through `folder`.
    pub(crate) fn read(operands: &[String], given: &Options, folder: &Folder) -> Result<Self> {
        let [operand] = operands else {
            if operands.first().is_some_and(|it| deployment::is_file_name(it)) {
                return Err(usage!("explain takes one file, and `{}` follows it", operands[1])
                    .with_hint(
                        "to merge Compose files, explain what `docker compose config` prints",
                    ));
            }
            let commands = Commands::read(operands, given)?;
            return Self::of_script(commands, &SourceFile::default(), given, folder);
        };
        let is_path = !operand.contains('\n') && operand.len() < MOST_PATH_BYTES;
        match is_path.then(|| folder.read_named(operand)).transpose()?.flatten() {
            Some(file) => Self::of_file(&file, given, &folder.around(operand)),
            None if deployment::is_file_name(operand) && !operand.contains(char::is_whitespace) => {
                Err(unreadable(operand, folder))
            }
            None => Self::of_file(&SourceFile::new(None, operand)?, given, folder),
        }
    }

    pub(crate) fn of_file(file: &SourceFile, given: &Options, folder: &Folder) -> Result<Self> {
        if !deployment::is_yaml(file) {
            let (text, shell) = (&file.text, Shell::of(given).of_text(&file.text));
            // In a file, `#` is never a prompt that was copied with the command.
            let commands = match file.name {
                Some(_) => Commands::in_text(text, shell, given).map_err(|it| it.within(file))?,
                None => Commands::read(std::slice::from_ref(text), given)?,
            };
            return Self::of_script(commands, file, given, folder);
        }
        let wanted = given.get(&SERVICE)?.unwrap_or_default();
        let Deployment { services, warnings } = deployment::read(file, folder, &wanted)?;
        let mut servers =
            Self { list: Vec::new(), others: Vec::new(), warnings, given: given.clone() };
        if given.get(&SHELL)?.is_some_and(|it| it != Shell::Posix) {
            servers
                .warnings
                .push(Caveat::no_effect(SHELL.name(), "a correction is in the file's own form"));
        }
        servers.given.set(SHELL.name(), Shell::Posix);
        let mut unread = Vec::new();
        for mut service in services {
            let (name, place) = (service.name.clone(), service.layout.place.clone());
            let read = |text| {
                Commands::in_text(text, Shell::Posix, &servers.given)
                    .map_err(|it| within(it, &name, place.as_ref()))
            };
            let mut commands = read(&service.command)?;
            if let Some((text, caveat)) =
                service.guess.take().filter(|_| commands.servers.is_empty())
            {
                commands = read(&text)?;
                service.warnings.extend(service.layout.place.clone().map(|it| (it, caveat)));
            }
            if let Some(path) = &service.unread {
                let instead = "it cannot be read, so any server that it starts is left out";
                unread.push(format!(
                    "{} runs {path}, which cannot be read",
                    label(&name, place.as_ref())
                ));
                servers
                    .warnings
                    .push(Caveat::unmodelled(format_args!("{name}'s script {path}"), instead));
            }
            servers.add(commands, Rc::new(service), folder)?;
        }
        if servers.list.is_empty() {
            let hint = match servers.warnings.iter().find_map(left_out) {
                Some(names) => format!(
                    "only a profile starts {}: name those that run with --service",
                    some_of(names)
                ),
                None => unread.into_iter().next().unwrap_or(ENGINES.into()),
            };
            return Err(usage!("{file} starts no model server").with_hint(hint));
        }
        servers.finish()
    }

    fn of_script(
        commands: Commands,
        file: &SourceFile,
        given: &Options,
        folder: &Folder,
    ) -> Result<Self> {
        if commands.servers.is_empty() {
            return Err(usage!("{file} has no command that starts a model").with_hint(ENGINES));
        }
        let has_lines =
            file.name.is_some() || commands.servers.len() > 1 && file.text.trim().contains('\n');
        let layout = if has_lines { Layout::of_script(file) } else { Layout::default() };
        let idle = given
            .has(&SERVICE)
            .then(|| Caveat::no_effect(SERVICE.name(), "a command has no services"));
        let mut servers = Self {
            list: Vec::new(),
            others: Vec::new(),
            warnings: Vec::from_iter(idle),
            given: given.clone(),
        };
        servers.add(
            commands,
            Rc::new(Service { layout, replicas: 1, ..Service::default() }),
            folder,
        )?;
        servers.finish()
    }

    fn add(
        &mut self,
        Commands { servers, others }: Commands,
        service: Rc<Service>,
        folder: &Folder,
    ) -> Result<()> {
        for invocation in others {
            let container = invocation.container.as_ref();
            let own = container.and_then(|it| it.name.clone().or(it.image.clone()));
            let name = own.filter(|_| service.name.is_empty()).unwrap_or(service.name.clone());
            self.others.push(OtherService { name, invocation, service: service.clone() });
        }
        let is_only_one = servers.len() == 1;
        for mut pasted in servers {
            let mut layout = service.layout.of_command(pasted.invocation.lines, is_only_one);
            let within = |error| within(error, &service.name, layout.place.as_ref());
            if let Some((at, path)) = pasted.config_path() {
                let file = config(&path, &pasted.invocation, &service, folder).map_err(within)?;
                let field;
                (pasted, field) = pasted.with_config(at, &file)?;
                layout = layout.with_config(field);
            }
            // A correction of YAML is no command, and so needs no variable to be set.
            pasted.warnings.retain(|it| !layout.is_in_yaml() || !matches!(it, Caveat::Redacted(_)));
            pasted.warnings.extend(service.warnings.iter().map(|(_, caveat)| caveat.clone()));
            let model = pasted.parsed.model.as_ref().map(|it| it.name.as_str());
            let on_host = model.and_then(|path| pasted.server().container.as_ref()?.on_host(path));
            let mounted_model =
                on_host.and_then(|it| Some(folder.find(&it)?.display().to_string()));
            let own = pasted
                .invocation
                .container
                .as_ref()
                .and_then(|it| it.name.as_deref())
                .filter(|_| pasted.invocation.path.len() == 1);
            let own = own.or(model.map(names::last_step)).unwrap_or(pasted.engine.id());
            let name = match service.name.as_str() {
                "" => own.to_owned(),
                name if is_only_one => name.to_owned(),
                name => format!("{name}/{own}"),
            };
            let twins =
                self.list.iter().filter(|it| it.name.split(" #").next() == Some(&name)).count();
            let name = if twins > 0 { format!("{name} #{}", twins + 1) } else { name };
            let (pasted, given, service) = (Rc::new(pasted), self.given.clone(), service.clone());
            self.list.push(Server {
                name,
                pasted,
                given,
                layout,
                mounted_model,
                is_named: false,
                replica: 0,
                service,
            });
            check_count(self.list.len())?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Self> {
        self.list.retain(|it| it.service.replicas > 0);
        if self.list.is_empty() {
            return Err(usage!(
                "every model server has no replicas, or is a later node of another"
            ));
        }
        self.join_clients();
        self.deal_models()?;
        // A server that loads whatever it is asked for takes an amount that nobody can tell.
        if self.list.iter().any(Server::has_model) {
            let open = self.list.extract_if(.., |it| !it.has_model());
            self.others.extend(open.map(|Server { name, pasted, service, .. }| OtherService {
                name,
                invocation: pasted.invocation.clone(),
                service,
            }));
        }
        check_count(
            self.list.iter().fold(0, |sum: usize, it| sum.saturating_add(it.service.replicas)),
        )?;
        let own = self.given.only(&[&QUANT, &DRAFT, &REVISION]);
        if let (Some((option, _)), [_, _, ..]) = (own.iter().next(), &self.list[..]) {
            return Err(usage!("--{option} is for one server, and there are {}", self.list.len())
                .with_hint("name one with --service, or its files with --model SERVER=MODEL"));
        }
        let mut all = Vec::new();
        let is_named = self.list.len() > 1;
        for mut server in std::mem::take(&mut self.list) {
            server.is_named = is_named || server.layout.place.is_some();
            let is_a_container = server.layout.is_a_container();
            let hint = |it: Error| if is_a_container { it.with_hint(SET_IT) } else { it };
            server.pasted.check_values().map_err(|it| server.within(hint(it)))?;
            all.extend((0..server.service.replicas).map(|replica| Server {
                name: if replica == 0 {
                    server.name.clone()
                } else {
                    format!("{} #{}", server.name, replica + 1)
                },
                replica,
                ..server.clone()
            }));
        }

        self.list = all;
        Ok(self)
    }

    /// `ollama run` in a container of its own only tells another container's server what to load.
    fn join_clients(&mut self) {
        let serves = |it: &Server, client: &Server| {
            !it.pasted.parsed.is_client
                && it.pasted.engine == client.pasted.engine
                && it.pasted.parsed.model.is_none()
        };
        let all = self.list.clone();
        let clients: Vec<_> = self
            .list
            .extract_if(.., |it| {
                it.pasted.parsed.is_client && all.iter().any(|server| serves(server, it))
            })
            .collect();
        for client in clients {
            if let Some(server) = self.list.iter_mut().find(|it| serves(it, &client)) {
                let name = client.pasted.parsed.model.as_ref().map(|it| it.name.clone());
                let other = std::mem::replace(&mut server.mounted_model, name)
                    .filter(|it| Some(it) != server.mounted_model.as_ref());
                self.warnings.extend(other.map(|it| {
                    Caveat::unmodelled(
                        format_args!("a second model in {}", server.name),
                        format!("{it} is left out"),
                    )
                }));
            }
        }
    }

    /// Gives each `--model` to the server that it names, or else to the only one that needs it.
    fn deal_models(&mut self) -> Result<()> {
        self.list.iter_mut().for_each(|it| it.given.remove(MODEL.name()));
        let names = some_of(&self.list.iter().map(|it| &it.name).collect::<Vec<_>>());
        let hint = format!("write --model SERVER=MODEL for each; the servers are {names}");
        for typed in self.given.text(MODEL.name()).into_iter().flat_map(|it| it.split(", ")) {
            let named = typed
                .split_once('=')
                .filter(|(name, _)| !name.contains([':', '?']) && !name.starts_with(['.', '/']));
            let is_only_one = self.list.len() == 1;
            let mut meant = self.list.iter_mut().filter(|it| match named {
                Some((name, _)) => it.name == name,
                None => {
                    is_only_one || it.pasted.remote_model().is_none() && it.mounted_model.is_none()
                }
            });
            match (meant.next(), meant.next()) {
                (Some(server), None) if !server.given.has(&MODEL) => {
                    server.given.set(MODEL.name(), named.map_or(typed, |it| it.1))
                }
                (Some(server), None) => {
                    return Err(usage!("--model is given twice for {}", server.name));
                }
                _ => {
                    return Err(usage!("it is not clear which server --model {typed} is for")
                        .with_hint(hint));
                }
            }
        }
        Ok(())
    }

    /// One for each server, but not for its further replicas.
    pub(crate) fn originals(&self) -> impl Iterator<Item = &Server> {
        self.list.iter().filter(|it| it.replica == 0)
    }

    pub(crate) fn models(&self) -> Result<Vec<ModelRequest>> {
        self.originals().map(Server::model).collect()
    }
}

fn left_out(caveat: &Caveat) -> Option<&[String]> {
    if let Caveat::ServicesLeftOut(names) = caveat { Some(names) } else { None }
}

fn unreadable(path: &str, folder: &Folder) -> Error {
    if folder.is_closed() {
        return usage!("{path} cannot be read from here")
            .with_hint("paste its text, or give it to `vram-fit explain` in a terminal");
    }
    usage!("there is no file {path} that may be read")
}

/// The file that a command calls `path`: one that is written earlier, or mounted, or on this machine.
fn config(
    path: &str,
    command: &Invocation,
    service: &Service,
    folder: &Folder,
) -> Result<SourceFile> {
    let flag = config_file::FLAG;
    if !path.ends_with(".yaml") && !path.ends_with(".yml") {
        return Err(usage!(
            "{flag} {path}: the engine takes only a file that ends in .yaml or .yml"
        ));
    }
    if let Some((_, lines)) = command
        .written
        .iter()
        .rfind(|(name, _)| name.trim_start_matches("./") == path.trim_start_matches("./"))
    {
        return SourceFile::new(Some(path.to_owned()), &lines.join("\n"));
    }
    let path = command.resolve(path);
    if let Some((_, file)) = service.files.iter().find(|(at, _)| *at == path) {
        return Ok(file.clone());
    }
    let on_host =
        command.container.as_ref().map_or(Some(path.clone()), |it: &Container| it.on_host(&path));
    let Some(on_host) = on_host else {
        return Err(usage!(
            "{flag} {path}: no file of the host, and no ConfigMap in this one, is mounted there"
        )
        .with_hint("explain the config file by itself"));
    };
    folder.read(&on_host)?.ok_or_else(|| unreadable(&on_host, folder).within(flag))
}
