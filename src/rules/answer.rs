//! The answer of `rules`, as its JSON has it.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::formulas::{Parts, Rule, Task};
use crate::caveat::Caveats;
use crate::model::Summary;
use crate::units::{Bytes, Tokens};

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct RulesReport {
    pub schema: u32,
    #[schemars(with = "Vec<crate::Warning>")]
    pub warnings: Caveats,
    pub model: Summary,
    pub rules: Vec<Figure>,
    pub accelerate: Vec<AccelerateRow>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Figure {
    pub rule: Rule,
    pub task: Task,
    pub quant: String,
    pub context: Tokens,
    pub batch: u64,
    pub total_bytes: Bytes,
    #[serde(serialize_with = "as_object")]
    #[schemars(with = "std::collections::BTreeMap<String, Bytes>")]
    pub parts: Parts,
    /// The GPUs that the rule calls for, of the first rig's kind.
    pub cards_needed: Option<u64>,
    pub fits: Vec<GpuCount>,
    /// This program's figure on one GPU that is large enough, and what it is for.
    pub own_bytes: Option<Bytes>,
    pub own_setup: Option<String>,
    pub own_is_assumed: bool,
    pub credit: &'static str,
    pub difference: &'static str,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct GpuCount {
    pub gpu: String,
    pub cards_needed: Option<u64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct AccelerateRow {
    pub dtype: &'static str,
    pub largest_layer_bytes: Bytes,
    pub total_bytes: Bytes,
    pub training_bytes: Bytes,
}

fn as_object<S: Serializer>(parts: &Parts, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(parts.iter().copied())
}
