//! Commands that a shell or an engine stops at whatever the memory, and their corrections.

use super::{explained, fit, user};
use crate::LLAMA_8B;
use crate::support::gguf::llama_8b_file;
use crate::support::repo::Repo;
use crate::user::{User, assert_near, number, text, warning_codes};

const LLAMA: &str = "llama-server -hf a/model -c 8192";

fn whole(short: &str) -> String {
    short
        .replace("LLAMA ", &format!("{LLAMA} "))
        .replace("VLLM ", "vllm serve ID --max-model-len 8192 ")
        .replace(" ID", &format!(" {LLAMA_8B}"))
}

#[test]
fn each_fault_is_named_and_its_correction_starts() {
    let user = user();
    for (pasted, code, corrected) in [
        ("LLAMA --no-mmap", "removed-flag", "LLAMA --load-mode none"),
        ("LLAMA -fa --port 1", "refused-flag", "LLAMA -fa on --port 1"),
        ("LLAMA --no-mmap --mlock", "removed-flag", "LLAMA --load-mode mlock"),
        ("LLAMA -ot blk.(1|2).ffn=CPU", "mistyped", "LLAMA -ot 'blk.(1|2).ffn=CPU'"),
        ("LLAMA -ot ffn=cpu", "refused-flag", "LLAMA -ot ffn=CPU"),
        (
            "llama-server -hf https://huggingface.co/a/model -c 8192 --jinja",
            "refused-flag",
            "LLAMA --jinja",
        ),
        ("PS C:\\> A=1 LLAMA \\\n --jinja", "mistyped", "$env:A = '1'; LLAMA --jinja"),
        (
            "Set-Location \"C:\\a\\\"\n$port = 80\n\"C:\\a b\\llama-server.exe\" -hf a/model --port $port",
            "mistyped",
            "Set-Location \"C:\\a\\\"; if ($?) { $port = 80; if ($?) { & \"C:\\a b\\llama-server.exe\" -hf a/model --port $port } }",
        ),
        (
            "docker run --gpu all vllm/vllm-openai ID",
            "refused-flag",
            "docker run --gpus all vllm/vllm-openai ID",
        ),
        (
            "docker run --gpus device=0,1 vllm/vllm-openai ID",
            "refused-flag",
            "docker run --gpus '\"device=0,1\"' vllm/vllm-openai ID",
        ),
        (
            "sglang serve ID --max-model-len 8192",
            "removed-flag",
            "sglang serve ID --context-length 8192",
        ),
        ("LLAMA --temp=0.6", "refused-flag", "LLAMA --temp 0.6"),
        ("LLAMA -np many --jinja", "refused-flag", "LLAMA --jinja"),
        ("LLAMA -np 99999999999999999999 --jinja", "refused-flag", "LLAMA --jinja"),
        ("LLAMA \\ \n -np 2", "mistyped", "LLAMA -np 2"),
        ("LLAMA \n -np 2", "broken-line", "LLAMA -np 2"),
        ("LLAMA -np\u{a0}2", "mistyped", "LLAMA -np 2"),
        ("LLAMA --alias “a b”", "mistyped", "LLAMA --alias 'a b'"),
        ("VLLM \u{2011}\u{2011}port 1", "mistyped", "VLLM --port 1"),
        ("VLLM –port 1", "mistyped", "VLLM --port 1"),
        ("VLLM --dtype bf16", "refused-flag", "VLLM --dtype bfloat16"),
        ("VLLM --tensor-paralel-size 2", "unknown-flag", "VLLM --tensor-parallel-size 2"),
        ("VLLM tensor-parallel-size 2", "unknown-flag", "VLLM --tensor-parallel-size 2"),
        ("VLLM --port 1 please", "refused-flag", "VLLM --port 1"),
        ("VLLM --enforce-eager true", "refused-flag", "VLLM --enforce-eager"),
        ("VLLM --gpu-memory-utilization 90%", "refused-flag", "VLLM --gpu-memory-utilization 0.9"),
        (
            "sglang serve ID --mem_fraction_static 0.8",
            "unknown-flag",
            "sglang serve ID --mem-fraction-static 0.8",
        ),
        (
            "sglang serve ID --chunked-prefill-size 1000 --page-size 64",
            "refused-flag",
            "sglang serve ID --chunked-prefill-size 1024 --page-size 64",
        ),
        (
            "CUDA_VISIBLE_DEVICES=2,3 VLLM -tp 2",
            "absent-gpu",
            "CUDA_VISIBLE_DEVICES=0,1 VLLM -tp 2",
        ),
        (
            "docker run --rm vllm/vllm-openai ID | tee log",
            "no-container-gpu",
            "docker run --gpus all --rm vllm/vllm-openai ID",
        ),
        (
            "docker run --gpus=device=2 vllm/vllm-openai ID",
            "absent-gpu",
            "docker run --gpus=all vllm/vllm-openai ID",
        ),
        (
            "docker run --gpus 2 vllm/vllm-openai vllm serve ID",
            "refused-flag",
            "docker run --gpus 2 vllm/vllm-openai ID",
        ),
        (
            "cd x && docker run image bash -c 'pip install vllm && vllm serve ID --swap-space 4'",
            "removed-flag",
            "cd x && docker run --gpus all image bash -c 'pip install vllm && vllm serve ID'",
        ),
        (
            "docker run -d -e OLLAMA_KV_CACHE_TYPE=q8 ollama/ollama; docker exec o ollama run hf.co/a/model",
            "refused-flag",
            "docker run --gpus all -d ollama/ollama && docker exec o ollama run hf.co/a/model",
        ),
    ] {
        let (pasted, corrected) = (whole(pasted), whole(corrected));
        let report = explained(&user, "-g 2xh100", &pasted);
        assert!(
            report["starts"] == false && warning_codes(&report).contains(&code),
            "{pasted}: {report:#}"
        );
        assert_eq!(report["corrected_command"], corrected, "{pasted}");
        assert_eq!(explained(&user, "-g 2xh100", &corrected)["starts"], true, "{corrected}");
    }
}

#[test]
fn files_that_the_engine_cannot_load_are_replaced_by_an_upload_that_it_can() {
    let user = User::with(Repo::of(LLAMA_8B, 1));
    let pasted = "docker run --gpus all image llama-server -hf a/model -c 8192 --port 1";
    let report = explained(&user, "-g 4090", pasted);
    assert!(
        text(&fit(&report)["reason"]).contains("only GGUF files")
            && report["corrected_command"].is_null()
    );

    let user = User::with(Repo::of(LLAMA_8B, 1));
    let upload = Repo::default().with("model-Q4_K_M.gguf", llama_8b_file("Q4_K_M"));
    user.hub.publish("bartowski/model-GGUF", upload.quantized_from("a/model", 9));
    let corrected = explained(&user, "-g 4090", pasted)["corrected_command"].take();
    assert_eq!(corrected, pasted.replace("a/model", "bartowski/model-GGUF -hff model-Q4_K_M.gguf"));
    assert_eq!(explained(&user, "-g 4090", text(&corrected))["starts"], true);
}

#[test]
fn gguf_files_beside_a_checkpoint_are_not_taken_for_none() {
    let user = User::with(Repo::of(LLAMA_8B, 1).with("m-Q8_0.gguf", llama_8b_file("Q8_0")));
    let verdict = |pasted| {
        let report = explained(&user, "-g 4090", pasted);
        (report["starts"] == true, report["certain"] == true)
    };
    assert_eq!(verdict(LLAMA), (true, false));
    assert_eq!(verdict("llama-server -hf a/model:Q8_0 -c 8192"), (true, true));
}

#[test]
fn what_cannot_be_judged_only_probably_starts_and_fails_strict() {
    let user = user();
    for (pasted, opening, code) in [
        ("VLLM --port 1", "This command starts", 0),
        ("VLLM --enable-lora", "This command probably starts", 1),
        (
            "docker run --gpus all vllm/vllm-openai:nightly ID --new-flag",
            "This command probably starts",
            1,
        ),
        (
            "docker run --gpus all vllm/vllm-openai:gptoss ID --swap-space 4",
            "This command probably starts",
            1,
        ),
        ("docker run --gpus all vllm/vllm-openai:v0.8.5 ID", "This command starts", 0),
        (
            "docker run --gpus all vllm/vllm-openai:v0.8.5 openai/gpt-oss-20b",
            "This command probably starts",
            1,
        ),
        ("CUDA_VISIBLE_DEVICES=$GPU VLLM --port 1", "This command probably starts", 1),
        ("if true; then\nexport A=1\nfi\nVLLM --port 1", "This command probably starts", 1),
        ("$more = @(1)\nLLAMA @more", "This command probably starts", 1),
        (
            "export CUDA_VISIBLE_DEVICES=3; unset CUDA_VISIBLE_DEVICES; VLLM --port 1",
            "This command starts",
            0,
        ),
        ("start \"llama\" /b LLAMA --jinja", "This command starts", 0),
        (
            "docker run --gpus all --max-model-len 8192 vllm/vllm-openai ID",
            "This command does not start",
            1,
        ),
        ("LLAMA -ot ffn=CUDA1", "This command does not start", 1),
        ("VLLM --new-flag", "This command does not start", 1),
    ] {
        let pasted = whole(pasted);
        user.run(&format!("explain -g h100 '{pasted}'")).exits(0, &[opening]);
        // Our own options may follow a command that is in quotes.
        user.run(&format!("explain -g h100 '{pasted}' --strict")).exits(code, &[opening]);
    }
}

#[test]
fn a_correction_serves_all_of_the_users() {
    let user = User::new();
    let (options, pasted) =
        ("-g 2xh100 --users 50", "vllm serve Qwen/Qwen3-32B --max-model-len 32768 -tp 2");
    let corrected = explained(&user, options, pasted)["corrected_command"].take();
    let report = explained(&user, options, text(&corrected));
    assert!(
        corrected != pasted
            && report["starts"] == true
            && number(&fit(&report)["max_sequences"]) >= 50.0
    );
}

#[test]
fn blocks_and_pages_round_each_sequence_up() {
    let user = User::new();
    // A token of Llama-3.1-8B takes 128 KiB.
    for (pasted, tokens) in [
        ("vllm serve ID --max-model-len 1100 --block-size 16", 1104),
        ("vllm serve ID --max-model-len 1100 --block-size 256", 1280),
        ("sglang serve ID --context-length 1100", 1100),
        ("sglang serve ID --context-length 1100 --page-size 64", 1152),
    ] {
        let report = explained(&user, "-g h100", &whole(pasted));
        assert_eq!(report["estimates"][0]["cache_bytes"], tokens * (128 << 10), "{pasted}");
    }
}

#[test]
fn each_drafted_token_keeps_a_copy_of_the_recurrent_state() {
    let user = User::new();
    let cache = |tokens: u32| {
        let pasted = format!(
            "llama-server -m m-Q8_0.gguf -c 4096 -np 1 --spec-type draft-mtp --spec-draft-n-max {tokens}"
        );
        number(
            &fit(&explained(&user, "-g h100 --model Qwen/Qwen3.5-27B", &pasted))["devices"][0]["cache_bytes"],
        )
    };
    // llama.cpp logs 149.62 MiB of recurrent state for one sequence of this model.
    assert_near(&(cache(6) - cache(2)).into(), 4.0 * 149.62 * f64::from(1 << 20), 0.001);
}

#[test]
fn yarn_extends_the_context_only_where_the_engine_lets_it() {
    let user = User::new();
    let yarn = r#""rope_parameters":{"rope_type":"yarn","factor":4.0,"original_max_position_embeddings":32768}"#;
    let vllm = |more: &str| {
        format!(
            "vllm serve Qwen/Qwen3-32B -tp 2 --max-model-len 131072 --hf-overrides '{{{yarn}{more}}}'"
        )
    };
    let llama = |flags: &str| {
        format!(
            "llama-server -m m-Q4_K_M.gguf -c 131072 --rope-scale 4 --yarn-orig-ctx 32768 {flags}"
        )
    };
    for (options, pasted, starts) in [
        ("", vllm(""), false),
        ("--engine-version 0.29", vllm(""), true),
        ("", vllm(r#","max_position_embeddings":131072"#), true),
        ("", format!("VLLM_ALLOW_LONG_MAX_MODEL_LEN=1 {}", vllm("")), true),
        ("", format!("VLLM_ALLOW_LONG_MAX_MODEL_LEN=1 {} --max-model-len 140000", vllm("")), false),
        ("--model Qwen/Qwen3-32B", llama("--rope-scaling yarn"), true),
        ("--model Qwen/Qwen3-32B", llama("--rope-scaling linear"), false),
    ] {
        assert_eq!(
            explained(&user, &format!("-g 2xh100 {options}"), &pasted)["starts"],
            starts,
            "{options} {pasted}"
        );
    }
}
