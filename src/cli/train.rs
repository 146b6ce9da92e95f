//! `vram-fit train`.

use super::model_flags::ModelFlags;
use super::output::OutputFlags;
use super::sizing_flags::{CatalogFlag, WorkFlags};
use super::values::{choice, up_to};
use crate::engine::AttentionKernel;
use crate::engine::training::{Method, Optimizer, Precision, Sharding, Targets};
use crate::error::Result;
use crate::fit::{Query, training};

const LARGEST_RANK: u64 = 1 << 16;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    catalog: CatalogFlag,
    #[command(flatten)]
    step: StepFlags,
    /// What learns [default: all three, side by side]
    #[arg(long, value_parser = choice::<Method>(), ignore_case = true)]
    method: Option<Method>,
    /// The attention kernel
    #[arg(long, value_name = "KERNEL", default_value = "sdpa", value_parser = choice::<AttentionKernel>(), ignore_case = true)]
    attention: AttentionKernel,
    /// Recompute each layer in the backward pass
    #[arg(long, alias = "gradient-checkpointing")]
    checkpointing: bool,
    /// Compute the loss in chunks, as Liger does
    #[arg(long)]
    fused_loss: bool,
    /// The adapters' rank [default: 16]
    #[arg(long, value_name = "N", value_parser = up_to(LARGEST_RANK))]
    lora_rank: Option<u64>,
    /// all-linear, qv, or module names [default: all-linear]
    #[arg(long, value_name = "LIST")]
    lora_targets: Option<Targets>,
    /// How several cards share the work [default: ddp if that fits, else fsdp]
    #[arg(long, value_parser = choice::<Sharding>(), ignore_case = true)]
    sharding: Option<Sharding>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    output: OutputFlags,
}

/// What `rules` shares with `train`.
#[derive(clap::Args)]
#[command(next_help_heading = "Training")]
pub(super) struct StepFlags {
    /// mixed is fp32 weights under bf16 autocast [default: mixed; bf16-autocast for LoRA]
    #[arg(long, value_parser = choice::<Precision>(), ignore_case = true)]
    precision: Option<Precision>,
    /// The optimizer
    #[arg(long, default_value = "adamw", value_parser = choice::<Optimizer>(), ignore_case = true)]
    optimizer: Optimizer,
}

impl StepFlags {
    pub(super) fn options(&self) -> training::Options {
        training::Options {
            precision: self.precision,
            optimizer: self.optimizer,
            ..training::Options::default()
        }
    }
}

pub(super) fn run(args: &Args) -> Result<()> {
    let query = Query { attention: args.attention, ..args.work.query(&args.catalog.read()?)? };
    let options = training::Options {
        method: args.method,
        checkpointing: args.checkpointing,
        fused_loss: args.fused_loss,
        lora_rank: args.lora_rank,
        lora_targets: args.lora_targets.clone(),
        sharding: args.sharding,
        ..args.step.options()
    };
    args.output.show(&training::estimate(&args.model.load(&[])?, &query, &options)?)
}
