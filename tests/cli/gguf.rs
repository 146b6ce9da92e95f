//! GGUF repositories and files. The right values are llama.cpp's, from `fixtures/`.

use serde_json::{Value, json};

use crate::GIB;
use crate::support::fixture;
use crate::support::gguf::{self, llama_8b, llama_8b_file};
use crate::support::repo::{File, Repo};
use crate::user::{User, assert_near, list, text, warning_codes};

const Q8_0_BYTES: u64 = 8_532_934_912;
const F16_BYTES: u64 = 16_061_055_232;
const ASK: &str = "--context 8k --gpu h100";

fn two_files() -> Repo {
    Repo::default()
        .with("m-Q8_0.gguf", llama_8b_file("Q8_0"))
        .with("m-f16.gguf", llama_8b_file("F16"))
}

fn rows(report: &Value) -> Vec<(&str, u64)> {
    list(&report["estimates"])
        .iter()
        .map(|it| (text(&it["quant"]), it["weights_bytes"].as_u64().unwrap()))
        .collect()
}

#[test]
fn a_repositorys_files_are_the_rows_with_their_true_sizes() {
    let user = User::with(two_files());
    for model in ["a/model", "model"] {
        let report = user.json(&format!("{model} {ASK}"));
        assert_eq!(rows(&report), [("F16", F16_BYTES), ("Q8_0", Q8_0_BYTES)]);
        assert_eq!(report["estimates"][0]["cache_bytes"], GIB);
    }
}

#[test]
fn a_tag_an_address_or_a_path_picks_one_file() {
    let user = User::with(two_files());
    for (model, launched) in [
        ("hf.co/a/model:q8_0", "-hf a/model -hff m-Q8_0.gguf "),
        ("https://huggingface.co/a/model/blob/main/m-Q8_0.gguf", "-hf a/model -hff m-Q8_0.gguf "),
        ("model/m-Q8_0.gguf", "-m model/m-Q8_0.gguf "),
    ] {
        let report = user.json(&format!("{model} {ASK}"));
        assert_eq!(rows(&report), [("Q8_0", Q8_0_BYTES)]);
        assert!(text(&report["estimates"][0]["fits"][0]["command"]).contains(launched), "{model}");
    }
    user.run("a/model:Q2_K").exits(2, &["Q2_K", "Q8_0"]);
}

#[test]
fn splits_are_joined_and_a_missing_one_is_named() {
    let (metadata, tensors) = llama_8b("Q8_0");
    let last = "Q8_0/m-Q8_0-00002-of-00002.gguf";
    let repo = Repo::default()
        .with("Q8_0/m-Q8_0-00001-of-00002.gguf", gguf::file(&metadata, &tensors[..100]))
        .with(last, gguf::file(&json!({"split.no": 1}), &tensors[100..]));
    assert_eq!(
        rows(&User::with(repo.clone()).json(&format!("a/model {ASK}"))),
        [("Q8_0", Q8_0_BYTES)]
    );
    User::with(repo.without(last)).run("a/model").exits(2, &[last]);
}

#[test]
fn many_files_cost_one_header_until_one_is_picked() {
    let names = ["Q4_K_M", "UD-Q4_K_XL", "Q5_K_M", "Q6_K", "IQ2_M"];
    let repo = names.iter().fold(two_files(), |repo, name| {
        repo.with(&format!("m-{name}.gguf"), llama_8b_file("Q4_0"))
    });
    let user = User::with(repo);
    let report = user.json(&format!("a/model {ASK}"));
    assert_eq!(
        user.hub.take_log().iter().filter(|request| request.path.starts_with("/cdn")).count(),
        1
    );
    assert!(rows(&report).iter().any(|(quant, _)| *quant == "UD-Q4_K_XL"));

    let listed = &report["estimates"][1];
    assert_eq!((text(&listed["quant"]), text(&listed["basis"]["weights"])), ("Q8_0", "modelled"));
    assert_near(&listed["weights_bytes"], Q8_0_BYTES as f64, 1e-6);
    assert_eq!(user.estimate(&format!("a/model --quant q8_0 {ASK}"))["basis"]["weights"], "exact");
}

#[test]
fn a_projector_counts_and_is_no_row() {
    let user = User::with(
        Repo::default()
            .with("m-Q8_0.gguf", llama_8b_file("Q8_0"))
            .with("mmproj-f16.gguf", File::blank(GIB)),
    );
    assert_eq!(rows(&user.json(&format!("a/model {ASK}"))), [("Q8_0", Q8_0_BYTES + GIB)]);
    assert_eq!(rows(&user.json(&format!("a/model --no-mmproj {ASK}"))), [("Q8_0", Q8_0_BYTES)]);
}

#[test]
fn another_models_file_is_left_out_with_a_word() {
    let report = User::with(two_files().with("draft-Q4_0.gguf", llama_8b_file("Q4_0")))
        .json(&format!("a/model {ASK}"));
    assert_eq!(rows(&report).len(), 2);
    assert!(warning_codes(&report).contains(&"other-models"));
}

#[test]
fn a_type_that_is_newer_than_this_program_is_sized_by_its_offsets() {
    let report = User::with(Repo::default().with("m.gguf", llama_8b_file("NEW")))
        .json(&format!("a/model {ASK}"));
    assert_near(&report["estimates"][0]["weights_bytes"], 8.031e9, 0.001);
}

/// The cache of a file with this metadata and these tensors, and llama.cpp's for the model.
fn caches(model: &str, architecture: &str, metadata: Value, tensors: &[&str]) -> (Value, Value) {
    let pairs = metadata
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| (format!("{architecture}.{key}"), value.clone()));
    let metadata: Value =
        pairs.chain([("general.architecture".into(), architecture.into())]).collect();
    let tensors =
        fixture::tensors(tensors.iter().copied().chain(["token_embd.weight F16 1000x32"]));
    let user = User::with(Repo::default().with("m-Q4_K_M.gguf", gguf::file(&metadata, &tensors)));
    let flags = "--context 32768 --batch 1 --ubatch 512 --flash-attn on --kv-type f16";
    let run = fixture::rows("llama-cpp-12651-buffers")
        .into_iter()
        .find(|run| run["model"] == model && text(&run["flags"]).ends_with(flags));
    (
        user.estimate(&format!("model {flags}"))["cache_bytes"].take(),
        run.unwrap()["cache_bytes"].take(),
    )
}

#[test]
fn sliding_latent_and_recurrent_layers_cache_as_in_llama_cpp() {
    let gemma = json!({
        "block_count": 62, "embedding_length": 5376, "attention.head_count": 32, "attention.head_count_kv": 16,
        "attention.key_length": 128, "attention.value_length": 128, "attention.sliding_window": 1024,
    });
    let deepseek = json!({
        "block_count": 61, "embedding_length": 7168, "attention.head_count": 128, "attention.head_count_kv": 1,
        "attention.key_length": 576, "attention.value_length": 512, "attention.key_length_mla": 192,
    });
    let qwen = json!({
        "block_count": 48, "embedding_length": 2048, "attention.head_count": 16, "attention.head_count_kv": 2,
        "attention.key_length": 256, "attention.value_length": 256,
        "ssm.conv_kernel": 4, "ssm.state_size": 128, "ssm.inner_size": 4096,
    });
    let hybrid =
        ["blk.{0-11}.attn_output.weight F16 32x32", "blk.{12-47}.ssm_conv1d.weight F32 8192x4"];
    for (got, right) in [
        caches(
            "google/gemma-3-27b-it",
            "gemma3",
            gemma,
            &["blk.{0-61}.attn_output.weight F16 32x32"],
        ),
        caches(
            "deepseek-ai/DeepSeek-V3",
            "deepseek2",
            deepseek,
            &["blk.{0-60}.attn_output.weight F16 32x32"],
        ),
        caches("Qwen/Qwen3-Next-80B-A3B-Instruct", "qwen3next", qwen, &hybrid),
    ] {
        assert_near(&got, right.as_f64().unwrap(), 1e-4);
    }
}

#[test]
fn an_architecture_that_llama_cpp_lacks_is_assumed() {
    let (metadata, tensors) = llama_8b("Q8_0");
    let renamed =
        serde_json::from_str(&metadata.to_string().replace("llama", "nextmonth")).unwrap();
    let user = User::with(Repo::default().with("m-Q8_0.gguf", gguf::file(&renamed, &tensors)));
    assert_eq!(user.estimate(&format!("model {ASK}"))["basis"]["cache"], "assumed");
}
