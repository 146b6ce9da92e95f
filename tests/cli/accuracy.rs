//! The figures beside the engines' own. Each test prints its row of the table in
//! `docs/accuracy.md`, and fails if the row there is another.

use serde_json::Value;

use crate::support::fixture::{self, FAMILIES, MODELS};
use crate::support::repo::Repo;
use crate::user::{User, list, number, text, warning_codes};

const MIB: f64 = 1_048_576.0;
const AS_TRANSFORMERS: &str = "--engine transformers --quant bf16 --gpu h100";

/// Our figure and the right one, for each case.
#[derive(Default)]
struct Score(Vec<(String, f64)>);

impl Score {
    fn add(&mut self, case: impl ToString, got: f64, right: f64) {
        self.0.push((case.to_string(), if got == right { 0.0 } else { (got / right - 1.0).abs() }));
    }

    /// `bar` is the share of the cases that must be within the tolerance.
    #[track_caller]
    fn publish(mut self, name: &str, tolerance: f64, bar: f64) {
        self.0.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (cases, within) =
            (self.0.len(), self.0.partition_point(|(_, error)| *error <= tolerance));
        let [median, worst] = [cases / 2, cases - 1].map(|at| 100.0 * self.0[at].1);
        assert!(
            within as f64 >= bar * cases as f64,
            "{name}: too far off in {:#?}",
            &self.0[within..]
        );
        assert_published(&format!(
            "| {name} | {within} of {cases} within {}% | {median:.1}% | {worst:.1}% |",
            100.0 * tolerance
        ));
    }
}

#[track_caller]
fn assert_published(line: &str) {
    println!("{line}");
    assert!(
        include_str!("../../docs/accuracy.md").contains(line),
        "docs/accuracy.md lacks this:\n{line}"
    );
}

/// Each row of a fixture, with the command line that it describes.
fn cases(name: &str) -> impl Iterator<Item = (Value, String)> {
    fixture::rows(name).into_iter().map(|row| {
        let line = format!("{} {}", text(&row["model"]), text(&row["flags"]));
        (row, line)
    })
}

fn buffers_mib(device: &Value) -> f64 {
    (number(&device["total_bytes"]) - number(&device["overhead_bytes"])) / MIB
}

#[test]
fn published_models_have_transformers_dimensions_and_cache() {
    let (user, mut parameters, mut cache) = (User::new(), Score::default(), Score::default());
    for model in MODELS.iter() {
        let (id, sizes) = (text(&model["id"]), model["cache_bytes"].as_object().unwrap());
        let contexts = sizes.keys().map(String::as_str).collect::<Vec<_>>().join(",");
        let report = user.json(&format!("{id} {AS_TRANSFORMERS} --context {contexts}"));
        for key in [
            "checkpoint_bytes",
            "layers",
            "hidden_size",
            "attention_heads",
            "kv_heads",
            "head_dim",
            "vocab_size",
            "max_context",
        ] {
            assert!(
                model[key].is_null() || report["model"][key] == model[key],
                "{id}: {key} is {}",
                report["model"][key]
            );
        }
        parameters.add(id, number(&report["model"]["parameters"]), number(&model["parameters"]));
        for (estimate, size) in list(&report["estimates"]).iter().zip(sizes.values()) {
            assert_ne!(estimate["basis"]["cache"], "assumed", "{id}");
            cache.add(id, number(&estimate["cache_bytes"]), number(size));
        }
    }
    parameters.publish("Parameters of published models", 0.001, 1.0);
    cache.publish("transformers' cache, published models", 0.01, 1.0);
}

/// The types that are right and say so, and those that say that they are assumed.
fn survey(repo_of: impl Fn(&Value) -> Repo, parameter_tolerance: f64) -> (usize, usize) {
    let user = User::new();
    let (mut right, mut admitted, mut wrong) = (0, 0, Vec::new());
    for family in FAMILIES.iter() {
        let Some((context, size)) =
            family["cache_bytes"].as_object().and_then(|sizes| sizes.iter().next())
        else {
            continue;
        };
        let id = text(&family["id"]);
        user.hub.publish(id, repo_of(family));
        let report = user.json(&format!("{id} {AS_TRANSFORMERS} --context {context}"));
        let (estimate, codes) = (&report["estimates"][0], warning_codes(&report));
        let is_near = |got: &Value, right: &Value, share: f64| {
            (number(got) - number(right)).abs() <= share * number(right)
        };
        let admits = |part: &str| {
            estimate["basis"][part] == "assumed"
                && codes.contains(&format!("assumed-{part}").as_str())
        };
        let has_cache = is_near(&estimate["cache_bytes"], size, 0.01);
        let has_parameters =
            is_near(&report["model"]["parameters"], &family["parameters"], parameter_tolerance);
        if !(has_cache || admits("cache")) || !(has_parameters || admits("weights")) {
            wrong.push(id);
        } else if admits("cache") || admits("weights") {
            admitted += 1;
        } else {
            right += 1;
        }
    }
    assert!(
        wrong.is_empty(),
        "confidently wrong; mend a rule, or list them in scripts/families.py: {wrong:?}"
    );
    (right, admitted)
}

#[test]
fn every_model_type_is_right_from_its_headers_or_says_that_it_is_assumed() {
    let (right, admitted) = survey(|family| Repo::of(text(&family["id"]), 1), 0.001);
    assert_published(&format!("| From headers | {right} | {admitted} | 0 |"));
}

#[test]
fn every_model_type_is_right_from_its_config_or_says_that_it_is_assumed() {
    let (right, admitted) = survey(|family| Repo::configured(&family["config"]), 0.02);
    assert_published(&format!("| From the config alone | {right} | {admitted} | 0 |"));
}

#[test]
fn quantized_sizes_are_llama_quantizes() {
    let (user, mut score) = (User::new(), Score::default());
    for row in fixture::rows("llama-cpp-sizes") {
        let (id, sizes) = (text(&row["model"]), row["weights_bytes"].as_object().unwrap());
        let quants = sizes.keys().map(String::as_str).collect::<Vec<_>>().join(",");
        let report =
            user.json(&format!("{id} --engine llama.cpp --quant {quants} --context 4k --gpu h100"));
        for (estimate, (quant, size)) in list(&report["estimates"]).iter().zip(sizes) {
            score.add(format!("{id} {quant}"), number(&estimate["weights_bytes"]), number(size));
        }
    }
    score.publish("llama.cpp, quantized weights", 0.001, 1.0);
}

#[test]
fn buffers_are_llama_cpps() {
    let (user, mut cache, mut compute) = (User::new(), Score::default(), Score::default());
    for (row, line) in cases("llama-cpp-buffers") {
        let estimate = user.estimate(&format!("{line} --gpu h100"));
        cache.add(&line, number(&estimate["cache_bytes"]), number(&row["cache_bytes"]));
        compute.add(&line, number(&estimate["compute_bytes"]), number(&row["compute_bytes"]));
    }
    cache.publish("llama.cpp, cache and recurrent state", 0.001, 1.0);
    compute.publish("llama.cpp, compute buffer", 0.1, 0.8);
}

#[test]
fn each_card_gets_what_llama_cpp_gives_it() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("llama-cpp-placements") {
        for (device, mib) in list(&user.fit(&line)["devices"]).iter().zip(list(&row["card_mib"])) {
            score.add(&line, buffers_mib(device), number(mib));
        }
    }
    score.publish("llama.cpp, buffers on each card", 0.03, 0.9);
}

#[test]
fn buffers_match_published_llama_cpp_logs() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("llama-cpp-logs") {
        score.add(
            &line,
            list(&user.fit(&line)["devices"]).iter().map(buffers_mib).sum(),
            number(&row["buffers_mib"]),
        );
    }
    score.publish("llama.cpp, all buffers in published logs", 0.03, 0.85);
}

#[test]
fn verdicts_and_speeds_match_published_benchmarks() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("llama-cpp-benchmarks") {
        let fit = user.fit(&format!("{line} --engine llama.cpp"));
        assert_eq!(matches!(text(&fit["verdict"]), "fits" | "tight"), row["fits"], "{line}");
        if row["fits"] == true {
            score.add(&line, number(&fit["tokens_per_second"]), number(&row["tokens_per_second"]));
        }
    }
    score.publish("llama.cpp, tokens a second in published benchmarks", 0.25, 0.8);
}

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
    score.publish("vLLM, KV pool in published logs", 0.05, 0.85);
}

#[test]
fn a_prompts_peak_is_pytorchs() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("prefill-traces") {
        score.add(
            &line,
            buffers_mib(&user.estimate(&format!("{line} {AS_TRANSFORMERS}"))) * MIB,
            number(&row["peak_bytes"]),
        );
    }
    score.publish("transformers, peak of reading a prompt", 0.05, 0.9);
}

#[test]
fn a_training_steps_peak_is_pytorchs() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("training-traces") {
        let estimate = user.estimate(&format!("train {line} --gpu 1024GB"));
        crate::user::assert_near(
            &estimate["trainable_parameters"],
            number(&row["trainable_parameters"]),
            0.01,
        );
        score.add(&line, number(&estimate["peak_bytes"]), number(&row["peak_bytes"]));
    }
    score.publish("Training, allocated peak", 0.05, 0.9);
}

#[test]
fn sharded_training_matches_published_runs() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("training-logs") {
        let device = &user.fit(&format!("train {line}"))["devices"][0];
        score.add(
            &line,
            number(&device["total_bytes"]) / MIB,
            number(&row["reserved_gib"]) * 1024.0,
        );
    }
    score.publish("Training with FSDP and QLoRA, reserved in published runs", 0.25, 0.8);
}
