//! One flat set of named options, for the command line, a card's claims, Python and the page alike.
//!
//! An option is a [`NamedOption`] constant beside the code that reads it: its name, help and
//! parser are declared there once. [`Options`] holds the values as they were typed.

pub(crate) mod contexts;
mod declaration;
pub(crate) mod values;
pub(crate) mod workload;

pub use self::declaration::OptionInfo;
pub(crate) use self::declaration::{AnyOption, NamedOption, OptionList};
use crate::error::{Result, usage};
use crate::text;

/// Long option names, without their dashes, and their values as text, in the order given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Options(Vec<(String, String)>);

impl Options {
    /// Checks names and values against `known`, and gives them under their canonical names.
    pub(crate) fn checked<'a>(
        typed: impl IntoIterator<Item = (&'a str, &'a str)>,
        known: &[&dyn AnyOption],
    ) -> Result<Self> {
        let mut options = Self::default();
        for (name, value) in typed {
            options.add(name, value, known)?;
        }
        Ok(options)
    }

    /// Adds one option of `known`, by any of its spellings. A list option may be given again.
    pub(crate) fn add(&mut self, name: &str, value: &str, known: &[&dyn AnyOption]) -> Result<()> {
        let spelled = name.trim_start_matches('-').replace('_', "-");
        let Some(option) = known.iter().find(|option| option.info().is_named(&spelled)) else {
            let names = known.iter().map(|option| (option.info().name, option.info().name));
            return Err(usage!("`{name}` is not an option here")
                .with_hint(format_args!("the nearest are {}", text::nearest(&spelled, names))));
        };
        let info = option.info();
        option.check(value).map_err(|why| info.invalid(value, &why))?;
        match self.text(info.name) {
            // A switch that is off is the same as none, and must not select an engine. One that
            // can be on by default has an opposite, which is then set.
            None if info.is_switch() && values::switch(value) == Ok(false) => {
                let opposite = info.opposite();
                if known.iter().any(|option| option.info().name == opposite) {
                    self.set(&opposite, true);
                }
            }
            None => self.set(info.name, value),
            // The space keeps two numbers from being read as one with grouped digits.
            Some(earlier) if info.is_list => self.set(info.name, format!("{earlier}, {value}")),
            Some(_) => return Err(usage!("--{} is given twice", info.name)),
        }
        Ok(())
    }

    /// The typed value, if the option was given.
    pub(crate) fn get<T>(&self, option: &NamedOption<T>) -> Result<Option<T>> {
        self.text(option.name()).map(|value| option.parse(value)).transpose()
    }

    /// Whether a switch was given.
    pub(crate) fn is_on(&self, switch: &NamedOption<bool>) -> bool {
        matches!(self.get(switch), Ok(Some(true)))
    }

    pub(crate) fn has(&self, option: &dyn AnyOption) -> bool {
        self.text(option.info().name).is_some()
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// Sets a value under a canonical name, in the place of any earlier one.
    pub(crate) fn set(&mut self, name: &str, value: impl ToString) {
        match self.0.iter_mut().find(|(known, _)| known == name) {
            Some((_, earlier)) => *earlier = value.to_string(),
            None => self.0.push((name.to_owned(), value.to_string())),
        }
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.retain(|(known, _)| known != name);
    }

    /// Those of the options that `wanted` declares.
    pub(crate) fn only(&self, wanted: &[&dyn AnyOption]) -> Self {
        let is_wanted = |name: &str| wanted.iter().any(|option| option.info().name == name);
        self.iter().filter(|(name, _)| is_wanted(name)).collect()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// An option as it is typed: `--method lora`, or `--checkpointing` for a switch.
pub(crate) fn as_flag(name: &str, value: &str) -> String {
    if value == "true" { format!("--{name}") } else { format!("--{name} {value}") }
}

/// Collects names and values without checking them. Reading a value still checks it.
impl<N: AsRef<str>, V: ToString> FromIterator<(N, V)> for Options {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut options = Self::default();
        pairs.into_iter().for_each(|(name, value)| options.set(name.as_ref(), value));
        options
    }
}
