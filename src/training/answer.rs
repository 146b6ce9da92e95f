//! The answer of `train`, as its JSON has it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::settings::{Method, Sharding, TrainSettings, Trainer};
use super::step::LiveMemory;
use crate::caveat::{Bases, Caveats};
use crate::model::Summary;
use crate::placement::{Device, Machine, Margin, Verdict};
use crate::units::{Bytes, Tokens};

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Training {
    #[schemars(with = "Vec<crate::Warning>")]
    pub warnings: Caveats,
    pub model: Summary,
    /// The library whose defaults were taken.
    pub trainer: Trainer,
    /// For each rig, the set-up to start from. They are for the first context.
    pub setups: Vec<TrainSetup>,
    pub estimates: Vec<TrainEstimate>,
}

/// One method at one context. Its figures are for a step on one GPU, with no sharding.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct TrainEstimate {
    #[serde(flatten)]
    pub settings: TrainSettings,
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
    pub fits: Vec<TrainFit>,
}

/// An estimate on one rig.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct TrainFit {
    pub gpu: String,
    pub count: usize,
    pub verdict: Verdict,
    #[schemars(with = "String")]
    pub reason: Margin,
    pub sharding: Option<Sharding>,
    /// The fewest such GPUs that hold it, with or without headroom.
    pub cards_needed: Option<usize>,
    /// The largest batch on each GPU that fits with headroom; 0 if none does.
    pub max_batch: u64,
    pub at_peak: LiveMemory,
    pub devices: Vec<Device>,
    /// The options to add together, if it does not fit.
    pub changes: Vec<Saving>,
    /// Whether it fits with headroom after those changes.
    pub changes_suffice: Option<bool>,
    /// The sharding that the largest batch takes.
    pub max_batch_sharding: Option<Sharding>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Saving {
    pub flag: String,
    /// The same by name, where a switch is `true`.
    pub options: BTreeMap<&'static str, String>,
    /// What it saves on each GPU, after the changes before it.
    pub saves_bytes: Bytes,
}

/// The run that fits a rig with the fewest changes, or the smallest run if none fits.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Setup")]
pub(crate) struct TrainSetup {
    pub gpu: String,
    pub count: usize,
    pub verdict: Verdict,
    /// The options to add to those that were given.
    pub flags: Vec<String>,
    /// The same by name, where a switch is `true`.
    pub options: BTreeMap<&'static str, String>,
    pub trainer: Trainer,
    pub method: Method,
    pub context: Tokens,
    pub batch: u64,
    pub sharding: Option<Sharding>,
    /// What it needs on each GPU.
    pub total_bytes: Bytes,
    /// What the smallest GPU has free.
    pub available_bytes: Bytes,
    /// The fewest such GPUs that hold it.
    pub cards_needed: Option<usize>,
    /// Lines of Python that set the run up; empty if it does not fit.
    pub code: Vec<String>,
    /// Its figures, with one fit.
    pub estimate: TrainEstimate,
    #[serde(skip)]
    pub machine: Machine,
    /// The run that it starts from, with no changes.
    #[serde(skip)]
    pub unchanged: TrainEstimate,
}
