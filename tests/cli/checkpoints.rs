//! Repositories as they are really published. Each is Llama 3.1 8B, whose figures are known.

use serde_json::{Value, json};

use crate::support::fixture::{self, Tensor};
use crate::support::repo::{File, Repo};
use crate::user::{User, assert_near, warning_codes};
use crate::{GIB, LLAMA_8B, LLAMA_8B_PARAMETERS};

const ASK: &str = "--engine transformers --quant bf16 --context 8k --gpu h100";
const INDEX: &str = "model.safetensors.index.json";

fn config_with(changes: Value) -> Value {
    let mut config = fixture::model(LLAMA_8B).unwrap()["config"].clone();
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    config
}

fn tensors() -> Vec<Tensor> {
    fixture::tensors_of(fixture::model(LLAMA_8B).unwrap())
}

/// From the Hub and from a folder alike. Returns the folder's report.
#[track_caller]
fn reads_as_the_8b(repo: Repo) -> Value {
    let user = User::with(repo);
    let [_, local] = ["a/model", "model"].map(|model| {
        let report = user.json(&format!("{model} {ASK}"));
        assert_eq!(report["model"]["parameters"], LLAMA_8B_PARAMETERS, "{model}");
        assert_eq!(report["estimates"][0]["cache_bytes"], GIB, "{model}");
        report
    });
    local
}

/// The 8B with each layer's matrices stored as `pack` says, from a module's name, rows and columns.
fn packed(config: Value, pack: impl Fn(&str, u64, u64) -> String) -> Repo {
    let tensors =
        tensors().into_iter().flat_map(|tensor| match tensor.name.strip_suffix("_proj.weight") {
            Some(module) => fixture::tensors(
                pack(&format!("{module}_proj"), tensor.shape[0], tensor.shape[1]).split(';'),
            ),
            None => vec![tensor],
        });
    Repo::configured(&config_with(config)).with_weights(&tensors.collect::<Vec<_>>(), 2)
}

#[test]
fn other_copies_of_the_weights_do_not_count() {
    let copy = File::safetensors(&tensors());
    let copies = [
        "consolidated.safetensors", "model.fp16.safetensors", "original/model.safetensors",
        "pytorch_model.bin",
    ];
    reads_as_the_8b(
        copies.iter().fold(Repo::of(LLAMA_8B, 3), |repo, path| repo.with(path, copy.clone())),
    );
}

#[test]
fn a_variant_alone_is_the_model() {
    reads_as_the_8b(
        Repo::configured(&config_with(json!({})))
            .with("model.fp16.safetensors", File::safetensors(&tensors())),
    );
}

#[test]
fn the_index_names_shards_with_odd_names() {
    let (all, repo) = (tensors(), Repo::configured(&config_with(json!({}))));
    let index = json!({"weight_map": {"a": "first part.safetensors", "b": "rest.safetensors"}});
    let repo = repo
        .with("first part.safetensors", File::safetensors(&all[..9]))
        .with("rest.safetensors", File::safetensors(&all[9..]));
    let user = User::with(
        repo.with(INDEX, index.to_string()).with("unrelated.safetensors", File::safetensors(&all)),
    );
    assert_eq!(user.json("inspect model")["model"]["parameters"], LLAMA_8B_PARAMETERS);
}

#[test]
fn a_stale_index_gives_way_to_the_shards_that_are_there() {
    let stale = Repo::of(LLAMA_8B, 5).files[INDEX].clone();
    let repo =
        Repo::of(LLAMA_8B, 3).with(INDEX, stale).with("extra.safetensors", File::safetensors(&[]));
    assert!(warning_codes(&reads_as_the_8b(repo)).contains(&"stale-index"));
}

#[test]
fn pickles_and_pointers_give_their_size_and_the_config_the_rest() {
    let (weights, config) =
        (File::safetensors(&tensors()), Repo::configured(&config_with(json!({}))));
    for (path, file) in [
        ("pytorch_model.bin", File::blank(weights.size)),
        ("model.safetensors", weights.as_lfs_pointer()),
    ] {
        let report = reads_as_the_8b(config.clone().with(path, file));
        assert_eq!(report["model"]["checkpoint_bytes"], weights.size);
        assert_eq!(report["estimates"][0]["basis"]["weights"], "modelled");
    }
    let too_large =
        reads_as_the_8b(config.with("pytorch_model.bin", File::blank(weights.size / 2 * 3)));
    assert_eq!(too_large["estimates"][0]["basis"]["weights"], "assumed");
}

#[test]
fn a_config_is_read_however_python_or_windows_saved_it() {
    let pretty =
        serde_json::to_string_pretty(&config_with(json!({"head_dim": null, "limit": "?"})))
            .unwrap();
    let text = pretty.replace("\"?\"", "[NaN, Infinity]").replace('\n', "\r\n");
    let utf16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [format!("\u{feff}{text}").into_bytes(), utf16] {
        reads_as_the_8b(Repo::default().with("config.json", saved));
    }
}

#[test]
fn mistrals_own_layout_is_read() {
    let params = json!({"dim": 4096, "n_layers": 32, "hidden_dim": 14336, "n_heads": 32, "n_kv_heads": 8, "vocab_size": 128_256});
    let names = [
        ("self_attn.q_proj", "attention.wq"),
        ("self_attn.k_proj", "attention.wk"),
        ("self_attn.v_proj", "attention.wv"),
        ("lm_head", "output"),
    ];
    let rename = |tensor: Tensor| Tensor {
        name: names.iter().fold(tensor.name, |name, (from, to)| name.replace(from, to)),
        ..tensor
    };
    let weights = File::safetensors(&tensors().into_iter().map(rename).collect::<Vec<_>>());
    reads_as_the_8b(
        Repo::default()
            .with("params.json", params.to_string())
            .with("consolidated.safetensors", weights),
    );
}

#[test]
fn an_unknown_dtype_is_sized_by_its_offsets() {
    let retyped: Vec<_> =
        tensors().into_iter().map(|tensor| Tensor { dtype: "X16".into(), ..tensor }).collect();
    let report =
        reads_as_the_8b(Repo::configured(&config_with(json!({}))).with_weights(&retyped, 1));
    assert_eq!(report["model"]["checkpoint_bytes"], 2 * LLAMA_8B_PARAMETERS);
}

#[test]
fn packed_weights_count_unpacked_and_their_scales_do_not() {
    reads_as_the_8b(packed(
        json!({"quantization": {"bits": 4, "group_size": 64}}),
        |it, rows, cols| {
            format!(
                "{it}.weight U32 {rows}x{};{it}.scales F16 {rows}x{groups};{it}.biases F16 {rows}x{groups}",
                cols / 8,
                groups = cols / 64
            )
        },
    ));
    let eight_bits = json!({"quant_method": "compressed-tensors", "config_groups": {"g": {"weights": {"num_bits": 8}}}});
    reads_as_the_8b(packed(json!({"quantization_config": eight_bits}), |it, rows, cols| {
        format!(
            "{it}.weight_packed I32 {rows}x{};{it}.weight_scale BF16 {rows}x1;{it}.weight_shape I64 2",
            cols / 4
        )
    }));
    reads_as_the_8b(packed(json!({}), |it, rows, cols| {
        format!("{it}.weight I8 {rows}x{cols};{it}.SCB F32 {rows};{it}.weight_format U8")
    }));
}

#[test]
fn an_mlx_checkpoint_is_sized_as_it_is_for_a_mac() {
    let user = User::with(packed(
        json!({"quantization": {"bits": 4, "group_size": 64}}),
        |it, rows, cols| {
            format!("{it}.weight U32 {rows}x{};{it}.scales F16 {rows}x{}", cols / 8, cols / 64)
        },
    ));
    assert_eq!(user.fit("model --gpu 'M4 16GB' --context 8k")["verdict"], "fits");
}

#[test]
fn an_unknown_packing_falls_back_on_the_config_and_says_so() {
    let repo = packed(
        json!({"quantization_config": {"quant_method": "next_month", "bits": 4}}),
        |it, rows, cols| format!("{it}.lattice I16 {}x{}x64", cols / 16, rows / 16),
    );
    assert_eq!(reads_as_the_8b(repo)["estimates"][0]["basis"]["weights"], "assumed");
}

#[test]
fn formats_are_predicted_as_large_as_they_are_published() {
    let user = User::new();
    for (original, quant, published) in [
        ("Qwen/Qwen2.5-7B-Instruct", "awq", "Qwen/Qwen2.5-7B-Instruct-AWQ"),
        ("Qwen/Qwen2.5-7B-Instruct", "gptq", "Qwen/Qwen2.5-7B-Instruct-GPTQ-Int4"),
        ("Qwen/Qwen3-32B", "fp8", "Qwen/Qwen3-32B-FP8"),
        (LLAMA_8B, "nf4", "unsloth/Meta-Llama-3.1-8B-Instruct-bnb-4bit"),
    ] {
        let size = fixture::model(published).unwrap()["checkpoint_bytes"].as_f64().unwrap();
        assert_near(
            &user.estimate(&format!("{original} --quant {quant} --gpu h100"))["weights_bytes"],
            size,
            0.001,
        );
    }
}

#[test]
fn a_stored_copy_of_a_tied_head_counts_once() {
    let repo = Repo::configured(&config_with(json!({"tie_word_embeddings": true})))
        .with_weights(&tensors(), 1);
    assert_eq!(
        User::with(repo).json("inspect model")["model"]["parameters"],
        LLAMA_8B_PARAMETERS - 128_256 * 4096
    );
}

#[test]
fn an_adapter_adds_its_base() {
    let weights =
        fixture::tensors(["base_model.model.layers.{0-31}.q_proj.lora_A.weight F32 16x4096"]);
    let config = json!({"base_model_name_or_path": LLAMA_8B}).to_string();
    let user = User::with(
        Repo::default()
            .with("adapter_config.json", config)
            .with("adapter_model.safetensors", File::safetensors(&weights)),
    );
    assert_eq!(
        user.json("inspect a/model")["model"]["parameters"],
        LLAMA_8B_PARAMETERS + 32 * 16 * 4096
    );
}

#[test]
fn a_pipeline_counts_each_component_once_and_says_what_is_left_out() {
    let weights = |line| File::safetensors(&fixture::tensors([line]));
    let index = json!({"_class_name": "Pipeline", "unet": ["diffusers", "UNet"], "vae": ["diffusers", "Vae"], "checker": [null, null]});
    let repo = Repo::default()
        .with("model_index.json", index.to_string())
        .with("unet/diffusion_pytorch_model.safetensors", weights("conv.weight F32 100x10x3x3"))
        .with(
            "unet/diffusion_pytorch_model.fp16.safetensors",
            weights("conv.weight F16 100x10x3x3"),
        )
        .with("vae/diffusion_pytorch_model.safetensors", weights("conv.weight F32 10x10x3x3"));
    let user = User::with(repo);
    assert_eq!(user.json("inspect a/model")["model"]["parameters"], 9900);
    user.run("a/model").exits(0, &["transformers", "activations are not estimated"]);
}

#[test]
fn a_new_model_type_is_read_from_its_tensors_unless_a_key_is_not_understood() {
    let new = |more: Value| {
        let mut config = config_with(
            json!({"model_type": "next_month", "architectures": ["NextMonthForCausalLM"]}),
        );
        config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        reads_as_the_8b(Repo::configured(&config).with_weights(&tensors(), 1))
    };
    assert_eq!(new(json!({}))["estimates"][0]["basis"]["cache"], "modelled");
    for (more, named) in [
        (json!({"kv_merge_ratio": 4}), "kv_merge_ratio"),
        (json!({"sliding_window": 512}), "sliding_window"),
        (json!({"layer_types": ["warp_attention"]}), "warp_attention"),
    ] {
        let report = new(more);
        assert_eq!(report["estimates"][0]["basis"]["cache"], "assumed");
        assert!(report["warnings"].to_string().contains(named), "{}", report["warnings"]);
    }
}

#[test]
fn typed_dimensions_stand_for_a_model_or_change_one() {
    let user = User::new();
    let typed = user.estimate("--layers 32 --hidden 4096 --heads 32 --kv-heads 8 --intermediate 14336 --vocab 128256 --quant Q4_K_M --context 8k");
    // llama-quantize's figure for the 8B, which also has 256 bytes of rope factors.
    assert_eq!(
        (&typed["weights_bytes"], &typed["cache_bytes"]),
        (&json!(4_912_898_304u64 - 256), &json!(GIB))
    );
    assert_eq!(user.estimate(&format!("{LLAMA_8B} --kv-heads 32 {ASK}"))["cache_bytes"], 4 * GIB);

    let bare = user.estimate("--params 7B --quant F16 --context 4k");
    assert_near(&bare["weights_bytes"], 14e9, 0.001);
    assert_eq!(bare["basis"]["cache"], "assumed");
}
