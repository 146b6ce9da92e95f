//! The one error type: what failed, and what to do next.

use std::fmt;

use crate::text;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// An error in what was asked for, with a message as for `format!`.
macro_rules! usage {
    ($($message:tt)+) => { $crate::error::Error::usage(format_args!($($message)+)) };
}
pub(crate) use usage;

/// Whose fault a failure is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request makes no sense.
    Usage,
    /// A file of the model is missing, malformed or past a limit.
    Broken,
    /// The Hub failed or refused.
    Hub,
}

/// A failure, worded for a person.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    /// The file and the line that the message starts with.
    place: Option<Box<(String, usize)>>,
}

impl Error {
    fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: text::printable(&message.to_string()), hint: None, place: None }
    }

    pub(crate) fn usage(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn broken(file: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Broken, format_args!("{file}: {cause}"))
    }

    pub(crate) fn hub(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Hub, message)
    }

    pub(crate) fn overflow() -> Self {
        Self::usage("the memory overflows 64 bits").with_hint("lower --context or --batch")
    }

    pub(crate) fn with_hint(self, hint: impl fmt::Display) -> Self {
        Self { hint: Some(text::printable(&hint.to_string())), ..self }
    }

    /// Says where it happened: in which model, or at which line of a card.
    pub(crate) fn within(self, place: impl fmt::Display) -> Self {
        Self { message: text::printable(&format!("{place}: {}", self.message)), ..self }
    }

    /// Notes the line that its message names, for an annotation.
    pub(crate) fn at(self, file: Option<&str>, line: usize) -> Self {
        Self { place: file.map(|file| Box::new((file.to_owned(), line))), ..self }
    }

    pub(crate) fn place(&self) -> Option<(&str, usize)> {
        self.place.as_deref().map(|(file, line)| (file.as_str(), *line))
    }

    /// The message and the next step, on one line.
    pub(crate) fn with_its_hint(&self) -> String {
        self.hint.as_ref().map_or(self.to_string(), |hint| format!("{self}; {hint}"))
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The next step, where one is known.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}
