//! The options of `train`.

use super::settings::{Method, Optimizer, Precision, Sharding, Targets, Trainer};
use crate::engine::transformers::ATTENTION;
use crate::options::{NamedOption, OptionList};

const LARGEST_RANK: u64 = 1 << 16;

pub(super) const TRAINER: NamedOption<Trainer> = NamedOption::choice(
    "trainer",
    "LIBRARY",
    "Whose defaults to take: transformers' Trainer, TRL or Unsloth [default: trainer]",
);
pub(super) const PRECISION: NamedOption<Precision> = NamedOption::choice(
    "precision",
    "PRECISION",
    "mixed is fp32 weights under 16-bit autocast [default: mixed; bf16-autocast for LoRA]",
);
pub(super) const OPTIMIZER: NamedOption<Optimizer> =
    NamedOption::choice("optimizer", "OPTIMIZER", "The optimizer [default: adamw]");
pub(crate) const METHOD: NamedOption<Method> = NamedOption::choice(
    "method",
    "METHOD",
    "Which weights are trained [default: all three, side by side]",
);
pub(super) const CHECKPOINTING: NamedOption<bool> =
    NamedOption::switch("checkpointing", "Recompute each layer in the backward pass")
        .hidden_aliases(&["gradient-checkpointing"]);
pub(super) const NO_CHECKPOINTING: NamedOption<bool> = NamedOption::switch(
    "no-checkpointing",
    "Turn off the checkpointing that TRL and Unsloth default to",
);
pub(super) const FUSED_LOSS: NamedOption<bool> =
    NamedOption::switch("fused-loss", "Compute the loss in chunks, as Liger does");
pub(super) const LORA_RANK: NamedOption<u64> =
    NamedOption::up_to::<LARGEST_RANK>("lora-rank", "The adapters' rank [default: 16]");
pub(super) const LORA_TARGETS: NamedOption<Targets> = NamedOption::new(
    "lora-targets",
    "LIST",
    "all-linear, qv, or module names [default: all-linear]",
    str::parse,
);
pub(super) const SHARDING: NamedOption<Sharding> = NamedOption::choice(
    "sharding",
    "SHARDING",
    "How several GPUs share the work [default: ddp if that fits, else fsdp]",
);

pub(crate) const OPTIONS: OptionList = &[
    &TRAINER, &PRECISION, &OPTIMIZER, &METHOD, &ATTENTION, &CHECKPOINTING, &NO_CHECKPOINTING,
    &FUSED_LOSS, &LORA_RANK, &LORA_TARGETS, &SHARDING,
];

/// The options that `rules` shares with `train`.
pub(crate) const STEP_OPTIONS: OptionList = &[&PRECISION, &OPTIMIZER];
