//! The one command of a pasted text that starts a model, and what its engine makes of it.

use strum::VariantArray;

use super::invocation::{self, Invocation};
use super::options::{DRAFT, ENGINE_VERSION, MODEL, QUANT};
use crate::caveat::Caveat;
use crate::engine::{Engine, ParsedCommand, ShellCommand};
use crate::error::{Result, usage};
use crate::limits;
use crate::load::Target;
use crate::options::Options;
use crate::options::workload::{MMPROJ, REVISION};
use crate::shell::secrets::{self, Redacted};
use crate::shell::{self, SHELL, Script, Shell};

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

/// The text with a variable in the place of each secret, and the shell that it was written for.
pub(crate) fn without_secrets(text: &str, usual: Shell) -> Result<(Redacted, Shell)> {
    let limit = limits::PASTED_COMMAND;
    if text.len() as u64 > limit.get() {
        return Err(usage!("the command is longer than the limit of {limit}"));
    }
    let shell = usual.of_text(text);
    Ok((secrets::redact(text, shell)?, shell))
}

impl Pasted {
    /// Reads a command that is given as one string, or as words.
    pub(crate) fn read(pasted: &[String], given: &Options) -> Result<Self> {
        let found = match pasted {
            [text] => match Self::in_text(text, Shell::of(given), given)? {
                // A line that starts with `#` is a comment, unless nothing else starts a model.
                None => Self::in_text(
                    &format!("\n{text}").replace("\n# ", "\n"),
                    Shell::of(given),
                    given,
                )
                .unwrap_or(None),
                found => found,
            },
            words => {
                let found = Self::in_text(&shell::joined_words(words), Shell::Posix, given)?;
                found.map(|it| Self { shell: Shell::of(given), ..it })
            }
        };
        let hint =
            "explain reads llama-server, llama-cli, vllm serve, sglang, ollama run and mlx_lm";
        let found = found
            .ok_or_else(|| usage!("the text has no command that starts a model").with_hint(hint))?;
        match &found.parsed.arguments.unexpanded {
            Some(flag) => Err(usage!("the figures need the value of `{flag}`")
                .with_hint("variables are not expanded: write the value")),
            None => Ok(found),
        }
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

    /// The last command that an engine knows, since those before it may only prepare for it.
    fn in_text(text: &str, usual: Shell, given: &Options) -> Result<Option<Self>> {
        let (Redacted { text, variables }, written_for) = without_secrets(text, usual)?;
        let script = written_for.read(&text)?;
        let mut readings = invocation::find(&script)?;
        readings.sort_by_key(|it| it.position);
        for reading in &mut readings {
            reading.command.version = given.get(&ENGINE_VERSION)?;
        }
        while let Some(mut invocation) = readings.pop() {
            // This comes first, so that the earlier commands are not copied for each that is no engine's.
            if parse(&invocation.command).is_none() {
                continue;
            }
            readings.retain(|it| it.position < invocation.position);
            invocation.command.earlier = readings.iter().map(|it| it.command.clone()).collect();
            let Some((engine, parsed)) = parse(&invocation.command) else { continue };
            let (shell, earlier) = (given.get(&SHELL)?.unwrap_or(written_for), readings);
            let mut found =
                Self { engine, script, shell, invocation, earlier, parsed, warnings: Vec::new() };
            found.warnings = found.own_warnings();
            found.warnings.extend((!variables.is_empty()).then_some(Caveat::Redacted(variables)));
            return Ok(Some(found));
        }
        Ok(None)
    }

    fn own_warnings(&self) -> Vec<Caveat> {
        let needed = self.needed().map(|it| &it.faults).chain([&self.invocation.faults]);
        let mut warnings: Vec<_> =
            needed.chain([&self.parsed.arguments.warnings]).flatten().cloned().collect();
        let is_a_rival = |(index, other): (usize, &Invocation)| {
            !self.parsed.preparations.contains(&index)
                && parse(&other.command).is_some_and(|(_, it)| it.model.is_some())
        };
        warnings.extend(
            self.earlier.iter().enumerate().any(is_a_rival).then_some(Caveat::SeveralCommands),
        );
        warnings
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
