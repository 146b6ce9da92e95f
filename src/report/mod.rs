//! Answers to text. Each answer has one view, and each format one file.

mod csv;
pub(crate) mod document;
mod html;
pub(crate) mod json;
pub(crate) mod markdown;
mod terminal;
mod unit;
pub(crate) mod view;
pub(crate) mod words;

use std::fmt::Write;

use serde::Serialize;

pub(crate) use self::csv::Row;
use self::document::{Block, Document};
pub use self::unit::Unit;
use crate::advice::Sizing;
use crate::caveat::Caveats;
use crate::options::{NamedOption, OptionList};
use crate::text;

pub(crate) const FORMAT: NamedOption<Format> =
    NamedOption::choice("format", "FORMAT", "The form of the answer [default: table]").local();
pub(crate) const UNITS: NamedOption<Unit> = NamedOption::choice(
    "units",
    "UNITS",
    "The unit of sizes; JSON and CSV are always in bytes [default: gib]",
);
pub(crate) const JSON: NamedOption<bool> =
    NamedOption::switch("json", "As --format json, and an error is JSON too").local();
const CSV: NamedOption<bool> = NamedOption::switch("csv", "The same as --format csv").local();
const MARKDOWN: NamedOption<bool> =
    NamedOption::switch("markdown", "The same as --format markdown")
        .hidden_aliases(&["md"])
        .local();
const HTML: NamedOption<bool> = NamedOption::switch("html", "The same as --format html").local();
pub(crate) const OPTIONS: OptionList = &[&FORMAT, &JSON, &CSV, &MARKDOWN, &HTML, &UNITS];

/// The forms that an answer can take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Format {
    /// Text for a terminal.
    #[default]
    Table,
    /// JSON, with sizes in whole bytes.
    Json,
    /// Markdown for the Hub and GitHub.
    #[strum(to_string = "markdown", serialize = "md")]
    Markdown,
    /// A row for each estimate and rig, under the JSON's names.
    Csv,
    /// One page that loads nothing from elsewhere.
    Html,
}

#[cfg(feature = "cli")]
impl Format {
    /// The one that `--format`, or a switch of the format's name, asks for.
    pub(crate) fn of(options: &crate::options::Options) -> crate::error::Result<Self> {
        let switches =
            [(JSON, Self::Json), (CSV, Self::Csv), (MARKDOWN, Self::Markdown), (HTML, Self::Html)];
        let switched =
            switches.iter().filter(|it| options.is_on(&it.0)).map(|it| (it.0.name(), it.1));
        let asked: Vec<_> =
            switched.chain(options.get(&FORMAT)?.map(|it| (FORMAT.name(), it))).collect();
        let Some(&(first, format)) = asked.first() else { return Ok(Self::default()) };
        match asked.iter().find(|it| it.1 != format) {
            Some((other, _)) => Err(crate::error::usage!("--{first} contradicts --{other}")
                .with_hint("leave one of them out")),
            None => Ok(format),
        }
    }
}

/// What a subcommand answers.
pub(crate) trait View: Sized {
    /// The JSON field whose items are the rows of the CSV.
    const ROWS: &str;

    fn caveats(&self) -> &Caveats;

    fn json(&self) -> impl Serialize;

    fn document(&self, unit: Unit) -> Document;

    /// The rows of the CSV, before they become text.
    fn rows(&self) -> Vec<Row> {
        csv::rows(&self.json(), Self::ROWS)
    }

    /// The text for a terminal of this width, with colour codes.
    fn for_terminal(&self, unit: Unit, width: usize) -> String {
        terminal::render(&self.document(unit), width)
    }

    /// The tables that the HTML page draws its chart and controls from, if it has any.
    fn as_sizing(&self) -> Option<&Sizing> {
        None
    }
}

/// `width` is the terminal's. The table holds colour codes, for the caller to keep or strip.
pub(crate) fn render<A: View>(answer: &A, format: Format, unit: Unit, width: usize) -> String {
    // A file that is passed on has no stderr beside it.
    let with_warnings = |unit| {
        let mut document = answer.document(unit);
        document.extend(
            words::alerts(answer.caveats(), unit).map(|warning| Block::Warning(warning.message)),
        );
        document
    };
    match format {
        Format::Table => answer.for_terminal(unit, width),
        Format::Json => json_text(&answer.json()),
        Format::Markdown => markdown::render(&with_warnings(unit)),
        Format::Csv => csv::render(&answer.rows()),
        Format::Html => html::render(with_warnings, answer.as_sizing(), unit),
    }
}

/// JSON escapes only the first 32 control characters, and a terminal obeys more.
pub(crate) fn json_text(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("answers have only string keys") + "\n";
    if json.bytes().all(|byte| byte < 0x7f) {
        return json;
    }
    json.chars().fold(String::with_capacity(json.len()), |mut safe, c| {
        let _ = if c == '\n' || text::is_printable(c) {
            safe.write_char(c)
        } else {
            write!(safe, "\\u{:04x}", u32::from(c))
        };
        safe
    })
}
