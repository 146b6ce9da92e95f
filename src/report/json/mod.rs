//! The JSON's view of an answer. `docs/schema.json` is generated from these types.

mod estimate;
mod failure;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::estimate::{Estimate, Fit};
pub(crate) use self::failure::Failure;
use super::Unit;
use super::view::sharing::TogetherReport;
use super::words::{self, Warning};
use crate::advice::comparison::SideBySide;
use crate::advice::together::Together;
use crate::advice::{Change, RigAdvice, Sizing, TableCell, Way};
use crate::caveat::{Bases, Caveats};
use crate::engine::Engine;
use crate::hardware::options::GPU;
use crate::hardware::{ListPrice, instances};
use crate::model::{Download, Summary};
use crate::options::workload::BATCH;
use crate::placement::Verdict;
use crate::planner::{Finding, OptionChanges, Setup};
use crate::quant::quality::Quality;
use crate::speed::Load;
use crate::units::{Bytes, Tokens};

pub(crate) const SCHEMA: u32 = 1;

/// What fits where. It serializes to what `--format json` prints.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The version of this layout. Adding a field does not raise it.
    schema: u32,
    /// What was assumed, and what else a reader should know.
    pub warnings: Vec<Warning>,
    /// The model's identity and dimensions.
    pub model: Summary,
    /// One for each quantization and context.
    pub estimates: Vec<Estimate>,
    /// What to run, for each engine and rig.
    advice: Vec<Advice>,
    /// The RAM's speed that the speeds of offloads rest on, in GB/s.
    ram_bandwidth_gbs: f64,
    /// Rigs and layouts that serve the users asked for, the best first.
    plans: Vec<ServingPlan>,
    /// The verdict in sentences. Their wording may change in any release.
    pub headline: Vec<String>,
}

/// What to run on one rig, and what else it could do.
#[derive(Clone, Debug, Serialize, JsonSchema)]
struct Advice {
    engine: Engine,
    /// The table's most usual quantization.
    quant: String,
    /// The table's most usual context.
    context: Tokens,
    /// That quantization and context on the rig.
    fit: Fit,
    /// The set-up that the answer is about, on this rig; `null` if nothing runs there.
    choice: Option<Alternative>,
    /// Whether there is a choice that keeps all that was asked for, the speed too. Otherwise it is the nearest that runs.
    runs_as_asked: bool,
    /// Changes to the most usual cell that fit with headroom, in the order that a person would choose them.
    alternatives: Vec<Alternative>,
    /// Ways under another engine that run with a part of the model in RAM.
    offloads: Vec<Alternative>,
}

/// A way to run the model.
#[derive(Clone, Debug, Serialize, JsonSchema)]
struct Alternative {
    change: Change,
    quant: String,
    /// The size of the weights over their count.
    bits_per_weight: f64,
    context: Tokens,
    kv_type: String,
    fit: Fit,
    engine: Engine,
    /// The way in words.
    label: String,
    quality: Option<Quality>,
    /// The options that give this way when they replace the request's own. `null` leaves one out.
    options: OptionChanges,
    /// Where this quantization can be had, if that is not the model's own repository.
    download: Option<Download>,
    /// This and the rest are as in an estimate.
    engine_version: String,
    weights_bytes: Bytes,
    total_bytes: Bytes,
    draft_bytes: Option<Bytes>,
    basis: Bases,
}

/// A rig and a layout that serve the users asked for.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Deployment")]
struct ServingPlan {
    /// The name of the rig that was asked about, whose kind of GPU the plan has.
    asked_rig: String,
    change: Change,
    #[serde(flatten)]
    servers: Servers,
    /// The plan in words.
    label: String,
}

/// One or more like servers, and what they run.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct Servers {
    engine: Engine,
    quant: String,
    kv_type: String,
    /// The longest sequence.
    context: Tokens,
    /// The length that `sequences` counts in.
    average_context: Tokens,
    users: u64,
    /// Independent servers behind a load balancer. `fit` and `options` describe one of them.
    servers: u64,
    /// The GPUs of all servers.
    gpus: u64,
    /// The sequences that all servers hold together.
    sequences: Option<u64>,
    /// The parallelism in words, such as `TP 8, PP 2`.
    layout: String,
    /// The machines of all servers.
    nodes: u64,
    /// Cloud instance types that are such a machine.
    instances: Vec<&'static str>,
    quality: Option<Quality>,
    /// Where this quantization can be had, if that is not the model's own repository.
    download: Option<Download>,
    /// The options that give `fit` when they replace the request's own.
    pub options: BTreeMap<String, String>,
    fit: Fit,
    /// That of all servers together.
    load: Option<Load>,
    /// What one such machine costs to rent, where a list price is known.
    list_price: Option<ListPrice>,
}

/// The answer for each of several models.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Comparison {
    schema: u32,
    /// Those of all reports. One that is not about every model starts with the names.
    warnings: Vec<Warning>,
    /// One for each model that could be sized, in order.
    reports: Vec<Report>,
    /// How many of the models fit each rig, in sentences.
    headline: Vec<String>,
    /// The plan of `--together`, in which each model has less memory than in its own report.
    together: Option<TogetherReport>,
}

impl From<&SideBySide> for Comparison {
    fn from(models: &SideBySide) -> Self {
        Self {
            schema: SCHEMA,
            warnings: words::warnings(&models.caveats, Unit::default()),
            reports: models.sizings.iter().map(Report::from).collect(),
            headline: words::comparison_headline(models),
            together: models.together.as_ref().map(Together::report),
        }
    }
}

impl From<&Sizing> for Report {
    fn from(sizing: &Sizing) -> Self {
        let plans = sizing
            .advice()
            .flat_map(|it| it.plans.iter().map(|plan| ServingPlan::of(plan, &it.usual.setup)));
        let headline = words::headline(sizing, Unit::default());
        Self {
            advice: sizing.advice().map(Advice::of).collect(),
            plans: plans.collect(),
            ..Self::of_cells(&sizing.model, &sizing.caveats, sizing.cells(), headline)
        }
    }
}

impl Report {
    /// With no advice.
    pub(super) fn of_cells<'a>(
        model: &Summary,
        caveats: &Caveats,
        cells: impl Iterator<Item = &'a TableCell> + Clone,
        headline: Vec<String>,
    ) -> Self {
        let machine = cells.clone().next().map(|it| &it.first().setup.machine);
        Self {
            schema: SCHEMA,
            warnings: words::warnings(caveats, Unit::default()),
            model: model.clone(),
            ram_bandwidth_gbs: machine.map_or(0.0, |it| it.ram_bandwidth),
            estimates: cells.map(Estimate::of).collect(),
            advice: Vec::new(),
            plans: Vec::new(),
            headline,
        }
    }
}

impl Advice {
    fn of(advice @ RigAdvice { usual, choice, ways, .. }: &RigAdvice) -> Self {
        let with = |verdict| {
            let ways = ways
                .iter()
                .filter(|it| it.change != Change::AsAsked && it.finding.verdict() == verdict);
            ways.map(|way| Alternative::of(way, &usual.setup)).collect()
        };
        Self {
            engine: usual.setup.engine,
            quant: usual.setup.quant.to_string(),
            context: usual.setup.context,
            fit: Fit::of(usual),
            choice: choice.as_ref().map(|way| Alternative::of(way, &usual.setup)),
            runs_as_asked: advice.as_asked().is_some(),
            alternatives: with(Verdict::Fits),
            offloads: with(Verdict::Offload),
        }
    }
}

impl Alternative {
    fn of(Way { change, finding, .. }: &Way, usual: &Setup) -> Self {
        let Finding { setup, profile, footprint, .. } = finding;
        Self {
            change: *change,
            quant: setup.quant.to_string(),
            bits_per_weight: (finding.bits_per_weight * 100.0).round() / 100.0,
            context: setup.context,
            kv_type: profile.cache_name.clone(),
            fit: Fit::of(finding),
            engine: setup.engine,
            label: words::way(finding, usual, Unit::default()),
            quality: finding.quality,
            options: setup.options_beside(usual),
            download: profile.download.clone(),
            engine_version: profile.version.clone(),
            weights_bytes: footprint.weights(),
            total_bytes: finding.total(),
            draft_bytes: footprint.draft,
            basis: finding.basis(),
        }
    }
}

impl ServingPlan {
    fn of(Way { change, finding, .. }: &Way, usual: &Setup) -> Self {
        Self {
            asked_rig: usual.machine.rig.name(),
            change: *change,
            servers: Servers::of(finding, usual),
            label: words::way(finding, usual, Unit::default()),
        }
    }
}

impl Servers {
    pub(super) fn of(finding: &Finding, usual: &Setup) -> Self {
        let (setup, pool) = (&finding.setup, finding.outcome.details.pool);
        let changes = setup.options_beside(usual).into_iter();
        let mut options: BTreeMap<_, _> =
            changes.filter_map(|(name, it)| Some((name, it?))).collect();
        options.insert(GPU.name().into(), setup.machine.rig.name());
        options.insert(BATCH.name().into(), setup.batch().to_string());
        Self {
            engine: setup.engine,
            quant: setup.quant.to_string(),
            kv_type: finding.profile.cache_name.clone(),
            context: setup.context,
            average_context: pool.map_or(setup.context, |it| it.typical_length),
            users: setup.users,
            servers: setup.servers,
            gpus: setup.gpus(),
            sequences: finding.sequences(),
            layout: pool.map(words::layout).unwrap_or_default(),
            nodes: setup.nodes(),
            instances: instances::holding(&setup.node()),
            quality: finding.quality,
            download: finding.profile.download.clone(),
            options,
            fit: Fit::of(finding),
            load: finding.load().map(|it| it.at_price(finding.price_per_hour())),
            list_price: ListPrice::of(&setup.node()),
        }
    }
}
