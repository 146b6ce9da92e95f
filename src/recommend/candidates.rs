//! The models to choose among, with their published scores.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::load::preset;
use crate::model::{self, Model, Origin, Overrides, Source};

pub(super) static CANDIDATES: LazyLock<Candidates> = LazyLock::new(|| {
    toml::from_str(include_str!("candidates.toml")).expect("a test parses the candidates")
});

/// `candidates.toml`, whose opening comment describes the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Candidates {
    score_name: String,
    score_date: String,
    score_credit: String,
    #[serde(rename = "family")]
    pub families: Vec<Lineage>,
}

/// Models that replace one another, the preferred one first.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Lineage {
    #[serde(rename = "model")]
    pub members: Vec<Candidate>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Candidate {
    pub id: String,
    name: Option<String>,
    /// A year and a month, such as `2026-04`. It is unknown for a trending model.
    pub released: Option<String>,
    pub score: Option<f64>,
}

impl Candidates {
    /// Whether the model is at most a year older than the scores, and so may only lack one for now.
    pub(super) fn is_recent(&self, candidate: &Candidate) -> bool {
        match (candidate.released.as_deref().and_then(months), months(&self.score_date)) {
            (Some(released), Some(scored)) => released + 12 >= scored,
            _ => true,
        }
    }
}

/// `2026-04` as a count of months.
fn months(date: &str) -> Option<u32> {
    let (year, month) = date.split_once('-')?;
    Some(12 * year.parse::<u32>().ok()? + month.parse::<u32>().ok()?)
}

impl Candidate {
    /// A model of which only the id is known.
    pub(super) fn unscored(id: &str) -> Self {
        Self { id: id.to_owned(), ..Self::default() }
    }

    pub(crate) fn name(&self) -> &str {
        let repository = self.id.rsplit('/').next().unwrap_or_default();
        self.name.as_deref().unwrap_or(repository)
    }

    /// The score's name, date and credit, if it has a score.
    pub(crate) fn score_source(&self) -> Option<String> {
        let Candidates { score_name, score_date, score_credit, .. } = &*CANDIDATES;
        self.score.map(|_| format!("{score_name} of {score_date} ({score_credit})"))
    }

    /// The model, built from its preset.
    pub(super) fn model(&self) -> Result<Model> {
        let preset =
            preset::find(&self.id).ok_or_else(|| Error::broken(&self.id, "it has no preset"))?;
        let records = preset.records_by_choice(Origin::new(&self.id, Source::Preset, None));
        model::build(records, &Overrides::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_candidate_has_a_preset_and_a_release_date() {
        for candidate in CANDIDATES.families.iter().flat_map(|family| &family.members) {
            candidate.model().unwrap();
            assert!(candidate.released.as_deref().and_then(months).is_some(), "{}", candidate.id);
        }
    }
}
