//! Several models side by side.

use super::answer::Sizing;
use crate::caveat::{Caveat, Caveats};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::planner::selection;
use crate::query::Query;

/// The answer for each of several models, on the same rigs. There is at least one.
#[derive(Debug)]
pub(crate) struct SideBySide {
    /// Those of all models. One that is not about them all has their names.
    pub caveats: Caveats,
    pub sizings: Vec<Sizing>,
}

pub(crate) fn compare(models: &[&Model], query: &Query) -> Result<SideBySide> {
    match compare_some(models, query)? {
        (comparison, failures) if failures.is_empty() => Ok(comparison),
        (_, mut failures) => Err(failures.remove(0)),
    }
}

/// The models that can be sized, and why the others cannot.
pub(crate) fn compare_some(models: &[&Model], query: &Query) -> Result<(SideBySide, Vec<Error>)> {
    let query = selection::with_rigs_for(models, query)?;
    let (mut sizings, mut failures) = (Vec::new(), Vec::new());
    for model in models {
        match super::advise_on(model, &query) {
            Ok(sizing) => sizings.push(sizing),
            Err(error) => failures.push(error.within(&model.origin.id)),
        }
    }
    let mut caveats = Caveats::default();
    for sizing in &sizings {
        for (subjects, caveat) in sizing.caveats.with_subjects() {
            let has_it = |other: &Sizing| other.caveats.iter().any(|it: &Caveat| it == caveat);
            let own = std::slice::from_ref(&sizing.model.id);
            caveats
                .add_about(if sizings.iter().all(has_it) { subjects } else { own }, caveat.clone());
        }
    }
    Ok((SideBySide { caveats, sizings }, failures))
}
