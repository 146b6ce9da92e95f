//! Published hyperparameters of popular models, for when the Hub cannot be read.

use serde::Deserialize;

use crate::error::Error;
use crate::format::json::Object;
use crate::model::{Origin, Records};

const PRESETS: &str = include_str!("presets.toml");

#[derive(Deserialize)]
pub(super) struct Preset {
    ids: Vec<String>,
    #[serde(flatten)]
    config: Object,
}

pub(super) fn find(id: &str) -> Option<Preset> {
    // Every run asks, so only a table that names the id is parsed.
    let quoted = format!("\"{}\"", id.to_ascii_lowercase());
    let tables =
        PRESETS.split("[[preset]]").filter(|table| table.to_ascii_lowercase().contains(&quoted));
    let mut presets = tables.filter_map(|table| toml::from_str::<Preset>(table).ok());
    presets.find(|preset| preset.ids.iter().any(|known| known.eq_ignore_ascii_case(id)))
}

impl Preset {
    pub(super) fn records(self, origin: Origin, cause: &Error) -> Records {
        let mut records = Records::empty(origin);
        let message = format!(
            "answered from a built-in preset, because {cause}. To read a gated model itself, accept its terms and set \
             HF_TOKEN to a token from https://huggingface.co/settings/tokens"
        );
        records.caveats.note("preset", message);
        Records { config: Some(("the preset".into(), self.config)), ..records }
    }
}
