//! The set-up that an answer is about is the one that someone who runs these models would take.

use serde_json::Value;

use crate::support::repo::Repo;
use crate::user::{User, launched, list, number, text, warning_codes};
use crate::{GIB, LLAMA_8B, LLAMA_70B};

const GPT_2: &str = "openai-community/gpt2";

fn choice(user: &User, line: &str) -> Value {
    user.json(line)["advice"][0]["choice"].take()
}

#[test]
fn a_mixture_at_home_runs_in_llama_cpp_with_its_experts_in_ram() {
    let user = User::new();
    for line in
        ["openai/gpt-oss-120b -g 4090 -c 32k --ram 64GB", "zai-org/GLM-4.5-Air -g 3060 --ram 64GB"]
    {
        let choice = choice(&user, line);
        assert_eq!([&choice["engine"], &choice["fit"]["verdict"]], ["llama.cpp", "offload"]);
        assert!(launched(&choice["fit"], "--n-cpu-moe").parse::<u32>().unwrap() > 0, "{line}");
        assert!(["full", "good"].contains(&text(&choice["quality"]["level"])), "{line}");
        user.run(line).exits(0, &[text(&choice["fit"]["command"])]);
    }
}

#[test]
fn a_model_that_was_published_for_a_16_gb_card_fits_it_whole() {
    // OpenAI's model card says that gpt-oss-20b runs within 16 GB.
    let choice = choice(&User::new(), "openai/gpt-oss-20b -g rtx4080");
    assert_eq!([&choice["fit"]["verdict"], &choice["quality"]["level"]], ["fits", "full"]);
}

#[test]
fn a_crowd_gets_a_servers_engine_and_a_household_does_not() {
    let user = User::new();
    for (users, engine) in [(1, "llama.cpp"), (4, "llama.cpp"), (5, "vllm"), (50, "vllm")] {
        let choice = choice(&user, &format!("{LLAMA_8B} -g h100 --users {users}"));
        assert_eq!(choice["engine"], engine, "{users}");
    }
}

#[test]
fn transformers_is_no_fallback_for_a_crowd_or_for_fp8_on_a_mac() {
    let user = User::new();
    for (line, engine) in [
        ("Qwen/Qwen3-32B-FP8 -g 'M4 Max 64GB'", "llama.cpp"),
        ("Qwen/Qwen3-32B-FP8 -g 4090 --users 8", "vllm"),
        ("meta-llama/Llama-3.1-70B -g 4090 --users 8 -q bf16", "vllm"),
    ] {
        assert_eq!(user.estimate(line)["engine"], engine, "{line}");
    }
}

#[test]
fn a_legacy_format_is_never_the_best_of_all() {
    let user = User::new();
    for gigabytes in [6, 7, 8, 9] {
        let report = user.json(&format!("{LLAMA_8B} -g {gigabytes}GB -q all"));
        let advice = &report["advice"][0];
        for way in list(&advice["alternatives"]).iter().chain([&advice["choice"]]) {
            assert!(!["Q4_0", "Q4_1", "Q5_0", "Q5_1"].contains(&text(&way["quant"])), "{way}");
        }
    }
}

#[test]
fn nobody_is_sent_to_build_what_cannot_be_built_or_left_unaware_of_the_ram() {
    let user = User::new();
    let report = user.json("deepseek-ai/DeepSeek-V3 -g 4090");
    for way in list(&report["advice"][0]["alternatives"]).iter().chain(list(&report["plans"])) {
        assert!(number(&way["fit"]["count"]) <= 4.0, "{way}");
    }
    let on_8_gb = user.json("deepseek-ai/DeepSeek-V3")["headline"][0].take();
    assert!(text(&on_8_gb).contains("does not fit one 8GB card"), "{on_8_gb}");
}

#[test]
fn an_offload_leaves_the_system_some_of_its_ram() {
    let user = User::new();
    let listed = user.json("recommend -g rtx4060 --ram 32GB --offline");
    for model in list(&listed["models"]) {
        assert!(number(&model["estimate"]["fits"][0]["host_bytes"]) <= (29 * GIB) as f64);
    }
}

#[test]
fn recommend_lists_what_each_model_gets_alone() {
    let user = User::new();
    for rig in ["-g rtx4060 --ram 32GB", "-g rtx5090 --ram 64GB", "-g 8xh200"] {
        let listed = user.json(&format!("recommend {rig} --offline --limit 4"));
        assert_eq!(list(&listed["models"]).len(), 4);
        for model in list(&listed["models"]) {
            let (id, estimate) = (text(&model["id"]), &model["estimate"]);
            let engine = text(&estimate["engine"]);
            let alone = choice(&user, &format!("{id} {rig} --offline --engine {engine}"));
            assert_eq!(
                [&alone["quant"], &alone["context"]],
                [&estimate["quant"], &estimate["context"]]
            );
            assert_eq!(alone["fit"], estimate["fits"][0], "{id} {rig}");
        }
    }
}

#[test]
fn nothing_fits_past_the_models_limit_and_the_choice_stays_within_it() {
    let user = User::new();
    for engine in ["llama.cpp", "vllm", "sglang", "transformers"] {
        let report = user.json(&format!("{GPT_2} -g 4090 -c 8k --engine {engine}"));
        for fit in list(&report["estimates"]).iter().map(|estimate| &estimate["fits"][0]) {
            assert!(fit["verdict"] == "no" && fit["command"].is_null(), "{engine}: {fit}");
        }
        // GPT-2 has 1,024 learned positions.
        assert_eq!(report["advice"][0]["choice"]["context"], 1024, "{engine}");
    }
}

#[test]
fn a_size_typed_over_a_named_model_is_named() {
    let report = User::new().json(&format!("{LLAMA_70B} --params 7B -g 4090"));
    assert!(warning_codes(&report).contains(&"overridden"));
    assert!(text(&report["headline"][0]).contains("resized as typed"));
}

#[test]
fn native_is_the_checkpoint_as_it_is_stored() {
    let report = User::new().json(&format!("{LLAMA_8B} -q native -g 4090"));
    assert_eq!(report["estimates"][0]["weights_bytes"], report["model"]["checkpoint_bytes"]);
}

#[test]
fn a_model_for_macs_is_compared_on_macs_in_either_order() {
    let user = User::with(crate::mlx::converted_to_4bit(LLAMA_8B));
    for line in ["Qwen/Qwen3-32B a/model", "a/model Qwen/Qwen3-32B"] {
        for report in list(&user.json(line)["reports"]) {
            let fits = list(&report["estimates"][0]["fits"]);
            assert!(fits.iter().all(|fit| text(&fit["gpu"]).starts_with("Apple")), "{line}");
        }
        user.run(line).exits(0, &["Apple M4 16GB"]);
    }
}

#[test]
fn train_breaks_down_the_run_that_fits() {
    let user = User::with(Repo::of(LLAMA_8B, 1));
    let setup = user.json("train model -g 16GB")["setups"][0].take();
    assert_eq!([&setup["verdict"], &setup["estimate"]["fits"][0]["verdict"]], ["fits", "fits"]);
    user.run("train model -g 16GB").exits(0, &["qlora at 1K fits 16GB"]);
}

#[test]
fn every_size_in_words_is_in_the_unit_that_was_asked_for() {
    let user = User::new();
    for line in [
        "meta-llama/Llama-3.1-70B -g 4090 --ram 8GB",
        "meta-llama/Llama-3.1-70B -g 4090 -q awq -c 8k",
        "explain -g 4090 -- vllm serve meta-llama/Llama-3.1-8B",
        "train meta-llama/Llama-3.1-8B -g 4090",
    ] {
        let run = user.run(&line.replace(" -g ", " --units gb -g ")).exits(0, &[" GB"]);
        assert!(!run.out.contains("GiB") && !run.err.contains("GiB"), "{}{}", run.out, run.err);
    }
}
