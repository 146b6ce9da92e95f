//! `explain` on `llama-server` and `llama-cli` commands.

use serde_json::Value;

use super::{GEMMA, GLM_AIR, MIB, QWEN_MOE, warned};
use crate::user::{User, number, text};
use crate::{LLAMA_8B, LLAMA_70B};

/// The report, whether or not the command starts.
fn explain(user: &User, model: &str, rig: &str, command: &str) -> Value {
    let command = shlex::try_quote(command).unwrap();
    let run = user.run(&format!("explain --model {model} --gpu {rig} --format json -- {command}"));
    serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{command}: {}", run.err))
}

fn server(model: &str, rig: &str, flags: &str) -> Value {
    let command = format!("llama-server -m m-Q4_K_M.gguf {flags}");
    explain(&User::new(), model, rig, &command)["estimates"][0].take()
}

#[test]
fn every_printed_command_explains_to_the_same_figures() {
    let user = User::new();
    for (model, rig, flags) in [
        (LLAMA_70B, "rtx4090", ""),
        (LLAMA_70B, "rtx5090+rtx3090", "--batch 2 --kv-type q4_0"),
        (LLAMA_8B, "cpu", "--ubatch 4096"),
        (LLAMA_8B, "3xrtx4090", "--device 2,0 --cache-type-k q8_0 --flash-attn off"),
        (LLAMA_8B, "rtx4090", "--no-kv-offload --cache-type-k f8_e4m3 --cache-type-v f8_e4m3"),
        (GEMMA, "h100", "--batch 3 --kv-unified"),
        (GEMMA, "2xrtx4090", "--swa-full --ubatch 128"),
        (QWEN_MOE, "rtx3060", ""),
        (QWEN_MOE, "rtx4090", r"--override-tensor 'ffn_(up|down)_exps=CPU'"),
        (GLM_AIR, "2xrtx4090", ""),
        (GLM_AIR, "2xh100", "--draft mtp"),
        ("BAAI/bge-large-en-v1.5", "rtx4090", ""),
    ] {
        let context = if model.contains("bge") { 512 } else { 8192 };
        let printed = user.fit(&format!("{model} --gpu {rig} -q Q4_K_M -c {context} {flags}"));
        let report = explain(&user, model, rig, text(&printed["command"]));
        for field in ["verdict", "devices", "host_bytes", "command"] {
            assert_eq!(report["estimates"][0]["fits"][0][field], printed[field], "{model} {flags}");
        }
        assert_eq!(warned(&report, "unknown-flag"), "");
    }
}

#[test]
fn published_commands_have_no_unknown_flag() {
    let (user, commands) = (User::new(), include_str!("../../../fixtures/commands/llama-cpp.txt"));
    for entry in commands.split("\n\n") {
        let (source, command) = entry.split_once('\n').unwrap();
        // The files that they name are not at hand, so a repository's model stands in for each.
        let command = command.replace("-md Qwen3-4B-DFlash.gguf", "-hfd Qwen/Qwen3-0.6B");
        let command = command.replace("UD-Q4_K_XL", "Q4_K_M").replace("Q5_K_XL", "Q5_K_M");
        let report = explain(&user, "Qwen/Qwen3.5-27B", "2xh100", &command);
        assert_eq!(warned(&report, "unknown-flag"), "", "{source}");
    }
}

#[test]
fn the_context_is_the_total_over_the_sequences() {
    let estimate = server(LLAMA_8B, "h100", "--ctx_size 32768 --parallel 4");
    assert_eq!([&estimate["context"], &estimate["batch"]], [8192, 4]);
}

#[test]
fn without_np_the_server_keeps_four_sliding_windows_and_the_cli_one() {
    // Gemma 3 27B has 10 full layers and 52 with a window of 1024. Each caches 8 KiB a token.
    let cache = |windows: u64| 8192 * (10 * 32768 + 52 * (windows * 1024 + 512));
    assert_eq!(server(GEMMA, "h100", "-c 32768")["cache_bytes"], cache(4));
    let cli = explain(&User::new(), GEMMA, "h100", "llama-cli -m m-Q4_K_M.gguf -c 32768");
    assert_eq!(cli["estimates"][0]["cache_bytes"], cache(1));
}

#[test]
fn fit_shortens_an_unstated_context_and_then_moves_layers_to_ram() {
    let spare_mib = |estimate: &Value| {
        let gpu = &estimate["fits"][0]["devices"][0];
        (number(&gpu["capacity_bytes"]) - number(&gpu["total_bytes"])) / MIB as f64
    };
    assert_eq!(server(LLAMA_8B, "h100", "")["context"], 131_072);
    // A step of 256 tokens takes 32 MiB.
    let shortened = server(LLAMA_8B, "rtx3060", "");
    assert!((1024.0..1060.0).contains(&spare_mib(&shortened)), "{shortened}");
    assert!((4096.0..4132.0).contains(&spare_mib(&server(LLAMA_8B, "rtx3060", "-fitt 4096"))));

    let verdict = |flags| {
        let estimate = server(LLAMA_70B, "rtx4090", flags);
        (number(&estimate["context"]), text(&estimate["fits"][0]["verdict"]).to_owned())
    };
    assert_eq!(verdict(""), (4096.0, "offload".into()));
    assert_eq!(verdict("-c 0"), (131_072.0, "offload".into()));
    assert_eq!(verdict("-ngl 99"), (4096.0, "no".into()));
    assert_eq!(verdict("--fit off"), (131_072.0, "no".into()));
}

#[test]
fn a_flag_wins_over_its_environment_variable() {
    let command =
        "LLAMA_ARG_CTX_SIZE=2048 LLAMA_ARG_N_GPU_LAYERS=5 llama-server -m m-Q8_0.gguf -ngl 7";
    let report = explain(&User::new(), LLAMA_8B, "h100", command);
    let estimate = &report["estimates"][0];
    assert_eq!([&estimate["context"], &estimate["fits"][0]["gpu_layers"]], [2048, 7]);
}

#[test]
fn flags_that_are_unknown_unmodelled_or_removed_are_each_named() {
    let command =
        "llama-server -m m-Q8_0.gguf -c 512 --frobnicate --lora a.gguf --no-mmap --port 1";
    let report = explain(&User::new(), LLAMA_8B, "h100", command);
    for (code, flag) in [
        ("unknown-flag", "--frobnicate"),
        ("unmodelled-flag", "--lora"),
        ("removed-flag", "--no-mmap"),
    ] {
        let said = warned(&report, code);
        assert!(said.contains(flag) && !said.contains("--port"), "{code}: {said}");
    }
}

#[test]
fn a_command_that_llama_cpp_rejects_does_not_start() {
    for (flags, named) in [("-np 300", "256"), ("-ctv q8_0 -fa off", "-fa")] {
        let estimate = server(LLAMA_8B, "h100", &format!("-c 8192 {flags}"));
        assert_eq!(estimate["fits"][0]["verdict"], "no");
        assert!(text(&estimate["fits"][0]["reason"]).contains(named), "{estimate}");
    }
}
