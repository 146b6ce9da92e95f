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
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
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
    /// The hint for someone who has the calculator page, and no flags, variables or paths.
    page_hint: Option<Box<str>>,
    lack: Option<Box<Lack>>,
}

/// What someone could supply to mend an error, so that a form can ask for it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Lack {
    Token,
    /// The right name for the one that was `typed`, which is probably one of these.
    Spelling {
        typed: String,
        names: Vec<String>,
    },
    /// The model of a pasted command, or of this one of its servers.
    Model {
        server: Option<String>,
    },
}

impl Error {
    fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = text::printable(&message.to_string());
        Self { kind, message, hint: None, place: None, page_hint: None, lack: None }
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

    pub(crate) fn with_page_hint(self, hint: impl fmt::Display) -> Self {
        Self { page_hint: Some(text::printable(&hint.to_string()).into()), ..self }
    }

    /// The same error, with the next step that can be taken on the calculator page.
    pub(crate) fn on_a_page(self) -> Self {
        Self { hint: self.page_hint.map(String::from).or(self.hint), page_hint: None, ..self }
    }

    pub(crate) fn for_lack_of(self, lack: Lack) -> Self {
        Self { lack: Some(Box::new(lack)), ..self }
    }

    pub(crate) fn lack(&self) -> Option<&Lack> {
        self.lack.as_deref()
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
