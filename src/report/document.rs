//! An answer laid out as blocks of plain text, which each format escapes and draws its own way.

use crate::placement::Verdict;
use crate::units::Bytes;

pub(crate) type Document = Vec<Block>;

pub(crate) enum Block {
    /// The verdict in sentences, which a document starts with.
    Headline(Vec<String>),
    /// The model's name, and a line about it.
    Title(String, String),
    Heading(String),
    Text(String),
    /// Small print for the block before it.
    Note(String),
    Warning(String),
    Table(Table),
    Items(Vec<Item>),
    Bars(Vec<Bar>),
    Command(String),
    /// Lines to paste, in this language.
    Code(&'static str, Vec<String>),
}

pub(crate) struct Table {
    pub(super) columns: Vec<Column>,
    pub(super) rows: Vec<Vec<Cell>>,
    /// The leading columns that name a row, and repeat if the table has to be split.
    pub(super) keys: usize,
}

#[derive(Clone)]
pub(crate) struct Column {
    pub name: String,
    pub is_numeric: bool,
}

/// A figure or a phrase, or a verdict with its words, or the one and then the other.
#[derive(Clone, Default)]
pub(crate) struct Cell {
    pub text: String,
    pub verdict: Option<(Verdict, String)>,
    /// Where it leads in Markdown. It must be percent-encoded.
    pub link: Option<String>,
}

pub(crate) struct Item {
    pub label: String,
    pub text: String,
    pub command: Option<String>,
}

/// Parts stacked against a card's capacity.
pub(crate) struct Bar {
    pub label: String,
    pub parts: Vec<Segment>,
    pub capacity: Bytes,
    /// The total and the capacity, in words.
    pub caption: String,
}

pub(crate) struct Segment {
    pub name: String,
    pub bytes: Bytes,
    pub figure: String,
}

impl Table {
    /// # Panics
    /// If a row lacks a cell for a column, or has one too many: it would stand under the wrong heading.
    pub(crate) fn new(columns: Vec<Column>, rows: Vec<Vec<Cell>>, keys: usize) -> Self {
        assert!(rows.iter().all(|row| row.len() == columns.len()), "a row is not whole");
        Self { columns, rows, keys }
    }
}

impl Column {
    pub(crate) fn words(name: impl Into<String>) -> Self {
        Self { name: name.into(), is_numeric: false }
    }

    pub(crate) fn figures(name: impl Into<String>) -> Self {
        Self { name: name.into(), is_numeric: true }
    }
}

impl Cell {
    pub(crate) fn of_verdict(verdict: Verdict, words: String) -> Self {
        Self { verdict: Some((verdict, words)), ..Self::default() }
    }
    pub(crate) fn plain(&self) -> String {
        match &self.verdict {
            Some((_, word)) => format!("{} {word}", self.text).trim_start().to_owned(),
            None => self.text.clone(),
        }
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Item {
    pub(crate) fn new(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { label: label.into(), text: text.into(), command: None }
    }
}

impl Bar {
    /// What the whole width stands for: the card, or the total if that is more.
    pub(super) fn span(&self) -> Bytes {
        self.capacity.max(self.parts.iter().map(|part| part.bytes).sum())
    }

    pub(super) fn share(&self, size: Bytes) -> f64 {
        size.as_f64() / self.span().as_f64().max(1.0)
    }
}
