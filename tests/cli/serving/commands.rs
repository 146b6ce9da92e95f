//! Pasted commands of both engines.

use serde_json::Value;

use crate::LLAMA_8B;
use crate::user::{User, list, text, warning_codes};

fn explain(user: &User, options: &str, command: &str) -> Value {
    let quoted = shlex::try_quote(command).unwrap();
    let run = user.run(&format!("explain --format json {options} -- {quoted}"));
    serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{command}: {}", run.err))
}

#[test]
fn a_printed_command_parses_back_to_the_same_figures() {
    let user = User::new();
    for (gpu, line) in [
        ("rtx4080", "ID --engine vllm -q bf16"),
        ("t4", "ID --engine vllm -q fp8 --enforce-eager --max-num-seqs 4"),
        ("h100", "ID --engine vllm -q awq --kv-type fp8 --kv-cache-memory 7.5GB"),
        ("rtx3060+rtx4090", "ID --engine vllm -q fp16 --gpu-memory-utilization 0.9"),
        ("h100", "ID --engine vllm -q fp32 --draft meta-llama/Llama-3.2-1B --draft-tokens 5"),
        ("h100", "Qwen/Qwen3.5-27B --engine vllm -q bf16"),
        (
            "h100",
            "Qwen/Qwen3.5-27B --engine vllm -q bf16 --language-model-only --no-prefix-caching",
        ),
        ("16xh200", "deepseek-ai/DeepSeek-V3 --engine vllm --dp 2 --expert-parallel --draft mtp"),
        ("8xh200", "deepseek-ai/DeepSeek-V3 --engine vllm --decode-context-parallel 8"),
        ("3xl40s", "Qwen/Qwen3-32B --engine vllm -q bf16 --pp 3"),
        ("rtx4090", "ID --engine sglang -q bf16"),
        ("rtx4080", "ID --engine sglang -q fp8"),
        ("2xh100", "meta-llama/Llama-3.1-70B --engine sglang -q bf16 --max-running-requests 8"),
        ("4xh100", "ID --engine sglang -q fp16 --dp 2 --kv-type fp8 --chunked-prefill-size 1024"),
        ("8xh200", "deepseek-ai/DeepSeek-V3 --dp 8 --dp-attention --expert-parallel --draft mtp"),
    ] {
        let line = line.replace("ID", LLAMA_8B);
        let printed = user.fit(&format!("{line} -g {gpu} -c 16k"));
        let options = format!("-g {gpu} --model {}", line.split(' ').next().unwrap());
        let report = explain(&user, &options, text(&printed["command"]));
        let explained = &report["estimates"][0]["fits"][0];
        for field in ["verdict", "kv_pool_bytes", "max_sequences", "mem_fraction_static"] {
            assert_eq!(explained[field], printed[field], "{field} of {}", printed["command"]);
        }
        let codes = warning_codes(&report);
        assert!(!codes.contains(&"unknown-flag") && !codes.contains(&"unmodelled-flag"), "{line}");
    }
}

#[test]
fn peoples_spellings_are_read() {
    let user = User::new();
    for (command, field, value) in [
        ("vllm serve ID --max-model-len 8k", "context", "8000"),
        ("vllm serve ID --max_model_len=8K", "context", "8192"),
        ("vllm serve --port 80 --trust-remote-code ID --tensor-parallel 2", "tensor_parallel", "2"),
        ("vllm serve ID", "tensor_parallel", "1"),
        ("python -m vllm.entrypoints.openai.api_server --model ID -dp 2", "data_parallel", "2"),
        (
            "docker run --gpus all vllm/vllm-openai:v0.17.1 ID --swap-space 4",
            "engine_version",
            "0.17",
        ),
        ("docker run --gpus all vllm/vllm-openai:v0.17.1 ID --swap-space 4", "verdict", "fits"),
        ("vllm serve ID --dtype half", "quant", "fp16"),
        ("vllm serve Qwen/Qwen3-32B-FP8 --dtype half", "quant", "native"),
        ("vllm serve ID --max-model-len auto", "context", "131072"),
        ("vllm serve microsoft/Phi-3-mini-128k-instruct", "context", "4096"),
        ("VLLM_ALLOW_LONG_MAX_MODEL_LEN=1 vllm serve ID --max-model-len 256K", "verdict", "no"),
        ("sglang serve --model ID --tp 2 --mem-frac 0.75", "mem_fraction_static", "0.75"),
        ("sglang serve ID --mem-fraction-static 0.25", "verdict", "fits"),
        ("sglang serve ID --kv-cache-dtype fp8_e5m2", "kv_type", "fp8"),
    ] {
        let report = explain(&user, "-g 2xh100", &command.replace("ID", LLAMA_8B));
        let estimate = &report["estimates"][0];
        let read = estimate.get(field).unwrap_or(&estimate["fits"][0][field]);
        assert_eq!(read.to_string().trim_matches('"'), value, "{command}");
    }
}

#[test]
fn json_and_dotted_flags_mean_the_same() {
    let user = User::new();
    let total = |flags: &str| {
        let command = format!("vllm serve Qwen/Qwen3.5-27B --max-num-seqs 8 {flags}");
        explain(&user, "-g h200", &command)["estimates"][0]["total_bytes"].clone()
    };
    for [json, other] in [
        [
            r#"-sc '{"method": "qwen3_next_mtp", "num_speculative_tokens": 2}'"#,
            "--speculative-config.method mtp --speculative-config.num_speculative_tokens=2",
        ],
        [r#"--limit-mm-per-prompt '{"image": 0, "video": 0}'"#, "--language-model-only"],
        [r#"--compilation-config '{"cudagraph_mode": "NONE"}'"#, "--enforce-eager"],
    ] {
        assert_eq!(total(json), total(other), "{json}");
        assert_ne!(total(json), total(""), "{json}");
    }
}

#[test]
fn a_command_that_the_engine_rejects_is_blamed_on_its_flag() {
    let user = User::new();
    for (command, blamed) in [
        ("vllm serve ID --max-model-len 200000", "past the model's limit of 128K"),
        ("vllm serve ID --quantization awq", "--quantization awq"),
        ("vllm serve ID --swap-space 4", "--swap-space"),
        ("vllm serve ID --enable-lora --max-lora-rank 24", "--max-lora-rank"),
        ("vllm serve ID --speculative-config '{method: mtp}'", "--speculative-config"),
        ("vllm serve Qwen/Qwen3.5-27B --max-model-len 8192", "--max-num-seqs"),
        ("sglang serve ID --kv-cache-dtype fp8", "fp8_e4m3"),
        ("sglang serve ID --cuda-graph-max-bs 8", "--cuda-graph-max-bs-decode"),
        ("sglang serve Qwen/Qwen3-30B-A3B --tp 2 --dp 2 --enable-dp-attention", "--attn-dp-size"),
        ("sglang serve meta-llama/Llama-3.1-70B --quantization fp8", "FP8 checkpoint"),
    ] {
        let report = explain(&user, "-g 2xh100", &command.replace("ID", LLAMA_8B));
        let fit = &report["estimates"][0]["fits"][0];
        assert!(
            fit["verdict"] == "no" && text(&fit["reason"]).contains(blamed),
            "{command}: {fit}"
        );
    }
}

#[test]
fn published_commands_have_no_unknown_flag_of_their_engines() {
    let user = User::new();
    let pages = [
        include_str!("../../../fixtures/commands/vllm.txt"),
        include_str!("../../../fixtures/commands/sglang.txt"),
    ];
    let commands: Vec<_> = pages
        .iter()
        .flat_map(|page| page.lines())
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    assert_eq!(commands.len(), 32);
    for command in commands {
        let report = explain(&user, "-g 8xh200 --model zai-org/GLM-4.5-Air", command);
        let unknown =
            list(&report["warnings"]).iter().find(|warning| warning["code"] == "unknown-flag");
        // These belong to vLLM-Omni and to SGLang's benchmark, and neither engine takes them.
        let is_foreign = command.contains("--omni") || command.contains("--num-prompts");
        assert_eq!(unknown.is_some(), is_foreign, "{command}");
    }
}
