//! The options that vLLM and SGLang both take.

use crate::error::Result;
use crate::options::workload::DRAFT_TOKENS;
use crate::options::{NamedOption, Options, values};
use crate::quant::WeightFormat;

pub(in crate::engine) const TENSOR_PARALLEL: NamedOption<usize> = NamedOption::new(
    "tensor-parallel",
    "N",
    "Fix the GPUs that share each layer",
    values::gpu_count,
)
.aliases(&["tp"])
.hidden_aliases(&["tensor-parallel-size", "tp-size"]);

pub(in crate::engine) const PIPELINE_PARALLEL: NamedOption<usize> =
    NamedOption::new("pipeline-parallel", "N", "Fix the pipeline's stages", values::gpu_count)
        .aliases(&["pp"])
        .hidden_aliases(&["pipeline-parallel-size", "pp-size"]);

pub(in crate::engine) const DATA_PARALLEL: NamedOption<usize> = NamedOption::new(
    "data-parallel",
    "N",
    "Replicas, each with its own KV pool [default: 1]",
    values::gpu_count,
)
.aliases(&["dp"])
.hidden_aliases(&["data-parallel-size", "dp-size"]);

pub(in crate::engine) const EXPERT_PARALLEL: NamedOption<bool> =
    NamedOption::switch("expert-parallel", "Give each GPU whole experts, not a slice of each")
        .hidden_aliases(&["enable-expert-parallel", "ep"]);

/// Only SGLang takes it. It is declared here because it changes the layout.
pub(in crate::engine) const DP_ATTENTION: NamedOption<bool> = NamedOption::switch(
    "dp-attention",
    "Replicate only attention --data-parallel times, within the tensor-parallel GPUs",
)
.hidden_aliases(&["enable-dp-attention"]);

pub(in crate::engine) use crate::engine::options::AVERAGE_CONTEXT;

pub(in crate::engine) const NO_PREFIX_CACHING: NamedOption<bool> = NamedOption::switch(
    "no-prefix-caching",
    "Keep no prefixes, and so fewer copies of a recurrent state",
)
.hidden_aliases(&["no-enable-prefix-caching", "disable-radix-cache"]);

/// What both engines are told, by options or by a pasted command.
#[derive(Clone, Debug, Default)]
pub(in crate::engine) struct ServingSettings {
    pub parallelism: Parallelism,
    pub draft_tokens: Option<u64>,
    /// `None` is the release's default.
    pub prefix_caching: Option<bool>,
    /// A command's `--dtype`, which a quantized checkpoint has beside its format.
    pub dtype: Option<WeightFormat>,
    /// A command's `--quantization`. All but `fp8` need a checkpoint that is in that format.
    pub quantization: Option<String>,
    pub trusts_remote_code: bool,
}

/// The parallelism that was asked for. A size that is `None` is left to the search.
#[derive(Clone, Copy, Debug)]
pub(in crate::engine) struct Parallelism {
    pub tensor: Option<usize>,
    pub pipeline: Option<usize>,
    pub data: usize,
    pub expert: bool,
    pub dp_attention: bool,
}

impl Default for Parallelism {
    fn default() -> Self {
        Self { tensor: None, pipeline: None, data: 1, expert: false, dp_attention: false }
    }
}

impl ServingSettings {
    pub(in crate::engine) fn read(options: &Options) -> Result<Self> {
        let data = options.get(&DATA_PARALLEL)?.unwrap_or(1);
        Ok(Self {
            parallelism: Parallelism {
                tensor: options.get(&TENSOR_PARALLEL)?,
                pipeline: options.get(&PIPELINE_PARALLEL)?,
                data,
                expert: options.is_on(&EXPERT_PARALLEL),
                dp_attention: options.is_on(&DP_ATTENTION) && data > 1,
            },
            draft_tokens: options.get(&DRAFT_TOKENS)?,
            prefix_caching: options.is_on(&NO_PREFIX_CACHING).then_some(false),
            ..Self::default()
        })
    }
}
