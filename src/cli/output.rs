//! Results to stdout; warnings and errors to stderr.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::values::choice;
use crate::error::{Error, Result};
use crate::report::{self, Answer, Format, Unit};

const USUAL_WIDTH: usize = 80;
const NARROWEST: usize = 40;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputFlags {
    /// The form of the answer
    #[arg(long, default_value = "table", value_parser = choice::<Format>(), ignore_case = true)]
    pub format: Format,
    /// The unit of sizes; JSON and CSV are always in bytes
    #[arg(long, default_value = "gib", value_parser = choice::<Unit>(), ignore_case = true)]
    pub units: Unit,
}

impl OutputFlags {
    pub(super) fn show(&self, answer: &impl Answer) -> Result<()> {
        print(&report::render(answer, self.format, self.units, width()))?;
        warnings(answer.warnings());
        Ok(())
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
            Err(Error::usage(format_args!("cannot write the answer: {cause}")))
        }
        _ => Ok(()),
    }
}

pub(super) fn warnings(warnings: &[crate::Warning]) {
    report::alerts(warnings).for_each(|it| warning(&it.message));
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
