//! SGLang's options.

use crate::engine::options::ENGINE_VERSION;
use crate::engine::serving::options::{
    AVERAGE_CONTEXT, DATA_PARALLEL, DP_ATTENTION, DRAFT_TOKENS, EXPERT_PARALLEL, NO_PREFIX_CACHING,
    PIPELINE_PARALLEL, ServingSettings, TENSOR_PARALLEL,
};
use crate::engine::{Stated, Workload};
use crate::error::Result;
use crate::limits;
use crate::options::workload::DRAFT;
use crate::options::{NamedOption, OptionList, values};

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

#[derive(Clone, Debug)]
pub(in crate::engine) struct SglangSettings {
    pub serving: ServingSettings,
    pub fraction: Option<f64>,
    pub chunk: Option<u64>,
    pub largest_graph: Option<u64>,
    pub running_requests: Option<u64>,
    pub has_decode_graphs: bool,
    pub has_prefill_graphs: bool,
    /// Whether images are taken; `None` is the model's default.
    pub multimodal: Option<bool>,
    pub page_size: Option<u64>,
}

impl SglangSettings {
    pub(super) fn read(workload: &Workload) -> Result<Self> {
        if let Some(Stated::Sglang(stated)) = workload.stated.as_deref() {
            return Ok(stated.clone());
        }
        let options = &workload.options;
        Ok(Self {
            serving: ServingSettings::read(options)?,
            fraction: options.get(&MEM_FRACTION_STATIC)?,
            chunk: options.get(&CHUNKED_PREFILL_SIZE)?,
            largest_graph: options.get(&CUDA_GRAPH_MAX_BS)?,
            running_requests: options.get(&MAX_RUNNING_REQUESTS)?,
            has_decode_graphs: true,
            has_prefill_graphs: true,
            multimodal: None,
            page_size: None,
        })
    }
}
