//! One argument of a command.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Range;

use super::Shell;

/// Each is searched for in a nested script. Any more are left to the inner shell.
const MOST_EXPANSIONS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Word {
    /// What the program would get, with each expansion as it was written.
    pub text: String,
    /// The parts of `text` that a shell would replace, such as `$PORT` and `$(date)`.
    pub(super) expansions: Vec<Range<usize>>,
    /// How it was typed, if it was pasted and can be printed as it is.
    pub(super) written: Option<(Shell, String)>,
}

impl Word {
    pub(crate) fn new(text: impl Display) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    /// Whether its value is only known when the command is run.
    pub(crate) fn has_expansion(&self) -> bool {
        !self.expansions.is_empty()
    }

    /// Whether the shell may make any words of it, flags among them.
    pub(crate) fn starts_with_expansion(&self) -> bool {
        self.expansions.first().is_some_and(|range| range.start == 0)
    }

    /// The name and the value of `NAME=value`.
    pub(crate) fn assignment(&self) -> Option<(String, Self)> {
        let (name, _) = self.text.split_once('=')?;
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then(|| (name.to_owned(), self.from(name.len() + 1)))
    }

    /// A word with other text, in which the shell replaces what it did in this one, and `more`.
    pub(crate) fn rewritten(&self, text: &str, more: &[String]) -> Self {
        let own = self.expansions.iter().map(|range| &self.text[range.clone()]);
        let all: BTreeSet<_> = own.chain(more.iter().map(String::as_str)).collect();
        let outer = || all.iter().copied().take(MOST_EXPANSIONS);
        let (mut word, mut rest) = (Self::default(), text);
        while let Some((at, part)) = outer()
            .filter_map(|part| Some((rest.find(part)?, part)))
            .min_by_key(|(at, part)| (*at, Reverse(part.len())))
        {
            word.text += &rest[..at];
            word.push_expansion(part);
            rest = &rest[at + part.len()..];
        }
        word.text += rest;
        word
    }

    /// The same with text in front.
    pub(crate) fn after(&self, prefix: &str) -> Self {
        let mut word = Self::new(prefix);
        word.append(self);
        word
    }

    /// What is left of it from this byte on.
    pub(crate) fn from(&self, start: usize) -> Self {
        let mut rest = self.part(start..self.text.len());
        rest.written = self.written.as_ref().and_then(|(shell, written)| {
            Some((*shell, written.strip_prefix(&self.text[..start])?.to_owned()))
        });
        rest
    }

    pub(super) fn part(&self, range: Range<usize>) -> Self {
        let inside = |at: usize| at.clamp(range.start, range.end) - range.start;
        let expansions = self.expansions.iter().map(|it| inside(it.start)..inside(it.end));
        let expansions = expansions.filter(|it| !it.is_empty()).collect();
        Self { text: self.text[range].to_owned(), expansions, written: None }
    }

    pub(super) fn push_expansion(&mut self, written: &str) {
        self.expansions.push(self.text.len()..self.text.len() + written.len());
        self.text += written;
    }

    pub(super) fn append(&mut self, other: &Self) {
        for (part, is_expansion) in other.parts() {
            if is_expansion { self.push_expansion(part) } else { self.text += part }
        }
    }

    /// Its literal parts and its expansions, in order, with `true` beside the latter.
    pub(super) fn parts(&self) -> Vec<(&str, bool)> {
        let (mut parts, mut at) = (Vec::new(), 0);
        for range in &self.expansions {
            parts.extend([(&self.text[at..range.start], false), (&self.text[range.clone()], true)]);
            at = range.end;
        }
        parts.push((&self.text[at..], false));
        parts.retain(|(part, _)| !part.is_empty());
        parts
    }
}
