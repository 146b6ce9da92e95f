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
    NamedOption::choice("optimizer", "OPTIMIZER", "The optimizer [default: adamw]")
        .hidden_aliases(&["optim"]);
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
    NamedOption::switch("fused-loss", "Compute the loss in chunks, as Liger does")
        .hidden_aliases(&["use-liger-kernel"]);
pub(super) const LORA_RANK: NamedOption<u64> =
    NamedOption::up_to::<LARGEST_RANK>("lora-rank", "The adapters' rank [default: 16]")
        .hidden_aliases(&["lora-r"]);
pub(super) const LORA_TARGETS: NamedOption<Targets> = NamedOption::new(
    "lora-targets",
    "LIST",
    "all-linear, qv, or module names [default: all-linear]",
    str::parse,
)
.hidden_aliases(&["target-modules", "lora-target-modules"]);
pub(super) const SHARDING: NamedOption<Sharding> = NamedOption::choice(
    "sharding",
    "SHARDING",
    "How several GPUs share the work [default: ddp if that fits, else fsdp]",
);

pub(crate) const OPTIONS: OptionList = &[
    &TRAINER, &PRECISION, &OPTIMIZER, &METHOD, &ATTENTION, &CHECKPOINTING, &NO_CHECKPOINTING,
    &FUSED_LOSS, &LORA_RANK, &LORA_TARGETS, &SHARDING,
];

pub(super) const BF16: NamedOption<bool> =
    NamedOption::switch("bf16", "Autocast to bfloat16, as is the default where the GPU can");
pub(super) const FP16: NamedOption<bool> = NamedOption::switch("fp16", "Autocast to float16");
const USE_PEFT: NamedOption<bool> =
    NamedOption::switch("use-peft", "Train adapters: LoRA, or QLoRA where 4 bits are the default");
const LOAD_IN_4BIT: NamedOption<bool> =
    NamedOption::switch("load-in-4bit", "The same as --method qlora");
const FULL_FINETUNING: NamedOption<bool> =
    NamedOption::switch("full-finetuning", "The same as --method full");

// A switch that is given as false sets its opposite, which matters where a library's default is true.
pub(super) const NO_BF16: NamedOption<bool> =
    NamedOption::switch("no-bf16", "No autocast, unless --fp16");
const NO_PEFT: NamedOption<bool> = NamedOption::switch("no-use-peft", "No adapters");
const NO_4BIT: NamedOption<bool> = NamedOption::switch("no-load-in-4bit", "Not QLoRA");
const NO_FULL_FINETUNING: NamedOption<bool> =
    NamedOption::switch("no-full-finetuning", "Only adapters");

/// The switches of Trainer, TRL and Unsloth for what `OPTIONS` has values for.
pub(crate) const TRAINERS_SWITCHES: OptionList = &[
    &BF16, &NO_BF16, &FP16, &USE_PEFT, &NO_PEFT, &LOAD_IN_4BIT, &NO_4BIT, &FULL_FINETUNING,
    &NO_FULL_FINETUNING,
];

/// The methods that each of those leaves.
pub(super) const METHOD_SWITCHES: [(&NamedOption<bool>, &[Method]); 6] = [
    (&FULL_FINETUNING, &[Method::Full]),
    (&NO_FULL_FINETUNING, &[Method::Lora, Method::Qlora]),
    (&USE_PEFT, &[Method::Lora, Method::Qlora]),
    (&NO_PEFT, &[Method::Full]),
    (&LOAD_IN_4BIT, &[Method::Qlora]),
    (&NO_4BIT, &[Method::Full, Method::Lora]),
];

/// The options that `rules` shares with `train`.
pub(crate) const STEP_OPTIONS: OptionList = &[&PRECISION, &OPTIMIZER];
