//! Every command that the main job prints explains to the same figures, and every correction starts.

use std::cell::Cell;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestCaseResult, TestRunner};
use serde_json::Value;
use vram_fit::{Catalog, Command, Loader, Model, Request};

use crate::support::gguf::llama_8b_file;
use crate::support::repo::Repo;
use crate::user::warning_codes;

/// Dense, large, sliding with a vision tower, mixture, latent and recurrent, and then GGUF files.
static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let ids = [
        crate::LLAMA_8B,
        crate::LLAMA_70B,
        "google/gemma-3-27b-it",
        "mistralai/Mixtral-8x7B-v0.1",
        "deepseek-ai/DeepSeek-V2-Lite",
        "Qwen/Qwen3.5-27B",
    ];
    let file = |repo: Repo, kind| repo.with(&format!("m-{kind}.gguf"), llama_8b_file(kind));
    let gguf = ["Q8_0", "F16"].into_iter().fold(Repo::default(), file);
    let load = |repo: Repo| {
        let folder = tempfile::tempdir().unwrap();
        repo.write_to(folder.path());
        Loader::new().load(folder.path().to_str().unwrap()).unwrap()
    };
    ids.into_iter().map(|id| Repo::of(id, 1)).chain([gguf]).map(load).collect()
});
static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::built_in);

const CHECKPOINTS: &[usize] = &[0, 1, 2, 3, 4, 5];
const GGUF: usize = 6;
const DESKTOPS: &[&str] =
    &["rtx3060", "rtx4090", "2xrtx3090", "rtx5090+rtx3090", "h100", "m4 max 64gb"];
const SERVERS: &[&str] = &["rtx4090", "l40s", "h100", "2xh100", "4xa100", "8xh200"];
const MACS: &[&str] = &["m4 16gb", "m4 max 64gb", "m3 ultra 256gb"];

#[derive(Clone, Copy, Debug)]
struct Engine {
    name: &'static str,
    /// Indices into `MODELS`.
    models: &'static [usize],
    quants: &'static [&'static str],
    rigs: &'static [&'static str],
    /// One of these is set in each case.
    options: &'static [(&'static str, &'static str)],
}

const ENGINES: [Engine; 5] = [
    Engine {
        name: "llama.cpp",
        models: &[0, 1, 2, 3, 4, 5, GGUF],
        quants: &["Q2_K", "Q4_K_M", "Q8_0"],
        rigs: DESKTOPS,
        options: &[
            ("batch", "1"),
            ("batch", "3"),
            ("kv-type", "q8_0"),
            ("ubatch", "4096"),
            ("flash-attn", "off"),
            ("swa-full", "true"),
            ("gpu-layers", "10"),
        ],
    },
    Engine {
        name: "vllm",
        models: CHECKPOINTS,
        quants: &["bf16", "fp8", "awq"],
        rigs: SERVERS,
        options: &[
            ("batch", "1"),
            ("batch", "8"),
            ("kv-type", "fp8"),
            ("enforce-eager", "true"),
            ("max-num-seqs", "16"),
            ("gpu-memory-utilization", "0.8"),
        ],
    },
    Engine {
        name: "sglang",
        models: CHECKPOINTS,
        quants: &["bf16", "fp8", "awq"],
        rigs: SERVERS,
        options: &[
            ("batch", "1"),
            ("batch", "8"),
            ("kv-type", "fp8"),
            ("chunked-prefill-size", "2048"),
            ("mem-fraction-static", "0.8"),
        ],
    },
    Engine {
        name: "ollama",
        models: &[GGUF],
        quants: &["Q8_0", "F16"],
        rigs: DESKTOPS,
        options: &[("batch", "1"), ("batch", "2"), ("kv-type", "q8_0")],
    },
    Engine {
        name: "mlx",
        models: CHECKPOINTS,
        quants: &["4bit", "8bit", "bf16"],
        rigs: MACS,
        options: &[("batch", "1"), ("batch", "2"), ("kv-type", "8bit")],
    },
];

fn ask(
    request: Request,
    options: &[(&str, &str)],
    model: &Model,
) -> Result<Value, vram_fit::Error> {
    let request =
        options.iter().try_fold(request, |request, (name, value)| request.option(name, value))?;
    Ok(serde_json::to_value(request.answer(&[model], &CATALOG)?).unwrap())
}

fn explain(command: &str, options: &[(&str, &str)], model: &Model) -> Value {
    let request =
        Request::new(Command::Explain).operand(command).option("model", "a/model").unwrap();
    ask(request, options, model).unwrap_or_else(|error| panic!("{command}: {error}"))
}

/// Runs the property on seeded cases of one engine.
fn holds_for(name: &str) {
    let engine = ENGINES.into_iter().find(|engine| engine.name == name).unwrap();
    let config = ProptestConfig {
        cases: 40,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let contexts = select(&["2048", "8000", "32768"][..]);
    let (quants, rigs) = (select(engine.quants), select(engine.rigs));
    let cases = (select(engine.models), quants, rigs, contexts, select(engine.options));
    let commands = Cell::new(0);
    let outcome = TestRunner::new(config).run(&cases, |(model, quant, rig, context, option)| {
        let asked =
            [("engine", name), ("quant", quant), ("gpu", rig), ("context", context), option];
        let request = Request::new(Command::Estimate).operand("a/model");
        let printed = ask(request, &asked, &MODELS[model]).unwrap();
        let estimate = &printed["estimates"][0];
        let Some(command) = estimate["fits"][0]["command"].as_str() else { return Ok(()) };
        commands.set(commands.get() + 1);
        explains_to(command, estimate, rig, &MODELS[model])?;
        is_corrected(command, engine.rigs[0], &MODELS[model])
    });
    outcome.unwrap();
    assert!(commands.get() >= 10, "too few cases printed a command");
}

fn explains_to(command: &str, estimate: &Value, rig: &str, model: &Model) -> TestCaseResult {
    // A server's command does not say how many sequences it is meant for.
    let report =
        explain(command, &[("gpu", rig), ("batch", &estimate["batch"].to_string())], model);
    let read = &report["estimates"][0];
    for field in ["engine", "context", "batch", "kv_type", "weights_bytes"] {
        prop_assert_eq!(&read[field], &estimate[field], "{} of {}", field, command);
    }
    for field in ["verdict", "devices", "host_bytes", "kv_pool_bytes"] {
        prop_assert_eq!(
            &read["fits"][0][field], &estimate["fits"][0][field], "{} of {}", field, command
        );
    }
    prop_assert!(!warning_codes(&report).contains(&"unknown-flag"), "{}", command);
    Ok(())
}

fn is_corrected(command: &str, smaller_rig: &str, model: &Model) -> TestCaseResult {
    let rig = [("gpu", smaller_rig)];
    if let Some(corrected) = explain(command, &rig, model)["corrected_command"].as_str() {
        prop_assert_eq!(
            &explain(corrected, &rig, model)["starts"],
            true,
            "{} from {}",
            corrected,
            command
        );
    }
    Ok(())
}

#[test]
fn llama_cpp() {
    holds_for("llama.cpp");
}

#[test]
fn vllm() {
    holds_for("vllm");
}

#[test]
fn sglang() {
    holds_for("sglang");
}

#[test]
fn ollama() {
    holds_for("ollama");
}

#[test]
fn mlx() {
    holds_for("mlx");
}
