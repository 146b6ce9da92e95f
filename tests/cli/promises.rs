//! Every piece of advice, fed back as options, gives the verdict that it promised.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use vram_fit::{Catalog, Command, Model, Request};

use crate::properties::MODELS;
use crate::user::{list, text};

type Options = BTreeMap<String, String>;

static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::built_in);

/// An engine, and options of its own that can stand in the way of advice.
const SETUPS: &[&[(&str, &str)]] = &[
    &[("engine", "llama.cpp")],
    &[("engine", "llama.cpp"), ("gpu-layers", "12")],
    &[("engine", "llama.cpp"), ("ubatch", "2048"), ("swa-full", "true")],
    &[("engine", "vllm")],
    &[("engine", "vllm"), ("cpu-offload-gb", "4")],
    &[("engine", "vllm"), ("tensor-parallel", "2")],
    &[("engine", "sglang")],
    &[("engine", "ollama")],
    &[("engine", "mlx")],
    &[("engine", "transformers")],
];
const RIGS: &[&str] = &[
    "8gb", "rtx3060", "rtx4090", "2xrtx3090", "rtx5090+rtx3090", "h100", "M4 Pro 24GB",
    "M4 Max 64GB",
];

fn ask(model: &Model, options: &Options) -> Result<Value, vram_fit::Error> {
    let start = Request::new(Command::Estimate).operand("model");
    let request =
        options.iter().try_fold(start, |request, (name, value)| request.option(name, value))?;
    Ok(serde_json::to_value(request.answer(&[model], &CATALOG)?).unwrap())
}

fn fit(model: &Model, base: &Options, changes: &[(&str, String)]) -> Value {
    let mut options = base.clone();
    options.extend(changes.iter().map(|(name, value)| ((*name).to_owned(), value.clone())));
    ask(model, &options).unwrap()["estimates"][0]["fits"][0].take()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn advice_that_is_followed_gives_the_verdict_that_it_promised(
        model in 0..MODELS.len(),
        setup in select(SETUPS),
        rig in select(RIGS),
        context in 512..60_000u64,
        batch in 1..4u64,
    ) {
        let model = &MODELS[model];
        let mut base: Options = setup.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        base.extend([("gpu", rig.into()), ("context", context.to_string()), ("batch", batch.to_string())].map(|(name, value)| (name.into(), value)));
        let report = ask(model, &base).unwrap();
        let advice = &report["advice"][0];

        for way in list(&advice["alternatives"]).iter().chain(list(&advice["offloads"])) {
            let mut options = base.clone();
            for (name, value) in way["options"].as_object().unwrap() {
                match value.as_str() {
                    Some(value) => options.insert(name.clone(), value.into()),
                    None => options.remove(name),
                };
            }
            let followed = fit(model, &options, &[]);
            prop_assert_eq!(&followed["verdict"], &way["fit"]["verdict"], "{}", way["label"]);
            prop_assert_eq!(&followed["command"], &way["fit"]["command"], "{}", way["label"]);
        }

        for plan in list(&report["plans"]) {
            let options = plan["options"].as_object().unwrap().iter();
            let changes: Vec<_> = options.map(|(name, value)| (name.as_str(), text(value).to_owned())).collect();
            let followed = fit(model, &base, &changes);
            prop_assert_eq!(&followed["verdict"], &plan["fit"]["verdict"], "{}", plan["options"]);
            prop_assert_eq!(&followed["command"], &plan["fit"]["command"], "{}", plan["options"]);
        }

        base.insert("quant".into(), text(&advice["quant"]).into());
        if let Some(longest) = advice["fit"]["longest_context"].as_u64().filter(|&tokens| tokens > 0) {
            prop_assert_eq!(&fit(model, &base, &[("context", longest.to_string())])["verdict"], "fits");
        }
        // The count of cards is for a placement that the options leave free.
        if let Some(cards) = advice["fit"]["cards_needed"].as_u64().filter(|_| setup.len() == 1) {
            let gpu = text(&advice["fit"]["devices"][0]["gpu"]);
            let verdict = fit(model, &base, &[("gpu", format!("{cards}x {gpu}"))])["verdict"].take();
            prop_assert!(verdict == "fits" || verdict == "tight", "{cards} cards give {verdict}");
        }
    }
}
