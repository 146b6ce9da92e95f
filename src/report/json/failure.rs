//! An error as JSON, which the command prints under `--json` and the page's calls give.

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, ErrorKind, Lack};

/// What stands in the place of an answer after an error.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Failure {
    error: ErrorReport,
}

#[derive(Serialize, JsonSchema)]
struct ErrorReport {
    kind: ErrorKind,
    /// What failed. Its wording may change in any release.
    message: String,
    /// The next step.
    hint: Option<String>,
    /// The name of a model that was not found.
    misspelt: Option<String>,
    /// The names that may have been meant by it.
    suggestions: Vec<String>,
    /// The option that would mend it, if one is known to.
    needs: Option<NeededOption>,
    /// The server of a deployment whose model is needed.
    server: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum NeededOption {
    Token,
    Model,
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        let mut report = ErrorReport {
            kind: error.kind(),
            message: error.to_string(),
            hint: error.hint().map(Into::into),
            misspelt: None,
            suggestions: Vec::new(),
            needs: None,
            server: None,
        };
        match error.lack().cloned() {
            Some(Lack::Token) => report.needs = Some(NeededOption::Token),
            Some(Lack::Spelling { typed, names }) => {
                (report.misspelt, report.suggestions) = (Some(typed), names)
            }
            Some(Lack::Model { server }) => {
                (report.needs, report.server) = (Some(NeededOption::Model), server)
            }
            None => {}
        }
        Self { error: report }
    }
}
