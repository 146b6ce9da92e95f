//! A model and an engine's settings to memory on each card, and the command that launches it.

mod cache_type;
mod launch;
pub(crate) mod llama;
pub(crate) mod rules;
pub(crate) mod training;
pub(crate) mod transformers;
pub(crate) mod vllm;
mod weights;

use serde::Serialize;

pub(crate) use self::cache_type::CacheType;
use crate::units::Bytes;

/// A program that runs models.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(ascii_case_insensitive)]
#[non_exhaustive]
pub enum Engine {
    /// llama.cpp, which Ollama and LM Studio also run.
    #[serde(rename = "llama.cpp")]
    #[strum(to_string = "llama.cpp", serialize = "llama-cpp", serialize = "llamacpp")]
    LlamaCpp,
    /// vLLM.
    #[serde(rename = "vllm")]
    #[strum(to_string = "vLLM")]
    Vllm,
    /// Hugging Face transformers.
    #[serde(rename = "transformers")]
    #[strum(to_string = "transformers")]
    Transformers,
}

/// How transformers computes attention.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum AttentionKernel {
    #[default]
    Sdpa,
    Eager,
    Flash,
}

/// What an engine holds on one card.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    pub weights: Bytes,
    pub cache: Bytes,
    pub compute: Bytes,
    pub overhead: Bytes,
    /// What generating one token reads of it.
    pub read_per_token: Bytes,
}

impl Usage {
    pub(crate) fn total(&self) -> Bytes {
        self.weights + self.cache + self.compute + self.overhead
    }

    /// Adds what a layer brings.
    fn hold(&mut self, slot: &Self) {
        self.weights += slot.weights;
        self.cache += slot.cache;
        self.compute += slot.compute;
        self.read_per_token += slot.read_per_token;
    }
}

/// A model on one card that is large enough.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    pub card: Usage,
    /// Weights that stay off the card even then.
    pub host_weights: Bytes,
}

/// What lands where.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placement {
    pub cards: Vec<Usage>,
    pub host: Usage,
}

/// A model as a row of slots (its layers, then its output) that cards take consecutive runs of.
#[derive(Clone, Debug)]
pub(crate) struct Stack {
    /// The slots that go on cards.
    pub slots: Vec<Usage>,
    pub host: Usage,
    /// What a card holds beside its slots, by whether it is the first and whether it has the output.
    beside: [[Usage; 2]; 2],
}

impl Stack {
    fn new(slots: Vec<Usage>, host: Usage, beside: impl Fn(bool, bool) -> Usage) -> Self {
        Self {
            slots,
            host,
            beside: [false, true].map(|first| [false, true].map(|output| beside(first, output))),
        }
    }

    pub(crate) fn beside_slots(&self, card: usize, has_output: bool) -> Usage {
        self.beside[usize::from(card == 0)][usize::from(has_output)]
    }

    /// Gives each card its count of slots. One with none stays idle, unless it is the first.
    pub(crate) fn place(&self, counts: &[usize]) -> Placement {
        let mut slots = self.slots.iter();
        let cards = counts.iter().enumerate().map(|(card, &count)| {
            let has_output = count > 0 && count >= slots.len();
            let mut usage = if count > 0 || card == 0 {
                self.beside_slots(card, has_output)
            } else {
                Usage::default()
            };
            slots.by_ref().take(count).for_each(|slot| usage.hold(slot));
            usage
        });
        Placement { cards: cards.collect(), host: self.host }
    }

    fn on_one_card(&self) -> Usage {
        self.place(&[self.slots.len()]).cards[0]
    }
}
