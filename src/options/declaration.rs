//! How an option is declared: its names, its help and its parser.

use serde::Serialize;

use super::values;
use crate::error::{Error, Result, usage};

/// What a program needs in order to offer an option: in help, a form or a keyword argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct OptionInfo {
    /// The long name, without dashes.
    pub name: &'static str,
    /// The one-letter flag.
    pub short: Option<char>,
    /// Other long names, which help lists.
    pub aliases: &'static [&'static str],
    /// The engines' own spellings, which are accepted and not listed.
    pub hidden_aliases: &'static [&'static str],
    /// What help calls the value; `None` for a switch, whose value is `true` or `false`.
    pub value_name: Option<&'static str>,
    /// Every value that it takes, if they are few.
    pub choices: &'static [&'static str],
    /// Whether it takes several values, separated by commas or given one by one.
    pub is_list: bool,
    /// Whether it concerns the caller's own files, token or output, so that neither a model
    /// card nor a web request may set it.
    pub is_local: bool,
    /// One line of help.
    pub help: &'static str,
}

impl OptionInfo {
    pub(crate) fn is_switch(&self) -> bool {
        self.value_name.is_none()
    }

    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.name == name || self.aliases.contains(&name) || self.hidden_aliases.contains(&name)
    }

    /// The name of the switch that turns this one off. Only one that can be on by default has it.
    pub(crate) fn opposite(&self) -> String {
        format!("no-{}", self.name)
    }

    pub(super) fn invalid(&self, value: &str, why: &str) -> Error {
        usage!("invalid value '{value}' for --{}: {why}", self.name)
    }
}

/// An option whose value is a `T`.
pub(crate) struct NamedOption<T> {
    info: OptionInfo,
    parser: fn(&str) -> Result<T, String>,
}

/// An option of any type, for lists of options.
pub(crate) trait AnyOption: Sync {
    fn info(&self) -> &OptionInfo;
    /// Says why the value cannot be read, if it cannot.
    fn check(&self, value: &str) -> Result<(), String>;
}

impl std::fmt::Debug for dyn AnyOption {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.info().name)
    }
}

pub(crate) type OptionList = &'static [&'static dyn AnyOption];

impl<T> AnyOption for NamedOption<T> {
    fn info(&self) -> &OptionInfo {
        &self.info
    }

    fn check(&self, value: &str) -> Result<(), String> {
        (self.parser)(value).map(drop)
    }
}

impl NamedOption<bool> {
    pub(crate) const fn switch(name: &'static str, help: &'static str) -> Self {
        let mut switch = Self::new(name, "", help, values::switch);
        switch.info.value_name = None;
        switch
    }
}

impl NamedOption<u64> {
    /// A whole number from 1 to `MOST`.
    pub(crate) const fn up_to<const MOST: u64>(name: &'static str, help: &'static str) -> Self {
        Self::new(name, "N", help, values::up_to::<MOST>)
    }
}

impl<T> NamedOption<T> {
    pub(crate) const fn new(
        name: &'static str,
        value_name: &'static str,
        help: &'static str,
        parser: fn(&str) -> Result<T, String>,
    ) -> Self {
        let info = OptionInfo {
            name,
            short: None,
            aliases: &[],
            hidden_aliases: &[],
            value_name: Some(value_name),
            choices: &[],
            is_list: false,
            is_local: false,
            help,
        };
        Self { info, parser }
    }

    /// An option whose values are the names of an enum.
    pub(crate) const fn choice(
        name: &'static str,
        value_name: &'static str,
        help: &'static str,
    ) -> Self
    where
        T: strum::VariantNames + std::str::FromStr,
    {
        let mut choice = Self::new(name, value_name, help, values::choice);
        choice.info.choices = T::VARIANTS;
        choice
    }

    pub(crate) const fn short(mut self, letter: char) -> Self {
        self.info.short = Some(letter);
        self
    }

    pub(crate) const fn aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.info.aliases = aliases;
        self
    }

    pub(crate) const fn hidden_aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.info.hidden_aliases = aliases;
        self
    }

    pub(crate) const fn list(mut self) -> Self {
        self.info.is_list = true;
        self
    }

    pub(crate) const fn local(mut self) -> Self {
        self.info.is_local = true;
        self
    }

    pub(crate) const fn name(&self) -> &'static str {
        self.info.name
    }

    pub(crate) fn parser(&self) -> fn(&str) -> Result<T, String> {
        self.parser
    }

    pub(super) fn parse(&self, value: &str) -> Result<T> {
        (self.parser)(value).map_err(|why| self.info.invalid(value, &why))
    }
}
