//! The config as it was read, for keys that only one engine cares about.

use serde_json::Value;

use super::settings::Config;
use crate::format::json::Object;

/// A model's `config.json`. It is empty for a GGUF file.
#[derive(Clone, Debug, Default)]
pub(crate) struct RawConfig {
    outer: Object,
    /// The text decoder's keys, over the defaults of its model type.
    text: Object,
}

impl RawConfig {
    pub(in crate::model) fn of(config: &Config) -> Self {
        let mut text = config.family.defaults.clone();
        text.extend(config.text.clone());
        Self { outer: config.outer.clone(), text }
    }

    /// A key of the text decoder (or its model type's default), else of the file's top level.
    /// Dots lead into nested objects, as in `vision_config.patch_size`. A `null` is `None`.
    pub(crate) fn get(&self, path: &str) -> Option<&Value> {
        at_path(&self.text, path).or_else(|| self.top_level(path))
    }

    /// A key of the file's top level, whatever the text decoder's config says.
    pub(crate) fn top_level(&self, path: &str) -> Option<&Value> {
        at_path(&self.outer, path)
    }

    /// A whole number, capped so that the product of two cannot overflow.
    pub(crate) fn count(&self, path: &str) -> Option<u64> {
        Some(self.get(path)?.as_u64()?.min(crate::limits::DIMENSION))
    }

    /// The top-level `model_type`, such as `gemma3`.
    pub(crate) fn model_type(&self) -> Option<&str> {
        self.top_level("model_type")?.as_str()
    }

    /// Whether the top-level `model_type` is one of these.
    pub(crate) fn is_any_of(&self, types: &[&str]) -> bool {
        self.model_type().is_some_and(|it| types.contains(&it))
    }

    /// The text decoder's `model_type`, such as `gemma3_text`.
    pub(crate) fn text_model_type(&self) -> Option<&str> {
        self.get("model_type")?.as_str()
    }
}

fn at_path<'a>(object: &'a Object, path: &str) -> Option<&'a Value> {
    let mut steps = path.split('.');
    let first = object.get(steps.next()?)?;
    steps.try_fold(first, |value, step| value.get(step)).filter(|value| !value.is_null())
}
