//! One answer says one thing: its headline, its command and its JSON are about the same set-up.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::Value;
use vram_fit::{Answer, Catalog, Command, Format, Model, Request, Unit};

use crate::GIB;
use crate::properties::{MODELS, loaded};
use crate::support::repo::Repo;
use crate::user::{list, number, text};

/// Quantized by its publisher, with a short limit, too large for most rigs, and for a Mac alone.
static MORE_MODELS: LazyLock<[Model; 4]> = LazyLock::new(|| {
    let [a, b, c] =
        ["openai/gpt-oss-20b", "openai-community/gpt2", crate::LLAMA_70B].map(|id| Repo::of(id, 1));
    [a, b, c, crate::mlx::converted_to_4bit(crate::LLAMA_8B)].map(loaded)
});
static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::built_in);

type Options = BTreeMap<String, String>;

fn model(index: usize) -> &'static Model {
    MODELS.iter().chain(&*MORE_MODELS).nth(index).unwrap()
}

/// Each option is left out about as often as it is given.
fn options() -> impl Strategy<Value = Options> {
    let one_of = |name: &'static str, share: f64, values: &'static [&'static str]| {
        let given = select(values).prop_map(move |value| (name.to_owned(), value.to_owned()));
        proptest::option::weighted(share, given)
    };
    let rigs = &["8gb", "3060", "4090", "2x3090", "h100", "4xl4", "M4 24GB", "M3 Max 48GB", "cpu"];
    let all = [
        one_of("gpu", 0.75, rigs),
        one_of("context", 0.5, &["2k", "32k", "128k", "4k,64k"]),
        one_of("quant", 0.3, &["q4", "8bit", "bf16", "Q6_K,Q3_K_M"]),
        one_of("batch", 0.3, &["2", "8", "50"]),
        one_of("ram", 0.3, &["16GB", "64GB"]),
        one_of("engine", 0.3, &["llama.cpp", "ollama", "mlx", "vllm", "sglang", "transformers"]),
    ];
    all.prop_map(|given| given.into_iter().flatten().collect())
}

fn ask(models: &[usize], options: &Options) -> Result<Answer, vram_fit::Error> {
    let mut request = Request::new(Command::Estimate).operand("the model");
    for (name, value) in options {
        request = request.option(name, value)?;
    }
    request.answer(&models.iter().map(|&index| model(index)).collect::<Vec<_>>(), &CATALOG)
}

fn json(answer: &Answer) -> Value {
    serde_json::to_value(answer).unwrap()
}

/// The choice's own options, asked for as one cell, give its verdict, memory and command.
fn choice_is_what_its_options_give(index: usize, asked: &Options, choice: &Value) {
    let mut options = asked.clone();
    options.insert("gpu".into(), text(&choice["fit"]["gpu"]).into());
    for (name, value) in choice["options"].as_object().unwrap() {
        options.remove(name);
        options.extend(value.as_str().map(|value| (name.clone(), value.to_owned())));
    }
    let cell = json(&ask(&[index], &options).unwrap())["estimates"][0].take();
    assert_eq!(cell["total_bytes"], choice["total_bytes"], "{options:?}");
    for field in [
        "verdict", "command", "devices", "host_bytes", "tokens_per_second",
        "prompt_tokens_per_second", "load",
    ] {
        assert_eq!(cell["fits"][0][field], choice["fit"][field], "{field} of {options:?}");
    }
}

fn verdict_is_the_choices(sentence: &str, advice: &Value) {
    let choice = if advice["runs_as_asked"] == true { &advice["choice"] } else { &Value::Null };
    let verdict = choice["fit"]["verdict"].as_str().unwrap_or("no");
    let in_ram = regex_lite::Regex::new(r"runs on .* with ([\d.]+) GiB in RAM").unwrap();
    if let Some(figure) = in_ram.captures(sentence) {
        let ram = number(&choice["fit"]["host_bytes"]) / GIB as f64;
        assert_eq!(verdict, "offload", "{sentence}");
        assert!(
            (figure[1].parse::<f64>().unwrap() - ram).abs() <= 0.005 * ram.max(2.0),
            "{sentence}"
        );
    } else if sentence.contains(" does not ") {
        assert!(["offload", "no"].contains(&verdict), "{sentence}");
        assert_eq!(sentence.contains(" as asked"), *choice != advice["choice"], "{sentence}");
    } else if sentence.contains("runs on the CPU") {
        assert_eq!(verdict, "offload", "{sentence}");
    } else {
        let is_tight = sentence.contains("little to spare");
        assert!(sentence.contains(" fits "), "{sentence}");
        assert_eq!(verdict, if is_tight { "tight" } else { "fits" }, "{sentence}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_headline_the_command_and_the_json_agree(index in 0..9usize, options in options()) {
        let answer = ask(&[index], &options);
        // An engine may lack the quantization that was drawn.
        prop_assume!(answer.is_ok());
        let answer = answer.unwrap();
        let (report, shown) = (json(&answer), answer.render(Format::Table, Unit::Gib));
        let (advice, headline) = (list(&report["advice"]), list(&report["headline"]));
        let unwrapped = shown.split_whitespace().collect::<Vec<_>>().join(" ");
        let sentences: Vec<_> = headline.iter().map(text).collect();
        prop_assert!(unwrapped.starts_with(&sentences.join(" ")), "{shown}");

        for (advice, sentence) in advice.iter().zip(&sentences) {
            let choice = &advice["choice"];
            verdict_is_the_choices(sentence, advice);
            if !choice.is_null() {
                choice_is_what_its_options_give(index, &options, choice);
            }
        }
        if let ([advice], true) = (advice, options.contains_key("gpu"))
            && let Some(command) = advice["choice"]["fit"]["command"].as_str()
        {
            let first = shown.lines().skip_while(|line| !line.starts_with("To start")).find(|line| line.starts_with("  "));
            prop_assert_eq!(first.map(str::trim), Some(command), "{}", shown);
        }
    }

    #[test]
    fn a_comparison_has_each_models_own_choice_under_the_same_rigs(
        models in subsequence((0..9usize).collect::<Vec<_>>(), 2).prop_shuffle(),
        options in options(),
    ) {
        let answer = ask(&models, &options);
        prop_assume!(answer.is_ok());
        let answer = answer.unwrap();
        let (comparison, shown) = (json(&answer), answer.render(Format::Table, Unit::Gib));
        let reports = list(&comparison["reports"]);
prop_assume!(reports.len() == 2);
let rigs_of = |report: &Value| -> Vec<_> {
            list(&report["estimates"][0]["fits"]).iter().map(|fit| fit["gpu"].clone()).collect()
        };
        prop_assert_eq!(rigs_of(&reports[0]), rigs_of(&reports[1]));

        for (rig, sentence) in rigs_of(&reports[0]).iter().zip(list(&comparison["headline"])) {
            let mut on_the_rig = options.clone();
            on_the_rig.insert("gpu".into(), text(rig).into());
            let mut held = 0;
            for (&index, report) in models.iter().zip(reports) {
                let advice = || list(&report["advice"]).iter().filter(|it| it["fit"]["gpu"] == *rig);
                let is_held = |it: &Value| it["runs_as_asked"] == true && it["choice"]["fit"]["verdict"].as_str().is_some_and(|it| it != "offload" || rig == "CPU");
                held += usize::from(advice().any(is_held));
                if options.contains_key("gpu") {
                    prop_assert_eq!(&report["advice"], &json(&ask(&[index], &on_the_rig).unwrap())["advice"]);
                    for command in advice().filter_map(|it| it["choice"]["fit"]["command"].as_str()) {
                        prop_assert!(shown.contains(command), "{shown}");
                    }
                }
            }
            let said = ["None of", "only", "Each"].iter().position(|words| text(sentence).contains(words)).unwrap();
            prop_assert_eq!(said, held, "{}", sentence);
        }
    }
}
