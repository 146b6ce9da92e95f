//! Whether a rig runs a model.

use schemars::JsonSchema;
use serde::Serialize;

/// Whether a rig runs the model, from the best outcome to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, JsonSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Verdict {
    /// It fits with headroom on every GPU: 5% of its memory, or 1 GiB if that is less.
    Fits,
    /// It fits, but without the headroom.
    Tight,
    /// It runs only with a part of it in RAM.
    Offload,
    /// It does not run.
    No,
}

impl Verdict {
    /// Whether the GPUs hold all of the model.
    pub fn is_held(self) -> bool {
        self <= Self::Tight
    }
}
