//! Where a command puts the layers, the tensors and the cache.

use crate::engine::flags::Arguments;
use crate::engine::llama_cpp::settings::{
    self, DEVICE, FIT_TARGET, LlamaSettings, SplitMode, TENSOR_SPLIT,
};

/// `LLAMA_MAX_LAYERS`.
const MAX_LAYERS: u64 = 512;
/// What `--gpu-layers all` gives.
const ALL: usize = usize::MAX;

pub(super) fn read(flags: &mut Arguments, settings: &mut LlamaSettings) {
    let by_tensor = flags.text("--split-mode").as_deref() == Some("tensor");
    settings.split_mode = if by_tensor { SplitMode::Tensor } else { SplitMode::Layer };
    let fits = flags.value("--fit", settings::on_or_off) != Some(false) && !by_tensor;
    settings.maps_file =
        flags.text("--load-mode").is_none_or(|mode| mode == "auto" || mode.contains("mmap"));
    // There may be a target for each GPU. The first is taken for all.
    let first = |list: &str| FIT_TARGET.parser()(list.split([',', '/']).next().unwrap_or_default());
    settings.fit_target = flags.value("--fit-target", first);
    settings.keeps_trained_context |= !fits;
    settings.gpu_layers = match flags.text("-ngl").as_deref() {
        None | Some("auto" | "-1") => (!fits).then_some(ALL),
        Some("all") => Some(ALL),
        Some(_) => flags.integer("-ngl").map(|layers| layers.try_into().unwrap_or(ALL)),
    };
    read_gpus(flags, settings);
    read_offload(flags, settings);
}

/// Which GPUs are used, and how the layers are split over them.
fn read_gpus(flags: &mut Arguments, settings: &mut LlamaSettings) {
    let names = flags.text("--device").unwrap_or_default();
    if names.contains("RPC") {
        return flags.unmodelled("--device RPC", Some("the layers are split over this rig's GPUs"));
    }
    settings.devices = flags.unless(&["none"], "--device", &DEVICE);
    let shares =
        flags.value("--tensor-split", |list| TENSOR_SPLIT.parser()(&list.replace('/', ",")));
    settings.tensor_split = shares.filter(|shares| shares.iter().any(|&share| share > 0.0));
    let mut has_none = names == "none";
    match flags.text("--split-mode").as_deref() {
        Some("none") => {
            // `-mg` counts among the devices that `-dev` leaves, and a negative one leaves none.
            let main = usize::try_from(flags.integer("--main-gpu").unwrap_or(0)).ok();
            let listed = main.and_then(|main| settings.devices.as_ref()?.get(main).copied());
            (settings.devices, settings.tensor_split) =
                (listed.or(main).map(|gpu| vec![gpu]), None);
            has_none |= main.is_none();
        }
        Some("row") => flags.unmodelled("--split-mode row", Some("the model is split by layers")),
        _ => {}
    }
    if has_none {
        (settings.gpu_layers, settings.devices) = (Some(0), None);
    }
}

/// The tensors and caches that stay in RAM although their layer is on a GPU.
fn read_offload(flags: &mut Arguments, settings: &mut LlamaSettings) {
    settings.kv_cache_in_ram = flags.switch("--kv-offload") == Some(false);
    if flags.switch("--op-offload") == Some(false) {
        let instead = "the compute buffer is sized for copies of the weights in RAM";
        flags.unmodelled("--no-op-offload", Some(instead));
    }
    // A count of zero overrides no tensor, and so leaves `--fit` on.
    let expert_layers = flags.positive("--n-cpu-moe").map(|layers| layers as usize);
    settings.cpu_moe = flags.is_on("--cpu-moe").then_some(ALL).or(expert_layers);

    let mut rules = flags.all("--override-tensor");
    let has_buffer =
        |rule: &str| rule.split_once('=').is_some_and(|it| it.1.starts_with(char::is_uppercase));
    if !rules.iter().flat_map(|list| list.split(',')).all(has_buffer) {
        let mended = Some(rules.join(",").replace("=cpu", "=CPU"))
            .filter(|it| it.split(',').all(has_buffer));
        rules = Vec::from_iter(mended.clone());
        flags.refuse_but_for(
            "--override-tensor",
            mended,
            "each rule ends in a buffer type, such as =CPU or =CUDA0",
        );
    }
    if let Some(layers) = flags.positive("--n-cpu-ffn") {
        rules.push(in_ram(layers, r"ffn_(up|down|gate)\."));
    }
    // The first rule that matches a tensor decides, and these two flags are such rules.
    let is_first = ["--cpu-moe", "--n-cpu-moe"].iter().any(|it| flags.precedes(it, "-ot"));
    if let Some(layers) = settings.cpu_moe.filter(|_| is_first) {
        rules.insert(0, in_ram(layers as u64, "ffn_.*exps"));
    }
    match rules.join(",").parse() {
        _ if rules.is_empty() => {}
        Ok(overrides) => settings.tensor_overrides = Some(overrides),
        // C++ has patterns that ours lack, such as those that look ahead.
        Err(why) => flags.unmodelled("--override-tensor", Some(&why)),
    }
}

/// The rule that keeps some tensors of the first layers in RAM.
fn in_ram(layers: u64, tensors: &str) -> String {
    let blocks: Vec<_> = (0..layers.min(MAX_LAYERS)).map(|block| block.to_string()).collect();
    format!(r"blk\.({})\.{tensors}=CPU", blocks.join("|"))
}
