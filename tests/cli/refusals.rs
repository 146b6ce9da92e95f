//! Bad input gets one message that names the cause, the right exit code, and no answer.

use serde_json::json;

use crate::LLAMA_8B;
use crate::support::repo::{File, Repo};
use crate::user::User;

#[test]
fn bad_arguments_name_the_flag_and_the_next_step() {
    let user = User::new();
    for (flags, words) in [
        ("--gpu rtx4099", "RTX 4090"),
        ("--gpu 99999999999999999999x4090", "4096"),
        ("--quant Q4_K_X", "Q4_K_M"),
        ("--quant Q4_K_M --engine vllm", "awq"),
        ("--quant 0bpw", "4.25bpw"),
        ("--context 0", "--context"),
        ("--context 2147483649", "2^31"),
        ("--context 2048m --batch 1048576", "overflows"),
        ("--batch 0", "--batch"),
        ("--reserve 100%", "under 100%"),
        ("--ram 8192", "24GB"),
        ("--engine tgi", "llama.cpp"),
        ("--engine vllm --ubatch 256", "--ubatch belongs to llama.cpp"),
        ("--enforce-eager --attention eager", "--attention belongs to transformers"),
        ("--kv-type fp8 -q Q4_K_M", "q8_0"),
        ("--kv-type q4_0 --flash-attn off", "flash attention"),
        ("--gpu 2x4090 --tensor-split 1,2,3", "3 shares"),
        ("--engine-version 0.2", "0.8"),
        ("--batch 8 --max-num-seqs 4", "--max-num-seqs"),
        ("--heads 32 --kv-heads 5", "does not divide"),
    ] {
        assert_eq!(
            user.run(&format!("PATH=/nowhere {LLAMA_8B} {flags}")).exits(2, &[words]).out,
            ""
        );
    }
}

#[test]
fn what_is_not_a_model_is_told_apart() {
    let user = User::new();
    user.run("nobody/nothing").exits(3, &["nobody/nothing", "no such model", "private"]);
    user.run("./missing").exits(2, &["neither an existing path"]);
    user.run("--quant Q8_0").exits(2, &["no model"]);
    user.run("--hidden 4096").exits(2, &["--params"]);
}

#[test]
fn broken_files_are_named_with_the_field_or_limit() {
    let weights = |header: &str, size| File {
        head: [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat().into(),
        size,
    };
    let with_weights = |file: File| Repo::of(LLAMA_8B, 1).with("model.safetensors", file);
    let configured =
        |key: &str, value| Repo::configured(&json!({"model_type": "llama", key: value}));
    let gguf = |counts: [u64; 2]| {
        let head =
            [&b"GGUF\x03\0\0\0"[..], &counts[0].to_le_bytes(), &counts[1].to_le_bytes()].concat();
        Repo::default().with("m.gguf", File { head: head.into(), size: 1 << 20 })
    };
    let shard = "model-00002-of-00003.safetensors";
    for (repo, words) in [
        (Repo::default().with("README.md", "Only a card"), &["config.json"][..]),
        (Repo::default().with("config.json", "{\"a\": "), &["config.json", "line 1"]),
        (Repo::default().with("config.json", "[".repeat(200)), &["config.json", "128"]),
        (Repo::default().with("config.json", File::blank(17 << 20)), &["config.json", "16 MiB"]),
        (configured("num_attention_heads", json!(0)), &["num_attention_heads", "at least 1"]),
        (configured("num_hidden_layers", json!(10_001)), &["num_hidden_layers", "10000"]),
        (configured("hidden_size", json!("wide")), &["hidden_size", "whole number"]),
        (Repo::of(LLAMA_8B, 3).without(shard), &[shard, "missing"]),
        (with_weights("short".into()), &["model.safetensors", "ends inside its header"]),
        (
            with_weights(File { head: [255; 8].into(), size: 1 << 30 }),
            &["model.safetensors", "100 MB"],
        ),
        (
            with_weights(weights(r#"{"w":{"dtype":"F16","shape":[9],"data_offsets":[0,4]}}"#, 999)),
            &["w: its shape"],
        ),
        (
            with_weights(weights(
                r#"{"w":{"dtype":"U8","shape":[999],"data_offsets":[0,999]}}"#,
                99,
            )),
            &["partial download"],
        ),
        (gguf([1 << 60, 0]), &["m.gguf", "the tensor count"]),
        (Repo::default().with("m.gguf", "<html>"), &["m.gguf", "not a GGUF file"]),
    ] {
        let user = User::with(repo);
        user.run("a/model").exits(2, words);
        user.run("model").exits(2, words);
    }
}

#[test]
fn doubtful_requests_are_answered_with_a_warning() {
    let user = User::new();
    user.run(&format!("{LLAMA_8B} --context 256k")).exits(0, &["past the model's limit of 128K"]);
    user.run(&format!("{LLAMA_8B} -q Q4_K_M --batch 512 --context 1k"))
        .exits(0, &["not llama.cpp's -b"]);
}
