//! SGLang's pools, refusals and commands.

use crate::LLAMA_8B;
use crate::score::Label::Fitted;
use crate::score::{MIB, Score, cases};
use crate::user::{User, assert_near, launched, number, text, warning_codes};

const SMALL: &str = "Qwen/Qwen3-0.6B";

fn fit(user: &User, line: &str) -> serde_json::Value {
    user.fit(&format!("{} --engine sglang --quant bf16", line.replace("ID", LLAMA_8B)))
}

#[test]
fn pools_match_published_sglang_logs() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("sglang-logs") {
        let (fit, logged) = (user.fit(&line), number(&row["kv_pool_gib"]) * 1024.0 * MIB);
        score.add(&line, number(&fit["kv_pool_bytes"]), logged);
        let per_token = number(&fit["kv_pool_bytes"]) / number(&fit["kv_pool_tokens"]);
        assert_near(&per_token.into(), logged / number(&row["kv_tokens"]), 0.02);
    }
    score.publish(Fitted("SGLang 0.4 and 0.5", "KV pool in published logs"), 0.1, 0.75);
}

#[test]
fn the_default_fraction_is_sglangs_own() {
    let user = User::new();
    // Worked out with `handle_mem_fraction_static` of SGLang 1.0.1 and nvidia-smi's totals.
    for (line, fraction) in [
        (format!("{SMALL} -g rtx5080"), 0.751),
        (format!("{SMALL} -g rtx4090"), 0.697),
        (format!("{SMALL} -g h100"), 0.83),
        (format!("{SMALL} -g h100 --chunked-prefill-size 2048"), 0.874),
        (format!("{SMALL} -g rtx4090 --max-running-requests 512"), 0.666),
        ("deepseek-ai/DeepSeek-V2-Lite -g h100".into(), 0.816),
        ("meta-llama/Llama-3.1-70B -g 8xh100".into(), 0.812),
    ] {
        let fit = fit(&user, &format!("{line} -c 4k"));
        assert_near(&fit["mem_fraction_static"], fraction, 0.003);
        assert!(!text(&fit["command"]).contains("--mem-fraction-static"), "{line}");
    }
}

#[test]
fn sliding_and_recurrent_layers_change_the_bytes_of_a_token() {
    let user = User::new();
    for (line, bytes) in [
        // 21 full layers and 21 sliding ones, which count as 0.8, of 8 KiB each.
        ("google/gemma-2-9b -g h100", 37.8 * 8192.0),
        // On Hopper, all 62 layers count whole.
        ("google/gemma-3-27b-it -g h200", 62.0 * 8192.0),
        // 16 attention layers of 4 KiB, and 0.9 of that again for recurrent state.
        ("Qwen/Qwen3.5-27B -g h200", 1.9 * 16.0 * 4096.0),
    ] {
        let fit = fit(&user, &format!("{line} -c 4k"));
        assert_near(&fit["kv_pool_bytes"], bytes * number(&fit["kv_pool_tokens"]), 0.001);
    }
}

#[test]
fn the_fraction_is_raised_when_the_default_does_not_hold_the_request() {
    let user = User::new();
    let line = "meta-llama/Llama-3.1-70B -g 2xh100 -c 4k";
    let raised = fit(&user, line);
    let fraction: f64 = launched(&raised, "--mem-fraction-static").parse().unwrap();
    assert_eq!(
        (text(&raised["verdict"]), number(&raised["mem_fraction_static"])),
        ("fits", fraction)
    );
    // Logged servers ran on H100s with no less than 5.5 GiB outside the fraction.
    assert!(fraction > 0.85 && 79.2 * (1.0 - fraction) >= 5.5, "{fraction}");
    assert_eq!(fit(&user, &format!("{line} --mem-fraction-static 0.828"))["verdict"], "no");
}

#[test]
fn a_fraction_that_leaves_little_for_activations_is_tight() {
    let report =
        User::new().json(&format!("{LLAMA_8B} -q bf16 -g h100 -c 4k --mem-fraction-static 0.97"));
    assert_eq!(report["estimates"][0]["engine"], "sglang");
    assert_eq!(report["estimates"][0]["fits"][0]["verdict"], "tight");
    assert!(warning_codes(&report).contains(&"high-fraction"));
}

#[test]
fn sglangs_refusals_are_foreseen_with_their_reasons() {
    let user = User::new();
    for (line, why) in [
        ("ID -g v100", "compute capability 7.5"),
        ("state-spaces/mamba-2.8b-hf -g h100", "2048 tokens at most"),
        ("ID -g 3xh100 --tp 3", "head count of 32"),
        ("ID -g rtx5090+rtx4090 --tp 2", "within 10%"),
        ("ID -g rtx4090 --mem-fraction-static 0.697", "turns long requests away"),
        ("ID -g rtx4090 --mem-fraction-static 0.5", "no KV pool"),
        ("ID -g rtx4090 --mem-fraction-static 0.99", "runs out of memory"),
        ("ID -g 2xh100 --dp 2 --dp-attention", "no DP attention"),
        ("mistralai/Mixtral-8x7B-v0.1 -g 16xh100 --tp 16 --expert-parallel", "expert count of 8"),
        ("ID -g 2xh100 --pp 2 --draft meta-llama/Llama-3.2-1B", "pipeline parallelism"),
    ] {
        let fit = fit(&user, &format!("{line} -c 16k"));
        assert!(fit["verdict"] == "no" && text(&fit["reason"]).contains(why), "{line}: {fit}");
    }
}

#[test]
fn the_command_has_the_current_spellings() {
    let line = "Qwen/Qwen3-30B-A3B -g 4xh100 -c 4k --dp 2 --dp-attention --expert-parallel --kv-type fp8 --cuda-graph-max-bs 64";
    assert_eq!(
        fit(&User::new(), line)["command"],
        "sglang serve Qwen/Qwen3-30B-A3B --context-length 4096 --kv-cache-dtype fp8_e4m3 --tp-size 4 --attn-dp-size 2 --ep-size 4 --cuda-graph-max-bs-decode 64"
    );
}

#[test]
fn a_release_of_the_0_5_series_gets_its_own_spellings() {
    let line = "Qwen/Qwen3-30B-A3B -g 4xh100 -c 4k --dp 2 --dp-attention --cuda-graph-max-bs 64 --engine-version 0.5.9";
    let fit = fit(&User::new(), line);
    let command = text(&fit["command"]);
    assert!(command.starts_with("python -m sglang.launch_server --model-path Qwen/"), "{command}");
    assert!(command.contains("--enable-dp-attention"), "{command}");
    assert_eq!([launched(&fit, "--dp-size"), launched(&fit, "--cuda-graph-max-bs")], ["2", "64"]);
}

#[test]
fn the_options_for_hybrid_models_give_what_their_flags_do() {
    let user = User::new();
    for (model, option) in [
        ("Qwen/Qwen3.5-27B", "--max-mamba-cache-size 40"),
        ("Qwen/Qwen3.5-27B", "--mamba-full-memory-ratio 0.3"),
        ("google/gemma-4-26B-A4B", "--swa-full-tokens-ratio 0.3"),
    ] {
        let line = format!("{model} -g h200 -c 8k");
        let asked = fit(&user, &format!("{line} {option}"));
        assert_ne!(asked["kv_pool_tokens"], fit(&user, &line)["kv_pool_tokens"], "{option}");
        let pasted = user.fit(&format!("explain -g h200 '{}'", text(&asked["command"])));
        assert_eq!(pasted["kv_pool_tokens"], asked["kv_pool_tokens"], "{option}");
    }
}

#[test]
fn fp8_is_made_while_loading_only_if_the_16_bit_weights_fit_first() {
    let user = User::new();
    let command = |gpu| user.fit(&format!("{LLAMA_8B} --engine sglang -q fp8 -c 4k -g {gpu}"));
    assert_eq!(launched(&command("rtx4090"), "--quantization"), "fp8");
    // 15 GiB of bf16 weights do not load in 14.
    assert_eq!(launched(&command("14GB"), "serve"), "MODEL-FP8");
}
