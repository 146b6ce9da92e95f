//! Where each of a model's dimensions was read from, in words.

use schemars::JsonSchema;
use serde::Serialize;

use super::config::dims;
use super::config::settings::ConfigView;
use crate::text;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Provenance {
    pub parameters: String,
    pub layers: Option<String>,
    pub hidden_size: Option<String>,
    pub attention_heads: Option<String>,
    pub kv_heads: Option<String>,
    pub vocab_size: Option<String>,
    pub max_context: Option<String>,
}

impl Provenance {
    pub(super) fn of_config(settings: ConfigView, from_headers: bool) -> Self {
        let by_config =
            || settings.provenance(dims::KV_HEADS).or(Some("the attention heads".into()));
        Self {
            parameters: if from_headers {
                "tensor shapes"
            } else {
                "tensors built from the config"
            }
            .into(),
            layers: settings.provenance(dims::LAYERS),
            hidden_size: settings.provenance(dims::HIDDEN),
            attention_heads: settings.provenance(dims::HEADS),
            kv_heads: if from_headers { Some("tensor shapes".into()) } else { by_config() },
            vocab_size: settings.provenance(dims::VOCAB),
            max_context: settings.provenance(dims::MAX_CONTEXT),
        }
    }

    pub(super) fn of_gguf(file: &str) -> Self {
        let key = |key: &str| Some(format!("{key}, in the GGUF header"));
        Self {
            parameters: text::printable(&format!("tensor shapes in {file}")),
            layers: key("block_count"),
            hidden_size: key("embedding_length"),
            attention_heads: key("head_count"),
            kv_heads: key("head_count_kv"),
            vocab_size: Some("tensor shapes".into()),
            max_context: key("context_length"),
        }
    }
}
