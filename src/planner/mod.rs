//! The planner: what happens with a set-up, and which set-up to advise.
//!
//! A [`Planner`] puts a [`Setup`] to its engine. A [`Search`] pulls levers on a set-up and gives
//! those that run, in the order of [`policy`]. Every piece of advice is such a search, with other
//! parts held fixed. `selection` turns what was typed into engines and quantizations.

pub(crate) mod policy;
mod search;
pub(crate) mod selection;
mod setup;
pub(crate) mod sharing;
mod uploads;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use self::search::{Lever, Search};
pub(crate) use self::setup::{OptionChanges, Setup};
use self::uploads::UploadChoices;
use crate::caveat::{Bases, Bearing, Caveat, Caveats};
use crate::engine::{CacheType, Note, Outcome, Profile, Reason, Runner, Suitability, Workload};
use crate::error::{Error, Result, usage};
use crate::limits;
use crate::model::{Kind, Model, Packing, Upload};
use crate::placement::search::{largest, smallest};
use crate::placement::{Device, Footprint, Machine, Placement, Verdict};
use crate::quant::Quant;
use crate::quant::quality::Quality;
use crate::shell::Shell;
use crate::speed::{Question, Shape, Throughput, Work};
use crate::units::{Bytes, Tokens};

/// The longest context is found to a multiple of this, which is also llama.cpp's rounding.
const CONTEXT_STEP: u64 = 256;

/// Tries set-ups of one model. Loading a quantization is the costly step, so each is kept.
pub(crate) struct Planner<'a> {
    pub model: &'a Model,
    /// Kept, since a search asks for it with every set-up.
    in_layers: u64,
    shape: Shape,
    loaded: RefCell<Vec<Rc<Loaded<'a>>>>,
    uploads: UploadChoices<'a>,
    /// What its commands call weights that are yet to be made.
    pub stem: String,
}

struct Loaded<'a> {
    /// Its context and machine do not matter.
    setup: Setup,
    runner: Box<dyn Runner + 'a>,
    profile: Arc<Profile>,
    /// The engine cannot load the model, though it may give figures for it.
    is_unable: bool,
    /// Searches cross each other's paths, and finding an offload is a search of its own.
    outcomes: RefCell<Vec<(Arc<Machine>, Tokens, Outcome)>>,
    longest_contexts: RefCell<Vec<(Arc<Machine>, Tokens)>>,
}

/// A set-up, and what happens with it.
#[derive(Clone, Debug)]
pub(crate) struct Trial {
    pub setup: Setup,
    pub outcome: Outcome,
}

/// A trial with all that an answer tells of it.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub setup: Setup,
    pub outcome: Outcome,
    pub profile: Arc<Profile>,
    /// On one GPU that is large enough.
    pub footprint: Footprint,
    pub quality: Option<Quality>,
    pub bits_per_weight: f64,
    /// The checkpoint's format, if it is loaded as it is stored.
    pub stored_as: Option<Packing>,
    /// The fewest such GPUs that hold it, with or without headroom.
    pub cards_needed: Option<usize>,
    /// The longest that fits with headroom, or zero; `None` if this is not a text model.
    pub longest_context: Option<Tokens>,
    /// No other kind of model has a speed.
    pub generates_text: bool,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(model: &'a Model) -> Self {
        let in_layers = model.parameters_in_layers();
        Self {
            model,
            in_layers,
            shape: Shape::of(model),
            loaded: RefCell::default(),
            uploads: UploadChoices::default(),
            stem: "MODEL".into(),
        }
    }

    /// One that passes over an upload for a smaller one that does better on these rigs at these
    /// contexts, or with none, at those that a choice gets.
    pub(crate) fn for_rigs(model: &'a Model, rigs: &[Arc<Machine>], contexts: &[Tokens]) -> Self {
        let usual = policy::default_contexts(model);
        let contexts = if contexts.is_empty() { &usual } else { contexts };
        Self { uploads: UploadChoices::for_each_of(rigs, contexts), ..Self::new(model) }
    }

    fn load(&self, setup: &Setup) -> Result<Rc<Loaded<'a>>> {
        let key = |it: &Setup| {
            let stated = it.stated.as_ref().map(Arc::as_ptr);
            (
                it.engine,
                it.cache_type,
                it.batch(),
                stated,
                (it.as_written, it.names_upload),
                it.context_factor,
            )
        };
        let is_same = |Loaded { setup: known, .. }: &Loaded| {
            key(known) == key(setup) && known.quant == setup.quant && known.options == setup.options
        };
        if let Some(known) = self.loaded.borrow().iter().find(|it| is_same(it)) {
            return Ok(known.clone());
        }
        let Setup { engine, cache_type, as_written, .. } = *setup;
        self.check_cache_type(setup)?;
        let (model, quant, options) = (self.model, setup.quant.clone(), setup.options.clone());
        let (batch, stated, shell) = (setup.batch(), setup.stated.clone(), Shell::of(&options));

        let workload = Workload {
            model,
            quant,
            upload: None,
            cache_type,
            batch,
            options,
            stated,
            as_written,
            shell,
            stem: self.stem.clone(),
        };
        let (upload, warning) = self.uploads.of(setup, &workload);
        let runner = engine.backend().runner(Workload { upload, ..workload })?;
        let mut profile = runner.profile();
        profile.download = upload.map(Upload::download);
        profile.caveats.extend(warning);
        if cache_type.is_some_and(|asked| asked != profile.cache_type) {
            let (engine, quant) = (engine.to_string(), setup.quant.to_string());
            let used = profile.cache_name.clone();
            profile.caveats.add(Caveat::CacheType { engine, quant, used });
        }
        if self.unloadable_format(setup).is_some() {
            let why = format!("{engine}'s stands in for that of the format's own engine");
            profile.caveats.compute_assumed(why);
        }
        let (setup, profile) = (setup.clone(), Arc::new(profile));
        let (outcomes, longest_contexts) = Default::default();
        let is_unable = engine.backend().suitability(model) == Suitability::Unable;
        let loaded =
            Rc::new(Loaded { setup, runner, profile, is_unable, outcomes, longest_contexts });
        self.loaded.borrow_mut().push(loaded.clone());
        Ok(loaded)
    }

    pub(crate) fn check_cache_type(&self, &Setup { engine, cache_type, .. }: &Setup) -> Result<()> {
        let known_types = engine.capabilities().cache_types;
        if let Some(asked) = cache_type.filter(|asked| !known_types.contains(asked)) {
            let known: Vec<_> = known_types.iter().map(CacheType::to_string).collect();
            return Err(usage!("--kv-type {asked}: {engine} has no such cache").with_hint(
                format_args!("choose another --engine, or one of {}", known.join(", ")),
            ));
        }
        Ok(())
    }

    fn unloadable_format(&self, setup: &Setup) -> Option<String> {
        self.model.unloadable_format().filter(|_| setup.quant == Quant::NATIVE)
    }

    /// The model's limit, or what the set-up really extends it to.
    fn context_limit(&self, setup: &Setup) -> Option<Tokens> {
        let extended = self.model.dims.max_context?.get() as f64 * setup.context_factor.max(1.0);
        Some(Tokens::new((extended as u64).min(limits::CONTEXT)))
    }

    fn passed_limit(&self, setup: &Setup) -> Option<Tokens> {
        self.context_limit(setup).filter(|&limit| setup.context > limit)
    }

    pub(crate) fn profile(&self, setup: &Setup) -> Result<Arc<Profile>> {
        Ok(self.load(setup)?.profile.clone())
    }

    pub(crate) fn footprint(&self, setup: &Setup) -> Result<Footprint> {
        Ok(self.load(setup)?.runner.footprint(setup.context))
    }

    /// The context that the engine takes when none is stated; `None` for the model's limit.
    pub(crate) fn default_context(&self, setup: &Setup) -> Result<Option<Tokens>> {
        Ok(self.load(setup)?.runner.default_context(&setup.machine))
    }

    pub(crate) fn trial(&self, setup: Setup) -> Result<Trial> {
        let loaded = self.load(&setup)?;
        let mut outcome = loaded.place(setup.context, &setup.machine)?;
        let is_said = || {
            matches!(outcome.reasons[0], Reason::Refused(_))
                || loaded.profile.caveats.has_bearing(Bearing::Refusal)
        };
        let unloadable = self.unloadable_format(&setup);
        // An engine may stand in for a format's own, which is said as an assumption.
        let stands_in = setup.stated.is_none() && unloadable.is_some();
        if loaded.is_unable && !stands_in && !is_said() {
            let engine = setup.engine.with_its_version(&loaded.profile.version);
            outcome.caveats.push(Caveat::CannotLoad(format!(
                "{engine} cannot load this model as it is stored"
            )));
        }
        if let Some(limit) = self.passed_limit(&setup) {
            // An engine that loads nothing would not do so at a shorter context either.
            let Placement { gpus, host } = &outcome.placement;
            if host.total() > Bytes::ZERO || gpus.iter().any(|it| it.total() > Bytes::ZERO) {
                outcome.overrule(Reason::PastTheLimit { context: setup.context, limit });
            }
        } else if let Some(limit) = self.model.dims.max_context.filter(|&it| setup.context > it) {
            outcome.notes.push(Note::ScaledContext { limit });
        }
        if let Some(limit) = setup.raised_limit {
            let setting = setup.machine.rig.gpus[0].limit_setting();
            outcome.notes.insert(0, Note::RaiseLimit { limit, setting });
        }
        if let Some(why) = unloadable {
            (outcome.command, outcome.notes) = (None, vec![Note::NoCommand { why }]);
        }
        let runs = outcome.verdict != Verdict::No;
        outcome.command.take_if(|_| !runs);
        if let Some(work) = &outcome.work
            && runs
            && self.model.kind == Kind::TextGenerator
        {
            outcome.speed = self.question(&setup, work).speed();
        }
        Ok(Trial { setup, outcome })
    }

    pub(crate) fn question<'q>(&'q self, setup: &Setup, work: &'q Work) -> Question<'q> {
        let exchange = setup.exchange();
        Question {
            shape: &self.shape,
            work,
            context: setup.context,
            exchange,
            users: setup.batch(),
        }
    }

    /// Whether a trial would give `Fits`. It spares the search for an offload.
    pub(crate) fn fits(&self, setup: &Setup) -> bool {
        self.passed_limit(setup).is_none()
            && self.load(setup).is_ok_and(|it| it.fits(setup.context, &setup.machine))
    }

    /// The longest context that fits with headroom, or zero; `None` if this is not a text model.
    pub(crate) fn longest_context(&self, setup: &Setup) -> Option<Tokens> {
        let loaded = self.load(setup).ok().filter(|_| self.model.kind != Kind::Other)?;
        let mut known = loaded.longest_contexts.borrow_mut();
        if let Some((_, longest)) = known.iter().find(|(it, _)| Arc::ptr_eq(it, &setup.machine)) {
            return Some(*longest);
        }
        let limit = self.context_limit(setup).map_or(limits::CONTEXT, Tokens::get);
        let context = |steps: u64| Tokens::new((steps * CONTEXT_STEP).min(limit));
        let fits = |steps| loaded.fits(context(steps), &setup.machine);
        let longest = context(largest(1..=limit.div_ceil(CONTEXT_STEP), fits).unwrap_or(0));
        known.push((setup.machine.clone(), longest));
        Some(longest)
    }

    fn cards_needed(&self, loaded: &Loaded, setup: &Setup) -> Option<usize> {
        setup.machine.rig.repeatable_gpu().filter(|_| self.passed_limit(setup).is_none())?;
        // A layer is the least that a card can take, unless it is split.
        let splits = setup.engine.capabilities().splits_layers;
        let most = limits::CARDS.min(if splits { usize::MAX } else { self.model.layers.len() + 2 });
        let holds = |count| {
            setup.machine.budgets_for(count as usize).is_some_and(|budgets| {
                loaded.runner.verdict_without_offload(setup.context, &budgets).is_held()
            })
        };
        smallest(most as u64, holds).map(|count| count as usize)
    }

    /// Adds what takes searches of its own to find.
    pub(crate) fn finding(&self, Trial { setup, outcome }: Trial) -> Result<Finding> {
        let loaded = self.load(&setup)?;
        let footprint = loaded.runner.footprint(setup.context);
        if footprint.gpu.total() + footprint.host_weights == Bytes::TOO_LARGE {
            return Err(Error::overflow());
        }
        Ok(Finding {
            profile: loaded.profile.clone(),
            footprint,
            quality: Quality::of(self.model, &setup.quant),
            bits_per_weight: self.bits_per_weight(footprint),
            stored_as: self.model.packing.filter(|_| setup.quant == Quant::NATIVE),
            cards_needed: self.cards_needed(&loaded, &setup),
            longest_context: self.longest_context(&setup),
            generates_text: self.model.kind == Kind::TextGenerator,
            setup,
            outcome,
        })
    }

    pub(crate) fn size(&self, setup: Setup) -> Result<Finding> {
        self.finding(self.trial(setup)?)
    }

    fn bits_per_weight(&self, footprint: Footprint) -> f64 {
        8.0 * footprint.weights().as_f64() / self.model.parameters.max(1) as f64
    }
}

impl Loaded<'_> {
    fn place(&self, context: Tokens, machine: &Arc<Machine>) -> Result<Outcome> {
        let mut outcomes = self.outcomes.borrow_mut();
        let known = outcomes.iter().find(|it| Arc::ptr_eq(&it.0, machine) && it.1 == context);
        if let Some((.., outcome)) = known {
            return Ok(outcome.clone());
        }
        let outcome = self.runner.place(context, machine)?;
        outcomes.push((machine.clone(), context, outcome.clone()));
        Ok(outcome)
    }

    fn fits(&self, context: Tokens, machine: &Machine) -> bool {
        if self.profile.places_as_told {
            self.runner.place(context, machine).is_ok_and(|it| it.verdict == Verdict::Fits)
        } else {
            self.runner.verdict_without_offload(context, &machine.budgets) == Verdict::Fits
        }
    }
}

impl Trial {
    pub(crate) fn speed(&self) -> f64 {
        policy::speed(&self.setup, &self.outcome)
    }

    pub(crate) fn speed_each(&self) -> Option<f64> {
        policy::speed_each(&self.setup, &self.outcome)
    }

    pub(crate) fn delivered(&self) -> f64 {
        policy::delivered(&self.setup, &self.outcome)
    }
}

impl Finding {
    pub(crate) fn verdict(&self) -> Verdict {
        self.outcome.verdict
    }

    pub(crate) fn basis(&self) -> Bases {
        self.profile.caveats.bases()
    }

    pub(crate) fn total(&self) -> Bytes {
        self.footprint.gpu.total()
    }

    /// Whether a part of it is in RAM although the rig has a GPU.
    pub(crate) fn is_offloaded(&self) -> bool {
        self.verdict() == Verdict::Offload && !self.setup.machine.rig.is_cpu()
    }

    /// False for a model that is not a text model, whose figures do not depend on the context.
    pub(crate) fn has_context(&self) -> bool {
        self.longest_context.is_some()
    }

    /// `cards_needed`, if the rig has fewer.
    pub(crate) fn more_cards_needed(&self) -> Option<usize> {
        self.cards_needed.filter(|&needed| needed > self.setup.machine.budgets.len())
    }

    /// The sequences that the KV pools of all servers hold.
    pub(crate) fn sequences(&self) -> Option<u64> {
        Some(self.outcome.details.pool?.sequences?.saturating_mul(self.setup.servers))
    }

    pub(crate) fn speed_each(&self) -> Option<f64> {
        policy::speed_each(&self.setup, &self.outcome)
    }

    /// That of all servers.
    pub(crate) fn load(&self) -> Option<Throughput> {
        Some(self.outcome.load()?.for_all(self.setup.users))
    }

    /// Of all servers.
    pub(crate) fn price_per_hour(&self) -> Option<f64> {
        Some(self.setup.price_per_hour()? * self.setup.servers as f64)
    }

    pub(crate) fn cost_per_million_tokens(&self) -> Option<f64> {
        Some(self.load()?.cost_per_million(self.price_per_hour()?))
    }

    pub(crate) fn devices(&self) -> Vec<Device> {
        let gpus = self.setup.machine.budgets.iter().zip(&self.outcome.placement.gpus);
        gpus.map(|(budget, usage)| budget.device(usage)).collect()
    }

    /// What it needs of the rig as a whole, if the rig does not hold it and `devices` would hide that.
    pub(crate) fn unmet_need(&self) -> Option<Device> {
        let machine = &self.setup.machine;
        let overflows = |it: &Device| it.total_bytes + it.reserved_bytes > it.capacity_bytes;
        let is_hidden = match self.verdict() {
            Verdict::Fits | Verdict::Tight => false,
            Verdict::Offload => self.total() > machine.free(),
            Verdict::No => !self.devices().iter().any(overflows),
        };
        let first = machine.budgets.first().filter(|_| is_hidden && !machine.rig.is_cpu())?;
        Some(Device {
            gpu: machine.rig.name(),
            capacity_bytes: machine.budgets.iter().map(|it| it.gpu.capacity).sum(),
            reserved_bytes: machine.budgets.iter().map(|it| it.reserved).sum(),
            ..first.device(&self.footprint.gpu)
        })
    }

    pub(crate) fn caveats(&self) -> Caveats {
        let mut caveats = self.profile.caveats.clone();
        caveats.extend(self.outcome.caveats.iter().cloned());
        caveats
    }
}
