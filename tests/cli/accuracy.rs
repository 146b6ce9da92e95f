//! Dimensions and caches beside transformers' own, for published models and for every model type.

use serde_json::Value;

use crate::score::Label::Fitted;
use crate::score::{AS_TRANSFORMERS, Score, assert_published};
use crate::support::fixture::{FAMILIES, MODELS};
use crate::support::repo::Repo;
use crate::user::{User, list, number, text, warning_codes};

#[test]
fn published_models_have_transformers_dimensions_and_cache() {
    let (user, mut parameters, mut cache) = (User::new(), Score::default(), Score::default());
    for model in MODELS.iter() {
        let (id, sizes) = (text(&model["id"]), model["cache_bytes"].as_object().unwrap());
        let contexts = sizes.keys().map(String::as_str).collect::<Vec<_>>().join(",");
        let report = user.json(&format!("{id} {AS_TRANSFORMERS} --context {contexts}"));
        for key in [
            "checkpoint_bytes", "layers", "hidden_size", "attention_heads", "kv_heads", "head_dim",
            "vocab_size", "max_context",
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
    parameters.publish(Fitted("transformers 5.27.1", "Parameters of published models"), 0.001, 1.0);
    cache.publish(Fitted("transformers 5.27.1", "Cache of published models"), 0.01, 1.0);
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
        "confidently wrong; mend a rule, or list them in scripts/engines/transformers/families.py: {wrong:?}"
    );
    (right, admitted)
}

#[test]
fn every_model_type_is_right_from_its_headers_or_says_that_it_is_assumed() {
    let (right, admitted) = survey(|family| Repo::of(text(&family["id"]), 1), 0.001);
    assert_published("| From headers |", &format!("{right} | {admitted} | 0 |"));
}

#[test]
fn every_model_type_is_right_from_its_config_or_says_that_it_is_assumed() {
    let (right, admitted) = survey(|family| Repo::configured(&family["config"]), 0.02);
    assert_published("| From the config alone |", &format!("{right} | {admitted} | 0 |"));
}
