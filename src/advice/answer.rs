//! The answer about one model. `report/` gives it words, tables and JSON.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::caveat::Caveats;
use crate::engine::Engine;
use crate::error::Result;
use crate::hardware::Rig;
use crate::model::Summary;
use crate::placement::Machine;
use crate::planner::policy::{Cost, Costs};
use crate::planner::{Finding, Planner, Setup, Trial};

/// What fits where.
#[derive(Debug)]
pub(crate) struct Sizing {
    pub model: Summary,
    pub caveats: Caveats,
    /// The rigs, which every table has.
    pub machines: Vec<Arc<Machine>>,
    pub tables: Vec<EngineTable>,
    /// The first uploaded file of each of the model's own GGUF quantizations.
    pub gguf_paths: Vec<String>,
    pub has_default_rigs: bool,
    pub has_default_contexts: bool,
    /// Every row is the checkpoint as it is stored, and no modelled engine loads that.
    pub is_unloadable: bool,
}

#[derive(Debug)]
pub(crate) struct EngineTable {
    pub engine: Engine,
    /// One for each quantization, with a cell for each context. None is empty.
    pub rows: Vec<Vec<TableCell>>,
    /// One for each rig.
    pub advice: Vec<RigAdvice>,
}

/// One quantization at one context, on each rig. It has at least one.
#[derive(Clone, Debug)]
pub(crate) struct TableCell(pub Vec<Finding>);

/// What to run under one engine on one rig.
#[derive(Debug)]
pub(crate) struct RigAdvice {
    /// The table's most usual quantization and context.
    pub usual: Finding,
    /// The set-up that the answer is about; `None` if nothing runs on this rig.
    pub choice: Option<Way>,
    /// What each change to the usual cell gives, the best first. The cell itself is one if it runs.
    pub ways: Vec<Way>,
    /// Rigs and layouts that serve the users asked for.
    pub plans: Vec<Way>,
}

/// A set-up that runs.
#[derive(Clone, Debug)]
pub(crate) struct Way {
    pub change: Change,
    pub finding: Finding,
    pub costs: Costs,
}

/// What sets a way or a plan apart from the table's most usual cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Change {
    /// Its quantization and cache. As a plan: on the rig if that holds them and is fast enough, and else on the
    /// smallest one that does.
    AsAsked,
    /// The quantization with the most quality that runs.
    BestQuant,
    ShorterContext,
    QuantizedCache,
    MoreCards,
    /// An option that was given is left out.
    FewerOptions,
    /// A setting of the engine's is added.
    Settings,
    /// A Mac's GPU is allowed more of its memory.
    WiredLimit,
    OtherEngine,
    /// A plan on fewer GPUs than the rig has.
    FewerGpus,
    SmallerQuant,
    SmallerQuantAndCache,
    /// The first plan's GPUs, divided into as many replicas as they can be.
    Replicas,
    /// What it takes to let one sequence reach the model's limit, which the first plan does not.
    LongestContext,
    /// A plan with weights in RAM: a last resort.
    Offload,
}

impl Sizing {
    pub(crate) fn cells(&self) -> impl Iterator<Item = &TableCell> + Clone {
        self.tables.iter().flat_map(EngineTable::cells)
    }

    pub(crate) fn advice(&self) -> impl Iterator<Item = &RigAdvice> + Clone {
        self.tables.iter().flat_map(|table| &table.advice)
    }

    /// One for each engine.
    pub(crate) fn advice_on(&self, rig: &Rig) -> impl Iterator<Item = &RigAdvice> {
        let name = rig.name();
        self.advice().filter(move |it| it.usual.setup.machine.rig.name() == name)
    }
}

impl EngineTable {
    pub(crate) fn cells(&self) -> impl Iterator<Item = &TableCell> + Clone {
        self.rows.iter().flatten()
    }
}

impl TableCell {
    /// On the first rig, for the figures that are the same on all.
    pub(crate) fn first(&self) -> &Finding {
        &self.0[0]
    }

    pub(crate) fn on(&self, machine: &Arc<Machine>) -> Option<&Finding> {
        self.0.iter().find(|it| Arc::ptr_eq(&it.setup.machine, machine))
    }
}

impl RigAdvice {
    /// The choice, if all that it lacks is the speed that was asked for.
    pub(crate) fn too_slow(&self) -> Option<&Way> {
        self.choice
            .as_ref()
            .filter(|way| way.costs.has(Cost::TooSlow) && !way.costs.has(Cost::NotAsked))
    }

    /// The choice, unless it gives up something that was asked for.
    pub(crate) fn as_asked(&self) -> Option<&Way> {
        self.choice
            .as_ref()
            .filter(|way| !way.costs.has(Cost::NotAsked) && !way.costs.has(Cost::TooSlow))
    }

    pub(crate) fn way(&self, change: Change) -> Option<&Way> {
        self.ways.iter().find(|way| way.change == change)
    }
}

impl Way {
    pub(super) fn new(
        planner: &Planner,
        change: Change,
        (trial, costs): (Trial, Costs),
    ) -> Result<Self> {
        Ok(Self { change, finding: planner.finding(trial)?, costs })
    }

    /// False if it runs, and would leave the system too little RAM.
    pub(crate) fn is_advisable(&self) -> bool {
        !self.costs.has(Cost::FullRam)
    }

    pub(crate) fn setup(&self) -> &Setup {
        &self.finding.setup
    }
}
