//! Published hyperparameters of popular models, for when the Hub cannot be read.

mod layout;

use std::sync::LazyLock;

use serde::Deserialize;

use crate::caveat::Caveat;
use crate::error::Error;
use crate::format::json::Object;
use crate::model::{Origin, Records, Source, StoredWeights};

/// Every id with the text of its table. A run needs few tables, so none is parsed until asked for.
static INDEX: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let tables = include_str!("presets.toml").split("[[preset]]").skip(1);
    tables.flat_map(|table| ids_in(table).map(move |id| (id, table))).collect()
});

/// A table starts with its list of ids, so they are the quoted strings before the first `]`.
fn ids_in(table: &str) -> impl Iterator<Item = &str> {
    table.split(']').next().unwrap_or_default().split('"').skip(1).step_by(2)
}

/// One table of `presets.toml`, whose opening comment describes the fields.
#[derive(Deserialize)]
pub(crate) struct Preset {
    unchecked_source: Option<String>,
    layout: Option<String>,
    #[serde(flatten)]
    config: Object,
}

/// The id of every model that has a preset.
pub(crate) fn ids() -> Vec<&'static str> {
    INDEX.iter().map(|&(id, _)| id).collect()
}

pub(crate) fn find(id: &str) -> Option<Preset> {
    let (_, table) = INDEX.iter().find(|(known, _)| known.eq_ignore_ascii_case(id))?;
    let mut preset: Preset = toml::from_str(table).expect("a test parses every preset");
    preset.config.retain(|key, _| key != "ids" && key != "checked_against");
    Some(preset)
}

impl Preset {
    /// The preset in place of a repository that could not be read because of `cause`.
    pub(super) fn records(self, origin: Origin, cause: &Error) -> Records {
        let mut records = self.records_by_choice(origin);
        records.caveats.add(Caveat::Preset(cause.clone()));
        records
    }

    /// The preset for a caller that never meant to ask the Hub.
    pub(crate) fn records_by_choice(self, origin: Origin) -> Records {
        let mut records = Records::empty(Origin { source: Source::Preset, ..origin });
        if let Some(source) = self.unchecked_source {
            records.caveats.add(Caveat::PresetUnchecked { id: records.origin.id.clone(), source });
        }
        if let Some(name) = self.layout {
            let tensors = layout::tensors(&name).expect("a test reads every layout");
            records.weights = StoredWeights::Headers(tensors);
            records.caveats.weights_modelled();
        }
        records.config = Some(("the preset".into(), self.config));
        records
    }
}
