//! Takes flags out of a command, falling back on llama.cpp's environment variables.

use std::fmt::Display;

use super::flags::{self, KnownFlag};
use crate::caveat::Caveat;
use crate::engine::Engine;
use crate::engine::arguments::{Arguments, ParsedCommand, ShellCommand};
use crate::engine::llama_cpp::builds::Build;
use crate::error::{Result, usage};
use crate::options::AnyOption;

pub(super) struct ArgumentReader<'a> {
    command: &'a ShellCommand,
    arguments: Arguments,
    pub parsed: ParsedCommand,
}

impl KnownFlag {
    fn names(self) -> Vec<&'static str> {
        self.spellings.split_whitespace().collect()
    }
}

impl<'a> ArgumentReader<'a> {
    pub(super) fn new(command: &'a ShellCommand, words: &[String]) -> Self {
        Self { command, arguments: Arguments::split(words, &[]), parsed: ParsedCommand::default() }
    }

    fn variable(&self, prefix: &str, flag: KnownFlag) -> Option<&'a str> {
        self.command.variable(&format!("LLAMA_ARG_{prefix}{}", flag.variable))
    }

    /// The value of the flag's last use, or else of its variable. It is empty for a bare flag.
    pub(super) fn value(&mut self, flag: KnownFlag) -> Option<String> {
        self.arguments.take(&flag.names()).or_else(|| self.variable("", flag).map(str::to_owned))
    }

    /// The values of a flag whose uses add up.
    pub(super) fn values(&mut self, flag: KnownFlag) -> Vec<String> {
        let from_variable = self.variable("", flag).map(str::to_owned);
        let uses = self.arguments.take_all(&flag.names()).into_iter();
        from_variable
            .into_iter()
            .chain(uses.filter_map(|(_, values)| values.into_iter().next()))
            .collect()
    }

    pub(super) fn number(&mut self, flag: KnownFlag) -> Result<Option<i64>> {
        let Some(text) = self.value(flag) else { return Ok(None) };
        let number = text.trim().parse().map_err(|_| format!("`{text}` is not a whole number"));
        self.parsed(flag, number).map(Some)
    }

    /// Whether a switch is on, or off by a spelling with `no`; `None` if nothing sets it.
    pub(super) fn switch(&mut self, flag: KnownFlag) -> Option<bool> {
        if let Some((name, _)) = self.arguments.take_all(&flag.names()).pop() {
            return Some(!name.contains("-no-") && name != "-nkvo");
        }
        if self.variable("NO_", flag).is_some() {
            return Some(false);
        }
        self.variable("", flag).map(|value| ["1", "true", "on", "enabled"].contains(&value))
    }

    /// Names the flag in the error of a value that could not be read.
    pub(super) fn parsed<T>(&self, flag: KnownFlag, value: Result<T, String>) -> Result<T> {
        value.map_err(|why| usage!("{} in the command: {why}", flag.names()[0]))
    }

    pub(super) fn set(&mut self, option: &dyn AnyOption, value: impl Display) -> Result<()> {
        let (name, value) = (option.info().name, value.to_string());
        let invalid = |why| usage!("the command's {name} is `{value}`: {why}");
        option.check(&value).map_err(invalid)?;
        self.parsed.options.set(name, value);
        Ok(())
    }

    pub(super) fn has(&self, option: &dyn AnyOption) -> bool {
        self.parsed.options.has(option)
    }

    pub(super) fn refuse(&mut self, why: impl Display) {
        self.parsed.refusal.get_or_insert_with(|| why.to_string());
    }

    pub(super) fn warn(&mut self, caveat: Caveat) {
        self.parsed.warnings.push(caveat);
    }

    pub(super) fn note_unmodelled(&mut self, flag: impl Display, instead: &str) {
        self.warn(Caveat::unmodelled(flag, instead));
    }

    /// Such a command works on the builds that it was written for, so it is still sized.
    pub(super) fn note_removed(&mut self, flag: &str, instead: &str) {
        let release = Engine::LlamaCpp.with_its_version(Build::default().number);
        self.warn(Caveat::RemovedFlag { release, flag: flag.into(), instead: instead.into() });
    }

    /// Accounts for the flags that have not been taken.
    pub(super) fn finish(mut self) -> ParsedCommand {
        for &(flag, instead) in flags::UNMODELLED {
            let written = self.arguments.take_all(&flag.names()).into_iter().map(|(name, _)| name);
            let variable = self.variable("", flag).map(|_| format!("LLAMA_ARG_{}", flag.variable));
            for name in written.chain(variable) {
                self.note_unmodelled(name, instead);
            }
        }
        for &(spellings, instead) in flags::REMOVED {
            let spellings: Vec<_> = spellings.split_whitespace().collect();
            for (name, _) in self.arguments.take_all(&spellings) {
                self.note_removed(&name, instead);
            }
        }
        let harmless: Vec<_> = flags::HARMLESS.split_whitespace().collect();
        ParsedCommand { unknown_flags: self.arguments.unknown_flags(&harmless), ..self.parsed }
    }
}
