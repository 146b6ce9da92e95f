//! The outcome of `check`, for people, for programs and for GitHub Actions.

use schemars::JsonSchema;
use serde::Serialize;

use super::judge::Judgement;
use crate::caveat::{Caveat, Caveats, Severity};
use crate::error::{Error, ErrorKind};
use crate::report::document::{Block, Cell, Column, Document, Table};
use crate::report::json::SCHEMA;
use crate::report::{Unit, View};
use crate::text::{counted, inert};

#[derive(Serialize, JsonSchema)]
pub(crate) struct Results {
    schema: u32,
    #[schemars(with = "Vec<crate::Warning>")]
    warnings: Caveats,
    checks: Vec<Check>,
    /// Why cards and claims could not be checked. Each of them is among the checks too.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Check {
    /// `None` for a claim that was given as flags.
    file: Option<String>,
    line: Option<usize>,
    claim: String,
    passed: bool,
    /// Whether `--strict` would fail it.
    doubtful: bool,
    message: String,
    nearest_true_claim: Option<String>,
    /// Whether it could not be checked, because it makes no sense or its model cannot be read.
    error: bool,
}

/// Where a claim stands. A claim that was given as flags has no file.
#[derive(Clone, Copy, Default)]
pub(super) struct Position<'a> {
    pub file: Option<&'a str>,
    pub line: Option<usize>,
}

impl Check {
    fn place(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            (Some(file), None) => file.clone(),
            (None, _) => "the command line".into(),
        }
    }

    fn outcome(&self) -> &'static str {
        match (self.passed, self.doubtful) {
            _ if self.error => "ERROR",
            (false, _) => "FAILED",
            (true, true) => "warning",
            (true, false) => "ok",
        }
    }

    /// A workflow command that puts the message beside the line, unless all is well.
    fn annotation(&self) -> Option<String> {
        let level = match (self.passed, self.doubtful) {
            (false, _) => "error",
            (true, true) => "warning",
            (true, false) => return None,
        };
        let data = |text: &str| text.replace('%', "%25");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let file = self.file.as_ref().map(|file| format!("file={},", property(file)));
        let line = self.line.map(|line| format!("line={line},"));
        let place = file.unwrap_or_default() + &line.unwrap_or_default();
        let (claim, message) = (data(&self.claim), data(&self.message));
        Some(format!("::{level} {place}title=vram-fit::{claim}: {message}\n"))
    }
}

impl Results {
    pub(super) fn new() -> Self {
        Self {
            schema: SCHEMA,
            warnings: Caveats::default(),
            checks: Vec::new(),
            errors: Vec::new(),
        }
    }

    /// Adds a claim's judgement, or the reason why there is none.
    pub(super) fn add(&mut self, place: Position, claim: &str, judged: Result<Judgement, Error>) {
        let mut check = Check {
            file: place.file.map(file_name_for_a_log),
            line: place.line,
            claim: inert(claim),
            passed: false,
            doubtful: false,
            message: String::new(),
            nearest_true_claim: None,
            error: judged.is_err(),
        };
        match judged {
            Ok(Judgement { faults, doubts, facts, nearest }) => {
                (check.passed, check.doubtful) = (faults.is_empty(), !doubts.is_empty());
                let findings = if check.passed { facts } else { faults };
                check.message = [findings, doubts].concat().join("; ");
                if let (false, Some(nearest)) = (check.passed, nearest) {
                    check.message += &format!(". The nearest true claim is {nearest}");
                    check.nearest_true_claim = Some(inert(&nearest));
                }
            }
            Err(error) => {
                check.message = error.with_its_hint();
                let is_placed = error.place().is_some();
                let error = if place.file.is_some() && !is_placed {
                    error.within(check.place())
                } else {
                    error
                };
                self.errors.push(inert_error(&error));
            }
        }
        check.message = inert(&check.message);
        self.checks.push(check);
    }

    /// Adds a deployment file that could not be checked.
    pub(super) fn add_unread(&mut self, path: &str, error: Error) {
        let place = error.place();
        let position =
            Position { file: Some(place.map_or(path, |it| it.0)), line: place.map(|it| it.1) };
        self.add(position, "the deployment", Err(error.clone()));
    }

    /// The same as `warn`, with the name or the line that each is about.
    pub(super) fn warn_about(&mut self, caveats: &Caveats) {
        let alerts =
            caveats.with_subjects().filter(|(_, it)| it.code().severity() != Severity::Footnote);
        alerts.for_each(|(subjects, it)| self.warnings.add_about(subjects, it.clone()));
    }

    pub(super) fn warn(&mut self, caveats: impl IntoIterator<Item = Caveat>) {
        self.warnings
            .extend(caveats.into_iter().filter(|it| it.code().severity() != Severity::Footnote));
    }

    pub(crate) fn passed(&self) -> bool {
        self.checks.iter().all(|check| check.passed)
    }

    /// The workflow commands that annotate a pull request on GitHub.
    #[cfg(feature = "cli")]
    pub(crate) fn annotations(&self) -> String {
        self.checks.iter().filter_map(Check::annotation).collect()
    }

    /// In a compiler's manner, so that editors can follow it. Errors go to stderr, and are only
    /// counted here.
    fn as_lines(&self) -> String {
        let judged = self.checks.iter().filter(|check| !check.error);
        let line = |check: &Check| {
            let Check { claim, message, .. } = check;
            format!("{}: {}: {claim}\n  - {message}\n", check.place(), check.outcome())
        };
        let lines: String = judged.map(line).collect();
        if lines.is_empty() { lines } else { format!("{lines}\n{}\n", self.tally()) }
    }

    fn tally(&self) -> String {
        let failed = self.checks.iter().filter(|check| !check.passed && !check.error).count();
        let tally = format!("{}, {failed} failed", counted(self.checks.len() as u64, "check"));
        match self.errors.len() {
            0 => tally,
            errors => format!("{tally}, {errors} could not be checked"),
        }
    }
}

fn inert_error(error: &Error) -> Error {
    let message = inert(&error.to_string());
    let safe =
        if error.kind() == ErrorKind::Hub { Error::hub(message) } else { Error::usage(message) };
    match error.hint() {
        Some(hint) => safe.with_hint(inert(hint)),
        None => safe,
    }
}

/// A file's name may start a line, and the runner obeys a line that starts with `::`.
pub(super) fn file_name_for_a_log(file: &str) -> String {
    let file = inert(file);
    if file.trim_start().starts_with("::") { format!("./{file}") } else { file }
}

impl View for Results {
    const ROWS: &str = "checks";

    fn json(&self) -> impl Serialize {
        self
    }

    fn caveats(&self) -> &Caveats {
        &self.warnings
    }

    fn for_terminal(&self, _: Unit, _: usize) -> String {
        self.as_lines()
    }

    fn document(&self, _: Unit) -> Document {
        let row = |check: &Check| {
            [check.outcome(), &check.place(), &check.claim, &check.message].map(Cell::from).into()
        };
        let columns = ["result", "where", "claim", "finding"].map(Column::words).into();
        let table = Table::new(columns, self.checks.iter().map(row).collect(), 2);
        vec![Block::Title("vram-fit check".into(), self.tally()), Block::Table(table)]
    }
}

/// What `card` did.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Written {
    #[schemars(with = "Vec<crate::Warning>")]
    pub warnings: Caveats,
    /// The block, or with `--write` what became of the file.
    pub text: String,
}

impl View for Written {
    const ROWS: &str = "warnings";

    fn json(&self) -> impl Serialize {
        self
    }

    fn caveats(&self) -> &Caveats {
        &self.warnings
    }

    fn for_terminal(&self, _: Unit, _: usize) -> String {
        self.text.clone()
    }

    fn document(&self, _: Unit) -> Document {
        self.text.lines().map(|line| Block::Text(line.to_owned())).collect()
    }
}
