//! Warnings about a request, such as those for options that have no effect.

use super::checks::only_ollama_loads;
use super::model::LlamaModel;
use super::settings::{self, CacheTypes, MAX_SEQUENCES, cache_type_name};
use crate::caveat::Caveat;
use crate::engine::{CacheType, Workload};
use crate::hardware::Vendor;
use crate::model::{Kind, Place, Source};
use crate::options::AnyOption;
use crate::options::workload::DRAFT_TOKENS;
use crate::placement::Machine;
use crate::units::Tokens;

/// The warnings about a request that hold on any rig.
pub(super) fn of_request(llama: &LlamaModel, workload: &Workload) -> Vec<Caveat> {
    let (model, batch) = (llama.model, llama.batch);
    let mut warnings = options_without_effect(llama, workload);
    let has_towers = model.loaded().any(|tensor| tensor.place == Place::Tower);
    if has_towers && model.gguf_files.is_empty() {
        warnings.push(Caveat::TextOnly(
"llama.cpp's figures are for the text model; an image or audio projector is a file of its own",
        ));
    }
    if batch >= MAX_SEQUENCES && !workload.as_written {
        warnings.push(Caveat::Batch(batch));
    }
    if let Some(why) = only_ollama_loads(model) {
        let is_ollamas = model.origin.source == Source::Ollama;
        let advice = if is_ollamas { "leave out --engine" } else { "use --engine ollama" };
        warnings.push(Caveat::UnloadableFormat(format!("{why}; {advice}")));
    }
    warnings
}

fn options_without_effect(llama: &LlamaModel, workload: &Workload) -> Vec<Caveat> {
    use settings::*;
    let (model, options) = (llama.model, &workload.options);
    let has_attention = model.attentions().next().is_some();
    let has_kv_cache = has_attention && model.kind != Kind::Encoder;
    let has_projector = model.projector.is_some();
    let is_fixed = llama.settings.fixes_placement();
    let (no_kv_cache, no_window) =
        ("the model has no KV cache", "llama.cpp gives no layer of the model a sliding window");
    let moves_no_experts = model.dims.experts == 0 && llama.settings.cpu_moe != Some(0);
    let is_alone = llama.batch == 1 && llama.settings.server_slots.is_none();
    let (given, is_typed) = (&llama.settings, workload.stated.is_none());
    let is_in_ram = given.projector == ProjectorPlace::Ram || options.has(&NO_MMPROJ_OFFLOAD);
    let lacks_projector = !has_projector || given.projector == ProjectorPlace::NotLoaded;
    let cases: [(&dyn AnyOption, bool, &str); 12] = [
        (&N_CPU_MOE, given.cpu_moe.is_some() && moves_no_experts, "the model has no experts"),
        (
            &OVERRIDE_TENSOR,
            given.tensor_overrides.is_some()
                && !llama.overrides_any_tensor()
                && llama.pinned.is_empty(),
            "it moves no tensor of a layer",
        ),
        (&DRAFT_TOKENS, options.has(&DRAFT_TOKENS) && llama.draft.is_none(), "there is no --draft"),
        (&SWA_FULL, given.swa_full && !llama.has_sliding_layers(), no_window),
        (&KV_UNIFIED, given.kv_unified && is_alone, "there is one sequence"),
        (
            &FLASH_ATTN,
            options.has(&FLASH_ATTN) && !has_attention,
            "the model has no attention layers",
        ),
        (&CACHE_TYPE_K, options.has(&CACHE_TYPE_K) && !has_kv_cache, no_kv_cache),
        (&CACHE_TYPE_V, options.has(&CACHE_TYPE_V) && !has_kv_cache, no_kv_cache),
        (&NO_MMPROJ, options.has(&NO_MMPROJ) && !has_projector, "no projector file was found"),
        (&NO_MMPROJ_OFFLOAD, is_in_ram && lacks_projector, "no projector is loaded"),
        (
            &FIT_TARGET,
            given.fit_target.is_some() && (is_fixed || given.splits_tensors()) && is_typed,
            "other options fix the placement",
        ),
        (&FIT_CTX, options.has(&FIT_CTX), "only `explain` lets llama.cpp choose the context"),
    ];
    let idle = cases.into_iter().filter(|&(_, is_idle, _)| is_idle);
    let mut warnings: Vec<_> =
        idle.map(|(option, _, why)| Caveat::no_effect(option.info().name, why)).collect();
    let CacheTypes { keys, values } = llama.settings.cache_types;
    // A stored table records the default type, which must not draw a warning.
    if workload.cache_type.is_some_and(|kind| kind != CacheType::F16) && !has_attention {
        warnings.push(Caveat::no_effect("kv-type", no_kv_cache));
    } else if workload.cache_type.is_some_and(|kind| kind != keys && kind != values) {
        warnings.push(Caveat::no_effect("kv-type", "--cache-type-k and --cache-type-v replace it"));
    }
    if options.get(&FLASH_ATTN).ok().flatten() == Some(true) && !llama.settings.flash_attn() {
        warnings.push(Caveat::no_effect(
            FLASH_ATTN.name(),
            "llama.cpp turns it off for this architecture",
        ));
    }
    warnings
}

/// The warnings that depend on the rig or the context.
pub(super) fn on_rig(llama: &LlamaModel, context: Tokens, machine: &Machine) -> Vec<Caveat> {
    let (settings, gpus) = (&llama.settings, machine.budgets.len());
    let mut warnings = Vec::new();
    let tokens = context.get() * llama.batch;
    if settings.ubatch.is_some_and(|ubatch| ubatch > tokens) && !settings.as_written {
        warnings.push(Caveat::no_effect(
            "ubatch",
            format!("llama.cpp cuts it to the {tokens} tokens of the context"),
        ));
    }
    if machine.rig.is_cpu() {
        let given = [
            ("gpu-layers", settings.gpu_layers.is_some_and(|layers| layers > 0)),
            ("n-cpu-moe", settings.cpu_moe.is_some()),
            ("override-tensor", settings.tensor_overrides.is_some()),
            ("tensor-split", settings.tensor_split.is_some()),
            ("device", settings.devices.is_some()),
            ("no-kv-offload", settings.kv_cache_in_ram),
            ("fit-target", settings.fit_target.is_some()),
        ];
        let given = given.into_iter().filter(|(_, is_given)| *is_given);
        warnings.extend(given.map(|(name, _)| Caveat::no_effect(name, "the rig has no GPU")));
    } else if gpus == 1 && settings.tensor_split.is_some() {
        warnings.push(Caveat::no_effect("tensor-split", "one GPU is used"));
    }
    let is_left_out = |gpu| settings.devices.as_ref().is_some_and(|used| !used.contains(&gpu));
    let mut named = settings.tensor_overrides.iter().flat_map(|it| it.gpus());
    let has_layers_in_ram = settings.gpu_layers.is_some_and(|layers| layers < llama.layer_count());
    if named.any(|gpu| is_left_out(gpu) || settings.splits_tensors() || has_layers_in_ram) {
        warnings.push(Caveat::unmodelled(
            "--override-tensor to a GPU, beside layers in RAM, --device or a split by tensor,",
            "only the tensors themselves are counted there",
        ));
    }
    let is_cuda = machine.budgets.iter().any(|budget| budget.gpu.vendor == Some(Vendor::Nvidia));
    if is_cuda && settings.flash_attn() && !has_fast_cuda_kernel(settings.cache_types) {
        let CacheTypes { keys, values } = settings.cache_types;
        warnings.push(Caveat::SlowCacheType {
            keys: cache_type_name(keys),
            values: cache_type_name(values),
        });
    }
    warnings
}

/// The pairs that `fattn.cu` compiles without `GGML_CUDA_FA_ALL_QUANTS`. F32 is converted to F16.
fn has_fast_cuda_kernel(CacheTypes { keys, values }: CacheTypes) -> bool {
    use CacheType::{Bf16, F16, F32, Fp8, Q4_0, Q8_0};
    keys == values && [F32, F16, Bf16, Fp8, Q8_0, Q4_0].contains(&keys)
}
