//! Dimensions given as options, which either describe a model alone or override its config.

use serde_json::json;

use super::dims;
use super::settings::{Config, Keys};
use crate::caveat::Caveats;
use crate::error::{Error, Result, usage};
use crate::format::json::Object;

/// What is typical of published dense models, for the dimensions that were not typed.
const TYPICAL_HEAD_DIM: u64 = 128;
const TYPICAL_KV_HEADS: u64 = 8;
const TYPICAL_VOCAB: u64 = 128_000;
const HIDDEN_PER_LAYER: f64 = 128.0;
const MLP_PER_HIDDEN: f64 = 3.5;
/// Attention and the MLP together, in units of the hidden size squared.
const LAYER_SQUARES: f64 = 13.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Overrides {
    pub parameters: Option<u64>,
    pub layers: Option<u64>,
    pub hidden: Option<u64>,
    pub heads: Option<u64>,
    pub kv_heads: Option<u64>,
    pub intermediate: Option<u64>,
    pub vocab: Option<u64>,
}

impl Overrides {
    /// Llama 3 8B, the model on which a quantization's bits per weight are quoted.
    pub(crate) const REFERENCE: Self = Self {
        parameters: None,
        layers: Some(32),
        hidden: Some(4096),
        heads: Some(32),
        kv_heads: Some(8),
        intermediate: Some(14336),
        vocab: Some(128_256),
    };

    fn shapes(&self) -> [(&'static str, Keys, Option<u64>); 6] {
        [
            ("--layers", dims::LAYERS, self.layers),
            ("--hidden", dims::HIDDEN, self.hidden),
            ("--heads", dims::HEADS, self.heads),
            ("--kv-heads", dims::KV_HEADS, self.kv_heads),
            ("--intermediate", dims::INTERMEDIATE, self.intermediate),
            ("--vocab", dims::VOCAB, self.vocab),
        ]
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn changes_shapes(&self) -> bool {
        self.missing().len() < self.shapes().len()
    }

    /// The flags for shapes that were not given.
    pub(crate) fn missing(&self) -> Vec<&'static str> {
        let missing = self.shapes().into_iter().filter(|(.., typed)| typed.is_none());
        missing.map(|(flag, ..)| flag).collect()
    }

    pub(in crate::model) fn applied_to(&self, config: &Object) -> Result<Object> {
        if let (Some(heads), Some(kv_heads)) = (self.heads, self.kv_heads)
            && !heads.is_multiple_of(kv_heads)
        {
            return Err(usage!("--kv-heads {kv_heads} does not divide --heads {heads}"));
        }
        if self.heads.zip(self.hidden).is_some_and(|(heads, hidden)| heads > hidden) {
            return Err(usage!("--heads cannot be more than --hidden"));
        }
        let mut config = Config::new(config).flattened();
        for (keys, typed) in
            self.shapes().into_iter().filter_map(|(_, keys, typed)| Some((keys, typed?)))
        {
            config.insert(keys[0].to_owned(), typed.into());
        }
        check_heads(&config)?;
        Ok(config)
    }

    /// The config of a Llama-like model with these dimensions, and usual ones for the rest.
    pub(in crate::model) fn as_config(&self, caveats: &mut Caveats) -> Result<Object> {
        let parameters = self.parameters.map(|count| count as f64);
        let hidden = match (self.hidden, self.layers, parameters) {
            (Some(hidden), ..) => hidden,
            (None, layers, Some(parameters)) => {
                let free = (parameters * HIDDEN_PER_LAYER / LAYER_SQUARES).cbrt();
                let hidden = layers
                    .map_or(free, |layers| (parameters / LAYER_SQUARES / layers as f64).sqrt());
                // Whole quantization blocks.
                (hidden / 256.0).round().max(1.0) as u64 * 256
            }
            _ => return Err(not_enough_dimensions()),
        };
        let square = hidden as f64 * hidden as f64;
        let by_count = parameters
            .map(|count| (count / LAYER_SQUARES / square).round().clamp(1.0, 1000.0) as u64);
        let layers = self.layers.or(by_count).ok_or_else(not_enough_dimensions)?;
        let heads = self.heads.unwrap_or((hidden / TYPICAL_HEAD_DIM).max(1));
        // The embedding and the head are seldom more than a quarter of a model.
        let vocab = self
            .parameters
            .map_or(TYPICAL_VOCAB, |count| (count / 8 / hidden).clamp(1, TYPICAL_VOCAB));
        let usual = json!({
            "model_type": "llama",
            "max_position_embeddings": null,
            "num_hidden_layers": layers,
            "hidden_size": hidden,
            "num_attention_heads": heads,
            "num_key_value_heads": heads.min(TYPICAL_KV_HEADS),
            "intermediate_size": ((hidden as f64 * MLP_PER_HIDDEN) as u64).next_multiple_of(256),
            "vocab_size": vocab,
        });
        self.flag_guesses(caveats);
        self.applied_to(usual.as_object().unwrap_or(&Object::new()))
    }

    fn flag_guesses(&self, caveats: &mut Caveats) {
        let missing = self.missing();
        let why = format!("usual values stand for {}, which were not given", missing.join(", "));
        if [self.layers, self.hidden, self.heads, self.kv_heads].contains(&None) {
            caveats.cache_assumed(&why);
        }
        if self.parameters.is_none() && !missing.is_empty() {
            caveats.weights_assumed(&why);
        }
        if self.vocab.is_none() || self.intermediate.is_none() {
            caveats.compute_assumed("it depends on --vocab and --intermediate");
        }
    }
}

/// A typed count of heads must also agree with the one that the model keeps.
fn check_heads(config: &Object) -> Result<()> {
    let config = Config::new(config);
    let count = |keys| config.settings().count(keys);
    match (count(dims::HEADS), count(dims::KV_HEADS)) {
        (Some(heads), Some(kv_heads)) if kv_heads > heads => {
            Err(usage!("the model would have {kv_heads} KV heads and only {heads} attention heads")
                .with_hint("lower --kv-heads, or raise --heads"))
        }
        _ => Ok(()),
    }
}

fn not_enough_dimensions() -> Error {
    usage!("the typed dimensions do not give a size")
        .with_hint("add --params, or both --layers and --hidden")
}
