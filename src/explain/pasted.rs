//! The one command of a pasted text that starts a model, and what its engine makes of it.

use strum::VariantArray;

use super::invocation::{self, Invocation};
use super::options::{DRAFT, MODEL, QUANT};
use super::shell;
use crate::caveat::Caveat;
use crate::engine::Engine;
use crate::engine::arguments::{ParsedCommand, ShellCommand};
use crate::error::{Result, usage};
use crate::limits;
use crate::load::Target;
use crate::options::Options;
use crate::options::workload::REVISION;

pub(crate) struct Pasted {
    pub(super) engine: Engine,
    pub(super) invocation: Invocation,
    /// Its warnings include those about the text around the command.
    pub parsed: ParsedCommand,
}

impl Pasted {
    /// Reads a command that is given as one string, or as words.
    pub(crate) fn read(pasted: &[String]) -> Result<Self> {
        let limit = limits::PASTED_COMMAND;
        if pasted.iter().map(|word| word.len() as u64).sum::<u64>() > limit.get() {
            return Err(usage!("the command is longer than the limit of {limit}"));
        }
        let found = match pasted {
            [text] => match Self::in_text(text)? {
                // A line that starts with `#` is a comment, unless nothing else starts a model.
                None => Self::in_text(&format!("\n{text}").replace("\n# ", "\n")).unwrap_or(None),
                found => found,
            },
            words => Self::among(invocation::find(shell::from_words(words))?)?,
        };
        let hint = match pasted {
            [quoted, _, ..] if quoted.contains(char::is_whitespace) => {
                "put vram-fit's own options before a command that is in quotes"
            }
            _ => "explain reads llama-server, llama-cli, vllm serve, sglang, ollama run and mlx_lm",
        };
        found.ok_or_else(|| usage!("the text has no command that starts a model").with_hint(hint))
    }

    /// The options that bear on which files are read. Those of `explain` win over the command's.
    pub(crate) fn loading_options(&self, given: &Options) -> Options {
        let mut options = self.parsed.options.clone();
        if given.has(&MODEL) {
            // That revision is one of the model that was replaced.
            options.remove(REVISION.name());
        }
        for (name, value) in given.only(&[&QUANT, &DRAFT, &REVISION]).iter() {
            options.set(name, value);
        }
        options
    }

    /// The model that the command downloads; `None` if it names a file or a folder, or nothing.
    pub(crate) fn remote_model(&self) -> Option<Target> {
        let name = self.parsed.model.as_deref()?;
        // `models/a.gguf` has the form of a Hub id, and is none.
        let is_file =
            name.ends_with(".gguf") && name.split('/').count() <= 2 && !name.contains(':');
        if is_file { None } else { Target::parse_name(name).ok() }
    }

    fn in_text(text: &str) -> Result<Option<Self>> {
        let (statements, warnings) = shell::split(text)?;
        let mut found = Self::among(invocation::find(statements)?)?;
        if let Some(launch) = &mut found {
            launch.parsed.warnings.extend(warnings);
        }
        Ok(found)
    }

    /// The last command that an engine knows, since those before it may only prepare for it.
    fn among(mut invocations: Vec<Invocation>) -> Result<Option<Self>> {
        while let Some(mut invocation) = invocations.pop() {
            let earlier = invocations.iter().filter(|it| it.position < invocation.position);
            invocation.command.earlier = earlier.map(|it| it.command.clone()).collect();
            let Some((engine, parsed)) = parse(&invocation.command) else { continue };
            let has_variable = invocation.command.arguments.iter().any(|word| is_variable(word));
            let parsed = parsed.map_err(|error| match error.hint() {
                None if has_variable => {
                    error.with_hint("variables are not expanded: write the value")
                }
                _ => error,
            })?;
            let mut launch = Self { engine, invocation, parsed };
            launch.add_warnings();
            return Ok(Some(launch));
        }
        Ok(None)
    }

    fn add_warnings(&mut self) {
        let (command, engine) = (&self.invocation.command, self.engine);
        let mut warnings = Vec::new();
        if !self.parsed.unknown_flags.is_empty() {
            warnings.push(Caveat::UnknownFlag {
                engine: engine.to_string(),
                flags: self.parsed.unknown_flags.clone(),
            });
        }
        for pair in command.arguments.windows(2) {
            let is_a_value = pair[0].starts_with('-') && !pair[0].contains('=');
            let is_the_model = self.parsed.model.as_ref().is_some_and(|it| it.contains(&pair[1]));
            if is_variable(&pair[1]) && !is_a_value && !is_the_model {
                warnings.push(Caveat::NotExpanded(pair[1].clone()));
            }
        }
        let is_a_rival = |other: &ShellCommand| match parse(other) {
            Some((its_engine, Ok(ParsedCommand { model: Some(_), .. }))) => {
                its_engine != engine || other.program == command.program
            }
            _ => false,
        };
        if command.earlier.iter().any(is_a_rival) {
            warnings.push(Caveat::SeveralCommands);
        }
        if self.invocation.lacks_container_gpus {
            warnings.push(Caveat::NoContainerGpu);
        }
        self.parsed.warnings.extend(warnings);
    }
}

fn parse(command: &ShellCommand) -> Option<(Engine, Result<ParsedCommand>)> {
    let mut engines = Engine::VARIANTS.iter();
    engines.find_map(|&engine| Some((engine, engine.backend().parse_command(command)?)))
}

/// Whether a shell would put something else in the word's place.
pub(super) fn is_variable(word: &str) -> bool {
    word.starts_with('$') || word.len() > 2 && word.starts_with('%') && word.ends_with('%')
}
