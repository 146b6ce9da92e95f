//! Results to stdout; warnings and errors to stderr.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use crate::caveat::Caveats;
use crate::error::{Error, Result, usage};
use crate::options::Options;
use crate::report::{self, Format, UNITS, Unit, View, words};
use crate::request::Answer;

const USUAL_WIDTH: usize = 80;
const NARROWEST: usize = 40;

#[derive(Clone, Copy)]
pub(super) struct Appearance {
    pub format: Format,
    pub unit: Unit,
}

impl Appearance {
    pub(super) fn of(options: &Options) -> Result<Self> {
        let format = Format::of(options)?;
        if options.has(&UNITS) && matches!(format, Format::Json | Format::Csv) {
            warning("--units has no effect: JSON and CSV are always in bytes");
        }
        Ok(Self { format, unit: options.get(&UNITS)?.unwrap_or_default() })
    }

    pub(super) fn show(self, answer: &Answer) -> Result<()> {
        self.print(answer.caveats(), &answer.render_in_colour(self.format, self.unit, width()))
    }

    /// For what only the command line answers.
    pub(super) fn show_view(self, view: &impl View) -> Result<()> {
        self.print(view.caveats(), &report::render(view, self.format, self.unit, width()))
    }

    fn print(self, caveats: &Caveats, text: &str) -> Result<()> {
        // The warnings come first, so that a good run ends on its answer.
        words::alerts(caveats, self.unit).for_each(|it| warning(&it.message));
        print(text)
    }
}

fn width() -> usize {
    let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let measured =
        || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
    stated.or_else(measured).unwrap_or(USUAL_WIDTH).max(NARROWEST)
}

/// Strips colours unless stdout shows them. A reader that has gone away is no error.
pub(super) fn print(text: &str) -> Result<()> {
    let shows_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let written = match shows_colour {
        true => anstream::stdout().write_all(text.as_bytes()),
        // In one write, not one for each line.
        false => io::stdout().write_all(anstream::adapter::strip_str(text).to_string().as_bytes()),
    };
    match written.and_then(|()| io::stdout().flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(usage!("cannot write the answer: {cause}"))
        }
        _ => Ok(()),
    }
}

pub(super) fn prompt(message: &str) {
    labelled("waiting", Style::new(), message);
}

pub(super) fn warning(message: &str) {
    labelled("warning", AnsiColor::Yellow.on_default(), message);
}

pub(super) fn error(error: &Error) {
    labelled("error", AnsiColor::Red.on_default(), &error.to_string());
    if let Some(hint) = error.hint() {
        labelled("next", Style::new(), hint);
    }
}

pub(super) fn error_as_json(error: &Error) {
    // The error is on stderr too, so nothing is lost if stdout is closed.
    let _ = print(&report::json_text(&report::json::Failure::from(error)));
}

/// Wrapped for a person, and on one line for a log.
fn labelled(label: &str, style: Style, message: &str) {
    let width = terminal_size::terminal_size_of(io::stderr())
        .map_or(usize::MAX, |(width, _)| usize::from(width.0).max(NARROWEST));
    let (style, message) = (style.bold(), crate::text::printable(message));
    let options = textwrap::Options::new(width).subsequent_indent("  ").break_words(false);
    let text = textwrap::fill(
        &format!("{style}{label}:{style:#} {message}"),
        options.word_splitter(textwrap::WordSplitter::NoHyphenation),
    );
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{text}");
}
