//! The answer to any request, and its rendering in each format.

use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::advice::Sizing;
use crate::advice::comparison::SideBySide;
use crate::advice::rigs::Shortlist;
use crate::caveat::{Caveats, Severity};
use crate::explain::Explanation;
use crate::model_card::{Results, Written};
use crate::recommend::Rankings;
use crate::report::json::{Comparison, Report};
use crate::report::view::explain::ExplainReport;
use crate::report::view::hardware::HardwareReport;
use crate::report::view::recommend::Recommendations;
use crate::report::view::training::TrainReport;
use crate::report::view::{gpus, inspect};
use crate::report::words::{self, Warning};
use crate::report::{self, Format, Unit, View};
use crate::{rules, training};

/// The terminal width that [`Answer::render`] lays text out for.
const USUAL_WIDTH: usize = 80;

/// What a [`Request`](crate::Request) gives. It serializes to what `--format json` prints.
pub struct Answer {
    pub(crate) body: Body,
    warnings: OnceLock<Vec<Warning>>,
    report: OnceLock<Report>,
}

/// What vram-fit prints with `--format json`. Sizes are whole bytes, and `null` is what is unknown
/// or does not apply. Later releases may add fields.
#[derive(JsonSchema)]
#[schemars(untagged, title = "vram-fit's JSON output")]
#[cfg_attr(not(feature = "native"), allow(dead_code, reason = "`check` and `card` need files"))]
pub(crate) enum Body {
    Estimate(#[schemars(with = "Report")] Sizing),
    Comparison(#[schemars(with = "Comparison")] SideBySide),
    Recommend(#[schemars(with = "Recommendations")] Rankings),
    Explain(#[schemars(with = "ExplainReport")] Explanation),
    Inspect(Box<inspect::InspectReport>),
    Train(#[schemars(with = "TrainReport<'static>")] training::Training),
    Rules(rules::RulesReport),
    Check(Results),
    Card(Written),
    Gpus(gpus::GpuList),
    Hardware(#[schemars(with = "HardwareReport")] Shortlist),
}

/// Evaluates the expression with the answer's own type, whichever that is.
macro_rules! with_view {
    ($answer:expr, $view:ident => $expression:expr) => {
        match &$answer.body {
            Body::Estimate($view) => $expression,
            Body::Comparison($view) => $expression,
            Body::Recommend($view) => $expression,
            Body::Explain($view) => $expression,
            Body::Inspect(boxed) => {
                let $view = boxed.as_ref();
                $expression
            }
            Body::Train($view) => $expression,
            Body::Rules($view) => $expression,
            Body::Check($view) => $expression,
            Body::Card($view) => $expression,
            Body::Gpus($view) => $expression,
            Body::Hardware($view) => $expression,
        }
    };
}

impl From<Body> for Answer {
    fn from(body: Body) -> Self {
        Self { body, warnings: OnceLock::new(), report: OnceLock::new() }
    }
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        with_view!(self, view => view.json().serialize(serializer))
    }
}

impl Answer {
    /// The answer as the command prints it, without colour, and for a table in 80 columns.
    ///
    /// ```
    /// use vram_fit::{Command, Format, Request, Unit};
    ///
    /// let answer = Request::new(Command::Estimate).option("params", "7B")?.run()?;
    /// assert!(answer.render(Format::Markdown, Unit::Gib).contains("| Q4_K_M |"));
    /// assert!(answer.render(Format::Csv, Unit::Gib).starts_with("id,engine,"));
    /// assert!(answer.render(Format::Html, Unit::Gib).contains("<svg"));
    /// # Ok::<(), vram_fit::Error>(())
    /// ```
    pub fn render(&self, format: Format, unit: Unit) -> String {
        anstream::adapter::strip_str(&self.render_in_colour(format, unit, USUAL_WIDTH)).to_string()
    }

    pub(crate) fn render_in_colour(&self, format: Format, unit: Unit, width: usize) -> String {
        with_view!(self, view => report::render(view, format, unit, width))
    }

    /// What was assumed, and what else a reader should know.
    pub fn warnings(&self) -> &[Warning] {
        self.warnings.get_or_init(|| words::warnings(self.caveats(), Unit::default()))
    }

    pub(crate) fn caveats(&self) -> &Caveats {
        with_view!(self, view => view.caveats())
    }

    /// The warnings that the command prints, without those that are a footnote of every answer.
    pub fn alerts(&self) -> impl Iterator<Item = &Warning> {
        self.warnings().iter().filter(|warning| warning.severity != Severity::Footnote)
    }

    /// The rows of the CSV, with their values as JSON has them.
    pub fn rows(&self) -> Vec<serde_json::Map<String, serde_json::Value>> {
        with_view!(self, view => view.rows())
    }

    /// The typed figures, if this is the answer about one model.
    pub fn report(&self) -> Option<&Report> {
        let sizing = with_view!(self, view => view.as_sizing())?;
        Some(self.report.get_or_init(|| sizing.into()))
    }

    /// False if this is `check`'s answer, and a claim was false or could not be checked, or
    /// `explain`'s under `--strict`, and the command is not known to start.
    pub fn passed(&self) -> bool {
        match &self.body {
            Body::Check(results) => results.passed(),
            Body::Explain(explanation) => explanation.passed(),
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use schemars::generate::SchemaSettings;

    use super::*;

    fn schema_with_errors(mut generator: schemars::SchemaGenerator) -> serde_json::Value {
        let failure = generator.subschema_for::<crate::report::json::Failure>();
        let mut schema = generator.into_root_schema_for::<Body>().to_value();
        schema["anyOf"].as_array_mut().unwrap().push(failure.to_value());
        schema
    }

    #[test]
    fn the_published_schema_is_that_of_the_types() {
        let generator = SchemaSettings::default().for_serialize().into_generator();
        let schema = serde_json::to_string_pretty(&schema_with_errors(generator));
        crate::harness::assert_published("docs/schema.json", &(schema.unwrap() + "\n"));
    }
}
