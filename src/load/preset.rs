//! Published hyperparameters of popular models, for when the Hub cannot be read.

use serde::Deserialize;

use crate::error::Error;
use crate::format::json::Object;
use crate::model::{Origin, Records};

#[derive(Deserialize)]
pub(super) struct Preset {
    ids: Vec<String>,
    #[serde(flatten)]
    config: Object,
}

fn all() -> Vec<Preset> {
    #[derive(Deserialize)]
    struct File {
        preset: Vec<Preset>,
    }
    toml::from_str::<File>(include_str!("presets.toml")).expect("tests load every preset").preset
}

pub(super) fn find(id: &str) -> Option<Preset> {
    all().into_iter().find(|preset| preset.ids.iter().any(|known| known.eq_ignore_ascii_case(id)))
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
