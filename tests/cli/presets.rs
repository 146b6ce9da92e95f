//! Presets stand in for the Hub, only when it cannot be read, and always with a label.

use crate::support::fixture;
use crate::user::{User, assert_near, text};
use crate::{LLAMA_8B, LLAMA_70B};

/// The first id of each preset that `fixtures/` lacks, with its billions of parameters.
/// These are model-recalled, and were not checked against the Hub.
const PUBLISHED: &str = "
    Llama-2-13b-hf 13.02; Llama-2-70b-hf 68.98; Meta-Llama-3-8B 8.03; Meta-Llama-3-70B 70.55; Llama-3.2-3B 3.213;
    Llama-4-Scout-17B-16E 108.6; Llama-4-Maverick-17B-128E 401.6; Llama-4-Maverick-17B-128E-Instruct 401.6;
    Mistral-7B-Instruct-v0.2 7.242; Mistral-7B-v0.3 7.248; Mistral-Nemo-Base-2407 12.25; Mistral-Small-24B-Base-2501 23.57;
    Mixtral-8x22B-v0.1 140.6; Mixtral-8x22B-Instruct-v0.1 140.6; Qwen2.5-0.5B 0.494; Qwen2.5-1.5B 1.544;
    Qwen2.5-1.5B-Instruct 1.544; Qwen2.5-3B 3.086; Qwen2.5-7B 7.616; Qwen2.5-14B 14.77; Qwen2.5-14B-Instruct 14.77;
    Qwen2.5-32B 32.76; Qwen2.5-32B-Instruct 32.76; Qwen2.5-72B 72.71; Qwen2.5-72B-Instruct 72.71; Qwen3-1.7B 1.721;
    Qwen3-4B 4.022; Qwen3-8B 8.191; Qwen3-14B 14.77; gemma-2-2b 2.614; gemma-2-27b 27.23; gemma-3-4b-pt 4.3;
    gemma-3-12b-pt 12.19; phi-2 2.78; Phi-3-mini-4k-instruct 3.821; Phi-4-mini-instruct 3.836; gpt2-medium 0.3548;
    gpt2-large 0.774; gpt2-xl 1.558";

#[test]
fn every_preset_has_its_published_parameter_count_and_cache() {
    let user = User::new();
    let presets: toml::Table = include_str!("../../src/load/presets.toml").parse().unwrap();
    for preset in presets["preset"].as_array().unwrap() {
        let ids: Vec<_> =
            preset["ids"].as_array().unwrap().iter().map(|id| id.as_str().unwrap()).collect();
        let described = ids.iter().filter(|id| id.contains('/')).find_map(|id| fixture::model(id));
        let measured =
            described.and_then(|model| model["cache_bytes"].as_object()?.iter().next_back());
        let context = measured.map_or("1024", |(context, _)| context);
        let report =
            user.json(&format!("{} --offline --quant bf16 --context {context} --gpu h100", ids[0]));

        let name = ids[0].rsplit('/').next().unwrap();
        let listed = PUBLISHED.split(';').find_map(|entry| {
            entry.trim().strip_prefix(name)?.strip_prefix(' ')?.parse::<f64>().ok()
        });
        let parameters = described
            .and_then(|model| model["parameters"].as_f64())
            .or(listed.map(|billions| billions * 1e9));
        println!("{name}");
        assert_near(&report["model"]["parameters"], parameters.unwrap(), 0.001);
        assert_eq!(report["estimates"][0]["basis"]["weights"], "modelled");
        if let Some((_, size)) = measured {
            assert_eq!(report["estimates"][0]["cache_bytes"], *size);
        }
    }
}

#[test]
fn a_preset_answers_only_when_the_hub_refuses_and_says_so() {
    let user = User::new();
    assert_eq!(user.json(&format!("inspect {LLAMA_8B}"))["model"]["source"], "hub");
    user.hub.state().gated = true;
    assert_eq!(
        text(&user.json(&format!("inspect {LLAMA_8B}"))["model"]["source"]),
        "hub",
        "it is cached"
    );
    user.run(LLAMA_70B).exits(0, &["(built-in preset)", "gated", "HF_TOKEN"]);
}

#[test]
fn checks_cards_and_revisions_never_use_a_preset() {
    let user = User::new();
    user.hub.state().gated = true;
    for line in ["check ID --gpu h100 --quant Q4_K_M --context 8k", "card ID", "ID --revision main"]
    {
        user.run(&line.replace("ID", LLAMA_8B)).exits(3, &["gated"]);
    }
}
