//! `explain`: a pasted command is sized as it is written, and corrected if it does not start.

mod refusals;
mod round_trip;
mod secrets;
mod shells;

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::gguf::llama_8b_file;
use crate::support::repo::Repo;
use crate::user::{User, list, text, warning_codes};
use crate::{GIB, LLAMA_8B, LLAMA_70B};

fn user() -> User {
    User::with(Repo::default().with("m-Q8_0.gguf", llama_8b_file("Q8_0")))
}

/// `options` are those of `explain`, and `pasted` is given as one string.
#[track_caller]
fn explained(user: &User, options: &str, pasted: &str) -> Value {
    let pasted = shlex::try_quote(pasted).unwrap();
    let run = user.run(&format!("explain {options} --format json -- {pasted}")).exits(0, &[]);
    serde_json::from_str(&run.out).unwrap()
}

fn fit(report: &Value) -> &Value {
    &report["estimates"][0]["fits"][0]
}

#[test]
fn a_command_is_the_same_as_words_as_a_string_and_from_any_shell() {
    let user = user();
    let words = "llama-server -hf a/model -c 32768 -np 4 -ngl 99";
    let run = user.run(&format!("explain -g 4090 --format json -- {words}")).exits(0, &[]);
    let plain: Value = serde_json::from_str(&run.out).unwrap();
    // 32 layers of 8 KV heads of 128, for keys and values in 16 bits, take 128 KiB a token.
    let estimate = &plain["estimates"][0];
    assert_eq!(
        [&estimate["context"], &estimate["batch"], &estimate["cache_bytes"]],
        [8192, 4, 4 * GIB]
    );
    for pasted in [
        words,
        "# llama-server -hf a/model -c 32768 -np 4 -ngl 99",
        "$ cd llama.cpp && sudo ./build/bin/llama-server -hf 'a/model' \\\n  -c 32768 -np 4 -ngl 99 2>&1 | tee log",
        "PS C:\\llama> .\\llama-server.exe -hf a/model `\r\n -c 32768 -np 4 -ngl 99",
        "set LLAMA_ARG_CTX_SIZE=32768\r\nllama-server.exe -hf a/model ^\r\n -np 4 -ngl 99",
        "docker run --gpus all -e LLAMA_ARG_N_PARALLEL=4 ghcr.io/ggml-org/llama.cpp:server-cuda -hf a/model -c 32768 -ngl 99",
    ] {
        let report = explained(&user, "-g 4090", pasted);
        assert_eq!(
            (&report["estimates"], &report["warnings"]),
            (&plain["estimates"], &plain["warnings"]),
            "{pasted}"
        );
    }

    let mut command = user.command("explain -g 4090 --format json");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let utf16: Vec<u8> =
        format!("\u{feff}{words}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    child.stdin.take().unwrap().write_all(&utf16).unwrap();
    let piped: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(piped["estimates"], plain["estimates"]);
}

#[test]
fn the_answer_says_first_whether_it_starts_and_then_what_to_change() {
    let user = user();
    let command = "llama-server -hf a/model --ctx-size 131072 -ngl 99";
    let out = user
        .run(&format!("explain -g 12gb -- {command}"))
        .exits(0, &["change --ctx-size 131072 to", "KV cache"])
        .out;
    assert!(out.starts_with("This command does not start on 12GB."), "{out}");
    let out = user.run(&format!("explain -g h100 -- {command}")).exits(0, &[]).out;
    assert!(out.starts_with("This command starts on H100 SXM."), "{out}");

    let report = explained(&user, "-g h100 -g 12gb", command);
    let starts: Vec<_> = list(&report["rigs"]).iter().map(|rig| &rig["starts"]).collect();
    assert_eq!(starts, [true, false]);
    assert!(report["starts"] == false && report["corrected_command"].is_string());
}

#[test]
fn a_correction_starts_and_changes_only_the_flag_to_blame() {
    let user = user();
    let seventy = format!("--model {LLAMA_70B} -g 4090");
    for (options, pasted, blamed) in [
        ("-g 12gb", "./llama-server -hf a/model -c 131072 --port 80 -ngl 99", Some("-c 131072")),
        (
            &*seventy,
            "llama-cli -m 'my m-Q4_K_M.gguf' -c 8192 --n-gpu-layers 99 --temp 0.6",
            Some("--n-gpu-layers 99"),
        ),
        ("-g 4090", "llama-server -hf a/model -c 8192 -ctv q8_0 -fa off --jinja", Some("-fa off")),
        (
            "-g 4090",
            &format!("docker run --gpus all -v $HOME/x:/x vllm/vllm-openai --model {LLAMA_8B}"),
            None,
        ),
        ("-g 2xh100", &format!("vllm serve {LLAMA_8B} -tp 4 --max-model-len 8192"), Some("-tp 4")),
    ] {
        let report = explained(&user, options, pasted);
        assert_eq!(fit(&report)["verdict"], "no", "{pasted}");
        let [change] = list(&report["rigs"][0]["corrections"][0]["changes"]) else {
            panic!("{report:#}")
        };
        assert_eq!(change["written"], json!(blamed), "{pasted}");
        let replacement =
            change["corrected"].as_str().map(|flag| format!(" {flag}")).unwrap_or_default();
        let expected = match blamed {
            Some(flag) => pasted.replace(&format!(" {flag}"), &replacement),
            None => format!("{pasted}{replacement}"),
        };
        assert_eq!(report["corrected_command"], expected);
        assert_eq!(explained(&user, options, &expected)["starts"], true, "{expected}");
    }
}

#[test]
fn visible_devices_choose_among_the_rigs_gpus() {
    let user = user();
    for (front, gpus, is_a_guess) in [
        ("CUDA_VISIBLE_DEVICES=1", "RTX 3090", false),
        ("export CUDA_VISIBLE_DEVICES=1,0;", "RTX 3090 + RTX 5090", false),
        ("CUDA_VISIBLE_DEVICES=0 docker run --gpus '\"device=1\"' image", "RTX 3090", false),
        ("docker run --gpus 1 image", "RTX 5090", false),
        ("srun --gres=gpu:1", "RTX 5090", false),
        ("CUDA_VISIBLE_DEVICES=1,6,0", "RTX 3090", true),
        ("CUDA_VISIBLE_DEVICES=GPU-8932f937", "RTX 5090", true),
        ("CUDA_VISIBLE_DEVICES=", "CPU", false),
    ] {
        let report =
            explained(&user, "-g 5090+3090", &format!("{front} llama-server -hf a/model -c 4096"));
        assert_eq!(fit(&report)["gpu"], gpus, "{front}");
        assert_eq!(warning_codes(&report).contains(&"visible-gpus"), is_a_guess, "{front}");
    }
}

#[test]
fn what_is_left_out_of_the_figures_draws_a_warning() {
    let (user, command) = (user(), "llama-server -hf a/model -c 4096");
    for (pasted, code, word) in [
        (format!("{command} --port 1 --frobnicate 3"), "unknown-flag", "--frobnicate"),
        (format!("{command} --port 1 $MORE"), "not-expanded", "$MORE"),
        (format!("{command}\n  -np 2"), "broken-line", "-np"),
        (format!("{command} -np 2\n{command}"), "several-commands", "earlier"),
        (format!("docker run image {command}"), "no-container-gpu", "no GPU"),
    ] {
        let report = explained(&user, "-g 4090", &pasted);
        let found = list(&report["warnings"]).iter().find(|warning| warning["code"] == code);
        let message = text(&found.unwrap_or_else(|| panic!("no {code} for {pasted}"))["message"]);
        assert!(message.contains(word) && !message.contains("--port"), "{message}");
    }
}

#[test]
fn nothing_is_run_or_expanded_and_no_secret_is_printed() {
    let user = user();
    let pasted = "export HF_TOKEN=hf_one; docker run --gpus all --env=MY_SECRET=hf_two image \
        llama-server -hf a/model -c 131072 -ngl 99 --api-key hf_three --port $(touch ran) --alias `touch ran`; touch ran";
    let report = explained(&user, "-g 12gb", pasted);
    assert!(!user.path("ran").exists() && !report.to_string().contains("hf_"), "{report}");
    assert!(
        text(&report["corrected_command"]).contains(r#"--api-key "$API_KEY" --port $(touch ran)"#)
    );
}

#[test]
fn a_text_that_cannot_be_explained_gets_an_error_that_says_why() {
    let user = user();
    for (command, words) in [
        ("ls -l", "llama-server"),
        ("", "no command"),
        ("llama-server -m models/m-Q4_K_M.gguf", "--model"),
        ("llama-server -m /models/m-Q4_K_M.gguf", "--model"),
        ("llama-server -hf '$REPO'", "not expanded"),
        ("llama-server -hf a/model -c '$SIZE'", "not expanded"),
        ("'llama-server -hf \"a/model'", "never closes"),
    ] {
        user.run(&format!("explain -g 4090 -- {command}")).exits(2, &[words]);
    }
    user.run(&format!("explain -g 4090 'vllm serve {}'", "a ".repeat(2000)))
        .exits(2, &["2000 words"]);
    // Windows allows no command line this long, so it is given through the library.
    let request = vram_fit::Request::new(vram_fit::Command::Explain).operand(&"a".repeat(65_537));
    assert!(request.models().unwrap_err().to_string().contains("limit of 64"));
}
