//! SGLang's options.

use crate::engine::options::ENGINE_VERSION;
use crate::engine::serving::options::{
    AVERAGE_CONTEXT, DATA_PARALLEL, DP_ATTENTION, DRAFT_TOKENS, EXPERT_PARALLEL, NO_PREFIX_CACHING,
    PIPELINE_PARALLEL, TENSOR_PARALLEL,
};
use crate::error::Result;
use crate::limits;
use crate::options::workload::DRAFT;
use crate::options::{NamedOption, OptionList, Options, values};

pub(super) const MEM_FRACTION_STATIC: NamedOption<f64> = NamedOption::new(
    "mem-fraction-static",
    "SHARE",
    "The share of each GPU for weights and the KV pool [default: SGLang's, raised if need be]",
    |text| values::between(text, 0.01..=1.0),
);
pub(super) const CHUNKED_PREFILL_SIZE: NamedOption<u64> = NamedOption::up_to::<{ limits::CONTEXT }>(
    "chunked-prefill-size",
    "The most prompt tokens in a step [default: by the GPU's size]",
);
pub(super) const CUDA_GRAPH_MAX_BS: NamedOption<u64> = NamedOption::up_to::<{ limits::BATCH }>(
    "cuda-graph-max-bs",
    "The largest batch that has a CUDA graph [default: by the GPU's size]",
)
.hidden_aliases(&["cuda-graph-max-bs-decode"]);
pub(super) const MAX_RUNNING_REQUESTS: NamedOption<u64> =
    NamedOption::up_to::<{ limits::BATCH }>("max-running-requests", "The most sequences in a step");

pub(super) const OPTIONS: OptionList = &[
    &ENGINE_VERSION, &MEM_FRACTION_STATIC, &CHUNKED_PREFILL_SIZE, &CUDA_GRAPH_MAX_BS,
    &MAX_RUNNING_REQUESTS, &NO_PREFIX_CACHING, &TENSOR_PARALLEL, &PIPELINE_PARALLEL,
    &DATA_PARALLEL, &EXPERT_PARALLEL, &DP_ATTENTION, &AVERAGE_CONTEXT, &DRAFT, &DRAFT_TOKENS,
];

// The parser alone sets the options below, for what only a pasted command can say.

pub(super) const NO_DECODE_GRAPHS: NamedOption<bool> = NamedOption::switch("no-decode-graphs", "");
pub(super) const NO_PREFILL_GRAPHS: NamedOption<bool> =
    NamedOption::switch("no-prefill-graphs", "");
/// `--enable-multimodal`, for the models that are served as text by default.
pub(super) const MULTIMODAL: NamedOption<bool> = NamedOption::switch("multimodal", "");

#[derive(Clone, Debug)]
pub(super) struct SglangSettings {
    pub fraction: Option<f64>,
    pub chunk: Option<u64>,
    pub largest_graph: Option<u64>,
    pub running_requests: Option<u64>,
    pub has_decode_graphs: bool,
    pub has_prefill_graphs: bool,
    pub enables_multimodal: bool,
}

impl SglangSettings {
    pub(super) fn read(options: &Options) -> Result<Self> {
        Ok(Self {
            fraction: options.get(&MEM_FRACTION_STATIC)?,
            chunk: options.get(&CHUNKED_PREFILL_SIZE)?,
            largest_graph: options.get(&CUDA_GRAPH_MAX_BS)?,
            running_requests: options.get(&MAX_RUNNING_REQUESTS)?,
            has_decode_graphs: !options.is_on(&NO_DECODE_GRAPHS),
            has_prefill_graphs: !options.is_on(&NO_PREFILL_GRAPHS),
            enables_multimodal: options.is_on(&MULTIMODAL),
        })
    }
}
