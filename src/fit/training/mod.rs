//! Fine-tuning on a rig: the verdict, the cards, the largest batch and the cheapest cure.

mod cure;

use serde::Serialize;

use super::site::{self, Room, Site};
use super::{Device, Query, SCHEMA, Verdict, search};
use crate::caveat::{Bases, Caveats, Warning};
use crate::engine::training::{
    Alive, Method, Optimizer, Plan, Precision, Settings, Sharding, Targets,
};
use crate::engine::{AttentionKernel, Engine, Usage};
use crate::error::{Error, Result};
use crate::limits;
use crate::model::{Kind, Model, Summary};
use crate::units::{Bytes, Tokens};

/// The `max_length` of TRL's `SFTConfig`.
const DEFAULT_CONTEXT: u64 = 1024;
/// A usual choice; PEFT's own default is 8.
const DEFAULT_RANK: u64 = 16;

/// What `train` asks beyond a `Query`'s contexts, batch and rigs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub method: Option<Method>,
    pub precision: Option<Precision>,
    pub optimizer: Optimizer,
    pub checkpointing: bool,
    pub fused_loss: bool,
    pub lora_rank: Option<u64>,
    pub lora_targets: Option<Targets>,
    pub sharding: Option<Sharding>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Report {
    pub schema: u32,
    pub warnings: Vec<Warning>,
    pub model: Summary,
    pub estimates: Vec<Estimate>,
}

/// A step on one card, unsharded.
#[derive(Debug, Serialize)]
pub(crate) struct Estimate {
    #[serde(flatten)]
    pub settings: Settings,
    pub batch: u64,
    pub trainable_parameters: u64,
    pub weights_bytes: Bytes,
    pub gradients_bytes: Bytes,
    pub optimizer_bytes: Bytes,
    pub activations_bytes: Bytes,
    pub logits_bytes: Bytes,
    /// PyTorch's allocated peak, which is less than the sum of the parts.
    pub peak_bytes: Bytes,
    pub overhead_bytes: Bytes,
    pub total_bytes: Bytes,
    pub basis: Bases,
    pub fits: Vec<Fit>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Fit {
    pub gpu: String,
    pub count: usize,
    pub verdict: Verdict,
    pub reason: String,
    pub sharding: Option<Sharding>,
    pub cards_needed: Option<usize>,
    pub max_batch: u64,
    pub at_peak: Alive,
    pub devices: Vec<Device>,
    /// Changes to make together, and whether it then fits with headroom.
    pub changes: Vec<Saving>,
    pub changes_suffice: Option<bool>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Saving {
    pub flag: String,
    /// On each card, after the changes before it.
    pub saves_bytes: Bytes,
}

/// One way to run a step.
#[derive(Clone)]
struct Run {
    settings: Settings,
    batch: u64,
    sharding: Option<Sharding>,
}

pub(crate) fn estimate(model: &Model, query: &Query, options: &Options) -> Result<Report> {
    let mut notes = Caveats::default();
    let contexts = query.contexts_for(model, &[DEFAULT_CONTEXT], &mut notes)?;
    let batch = query.checked_batch()?;
    let sites = Site::all(query)?;
    if options.method == Some(Method::Full)
        && (options.lora_rank.is_some() || options.lora_targets.is_some())
    {
        return Err(Error::usage("--lora-rank and --lora-targets contradict --method full")
            .with_hint("use --method lora or qlora"));
    }
    if options.sharding.is_some() && sites.iter().all(|site| site.rooms.len() == 1) {
        notes.note("sharding", "--sharding does nothing on one card, and only bears on the cards needed; try --gpu 2xCARD");
    }
    let all: &[_] = if model.kind == Kind::Other {
        &[Method::Full]
    } else {
        &[Method::Full, Method::Lora, Method::Qlora]
    };
    let mut estimates = Vec::new();
    for &method in options.method.as_ref().map_or(all, std::slice::from_ref) {
        for &context in &contexts {
            let run = Run {
                settings: options.settings(method, query.attention, context),
                batch,
                sharding: options.sharding,
            };
            let plan = Plan::new(model, run.settings.clone())?;
            notes.absorb(plan.caveats.clone());
            estimates.push(estimate_of(model, &plan, &run, &sites)?);
        }
    }
    if sites.iter().any(|site| site.rooms.len() > 1) {
        notes.note(
            Warning::UNTRACED,
            "The buffers of DDP, ZeRO and FSDP are sized from their defaults, and were not traced.",
        );
    }
    notes.note(Warning::ALLOWANCE, super::allowance(Engine::Transformers));
    Ok(Report {
        schema: SCHEMA,
        warnings: notes.warnings().to_vec(),
        model: model.summary(),
        estimates,
    })
}

impl Options {
    pub(in crate::fit) fn settings(
        &self,
        method: Method,
        attention: AttentionKernel,
        context: Tokens,
    ) -> Settings {
        let adapts = method != Method::Full;
        Settings {
            method,
            // Trainer's `bf16=True`, on float32 weights for full tuning and on bf16 ones under PEFT.
            precision: self.precision.unwrap_or(if adapts {
                Precision::Bf16Autocast
            } else {
                Precision::Mixed
            }),
            optimizer: self.optimizer,
            attention,
            checkpointing: self.checkpointing,
            fused_loss: self.fused_loss,
            lora_rank: adapts.then(|| self.lora_rank.unwrap_or(DEFAULT_RANK)),
            lora_targets: adapts.then(|| self.lora_targets.clone().unwrap_or(Targets::AllLinear)),
            context,
        }
    }
}

fn estimate_of(model: &Model, plan: &Plan, run: &Run, sites: &[Site]) -> Result<Estimate> {
    let peak = plan.peak(run.batch, None);
    if peak.total() == Bytes::TOO_LARGE {
        return Err(Error::overflow());
    }
    let (activations_bytes, logits_bytes) = plan.saved_and_logits(run.batch);
    Ok(Estimate {
        settings: run.settings.clone(),
        batch: run.batch,
        trainable_parameters: plan.trainable_parameters,
        weights_bytes: plan.weights,
        gradients_bytes: plan.gradients,
        optimizer_bytes: plan.optimizer,
        activations_bytes,
        logits_bytes,
        peak_bytes: peak.allocated(),
        overhead_bytes: peak.overhead(),
        total_bytes: peak.total(),
        basis: plan.caveats.bases(),
        fits: sites.iter().map(|site| fit(model, plan, run, site)).collect(),
    })
}

fn fit(model: &Model, plan: &Plan, run: &Run, site: &Site) -> Fit {
    let rooms = &site.rooms;
    let verdict_of = |batch, sharding, rooms: &[Room]| {
        judge(&plan.peak(batch, Some((sharding, rooms.len() as u64))), rooms)
    };
    // Trainer copies the model to each card unless it is told to shard.
    let copies_fit = || verdict_of(run.batch, Sharding::Ddp, rooms) == Verdict::Fits;
    let sharding =
        run.sharding.unwrap_or_else(|| if copies_fit() { Sharding::Ddp } else { Sharding::Fsdp });
    let at_peak = plan.peak(run.batch, Some((sharding, rooms.len() as u64)));
    let verdict = judge(&at_peak, rooms);

    let holds = |count: u64| {
        let rooms = site.rooms_for(count as usize);
        rooms.is_some_and(|rooms| {
            verdict_of(run.batch, run.sharding.unwrap_or(Sharding::Fsdp), &rooms).is_held()
        })
    };
    let sharding_used = (rooms.len() > 1).then_some(sharding);
    let cure = (verdict != Verdict::Fits)
        .then(|| cure::cheapest(model, &Run { sharding: sharding_used, ..run.clone() }, rooms));
    let cards = vec![usage(&at_peak); rooms.len()];
    Fit {
        gpu: site.rig.name(),
        count: rooms.len(),
        verdict,
        reason: site::margin_in_words(rooms, &cards),
        sharding: sharding_used,
        cards_needed: search::smallest(limits::CARDS as u64, holds).map(|count| count as usize),
        max_batch: search::largest(1..=limits::BATCH, |batch| {
            verdict_of(batch, sharding, rooms) == Verdict::Fits
        })
        .unwrap_or(0),
        at_peak,
        devices: rooms.iter().zip(&cards).map(|(room, usage)| room.device(usage)).collect(),
        changes_suffice: cure.as_ref().map(|(_, suffices)| *suffices),
        changes: cure.map(|(changes, _)| changes).unwrap_or_default(),
    }
}

fn judge(peak: &Alive, rooms: &[Room]) -> Verdict {
    rooms.iter().map(|room| room.judge(peak.total(), room.free())).max().unwrap_or(Verdict::No)
}

fn usage(peak: &Alive) -> Usage {
    Usage {
        weights: peak.weights_bytes,
        compute: peak.allocated() - peak.weights_bytes,
        overhead: peak.overhead(),
        ..Usage::default()
    }
}
