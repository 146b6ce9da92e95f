//! vLLM's pools, refusals and commands.

use crate::LLAMA_8B;
use crate::score::Label::Fitted;
use crate::score::{MIB, Score, cases};
use crate::support::fixture;
use crate::support::repo::{File, Repo};
use crate::user::{User, assert_near, launched, number, text, warning_codes};

const GIB: f64 = 1024.0 * MIB;

#[test]
fn pools_and_refusals_match_published_vllm_logs() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("vllm-logs") {
        let fit = user.fit(&line);
        assert_eq!(matches!(text(&fit["verdict"]), "fits" | "tight"), row["started"], "{line}");
        if row["started"] == true {
            score.add(
                &line,
                number(&fit["kv_pool_bytes"]) / MIB,
                number(&row["kv_pool_gib"]) * 1024.0,
            );
        }
    }
    score.publish(Fitted("vLLM 0.10 to 0.19", "KV pool in published logs"), 0.05, 0.85);
}

#[test]
fn vllms_refusals_are_foreseen_with_their_reasons() {
    let user = User::new();
    for (line, why) in [
        ("ID --quant bf16 --gpu t4", "compute capability 8.0"),
        ("openai/gpt-oss-20b --gpu 2xt4", "MXFP4"),
        ("Qwen/Qwen2.5-7B-Instruct-GPTQ-Int4 --gpu v100", "compute capability 7.5"),
        ("ID --quant awq --gpu t4 --kv-type fp8", "fp8 KV cache"),
        ("deepseek-ai/DeepSeek-V3.2 --gpu 16xa100", "sparse latent attention"),
        ("google/gemma-2-9b --quant fp16 --gpu h100", "overflows in float16"),
        ("google/gemma-3-27b-it --quant fp8 --gpu h100 --max-num-batched-tokens 128", "256 tokens"),
        ("google/flan-t5-base --quant bf16 --gpu h100", "text-to-text"),
        (
            "ID --quant fp8 --gpu h100 --max-num-batched-tokens 64 --max-num-seqs 65",
            "under --max-num-seqs",
        ),
        ("ID --quant fp8 --gpu 2xh100 --expert-parallel", "mixture of experts"),
        ("ID --quant fp8 --gpu 2xh100 --decode-context-parallel 2", "copies of the cache"),
        ("ID --quant fp8 --gpu h100 --draft Qwen/Qwen3-0.6B", "vocabulary"),
        (
            "ID --quant bf16 --gpu 4090 --kv-cache-memory 12GB --cpu-offload-gb 0",
            "--kv-cache-memory",
        ),
        ("ID --quant fp8 --gpu 3xh100 --tensor-parallel-size 3", "head count of 32"),
        ("ID --quant fp8 --gpu h100 --tensor-parallel 2", "needs 2 GPUs"),
        ("ID --quant bf16 --gpu 4090 --max-model-len 128k --ram 0", "one sequence needs 16.0 GiB"),
        ("ID --quant fp8 --gpu 4090 --engine-version 0.19 --reserve 4GB", "under its budget"),
        (
            "Qwen/Qwen3.5-27B --quant bf16 --gpu h100 --max-num-seqs 1024 --cpu-offload-gb 0",
            "recurrent state",
        ),
    ] {
        let context = if line.contains("--max-model-len") { "" } else { "--context 8k" };
        let fit = user.fit(&format!("{} --engine vllm {context}", line.replace("ID", LLAMA_8B)));
        assert!(
            fit["verdict"] == "no"
                && text(&fit["reason"]).contains(why)
                && fit["command"].is_null(),
            "{line}: {fit}"
        );
    }
}

#[test]
fn vllm_copies_a_latent_cache_to_every_card_and_splits_any_other() {
    let user = User::new();
    let cache = |model, cards| {
        number(
            &user
                .fit(&format!("{model} --engine vllm --quant fp8 --context 8k --gpu {cards}xb200"))
                ["devices"][0]["cache_bytes"],
        )
    };
    // 27 layers of 576 values; 32 layers of one of the 8 KV heads, which 16 cards cannot halve.
    assert_eq!(cache("deepseek-ai/DeepSeek-V2-Lite", 4), (8192 * 27 * 576 * 2) as f64);
    assert_eq!(cache(LLAMA_8B, 16), (8192 * 32 * 2 * 128 * 2) as f64);
}

#[test]
fn vllms_offload_fits_when_it_is_followed() {
    let (user, line) =
        (User::new(), format!("{LLAMA_8B} --engine vllm --quant bf16 --context 8k --gpu 4080"));
    let gib = launched(&user.fit(&line), "--cpu-offload-gb");
    assert_eq!(user.fit(&format!("{line} --cpu-offload-gb {gib}"))["verdict"], "offload");
    assert_eq!(user.fit(&format!("{line} --cpu-offload-gb 0"))["verdict"], "no");
}

#[test]
fn the_command_has_the_context_and_no_flag_that_vllm_would_take_by_itself() {
    let user = User::new();
    for (line, flags) in [
        ("ID --quant bf16 --gpu 4090 --gpu-memory-utilization 1", ""),
        ("ID --quant fp16 --gpu 2xh100", " --dtype float16 --tensor-parallel-size 2"),
        ("ID --quant bf16 --gpu h200 --dp 1 --max-num-seqs 1024 --engine-version 0.19", ""),
        ("nvidia/Gemma-4-31B-IT-NVFP4 --gpu h200", ""),
        ("nvidia/Gemma-4-31B-IT-NVFP4 --gpu h200 --kv-type bf16", " --kv-cache-dtype bfloat16"),
        // A video of Gemma 4 is 32 frames of 78 tokens, which is over an A100's default of 2048.
        ("google/gemma-4-26B-A4B --quant bf16 --gpu a100", " --max-num-batched-tokens 2496"),
        (
            "google/gemma-4-26B-A4B --quant bf16 --gpu a100 --language-model-only",
            " --language-model-only",
        ),
    ] {
        let line = line.replace("ID", LLAMA_8B);
        let model = line.split(' ').next().unwrap();
        let fit = user.fit(&format!("{line} --engine vllm --context 8k"));
        assert_eq!(fit["command"], format!("vllm serve {model} --max-model-len 8192{flags}"));
    }
}

#[test]
fn a_step_is_made_large_enough_for_whispers_clip() {
    let line =
        "openai/whisper-large-v3 --engine vllm --quant fp16 --gpu l4 -c 448 --max-num-seqs 2";
    assert_eq!(launched(&User::new().fit(line), "--max-num-batched-tokens"), "1500");
}

#[test]
fn an_adapters_rank_is_rounded_up_to_one_that_vllm_takes() {
    let weights =
        fixture::tensors(["base_model.model.layers.{0-31}.q_proj.lora_A.weight F32 24x4096"]);
    let config = serde_json::json!({"base_model_name_or_path": LLAMA_8B, "r": 24}).to_string();
    let adapter = Repo::default().with("adapter_config.json", config);
    let user = User::with(adapter.with("adapter_model.safetensors", File::safetensors(&weights)));
    let fit = user.fit("a/model --engine vllm --quant bf16 --gpu h100 -c 8k");
    assert_eq!(launched(&fit, "serve"), LLAMA_8B);
    assert_eq!(launched(&fit, "--max-lora-rank"), "32");
}

#[test]
#[allow(clippy::approx_constant, reason = "3.14 GiB is a cache's size")]
fn each_release_has_its_own_cache_rules() {
    let user = User::new();
    // From the logs in vLLM's issues 49878 and 40691, and from DeepSeek-V4's cache specification.
    let gemma = "nvidia/Gemma-4-31B-IT-NVFP4 --kv-type bf16 -c 256k --max-num-batched-tokens 32768";
    for (line, gib) in [
        (format!("{gemma} --engine-version 0.25.1"), 45.79),
        (format!("{gemma} --engine-version 0.26"), 70.79),
        ("Qwen/Qwen3.5-27B --quant bf16 -c 32k --engine-version 0.19".into(), 2.153),
        ("deepseek-ai/DeepSeek-V4-Flash -c 8k".into(), 3.14),
        ("deepseek-ai/DeepSeek-V4-Flash -c 1m --max-num-batched-tokens 2048".into(), 5.40),
    ] {
        assert_near(
            &user.estimate(&format!("{line} --engine vllm"))["cache_bytes"],
            gib * GIB,
            0.01,
        );
    }
}

#[test]
fn a_checkpoints_own_cache_type_is_followed() {
    let estimate = User::new().estimate("nvidia/Gemma-4-31B-IT-NVFP4 --engine vllm -c 4k");
    assert_eq!(estimate["kv_type"], "fp8");
}

#[test]
fn an_image_encoder_and_pcie_links_give_the_logged_pools() {
    let user = User::new();
    let qwen_32b =
        "--layers 64 --hidden 5120 --heads 40 --kv-heads 8 --intermediate 27648 --vocab 152064";
    for (line, gib) in [
        // github.com/soljt/inhouse-agent-bench, for a model of the same shapes.
        ("Qwen/Qwen3.5-27B --engine-version 0.30 -g rtx-pro-6000-blackwell -c 128k --max-num-seqs 256 --kv-type fp8".into(), 32.11),
        // vLLM's issue 15815.
        (format!("{qwen_32b} --engine-version 0.8 -g 2xl40s -c 10000 --max-num-batched-tokens 10000"), 7.71),
    ] {
        assert_near(&user.fit(&format!("{line} --engine vllm -q bf16"))["kv_pool_bytes"], gib * GIB, 1.0 / gib);
    }
}

#[test]
fn gemma_loads_as_float32_on_a_gpu_without_bfloat16() {
    let report = User::new().json("google/gemma-3-1b-it --engine vllm -q native -g t4 -c 4k");
    let weights = &report["estimates"][0]["fits"][0]["devices"][0]["weights_bytes"];
    assert_eq!(number(weights), 4.0 * number(&report["model"]["parameters"]));
    assert!(warning_codes(&report).contains(&"float32-fallback"));
}
