//! Facts about each model type that its `config.json` does not state, such as default values.
//!
//! `scripts/engines/update` writes `families.json` from transformers' sources.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::format::json::Object;

/// Rows are parsed on demand, because a run needs only one of several hundred.
static TABLE: LazyLock<BTreeMap<&str, &RawValue>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("families.json")).expect("a test parses the table")
});

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::model) struct Family {
    pub classes: Vec<String>,
    pub defaults: Object,
    /// The model type of the text decoder that this type wraps.
    pub decoder: Option<String>,
    /// Full, sliding and chunked layers (`F`, `S`, `C`), repeated when a config lists none.
    pub pattern: Option<String>,
    /// Norms of the hidden size in each layer.
    pub norms: Option<u64>,
    traits: Vec<Trait>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(in crate::model) enum Trait {
    /// The MLP has no gate.
    PlainMlp,
    FusedQkv,
    FusedGateUp,
    QkvBias,
    OutputBias,
    MlpBias,
    QkNorm,
    LearnedPositions,
    /// Fewer stored layers are run several times, each time with a cache.
    Looped,
    /// transformers caches the indexer's keys in float32.
    F32Index,
    /// transformers caches the convolutions' inputs in float32.
    F32Conv,
    /// transformers keeps the recurrent state in the model's type, and not in float32.
    HalfState,
    /// transformers loads a head of its own, whatever the config says.
    NeverTied,
    /// PEFT puts adapters on the fused experts when their old module names are targeted.
    AdaptedExperts,
    /// transformers keeps a cache that the generic rules do not predict.
    CustomCache,
    /// The tensors that `from_config` derives differ from those that transformers builds.
    CustomLayout,
}

impl Family {
    pub(in crate::model) fn of_type(model_type: &str) -> Option<Self> {
        serde_json::from_str(TABLE.get(model_type)?.get()).ok()
    }

    /// Looks a family up by class, for a config with a custom `model_type` and a known class.
    pub(in crate::model) fn of_class(class: &str) -> Option<Self> {
        let quoted = format!("\"{class}\"");
        let rows = TABLE.iter().filter(|(_, row)| row.get().contains(&quoted));
        rows.filter_map(|(name, _)| Self::of_type(name))
            .find(|family| family.classes.iter().any(|known| known == class))
    }

    pub(in crate::model) fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_of_the_table_parses() {
        assert!(TABLE.len() > 200);
        for (name, row) in TABLE.iter() {
            serde_json::from_str::<Family>(row.get())
                .unwrap_or_else(|error| panic!("{name}: {error}"));
        }
    }
}
