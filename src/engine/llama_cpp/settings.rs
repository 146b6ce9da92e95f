//! llama.cpp's options.

use super::builds::Build;
use super::tensor_overrides::{TensorOverrides, gpu_number};
use crate::engine::options::ENGINE_VERSION;
use crate::engine::{CacheType, Stated, Workload};
use crate::error::{Error, Result, usage};
use crate::limits;
use crate::options::workload::{DRAFT, DRAFT_TOKENS, MMPROJ};
use crate::options::{NamedOption, OptionList, values};
use crate::units::{Bytes, Tokens};

pub(super) const DEFAULT_UBATCH: u64 = 512;
/// `-b`, to which llama.cpp cuts the micro-batch down.
pub(super) const DEFAULT_LOGICAL_BATCH: u64 = 2048;
/// `LLAMA_MAX_SEQ`.
pub(in crate::engine) const MAX_SEQUENCES: u64 = 256;
/// What `--fit` leaves free on each GPU.
pub(in crate::engine) const DEFAULT_FIT_TARGET: Bytes = Bytes::mib(1024);
/// Without `-np`, `llama-server` runs this many sequences on one unified KV cache.
pub(super) const DEFAULT_SERVER_SLOTS: u64 = 4;

/// The first quantized one is the one that advice offers.
pub(in crate::engine) const CACHE_TYPES: &[CacheType] = {
    use CacheType::{Bf16, F16, F32, Iq4Nl, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0};
    &[F32, F16, Bf16, Q8_0, Q5_1, Q5_0, Q4_1, Q4_0, Iq4Nl]
};

pub(in crate::engine) const UBATCH: NamedOption<u64> =
    NamedOption::up_to::<{ limits::BATCH }>("ubatch", "Tokens in a micro-batch [default: 512]")
        .hidden_aliases(&["ubatch-size"]);
pub(in crate::engine) const FLASH_ATTN: NamedOption<bool> =
    NamedOption::new("flash-attn", "on|off", "Flash attention [default: on]", on_or_off);
pub(super) const CACHE_TYPE_K: NamedOption<CacheType> =
    NamedOption::new("cache-type-k", "TYPE", "The type of the cached keys alone", cache_type);
pub(super) const CACHE_TYPE_V: NamedOption<CacheType> =
    NamedOption::new("cache-type-v", "TYPE", "The type of the cached values alone", cache_type);
pub(super) const SWA_FULL: NamedOption<bool> =
    NamedOption::switch("swa-full", "Give sliding-window layers a full-length KV cache");
pub(super) const KV_UNIFIED: NamedOption<bool> =
    NamedOption::switch("kv-unified", "One KV cache of context x batch for all sequences");
pub(super) const NO_KV_OFFLOAD: NamedOption<bool> =
    NamedOption::switch("no-kv-offload", "Keep the KV cache in RAM");
pub(super) const NO_MMPROJ: NamedOption<bool> =
    NamedOption::switch("no-mmproj", "Leave out a GGUF repository's projector");
pub(super) const NO_MMPROJ_OFFLOAD: NamedOption<bool> =
    NamedOption::switch("no-mmproj-offload", "Keep the projector in RAM");
pub(in crate::engine) const GPU_LAYERS: NamedOption<usize> =
    NamedOption::new("gpu-layers", "N", "Fix the layers on the GPUs (-ngl)", layer_count)
        .hidden_aliases(&["n-gpu-layers"]);
pub(super) const N_CPU_MOE: NamedOption<usize> =
    NamedOption::new("n-cpu-moe", "N", "Fix the layers whose experts stay in RAM", layer_count);
pub(super) const OVERRIDE_TENSOR: NamedOption<TensorOverrides> = NamedOption::new(
    "override-tensor",
    "REGEX=CPU",
    "Put the tensors with matching GGUF names in RAM, or on a GPU such as CUDA1 (-ot)",
    str::parse,
)
.list();
pub(super) const TENSOR_SPLIT: NamedOption<Vec<f64>> = NamedOption::new(
    "tensor-split",
    "LIST",
    "Fix each GPU's share of the model, such as 3,1",
    |text| values::list(text, |share| values::between(share, 0.0..=1e9)),
)
.list();
pub(super) const SPLIT_MODE: NamedOption<SplitMode> = NamedOption::new(
    "split-mode",
    "layer|tensor",
    "Deal whole layers to the GPUs, or a part of every layer (-sm) [default: layer]",
    |text| text.parse().map_err(|_| "write layer or tensor".into()),
);
pub(super) const DEVICE: NamedOption<Vec<usize>> =
    NamedOption::new("device", "LIST", "Use only these GPUs of the rig, such as 0,2", |text| {
        values::list(text, device_index)
    })
    .list();
pub(in crate::engine) const FIT_TARGET: NamedOption<Bytes> = NamedOption::new(
    "fit-target",
    "MIB",
    "Place layers as llama.cpp's --fit does, leaving this much free on each GPU",
    |text| values::between(text, 0.0..=1e9).map(|mib| Bytes::mib(mib as u64)),
);
pub(super) const FIT_CTX: NamedOption<Tokens> = NamedOption::new(
    "fit-ctx",
    "N",
    "The least that --fit shortens an explained command's context to [default: 4096]",
    str::parse,
);

pub(super) const OPTIONS: OptionList = &[
    &UBATCH, &FLASH_ATTN, &CACHE_TYPE_K, &CACHE_TYPE_V, &SWA_FULL, &KV_UNIFIED, &NO_KV_OFFLOAD,
    &MMPROJ, &NO_MMPROJ, &NO_MMPROJ_OFFLOAD, &GPU_LAYERS, &N_CPU_MOE, &OVERRIDE_TENSOR,
    &TENSOR_SPLIT, &SPLIT_MODE, &DEVICE, &FIT_TARGET, &FIT_CTX, &ENGINE_VERSION, &DRAFT,
    &DRAFT_TOKENS,
];

/// How llama.cpp is started. The default is one sequence's worth of its own defaults.
#[derive(Clone, Debug, Default)]
pub(in crate::engine) struct LlamaSettings {
    pub build: Build,
    pub ubatch: Option<u64>,
    pub flash_attn: Option<bool>,
    pub cache_types: CacheTypes,
    pub swa_full: bool,
    pub kv_unified: bool,
    /// The sequences that share a unified KV cache, if they are more than it is sized for.
    pub server_slots: Option<u64>,
    pub kv_cache_in_ram: bool,
    pub projector: ProjectorPlace,
    /// Size a checkpoint's towers as an F16 projector, as Ollama would have them.
    pub towers_as_projector: bool,
    /// Speculate with the model's own multi-token-prediction layer.
    pub drafts_with_mtp: bool,
    /// `--spec-draft-n-max`.
    pub drafted_tokens: Option<u64>,
    pub gpu_layers: Option<usize>,
    pub cpu_moe: Option<usize>,
    pub tensor_overrides: Option<TensorOverrides>,
    pub tensor_split: Option<Vec<f64>>,
    pub split_mode: SplitMode,
    /// A pasted command leaves the file mapped into memory.
    pub maps_file: bool,
    /// The GPUs to use, by their position in the rig.
    pub devices: Option<Vec<usize>>,
    pub fit_target: Option<Bytes>,
    pub fit_min_context: Option<Tokens>,
    /// `--fit` may not shorten the context, as under `-c 0`.
    pub keeps_trained_context: bool,
    /// They come from a pasted command, so llama.cpp decides what they leave open.
    pub as_written: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub(in crate::engine) enum SplitMode {
    #[default]
    Layer,
    Tensor,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::engine) enum ProjectorPlace {
    #[default]
    Gpu,
    Ram,
    NotLoaded,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::engine) struct CacheTypes {
    pub keys: CacheType,
    pub values: CacheType,
}

impl CacheTypes {
    pub(in crate::engine) fn both(kind: CacheType) -> Self {
        Self { keys: kind, values: kind }
    }
}

impl Default for CacheTypes {
    fn default() -> Self {
        Self::both(CacheType::F16)
    }
}

impl LlamaSettings {
    pub(super) fn read(workload: &Workload) -> Result<Self> {
        let options = &workload.options;
        let drafts_with_mtp =
            options.text(DRAFT.name()).is_some_and(|it| it.eq_ignore_ascii_case("mtp"));
        if let Some(Stated::LlamaCpp(stated)) = workload.stated.as_deref() {
            let mut settings =
                Self { drafts_with_mtp, as_written: workload.as_written, ..stated.clone() };
            // A printed command has `-np`, since the default slots take more memory in some models.
            if !workload.as_written && settings.server_slots.take().is_some() {
                settings.kv_unified = false;
            }
            settings.maps_file &= workload.as_written;
            return Ok(settings);
        }
        let tensor_split = options.get(&TENSOR_SPLIT)?;
        if tensor_split.as_ref().is_some_and(|shares| shares.iter().all(|&share| share == 0.0)) {
            return Err(usage!("--tensor-split needs a share above zero"));
        }
        let build = options.text(ENGINE_VERSION.name()).map(Build::named).transpose();
        let both = workload.cache_type.unwrap_or(CacheType::F16);

        let projector = match (options.is_on(&NO_MMPROJ), options.is_on(&NO_MMPROJ_OFFLOAD)) {
            (true, _) => ProjectorPlace::NotLoaded,
            (false, true) => ProjectorPlace::Ram,
            (false, false) => ProjectorPlace::Gpu,
        };
        Ok(Self {
            build: build.map_err(Error::usage)?.unwrap_or_default(),
            ubatch: options.get(&UBATCH)?,
            flash_attn: options.get(&FLASH_ATTN)?,
            cache_types: CacheTypes {
                keys: options.get(&CACHE_TYPE_K)?.unwrap_or(both),
                values: options.get(&CACHE_TYPE_V)?.unwrap_or(both),
            },
            swa_full: options.is_on(&SWA_FULL),
            kv_unified: options.is_on(&KV_UNIFIED),
            kv_cache_in_ram: options.is_on(&NO_KV_OFFLOAD),
            projector,
            drafts_with_mtp,
            drafted_tokens: options.get(&DRAFT_TOKENS)?,
            gpu_layers: options.get(&GPU_LAYERS)?,
            cpu_moe: options.get(&N_CPU_MOE)?,
            tensor_overrides: options.get(&OVERRIDE_TENSOR)?,
            tensor_split,
            split_mode: options.get(&SPLIT_MODE)?.unwrap_or_default(),
            devices: options.get(&DEVICE)?,
            fit_target: options.get(&FIT_TARGET)?,
            fit_min_context: options.get(&FIT_CTX)?,
            ..Self::default()
        })
    }

    pub(super) fn flash_attn(&self) -> bool {
        self.flash_attn.unwrap_or(true)
    }

    pub(super) fn splits_tensors(&self) -> bool {
        self.split_mode == SplitMode::Tensor
    }

    /// `-ts` for this many GPUs. llama.cpp pads or cuts it, and ignores it if all that is left is zero.
    pub(super) fn shares(&self, gpus: usize) -> Option<Vec<f64>> {
        let mut shares = self.tensor_split.clone()?;
        shares.resize(gpus, 0.0);
        shares.iter().any(|&share| share > 0.0).then_some(shares)
    }

    /// Whether the user has chosen where tensors go, which also turns llama.cpp's `--fit` off.
    pub(super) fn fixes_placement(&self) -> bool {
        self.gpu_layers.is_some()
            || self.cpu_moe.is_some()
            || self.tensor_overrides.is_some()
            || self.tensor_split.is_some()
    }
}

/// A cache type as `-ctk` takes it.
pub(super) fn cache_type_name(kind: CacheType) -> String {
    if kind == CacheType::Fp8 { "f8_e4m3".into() } else { kind.to_string() }
}

pub(super) fn cache_type(text: &str) -> Result<CacheType, String> {
    let known = || CACHE_TYPES.iter().copied().chain([CacheType::Fp8]);
    let is_meant = |&kind: &CacheType| {
        text.parse() == Ok(kind) || text.eq_ignore_ascii_case(&cache_type_name(kind))
    };
    known().find(is_meant).ok_or_else(|| {
        format!("the types are {}", known().map(cache_type_name).collect::<Vec<_>>().join(", "))
    })
}

pub(super) fn on_or_off(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "on" | "true" | "enabled" | "auto" | "1" => Ok(true),
        "off" | "false" | "disabled" | "0" => Ok(false),
        _ => Err("write on or off".into()),
    }
}

fn layer_count(text: &str) -> Result<usize, String> {
    if text.eq_ignore_ascii_case("all") {
        return Ok(usize::MAX);
    }
    text.parse().map_err(|_| "write a number of layers, or all".into())
}

/// `1`, or llama.cpp's name for the device, such as `CUDA1`.
fn device_index(text: &str) -> Result<usize, String> {
    gpu_number(text).ok_or_else(|| "write the GPUs' numbers, counting from 0".into())
}
