//! What an engine made of each architecture when it was asked, as its `models.txt` has it.
//!
//! `scripts/engines/update` writes the table. A line has a class, its model type, a [`Standing`],
//! and any [`Trait`]s. A line of its `architectures.txt` has a class that the engine has code for,
//! the first release with it, and the last if it was dropped.

use std::cmp::Reverse;
use std::str::FromStr;

use super::Served;
use crate::caveat::Caveat;
use crate::engine::transformers::is_built_in;
use crate::model::{Kind, Model};

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(in crate::engine) enum Standing {
    /// The engine built it, and the tests hold our cache to the engine's.
    Checked,
    /// The engine built it, with a cache that is not modelled.
    Unmodelled,
    Refused,
    /// It takes files that the probe lacks, or its default config is not a whole one.
    Unasked,
}

/// Where an engine's code for a model does not do what the config suggests.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(in crate::engine) enum Trait {
    /// Latent attention caches every head's key and value, both of the key's size.
    EveryHead,
    /// The recurrent state is float32 unless the config says otherwise.
    F32State,
    /// The recurrent state cannot be saved in the middle of a step.
    NoStateCheckpoint,
    /// Sliding layers keep every token.
    NoWindows,
    /// Its code has no pipeline parallelism.
    NoPipeline,
    /// The engine's transformers does not know the type, so the repository must have its config's class.
    RemoteConfig,
}

/// How one release of an engine comes by its code for an architecture.
#[derive(Clone, Debug, PartialEq)]
enum Code {
    Own,
    /// It has none, and tries that of transformers or of the repository.
    Borrowed,
    /// This earlier release was the last with any.
    Dropped(String),
}

/// A model's line in the table.
#[derive(Clone, Copy, Debug)]
pub(in crate::engine) struct Support {
    class: Option<&'static str>,
    standing: Standing,
    traits: &'static str,
}

impl Support {
    /// The line of the model's class. With another head, a model has the cache of its type.
    pub(in crate::engine) fn of(model: &Model, table: &'static str) -> Self {
        let rows = table.lines().filter_map(|line| {
            let mut words = line.splitn(4, ' ');
            let (class, model_type, standing) = (words.next()?, words.next()?, words.next()?);
            let traits = words.next().unwrap_or_default();
            Some((
                class,
                model_type,
                Self { class: Some(class), standing: standing.parse().ok()?, traits },
            ))
        });
        let (class, model_type) = (model.architecture.as_deref(), model.config.model_type());
        let likeness = |(its_class, its_type, support): &(&str, &str, Self)| {
            let is_of_class = Some(*its_class) == class;
            let is_alike = is_of_class || class == model_type || support.is_built();
            (is_of_class, is_alike && Some(*its_type) == model_type)
        };
        let found =
            rows.filter(|it| likeness(it) != (false, false)).min_by_key(|it| Reverse(likeness(it)));
        found.map_or(Self { class: None, standing: Standing::Unasked, traits: "" }, |it| it.2)
    }

    pub(in crate::engine) fn has(self, wanted: Trait) -> bool {
        self.traits.split(' ').any(|word| word.parse() == Ok(wanted))
    }

    fn is_built(self) -> bool {
        matches!(self.standing, Standing::Checked | Standing::Unmodelled)
    }
}

/// Whether two classes are one model with different heads, which the engines swap by themselves.
fn is_same_model(class: &str, other: &str) -> bool {
    let stem = |class: &'_ str| {
        let stem = class.rsplit_once("For").map_or(class, |(stem, _)| stem);
        stem.trim_end_matches("Model").len()
    };
    class[..stem(class)] == other[..stem(other)]
}

impl Served<'_> {
    /// A preset names no class, and has that of its type.
    fn class(&self) -> String {
        let own = self.model.architecture.as_deref();
        let names_none = own == self.model.config.model_type();
        self.rules.support.class.filter(|_| names_none).or(own).unwrap_or_default().to_owned()
    }

    fn code_in<R: Ord + FromStr>(&mut self, architectures: &str, release: &R) -> Code {
        let architecture = self.class();
        let mut rows = architectures.lines().filter_map(|line| line.split_once(' '));
        let own = rows.clone().find(|(class, _)| *class == architecture);
        let row = own.or_else(|| rows.find(|(class, _)| is_same_model(class, &architecture)));
        let Some((_, releases)) = row else { return Code::Borrowed };
        let (first, last) = releases.split_once(' ').unwrap_or((releases, ""));
        if last.parse().is_ok_and(|last: R| last < *release) {
            return Code::Dropped(last.to_owned());
        }
        // An earlier release may still run it through transformers' code.
        if first.parse().is_ok_and(|first: R| *release < first) {
            let first = format!("{} {first}", self.rules.engine);
            self.caveats.add(Caveat::LaterArchitecture { architecture, first });
        }
        Code::Own
    }

    /// Refuses a model that this `release` cannot build, and marks one that the release that was
    /// `asked` could not be asked about.
    pub(in crate::engine) fn judge_support<R: Ord + FromStr>(
        &mut self,
        architectures: &str,
        release: R,
        asked: R,
    ) {
        let (model, engine, support) = (self.model, self.rules.engine, self.rules.support);
        let (code, age) = (self.code_in(architectures, &release), release.cmp(&asked));
        let architecture = self.class();
        let has_config = model.config.model_type().is_some();
        let has_own_code = model.config.top_level("auto_map").is_some();
        let may_borrow = is_built_in(model) || has_own_code;
        let is_refused = match (&code, support.standing) {
            _ if support.is_built() || !has_config => false,
            (Code::Dropped(_), _) => true,
            _ if support.has(Trait::RemoteConfig) && has_own_code => false,
            // A later release may have gained it, and an earlier one may have had code that worked.
            _ if age.is_gt() => false,
            (Code::Own, standing) => standing == Standing::Refused && age.is_eq(),
            (Code::Borrowed, standing) => standing == Standing::Refused || !may_borrow,
        };
        match &code {
            Code::Dropped(last) if is_refused => self.refuse(format!(
                "{last} was the last release with {architecture} (try --engine-version {last})"
            )),
            _ if is_refused => {
                self.refuse(format!("it cannot build {architecture} (try --engine transformers)"));
            }
            Code::Borrowed if has_config && !support.is_built() => {
                let (engine, architecture) = (engine.to_string(), architecture.clone());
                self.caveats.add(Caveat::NoImplementation { engine, architecture });
            }
            _ => {}
        }
        if support.has(Trait::NoPipeline) && *self.parallelism.pipeline.get_or_insert(1) > 1 {
            self.refuse(format!("its code for {architecture} has no pipeline parallelism"));
        }
        match support.standing {
            _ if model.kind == Kind::Encoder => {}
            Standing::Checked => {}
            Standing::Unmodelled => self.caveats.cache_assumed(format!(
                "{engine} gives {architecture} a kind of cache that is not modelled"
            )),
            _ => self.caveats.cache_assumed(format!(
                "the cache of {architecture} could not be checked against {engine}'s own"
            )),
        }
    }
}
