//! The settings of a training run.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

use crate::engine::transformers::AttentionKernel;
use crate::units::{Bytes, Tokens};

/// All that decides a step's memory, apart from the batch size and the sharding.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct TrainSettings {
    pub method: Method,
    pub precision: Precision,
    pub optimizer: Optimizer,
    pub attention: AttentionKernel,
    pub checkpointing: bool,
    pub fused_loss: bool,
    /// `None` in full tuning.
    pub lora_rank: Option<u64>,
    pub lora_targets: Option<Targets>,
    pub context: Tokens,
    #[serde(skip)]
    pub trainer: Trainer,
    /// Whether the GPUs compute in bfloat16. Without it, 16 bits means float16.
    #[serde(skip)]
    pub has_bf16: bool,
}

/// The library that runs the training loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[derive(Serialize, JsonSchema, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum Trainer {
    /// transformers' own `Trainer`.
    #[default]
    #[serde(rename = "trainer")]
    #[strum(to_string = "trainer", serialize = "transformers")]
    Transformers,
    /// TRL's `SFTTrainer`.
    Trl,
    Unsloth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(Serialize, JsonSchema, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum Method {
    Full,
    Lora,
    Qlora,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(Serialize, JsonSchema, Display, EnumString, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub(crate) enum Precision {
    Fp32,
    /// float32 weights under 16-bit autocast.
    Mixed,
    /// bf16 weights, with no autocast.
    Bf16,
    Bf16Autocast,
    /// For adapters on a GPU without bfloat16. float16 weights cannot be trained themselves.
    Fp16Autocast,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[derive(Serialize, JsonSchema, Display, EnumString, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub(crate) enum Optimizer {
    /// PyTorch's fused AdamW.
    #[default]
    #[strum(to_string = "adamw", serialize = "adamw-torch-fused")]
    Adamw,
    /// PyTorch's plain AdamW, whose step takes one more copy of the trained weights.
    AdamwTorch,
    #[serde(rename = "adamw-8bit")]
    #[strum(to_string = "adamw-8bit", serialize = "adamw-bnb-8bit")]
    Adamw8bit,
    /// bitsandbytes pages a state out only once the GPU is full, so all of it is counted there.
    #[serde(rename = "paged-adamw-8bit")]
    #[strum(to_string = "paged-adamw-8bit")]
    PagedAdamw8bit,
    #[serde(rename = "paged-adamw-32bit")]
    #[strum(to_string = "paged-adamw-32bit")]
    PagedAdamw32bit,
    Sgd,
    SgdMomentum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(Serialize, JsonSchema, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum Sharding {
    Ddp,
    Zero1,
    Zero2,
    Zero3,
    #[strum(to_string = "fsdp", serialize = "full-shard")]
    Fsdp,
}

/// The modules that get a LoRA adapter.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(into = "String")]
#[schemars(with = "String")]
pub(crate) enum Targets {
    AllLinear,
    QueryAndValue,
    Named(Vec<String>),
}

impl TrainSettings {
    /// Unsloth's checkpointing moves each layer's input to RAM, unless the sequences are short.
    pub(super) fn offloads_activations(&self) -> bool {
        self.trainer == Trainer::Unsloth && self.checkpointing && self.context.get() >= 512
    }

    /// Whether the run computes in bfloat16, as against float16 or float32.
    pub(super) fn uses_bf16(&self) -> bool {
        self.precision.needs_bf16() || (self.precision == Precision::Mixed && self.has_bf16)
    }
}

impl Trainer {
    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Transformers => "Trainer",
            Self::Trl => "TRL",
            Self::Unsloth => "Unsloth",
        }
    }
}

impl Method {
    /// Its name in a sentence.
    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Full => "full fine-tuning",
            Self::Lora => "LoRA",
            Self::Qlora => "QLoRA",
        }
    }
}

impl Precision {
    pub(crate) fn weight_bytes(self) -> u64 {
        if matches!(self, Self::Fp32 | Self::Mixed) { 4 } else { 2 }
    }

    /// The bytes of a value that a matrix product takes.
    pub(crate) fn compute_bytes(self) -> u64 {
        if self == Self::Fp32 { 4 } else { 2 }
    }

    pub(super) fn autocasts(self) -> bool {
        matches!(self, Self::Mixed | Self::Bf16Autocast | Self::Fp16Autocast)
    }

    pub(super) fn needs_bf16(self) -> bool {
        matches!(self, Self::Bf16 | Self::Bf16Autocast)
    }

    /// 16-bit weights under autocast.
    pub(super) fn half(has_bf16: bool) -> Self {
        if has_bf16 { Self::Bf16Autocast } else { Self::Fp16Autocast }
    }
}

impl Optimizer {
    /// The values that it keeps for each parameter.
    pub(crate) fn moments(self) -> u64 {
        match self {
            Self::Sgd => 0,
            Self::SgdMomentum => 1,
            _ => 2,
        }
    }

    pub(super) fn is_8bit(self) -> bool {
        matches!(self, Self::Adamw8bit | Self::PagedAdamw8bit)
    }

    pub(super) fn state(self, parameters: u64, parameter_bytes: u64) -> Bytes {
        let values = Bytes::product(&[parameters, self.moments()]);
        match self {
            // bitsandbytes keeps a byte for each value, and a float for each block of 256.
            Self::Adamw8bit | Self::PagedAdamw8bit => values.scaled(1.0 + 4.0 / 256.0),
            Self::PagedAdamw32bit => values * 4,
            _ => values * parameter_bytes,
        }
    }
}

impl FromStr for Targets {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names: Vec<_> =
            text.split([',', ' ']).filter(|name| !name.is_empty()).map(str::to_owned).collect();
        match text.trim().to_lowercase().as_str() {
            "all-linear" | "all" => Ok(Self::AllLinear),
            "qv" => Ok(Self::QueryAndValue),
            _ if names.is_empty() => {
                Err("write all-linear, qv, or module names such as q_proj,v_proj".into())
            }
            _ => Ok(Self::Named(names)),
        }
    }
}

impl fmt::Display for Targets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AllLinear => f.write_str("all-linear"),
            Self::QueryAndValue => f.write_str("qv"),
            Self::Named(names) => f.write_str(&names.join(",")),
        }
    }
}

impl From<Targets> for String {
    fn from(targets: Targets) -> Self {
        targets.to_string()
    }
}
