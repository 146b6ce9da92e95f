//! The commands of a text that start a model, and what their engines make of them.

use strum::VariantArray;

use super::container::Container;
use super::invocation::{self, Invocation};
use super::options::{DRAFT, ENGINE_VERSION, MODEL, QUANT};
use crate::caveat::Caveat;
use crate::deployment::{self, Field, SourceFile, config_file};
use crate::engine::{Engine, ParsedCommand, ShellCommand};
use crate::error::{Result, usage};
use crate::limits;
use crate::load::Target;
use crate::options::Options;
use crate::options::workload::{MMPROJ, REVISION};
use crate::shell::secrets::{self, Redacted};
use crate::shell::{self, Action, SHELL, Script, Shell, Word};
use crate::text::{Pattern, pattern};

/// What a text leaves running.
#[derive(Default)]
pub(super) struct Commands {
    /// The last command that starts a model, after those that still run beside it.
    pub servers: Vec<Pasted>,
    /// The containers that run beside them, and start none of the engines.
    pub others: Vec<Invocation>,
}

pub(crate) struct Pasted {
    pub(super) engine: Engine,
    /// The whole text, without its secrets.
    pub(super) script: Script,
    /// The one to write a correction for.
    pub(super) shell: Shell,
    pub(super) invocation: Invocation,
    /// The readings of `invocation.command.earlier`.
    pub(super) earlier: Vec<Invocation>,
    pub parsed: ParsedCommand,
    /// About the text around the command, and then about its flags.
    pub(super) warnings: Vec<Caveat>,
}

/// A command with a variable in the place of each secret.
pub(crate) fn without_secrets(text: &str, usual: Shell) -> Result<Redacted> {
    if deployment::is_yaml(&SourceFile::new(None, text)?) {
        return Err(usage!("secrets can be taken out of a command, and not out of a file"));
    }
    redact(text, usual.of_text(text))
}

fn redact(text: &str, shell: Shell) -> Result<Redacted> {
    let limit = limits::PASTED_COMMAND;
    if text.len() as u64 > limit.get() {
        return Err(usage!("the command is longer than the limit of {limit}"));
    }
    secrets::redact(text, shell)
}

impl Commands {
    /// Reads a text that is given as one string, or as the words of a command.
    pub(super) fn read(pasted: &[String], given: &Options) -> Result<Self> {
        let read = |text: &str| Self::in_text(text, Shell::of(given).of_text(text), given);
        let [text] = pasted else {
            let text = shell::joined_words(pasted);
            let mut found = Self::in_text(&text, Shell::Posix.of_text(&text), given)?;
            found.servers.iter_mut().for_each(|it| it.shell = Shell::of(given));
            return Ok(found);
        };
        Ok(match read(text)? {
            // A line that starts with `#` is a comment, unless nothing else starts a model.
            found if found.servers.is_empty() && !text.starts_with("#!") => {
                read(&format!("\n{text}").replace("\n# ", "\n")[1..]).unwrap_or_default()
            }
            found => found,
        })
    }

    pub(super) fn in_text(text: &str, written_for: Shell, given: &Options) -> Result<Self> {
        let Redacted { text, variables } = redact(text, written_for)?;
        let script = written_for.read(&text)?;
        let mut readings = invocation::find(&script)?;
        readings.sort_by_key(|it| it.position);
        for reading in &mut readings {
            reading.command.version = given.get(&ENGINE_VERSION)?;
        }
        let mut others = readings.clone();
        let unread = unread_launch(&readings);
        let script_has_background = readings.iter().any(|it| it.is_detached);
        let shell = given.get(&SHELL)?.unwrap_or(written_for);
        let (mut servers, mut has_rival) = (Vec::<Pasted>::new(), false);
        while let Some(mut invocation) = readings.pop() {
            // This comes first, so that the earlier commands are not copied for each that is no engine's.
            let Some((_, alone)) = parse(&invocation.command) else { continue };
            let is_needed = |it: &Pasted| it.needed().any(|it| it.position == invocation.position);
            if servers.iter().any(is_needed) || is_namesake(&invocation.command) {
                continue;
            }
            readings.retain(|it| it.position < invocation.position);
            let is_around = |it: &&mut Pasted| {
                it.invocation.path.len() > 1
                    && invocation.path.len() == 1
                    && it.invocation.path[0].step == invocation.path[0].step
            };
            let mut inside = servers.iter_mut().filter(is_around).peekable();
            if inside.peek().is_some() {
                inside
                    .filter_map(|it| it.invocation.container.as_mut())
                    .for_each(Container::note_entry_point);
                continue;
            }
            if servers.first().is_some_and(|last| !invocation.runs_beside(&last.invocation)) {
                has_rival |= alone.model.is_some();
                continue;
            }
            invocation.command.earlier = readings.iter().map(|it| it.command.clone()).collect();
            let Some((engine, parsed)) = parse(&invocation.command) else { continue };
            let (script, earlier, warnings) = (script.clone(), readings.clone(), Vec::new());
            let mut found = Pasted { engine, script, shell, invocation, earlier, parsed, warnings };
            found.warnings = found.own_warnings();

            let repeats =
                || Caveat::unmodelled("a server in a loop or a function", "it is counted once");
            found
                .warnings
                .extend((found.invocation.may_repeat && script_has_background).then(repeats));
            servers.push(found);
            check_count(servers.len())?;
        }
        if let Some(last) = servers.first_mut() {
            last.warnings
                .extend(has_rival.then_some(Caveat::SeveralCommands).into_iter().chain(unread));
            last.warnings.extend((!variables.is_empty()).then_some(Caveat::Redacted(variables)));
        }
        let step = |it: &Invocation| it.path[0].step;
        others.retain(|it| {
            let mut ours = servers.iter().flat_map(|it| it.needed().chain([&it.invocation]));
            it.container.as_ref().is_some_and(|it| it.image.is_some() && it.is_detached)
                && ours.all(|own| step(own) != step(it))
                && servers
                    .first()
                    .is_none_or(|last| it.ended_at.is_none_or(|at| at > last.invocation.position))
        });
        others.dedup_by_key(|it| step(it));
        servers.reverse();
        Ok(Self { servers, others })
    }
}

impl Pasted {
    /// The last command of a text that starts a model.
    pub(crate) fn read(pasted: &[String], given: &Options) -> Result<Self> {
        let found = Commands::read(pasted, given)?.servers.pop();
        let found = found.ok_or_else(|| usage!("the text has no command that starts a model"))?;
        found.check_values().map(|()| found)
    }

    /// A correction of this command, as it would be read if it were pasted.
    pub(super) fn read_back(&self, command: String, given: &Options) -> Option<Self> {
        let mut given = given.clone();
        given.set(SHELL.name(), self.shell);
        Self::read(&[command], &given).ok()
    }

    pub(super) fn check_values(&self) -> Result<()> {
        match &self.parsed.arguments.unexpanded {
            Some(flag) => Err(usage!("the figures need the value of `{flag}`")
                .with_hint("variables are not expanded: write the value")),
            None => Ok(()),
        }
    }

    /// Where `--config` stands among its arguments, and the file that it names.
    pub(super) fn config_path(&self) -> Option<(usize, String)> {
        self.engine.capabilities().server?.config?;
        let words = &self.invocation.command.arguments;
        let at = words.iter().position(|it| it.text == config_file::FLAG)?;
        Some((at, words.get(at + 1).filter(|it| !it.has_expansion())?.text.clone()))
    }

    /// The same with the flags of its config file in the place of `--config`, and where those stand.
    pub(super) fn with_config(mut self, at: usize, file: &SourceFile) -> Result<(Self, Field)> {
        let Some((_, flags)) = self.engine.capabilities().server.and_then(|it| it.config) else {
            return Ok((self, Field::default()));
        };
        let (words, field) =
            config_file::read(file, flags, |it| !self.parsed.arguments.overrides(it))?;
        let words: Vec<_> = words.iter().map(Word::new).collect();
        let Redacted { text, variables } =
            redact(&format!("config {}", Shell::Posix.words(&words)), Shell::Posix)
                .map_err(|it| it.within(file))?;
        let Some(Action::Run(run)) = Shell::Posix.read(&text)?.0.pop().map(|it| it.action) else {
            return Err(usage!("{file} cannot be read as flags"));
        };
        let old = self.own_warnings();
        self.invocation.command.arguments.splice(at..at + 2, run.words.into_iter().skip(1));
        self.parsed = parse(&self.invocation.command)
            .ok_or_else(|| usage!("with {file}, the command starts no model"))?
            .1;
        self.warnings.retain(|it| !old.contains(it));
        self.warnings.splice(..0, self.own_warnings());
        self.warnings.extend((!variables.is_empty()).then_some(Caveat::Redacted(variables)));
        Ok((self, field))
    }

    /// The options that bear on which files are read. Those of `explain` win over the command's.
    pub(crate) fn loading_options(&self, given: &Options) -> Options {
        let ParsedCommand { quant, draft, projector, revision, .. } = &self.parsed;
        // That revision is one of the model that was replaced.
        let revision = revision.clone().filter(|_| !given.has(&MODEL));
        let own = [
            (QUANT.name(), quant),
            (DRAFT.name(), draft),
            (MMPROJ.name(), projector),
            (REVISION.name(), &revision),
        ];
        let own = own.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        own.chain(given.only(&[&QUANT, &DRAFT, &REVISION]).iter()).collect()
    }

    /// The model that the command downloads; `None` if it names a file or a folder, or nothing.
    pub(crate) fn remote_model(&self) -> Option<Target> {
        let model = self.parsed.model.as_ref().filter(|it| !it.is_path && !it.has_expansion)?;
        let name = model.name.as_str();
        // `models/a.gguf` has the form of a Hub id, and is none.
        let is_file =
            name.ends_with(".gguf") && name.split('/').count() <= 2 && !name.contains(':');
        if is_file { None } else { Target::parse_name(name).ok() }
    }

    /// The command that loads the model, whose variables and container count.
    pub(super) fn server(&self) -> &Invocation {
        self.parsed.server.map_or(&self.invocation, |index| &self.earlier[index])
    }

    fn own_warnings(&self) -> Vec<Caveat> {
        let needed = self.needed().map(|it| &it.faults).chain([&self.invocation.faults]);
        needed.chain([&self.parsed.arguments.warnings]).flatten().cloned().collect()
    }

    /// The earlier commands that this one depends on.
    pub(super) fn needed(&self) -> impl Iterator<Item = &Invocation> {
        self.parsed
            .server
            .iter()
            .chain(&self.parsed.preparations)
            .map(|&index| &self.earlier[index])
    }
}

fn parse(command: &ShellCommand) -> Option<(Engine, ParsedCommand)> {
    let mut engines = Engine::VARIANTS.iter();
    engines.find_map(|&engine| Some((engine, engine.backend().parse_command(command)?)))
}

/// A command that names an engine's server and is not read as one, as `tmux new 'vllm serve …'` is not.
fn unread_launch(readings: &[Invocation]) -> Option<Caveat> {
    static LAUNCH: Pattern = pattern!(
        r"(vllm|sglang) serve +\S|(llama-server|sglang\.launch_server|api_server|mlx_lm\.server) +-"
    );
    const ONLY_NAME_IT: [&str; 8] =
        ["echo", "printf", "pkill", "pgrep", "killall", "grep", "log", "trap"];
    let is_read = |at: &Invocation| {
        readings.iter().any(|it| {
            it.path[0].step == at.path[0].step
                && it.path.len() >= at.path.len()
                && (it.position == at.position || it.path.len() > at.path.len())
                && parse(&it.command).is_some()
        })
    };
    let found = readings.iter().find(|it| {
        let words: Vec<_> = it.command.arguments.iter().map(|word| word.text.as_str()).collect();
        let mut programs = [it.command.program.as_str()].into_iter().chain(words.first().copied());
        LAUNCH.is_match(&words.join(" "))
            && !programs.any(|it| ONLY_NAME_IT.contains(&it))
            && !is_read(it)
    })?;
    Some(Caveat::unmodelled(
        format_args!("what `{}` starts", found.command.program),
        "it seems to be a server, which is left out",
    ))
}

/// Whether a program only has one of llama.cpp's old names, as MinIO's `server` and a script's `main` have.
fn is_namesake(command: &ShellCommand) -> bool {
    let names_model = |it: &Word| {
        ["-m", "--model"].contains(&it.text.as_str())
            || it.text.starts_with("-hf")
            || it.text.to_lowercase().contains("gguf")
    };
    ["server", "main"].contains(&command.program.as_str())
        && !command.image.as_ref().is_some_and(|it| it.contains("llama"))
        && !command.arguments.iter().any(names_model)
        && !command.variables.iter().any(|(name, _)| name.starts_with("LLAMA_ARG_"))
}

pub(super) fn check_count(servers: usize) -> Result<()> {
    if servers <= limits::SERVERS {
        return Ok(());
    }
    Err(usage!("there are more than the limit of {} servers, with their replicas", limits::SERVERS))
}
