//! How far a figure can be trusted, and the warnings that say why.

mod bearing;
mod kinds;
mod phrase;

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::bearing::Bearing;
pub use self::bearing::Severity;
pub(crate) use self::kinds::{Caveat, Code, TrendingFault, Typo};
pub(crate) use self::phrase::{Fragment, Phrase, phrase};
use crate::options::Options;

/// What a figure rests on, from the surest to the least sure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Basis {
    /// Read from files, or the engine's own arithmetic.
    #[default]
    Exact,
    /// A formula that was checked against measurements.
    Modelled,
    /// A guess. A warning says what was not understood.
    Assumed,
}

/// The warnings so far, and the basis of each figure. A figure becomes `assumed` only together with its warning.
#[derive(Clone, Debug, Default)]
pub(crate) struct Caveats {
    /// Each with the names of the models that it is about, if it is not about all.
    list: Vec<(Vec<String>, Caveat)>,
    weights: Basis,
    cache: Basis,
    compute: Basis,
}

impl Caveats {
    pub(crate) fn add(&mut self, caveat: Caveat) {
        self.add_about(&[], caveat);
    }

    pub(crate) fn add_about(&mut self, subjects: &[String], caveat: Caveat) {
        let is_alike = |(known, other): &&mut (Vec<String>, Caveat)| {
            *other == caveat && known.is_empty() == subjects.is_empty()
        };
        match self.list.iter_mut().find(is_alike) {
            Some((known, _)) => {
                let new: Vec<_> = subjects.iter().filter(|it| !known.contains(it)).collect();
                known.extend(new.into_iter().cloned());
            }
            None => self.list.push((subjects.to_vec(), caveat)),
        }
    }

    pub(crate) fn extend(&mut self, caveats: impl IntoIterator<Item = Caveat>) {
        caveats.into_iter().for_each(|caveat| self.add(caveat));
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.weights = self.weights.max(other.weights);
        self.cache = self.cache.max(other.cache);
        self.compute = self.compute.max(other.compute);
        other.with_subjects().for_each(|(subjects, it)| self.add_about(subjects, it.clone()));
    }

    pub(crate) fn no_effect(&mut self, name: &str, why: impl Into<Phrase>) {
        self.add(Caveat::no_effect(name, why));
    }

    pub(crate) fn no_effect_of(&mut self, options: &Options, why: &str) {
        options.iter().for_each(|(name, _)| self.no_effect(name, why));
    }

    pub(crate) fn weights_modelled(&mut self) {
        self.weights = self.weights.max(Basis::Modelled);
    }

    pub(crate) fn cache_modelled(&mut self) {
        self.cache = self.cache.max(Basis::Modelled);
    }

    pub(crate) fn weights_assumed(&mut self, why: impl Into<Phrase>) {
        self.weights = Basis::Assumed;
        self.add(Caveat::AssumedWeights(why.into()));
    }

    pub(crate) fn cache_assumed(&mut self, why: impl Into<Phrase>) {
        self.cache = Basis::Assumed;
        self.add(Caveat::AssumedCache(why.into()));
    }

    pub(crate) fn compute_assumed(&mut self, why: impl Into<Phrase>) {
        self.compute = Basis::Assumed;
        self.add(Caveat::AssumedCompute(why.into()));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Caveat> {
        self.list.iter().map(|(_, caveat)| caveat)
    }

    pub(crate) fn with_subjects(&self) -> impl Iterator<Item = (&[String], &Caveat)> {
        self.list.iter().map(|(subjects, caveat)| (&subjects[..], caveat))
    }

    pub(crate) fn has(&self, code: Code) -> bool {
        self.iter().any(|caveat| caveat.code() == code)
    }

    pub(crate) fn bearing(&self, bearing: Bearing) -> impl Iterator<Item = &Caveat> {
        self.iter().filter(move |caveat| caveat.bearing() == bearing)
    }

    pub(crate) fn has_bearing(&self, bearing: Bearing) -> bool {
        self.bearing(bearing).next().is_some()
    }

    pub(crate) fn has_fault(&self) -> bool {
        self.iter().any(|caveat| caveat.code().severity() == Severity::Fault)
    }

    pub(crate) fn bases(&self) -> Bases {
        Bases {
            weights: self.weights,
            cache: self.cache,
            compute: self.compute.max(Basis::Modelled),
            overhead: Basis::Assumed,
        }
    }
}

/// The basis of each part of an estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Bases {
    /// What the size of the weights rests on.
    pub weights: Basis,
    /// What the size of the KV cache and recurrent state rests on.
    pub cache: Basis,
    /// What the size of the working memory rests on.
    pub compute: Basis,
    /// What the allowance for the runtime rests on. It is always assumed.
    pub overhead: Basis,
}

impl Bases {
    /// Whether more than the runtime allowance is a guess.
    pub(crate) fn is_guess(self) -> bool {
        [self.weights, self.cache, self.compute].contains(&Basis::Assumed)
    }
}
