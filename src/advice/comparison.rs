//! Several models side by side.

use super::answer::Sizing;
use super::together::{self, TOGETHER, Together};
use crate::caveat::{Caveat, Caveats};
use crate::error::{Error, Result, usage};
use crate::model::Model;
use crate::planner::selection;
use crate::query::Query;

/// The answer for each of several models, on the same rigs. There is at least one.
#[derive(Debug)]
pub(crate) struct SideBySide {
    /// Those of all models. One that is not about them all has their names.
    pub caveats: Caveats,
    pub sizings: Vec<Sizing>,
    /// Why each of the others that were given could not be read or sized.
    pub left_out: Vec<Error>,
    /// The plan of `--together`.
    pub together: Option<Together>,
}

/// One that could not be read or sized is left out with a warning, unless the models are to run together.
pub(crate) fn compare(read: &[Result<&Model>], query: &Query) -> Result<SideBySide> {
    let models: Vec<_> = read.iter().flatten().copied().collect();
    let mut failures: Vec<_> = read.iter().filter_map(|it| it.clone().err()).collect();
    let is_together = query.options.is_on(&TOGETHER);
    if let Some(first) = failures.first().filter(|_| is_together || models.is_empty()) {
        return Err(first.clone());
    }
    let together = is_together.then(|| together::plan(&models, query)).transpose()?;
    let mut comparison = side_by_side(&models, query, &mut failures)?;
    if comparison.sizings.is_empty() {
        return Err(failures.into_iter().next().unwrap_or(usage!("there is no model to compare")));
    }
    comparison.caveats.extend(failures.iter().cloned().map(Caveat::LeftOut));
    comparison.left_out = failures;
    Ok(match together {
        Some(plan) => {
            SideBySide { caveats: plan.caveats.clone(), together: Some(plan), ..comparison }
        }
        None => comparison,
    })
}

fn side_by_side(models: &[&Model], query: &Query, failures: &mut Vec<Error>) -> Result<SideBySide> {
    let query = selection::with_rigs_for(models, query)?;
    let mut sizings = Vec::new();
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
    Ok(SideBySide { caveats, sizings, left_out: Vec::new(), together: None })
}
