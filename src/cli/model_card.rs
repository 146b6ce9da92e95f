//! Prints the outcome of `check`, for people and for GitHub Actions.

use std::io::Write;

use super::Exit;
use super::output::{self, Appearance};
use crate::error::Result;
use crate::model_card::Results;
use crate::report::Format;
use crate::request::Answer;

pub(super) fn show(answer: &Answer, results: &Results, layout: Appearance) -> Result<Exit> {
    let worst_error = results.errors.iter().map(Exit::reporting).max();
    layout.show(answer)?;
    if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        tell_github(answer, results, layout)?;
    }
    Ok(worst_error.unwrap_or(if results.passed() { Exit::Answered } else { Exit::CheckFailed }))
}

fn tell_github(answer: &Answer, results: &Results, layout: Appearance) -> Result<()> {
    // The runner reads both streams, and a program reads stdout.
    let annotations = results.annotations();
    if layout.format == Format::Table {
        output::print(&annotations)?;
    } else {
        let _ = std::io::stderr().write_all(annotations.as_bytes());
    }
    if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY") {
        let summary = answer.render(Format::Markdown, layout.unit);
        let file = std::fs::File::options().append(true).create(true).open(path);
        if let Err(cause) = file.and_then(|mut file| writeln!(file, "{summary}")) {
            output::warning(&format!("cannot write the step summary: {cause}"));
        }
    }
    Ok(())
}
