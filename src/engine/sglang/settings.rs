//! SGLang's options.

use super::release::Release;
use crate::engine::options::ENGINE_VERSION;
use crate::engine::serving::options::{
    AVERAGE_CONTEXT, DATA_PARALLEL, DP_ATTENTION, EXPERT_PARALLEL, NO_PREFIX_CACHING,
    PIPELINE_PARALLEL, ServingSettings, TENSOR_PARALLEL,
};
use crate::engine::{CacheType, Stated, Workload};
use crate::error::{Error, Result};
use crate::limits;
use crate::options::workload::{DRAFT, DRAFT_TOKENS};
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

pub(super) const MAX_MAMBA_CACHE_SIZE: NamedOption<u64> = NamedOption::up_to::<{ limits::BATCH }>(
    "max-mamba-cache-size",
    "Fix the slots of recurrent state, of which a running request takes up to 5",
);
pub(super) const MAMBA_FULL_MEMORY_RATIO: NamedOption<f64> = NamedOption::new(
    "mamba-full-memory-ratio",
    "RATIO",
    "The recurrent state's memory for each byte of KV cache [default: 0.9]",
    |text| values::between(text, 0.001..=1000.0),
);
pub(super) const MAMBA_SSM_DTYPE: NamedOption<CacheType> = NamedOption::new(
    "mamba-ssm-dtype",
    "TYPE",
    "The type of the recurrent state [default: the config's, or float32]",
    |text| {
        text.parse()
            .ok()
            .filter(|it: &CacheType| !it.is_quantized())
            .ok_or_else(|| "write float32, bfloat16 or float16".into())
    },
);
pub(super) const SWA_FULL_TOKENS_RATIO: NamedOption<f64> = NamedOption::new(
    "swa-full-tokens-ratio",
    "SHARE",
    "The sliding layers' pool, as a share of the full layers' tokens [default: 0.8]",
    |text| values::between(text, 0.001..=1.0),
);

pub(super) const OPTIONS: OptionList = &[
    &ENGINE_VERSION, &MEM_FRACTION_STATIC, &CHUNKED_PREFILL_SIZE, &CUDA_GRAPH_MAX_BS,
    &MAX_RUNNING_REQUESTS, &NO_PREFIX_CACHING, &TENSOR_PARALLEL, &PIPELINE_PARALLEL,
    &DATA_PARALLEL, &EXPERT_PARALLEL, &DP_ATTENTION, &AVERAGE_CONTEXT, &DRAFT, &DRAFT_TOKENS,
    &MAX_MAMBA_CACHE_SIZE, &MAMBA_FULL_MEMORY_RATIO, &MAMBA_SSM_DTYPE, &SWA_FULL_TOKENS_RATIO,
];

#[derive(Clone, Debug)]
pub(in crate::engine) struct SglangSettings {
    pub(super) release: Release,
    pub serving: ServingSettings,
    pub hybrid: HybridSettings,
    pub max_total_tokens: Option<u64>,
    /// A context over the limit that SGLang finds in the config is taken.
    pub allows_longer: bool,
    /// Whether attention runs on AITER; `None` is the default for the GPU and the model.
    pub uses_aiter: Option<bool>,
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

/// How the pool is divided where layers slide or recur. What is `None` is SGLang's default.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::engine) struct HybridSettings {
    pub state_slots: Option<u64>,
    pub state_ratio: Option<f64>,
    pub state_type: Option<CacheType>,
    /// Prefix caching keeps further copies of each state, so that batches can overlap.
    pub has_extra_buffer: Option<bool>,
    pub windowed_share: Option<f64>,
    /// Sliding layers share the full layers' pool, and keep every token.
    pub has_one_pool: bool,
}

impl SglangSettings {
    pub(super) fn read(workload: &Workload) -> Result<Self> {
        if let Some(Stated::Sglang(stated)) = workload.stated.as_deref() {
            return Ok(stated.clone());
        }
        let options = &workload.options;
        let release = options.get(&ENGINE_VERSION)?.map(|it| it.parse()).transpose();
        Ok(Self {
            release: release.map_err(Error::usage)?.unwrap_or(Release::MODELLED),
            serving: ServingSettings::read(options)?,
            hybrid: HybridSettings {
                state_slots: options.get(&MAX_MAMBA_CACHE_SIZE)?,
                state_ratio: options.get(&MAMBA_FULL_MEMORY_RATIO)?,
                state_type: options.get(&MAMBA_SSM_DTYPE)?,
                windowed_share: options.get(&SWA_FULL_TOKENS_RATIO)?,
                ..HybridSettings::default()
            },
            max_total_tokens: None,
            allows_longer: false,
            uses_aiter: None,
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
