//! The flags that only one engine has.

use super::values::{self, between, choice, up_to};
use crate::engine::{AttentionKernel, llama, vllm};
use crate::error::{Error, Result};
use crate::limits;
use crate::units::Bytes;

#[derive(clap::Args)]
#[command(next_help_heading = "llama.cpp")]
pub(super) struct LlamaFlags {
    /// Tokens in a micro-batch [default: 512]
    #[arg(long, alias = "ubatch-size", value_name = "N", value_parser = up_to(limits::BATCH))]
    ubatch: Option<u64>,
    /// Flash attention [default: on]
    #[arg(long, value_name = "on|off", value_parser = values::on_or_off)]
    flash_attn: Option<bool>,
    /// Give sliding layers a full-length cache
    #[arg(long)]
    swa_full: bool,
    /// One pool of context x batch for all sequences
    #[arg(long)]
    kv_unified: bool,
    /// Leave out a GGUF repository's projector
    #[arg(long)]
    no_mmproj: bool,
    /// Fix the layers on the cards (-ngl)
    #[arg(long, alias = "n-gpu-layers", value_name = "N", value_parser = values::layers)]
    gpu_layers: Option<usize>,
    /// Fix the layers whose experts stay in RAM
    #[arg(long, value_name = "N", value_parser = values::layers)]
    n_cpu_moe: Option<usize>,
    /// Fix each card's share of the layers, such as 3,1
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = between(0.0..=1e9))]
    tensor_split: Option<Vec<f64>>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "vLLM")]
pub(super) struct VllmFlags {
    /// The release whose defaults apply [default: 0.35]
    #[arg(long, value_name = "VERSION")]
    engine_version: Option<vllm::Version>,
    /// The share of each card that vLLM may use [default: the release's]
    #[arg(long, value_name = "SHARE", value_parser = between(0.01..=1.0))]
    gpu_memory_utilization: Option<f64>,
    /// The most sequences in a step [default: by the card's size]
    #[arg(long, value_name = "N", value_parser = up_to(limits::BATCH))]
    max_num_seqs: Option<u64>,
    /// The most tokens in a step [default: by the card's size]
    #[arg(long, value_name = "N", value_parser = up_to(limits::CONTEXT))]
    max_num_batched_tokens: Option<u64>,
    /// Capture no CUDA graphs
    #[arg(long)]
    enforce_eager: bool,
    /// Fix the cards that share each layer
    #[arg(long, alias = "tensor-parallel-size", value_name = "N", value_parser = values::cards)]
    tensor_parallel: Option<usize>,
    /// Fix the pipeline's stages
    #[arg(long, alias = "pipeline-parallel-size", value_name = "N", value_parser = values::cards)]
    pipeline_parallel: Option<usize>,
    /// Fix the GiB of each card's weights that stay in RAM
    #[arg(long, value_name = "GIB", value_parser = between(0.0..=1e6))]
    cpu_offload_gb: Option<f64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "transformers")]
pub(super) struct TransformersFlags {
    /// The attention kernel [default: sdpa]
    #[arg(long, value_name = "KERNEL", value_parser = choice::<AttentionKernel>(), ignore_case = true)]
    pub attention: Option<AttentionKernel>,
}

impl LlamaFlags {
    pub(super) fn options(&self) -> Result<llama::Options> {
        if self.tensor_split.as_ref().is_some_and(|shares| shares.iter().all(|&share| share == 0.0))
        {
            return Err(Error::usage("--tensor-split needs a share above zero"));
        }
        let Self {
            ubatch,
            flash_attn,
            swa_full,
            kv_unified,
            no_mmproj,
            gpu_layers,
            n_cpu_moe: cpu_moe,
            ..
        } = *self;
        let tensor_split = self.tensor_split.clone();
        Ok(llama::Options {
            ubatch,
            flash_attn,
            swa_full,
            kv_unified,
            no_mmproj,
            gpu_layers,
            cpu_moe,
            tensor_split,
        })
    }

    pub(super) fn first_given(&self) -> Option<&'static str> {
        first_given([
            (self.ubatch.is_some(), "--ubatch"),
            (self.flash_attn.is_some(), "--flash-attn"),
            (self.swa_full, "--swa-full"),
            (self.kv_unified, "--kv-unified"),
            (self.no_mmproj, "--no-mmproj"),
            (self.gpu_layers.is_some(), "--gpu-layers"),
            (self.n_cpu_moe.is_some(), "--n-cpu-moe"),
            (self.tensor_split.is_some(), "--tensor-split"),
        ])
    }
}

impl VllmFlags {
    pub(super) fn options(&self) -> vllm::Options {
        vllm::Options {
            version: self.engine_version,
            utilization: self.gpu_memory_utilization,
            max_num_seqs: self.max_num_seqs,
            max_num_batched_tokens: self.max_num_batched_tokens,
            enforce_eager: self.enforce_eager,
            tensor_parallel: self.tensor_parallel,
            pipeline_parallel: self.pipeline_parallel,
            cpu_offload: self.cpu_offload_gb.map(|gib| Bytes::gib(1).scaled(gib)),
        }
    }

    pub(super) fn first_given(&self) -> Option<&'static str> {
        first_given([
            (self.engine_version.is_some(), "--engine-version"),
            (self.gpu_memory_utilization.is_some(), "--gpu-memory-utilization"),
            (self.max_num_seqs.is_some(), "--max-num-seqs"),
            (self.max_num_batched_tokens.is_some(), "--max-num-batched-tokens"),
            (self.enforce_eager, "--enforce-eager"),
            (self.tensor_parallel.is_some(), "--tensor-parallel"),
            (self.pipeline_parallel.is_some(), "--pipeline-parallel"),
            (self.cpu_offload_gb.is_some(), "--cpu-offload-gb"),
        ])
    }
}

fn first_given<const N: usize>(flags: [(bool, &'static str); N]) -> Option<&'static str> {
    flags.into_iter().find_map(|(is_given, flag)| is_given.then_some(flag))
}
