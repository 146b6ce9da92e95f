//! Scores figures against the engines' own, and holds `docs/accuracy.md` to the result.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::support::fixture;
use crate::user::{number, text};

pub const MIB: f64 = 1_048_576.0;
pub const AS_TRANSFORMERS: &str = "--engine transformers --quant bf16 --gpu h100";

/// Our figure and the right one, for each case.
#[derive(Default)]
pub struct Score(Vec<(String, f64)>);

impl Score {
    pub fn add(&mut self, case: impl ToString, got: f64, right: f64) {
        self.0.push((case.to_string(), if got == right { 0.0 } else { (got / right - 1.0).abs() }));
    }

    /// `bar` is the share of the cases that must be within the tolerance.
    #[track_caller]
    pub fn publish(mut self, label: Label, tolerance: f64, bar: f64) {
        self.0.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (cases, within) =
            (self.0.len(), self.0.partition_point(|(_, error)| *error <= tolerance));
        let [median, worst] = [cases / 2, cases - 1].map(|at| 100.0 * self.0[at].1);
        let (Label::Fitted(release, figure) | Label::HeldOut(release, figure)) = label;
        let name = format!("| {release} | {figure} |");
        assert!(
            within as f64 >= bar * cases as f64,
            "{name} too far off in {:#?}",
            &self.0[within..]
        );
        assert!(
            !has_grown(&std::fs::read_to_string(*page()).unwrap(), &name, worst),
            "{name} the worst case grew: {:?}. Mend it, or change docs/accuracy.md by hand.",
            self.0[cases - 1]
        );
        let held_out = if matches!(label, Label::HeldOut(..)) { "Yes" } else { "No" };
        let percent = 100.0 * tolerance;
        let rest = format!(
            "{held_out} | {within} of {cases} within {percent}% | {median:.1}% | {worst:.1}% |"
        );
        assert_published(&name, &rest);
    }
}

/// The engine's release that a row ran, and its figure.
#[derive(Clone, Copy)]
pub enum Label<'a> {
    /// The cases were in view when the rule was written.
    Fitted(&'a str, &'a str),
    HeldOut(&'a str, &'a str),
}

fn page() -> MutexGuard<'static, &'static str> {
    static PAGE: Mutex<&str> = Mutex::new(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/accuracy.md"));
    PAGE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether `worst`, as it would be printed, is more than the page's row has.
fn has_grown(page: &str, name: &str, worst: f64) -> bool {
    let row = page.lines().find(|line| line.starts_with(name));
    let published = row.map(|row| row.trim_end_matches("% |").rsplit(' ').next().unwrap());
    published.is_some_and(|published| worst > published.parse::<f64>().unwrap() + 0.05)
}

#[test]
fn a_worst_case_may_shrink_and_may_not_grow() {
    let page = "| A 1 | cache | No | 9 of 9 within 5% | 0.0% | 2.7% |";
    let grown = [2.0, 2.74, 2.8].map(|worst| has_grown(page, "| A 1 | cache |", worst));
    assert_eq!(grown, [false, false, true]);
}

/// Fails unless `docs/accuracy.md` has this row. With `UPDATE_DOCS=1` it writes the row instead.
#[track_caller]
pub fn assert_published(name: &str, rest: &str) {
    let (path, row) = (page(), format!("{name} {rest}"));
    let page = std::fs::read_to_string(*path).unwrap();
    if page.contains(&row) {
        return;
    }
    assert!(std::env::var_os("UPDATE_DOCS").is_some(), "docs/accuracy.md lacks this:\n{row}");
    let updated = match page.lines().find(|line| line.starts_with(name)) {
        Some(old) => page.replace(old, &row),
        None => format!("{page}{row}\n"),
    };
    std::fs::write(*path, updated).unwrap();
}

/// Each row of a fixture, with the command line that it describes.
pub fn cases(name: &str) -> impl Iterator<Item = (Value, String)> {
    fixture::rows(name).into_iter().map(|row| {
        let line = format!("{} {}", text(&row["model"]), text(&row["flags"]));
        (row, line)
    })
}

pub fn buffers_mib(device: &Value) -> f64 {
    (number(&device["total_bytes"]) - number(&device["overhead_bytes"])) / MIB
}
