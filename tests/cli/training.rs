//! `train`: its figures, its advice, and each library's defaults.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::Value;
use vram_fit::{Catalog, Command, Model, Request};

use crate::properties::MODELS;
use crate::score::Label::Fitted;
use crate::score::{MIB, Score, cases};
use crate::user::{User, assert_near, list, number, text, warning_codes};
use crate::{LLAMA_8B, LLAMA_8B_PARAMETERS};

#[test]
fn the_largest_batch_fits_and_one_more_does_not() {
    let (user, line) =
        (User::new(), format!("train {LLAMA_8B} --method qlora --checkpointing --gpu 4090"));
    let largest = user.fit(&line)["max_batch"].as_u64().unwrap();
    assert_eq!(
        [largest, largest + 1]
            .map(|batch| user.fit(&format!("{line} --batch {batch}"))["verdict"] == "fits"),
        [true, false]
    );
}

#[test]
fn the_advised_changes_make_it_fit_and_none_is_needless() {
    let (user, line) = (User::new(), format!("train {LLAMA_8B} --context 4k --gpu 4080"));
    let fit = user.fit(&format!("{line} --method full"));
    let flags: Vec<_> = list(&fit["changes"]).iter().map(|change| text(&change["flag"])).collect();
    assert!(flags.len() > 1 && fit["changes_suffice"] == true, "{fit}");
    assert_eq!(user.fit(&format!("{line} {}", flags.join(" ")))["verdict"], "fits");
    for left_out in &flags {
        let others: Vec<_> = flags.iter().filter(|flag| *flag != left_out).copied().collect();
        assert_ne!(
            user.fit(&format!("{line} {}", others.join(" ")))["verdict"],
            "fits",
            "{left_out}"
        );
    }
}

#[test]
fn each_zero_stage_shards_what_its_paper_says() {
    let user = User::new();
    let peak = |stage| {
        user.fit(&format!("train {LLAMA_8B} --method full --precision bf16 --context 1 --gpu 8xb200 --sharding {stage}"))["at_peak"].take()
    };
    let [one, two, three] = ["zero1", "zero2", "zero3"].map(peak);
    // Rajbhandari et al. (2020): 2 bytes of weights, 2 of gradients, and 12 for the optimizer.
    let parameters = LLAMA_8B_PARAMETERS as f64;
    assert_near(&one["optimizer_bytes"], 12.0 * parameters / 8.0, 1e-6);
    assert_near(
        &(number(&one["gradients_bytes"]) - number(&two["gradients_bytes"])).into(),
        2.0 * parameters * 7.0 / 8.0,
        1e-6,
    );
    assert_near(&two["weights_bytes"], 2.0 * parameters, 1e-6);
    assert!(number(&three["weights_bytes"]) < parameters);
}

#[test]
fn named_targets_count_as_peft_counts_them() {
    let trainable = User::new().estimate(&format!(
        "train {LLAMA_8B} --method lora --lora-rank 8 --lora-targets q_proj,v_proj"
    ));
    // What `print_trainable_parameters` shows for PEFT's default on this model.
    assert_eq!(trainable["trainable_parameters"], 3_407_872);
}

#[test]
fn contradictions_are_refused_or_pointed_out() {
    let user = User::new();
    user.run(&format!("train {LLAMA_8B} --method full --lora-rank 8"))
        .exits(2, &["--lora-rank", "--method full"]);
    user.run(&format!("train {LLAMA_8B} --lora-targets c_attn")).exits(2, &["c_attn", "q_proj"]);
    user.run(&format!("train {LLAMA_8B} --gpu h100 --sharding fsdp"))
        .exits(0, &["does nothing on one GPU"]);
}

#[test]
fn other_architectures_are_marked_assumed() {
    assert_eq!(
        User::new().estimate("train state-spaces/mamba-2.8b-hf")["basis"]["compute"],
        "assumed"
    );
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
    score.publish(Fitted("transformers 5.27.1, PEFT 0.22", "Training, allocated peak"), 0.05, 0.9);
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
    score.publish(
        Fitted(
            "transformers of March 2024",
            "Training with FSDP and QLoRA, reserved in published runs",
        ),
        0.25,
        0.8,
    );
}

#[test]
fn the_largest_batch_takes_sharding_into_account() {
    let user = User::new();
    let line =
        format!("train {LLAMA_8B} --method lora --gpu 4xrtx4090 --checkpointing --context 2k");
    let fit = user.fit(&line);
    assert_eq!((text(&fit["sharding"]), text(&fit["max_batch_sharding"])), ("ddp", "fsdp"));
    assert_eq!(user.fit(&format!("{line} --batch {}", fit["max_batch"]))["verdict"], "fits");
}

#[test]
fn the_answer_leads_with_a_set_up_that_fits_in_every_format() {
    let user = User::new();
    let line = format!("train {LLAMA_8B} --method qlora --context 2k --gpu 3060");
    let report = user.json(&line);
    assert_eq!(report["estimates"][0]["fits"][0]["verdict"], "no");
    let first = text(&report["headline"][0]);
    assert!(first.starts_with("Llama-3.1-8B fits one RTX 3060 for QLoRA with --"), "{first}");
    for format in ["table", "markdown", "html"] {
        let out = user.run(&format!("{line} --format {format}")).out;
        assert!(out.find("fits one RTX 3060").unwrap() < out.find("load_in_4bit").unwrap());
        assert!(out.find("load_in_4bit").unwrap() < out.find("trainable").unwrap(), "{format}");
    }
}

#[test]
fn each_library_has_its_own_defaults_and_options_override_them() {
    let user = User::new();
    let settings = |options: &str| {
        let estimate = user.estimate(&format!("train {LLAMA_8B} --gpu h100 {options}"));
        let names = ["method", "precision", "optimizer", "checkpointing", "context", "batch"];
        names.map(|name| estimate[name].to_string()).join(" ").replace('"', "")
    };
    assert_eq!(settings("--method lora"), "lora bf16-autocast adamw false 1024 1");
    assert_eq!(settings("--trainer trl --method lora"), "lora mixed adamw true 1024 8");
    assert_eq!(settings("--trainer unsloth"), "qlora bf16-autocast adamw-8bit true 2048 4");
    assert_eq!(
        settings("--trainer unsloth --method lora --optimizer sgd --no-checkpointing --batch 1"),
        "lora bf16-autocast sgd false 2048 1"
    );
}

#[test]
fn unsloth_is_near_the_contexts_that_it_publishes() {
    let user = User::new();
    // Its README's table for Llama 3.1 8B at rank 32 and batch size 1: the tokens that fill a GPU.
    for (gib, tokens) in [(8.0, 2972), (12.0, 21_848), (24.0, 78_475)] {
        let estimate = user.estimate(&format!(
            "train {LLAMA_8B} --trainer unsloth --lora-rank 32 --batch 1 --context {tokens} --gpu h100"
        ));
        assert_near(&estimate["total_bytes"], gib * 1024.0 * MIB, 0.1);
    }
}

#[test]
fn a_gpu_without_bf16_is_never_offered_it() {
    let user = User::new();
    for options in ["", "--method full", "--trainer trl", "--trainer unsloth", "--precision mixed"]
    {
        let report = user.json(&format!("train {LLAMA_8B} --gpu t4 {options}")).to_string();
        assert!(!report.contains("bf16") && !report.contains("bfloat16"), "{options}: {report}");
        assert!(report.contains("fp16=True"), "{options}: {report}");
    }
    let asked = user.json(&format!("train {LLAMA_8B} --gpu t4 --precision bf16"));
    assert!(warning_codes(&asked).contains(&"no-bf16"));
}

#[test]
fn mxfp4_is_trained_only_once_it_is_dequantized() {
    let user = User::new();
    let report = user.json("train openai/gpt-oss-20b --method lora --gpu b200");
    assert!(report["setups"][0]["code"].to_string().contains("Mxfp4Config(dequantize=True)"));
    // Its 19B parameters of experts stay in 16 bits under bitsandbytes.
    assert!(
        number(&user.estimate("train openai/gpt-oss-20b --method qlora")["weights_bytes"]) > 38e9
    );
}

#[test]
fn an_option_that_does_nothing_is_named() {
    let user = User::new();
    for (options, name) in [
        ("--precision fp32 --attention flash --gpu h100", "--attention flash"),
        ("--attention flash --gpu t4", "--attention flash"),
        ("--method full --precision fp16-autocast", "--precision"),
    ] {
        user.run(&format!("train {LLAMA_8B} {options}")).exits(0, &[name, "has no effect"]);
    }
    user.run(&format!("train {LLAMA_8B} --gpu cpu")).exits(2, &["--gpu cpu"]);
}

type Options = BTreeMap<String, String>;

/// The answer after `flags` are put in the place of any earlier values.
fn train(model: &Model, catalog: &Catalog, options: &Options, flags: &str) -> Value {
    let mut options = options.clone();
    options.extend(options_of(flags));
    let start = Request::new(Command::Train).operand("model");
    let request =
        options.iter().fold(start, |request, (name, value)| request.option(name, value).unwrap());
    serde_json::to_value(request.answer(&[model], catalog).unwrap()).unwrap()
}

fn options_of(flags: &str) -> Options {
    let pairs = flags
        .split("--")
        .skip(1)
        .map(|flag| flag.trim().split_once(' ').unwrap_or((flag.trim(), "true")));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

const GPUS: &[&str] = &["8GB", "t4", "rtx4090", "h100"];
/// Of two values of one option, the later is taken.
const FLAGS: &[&str] = &[
    "--method full", "--method lora", "--method qlora", "--trainer trl", "--trainer unsloth",
    "--precision fp32", "--precision mixed", "--precision bf16", "--optimizer sgd-momentum",
    "--attention eager", "--fused-loss", "--no-checkpointing", "--sharding ddp",
    "--sharding zero2", "--batch 3", "--context 300", "--context 6000", "--reserve 1GB",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn advice_that_is_followed_gives_the_verdict_that_it_promised(
        model in 0..MODELS.len(),
        gpu in select(GPUS),
        count in select(&[1, 1, 2, 8][..]),
        flags in subsequence(FLAGS, 0..6),
    ) {
        let (model, catalog) = (&MODELS[model], &Catalog::built_in());
        let mut options = options_of(&format!("{} --gpu {count}x{gpu}", flags.join(" ")));
        let report = train(model, catalog, &options, "");
        let first_fit = |options: &Options, flags: &str| {
            train(model, catalog, options, flags)["estimates"][0]["fits"][0].take()
        };

        let setup = &report["setups"][0];
        let flags: Vec<_> = list(&setup["flags"]).iter().map(text).collect();
        let followed = first_fit(&options, &flags.join(" "));
        prop_assert_eq!(&followed["verdict"], &setup["verdict"]);
        prop_assert_eq!(&followed["devices"][0]["total_bytes"], &setup["total_bytes"]);

        let (estimate, fit) = (&report["estimates"][0], &report["estimates"][0]["fits"][0]);
        options.insert("method".into(), text(&estimate["method"]).into());
        if let Some(suffice) = fit["changes_suffice"].as_bool() {
            let flags: Vec<_> = list(&fit["changes"]).iter().map(|change| text(&change["flag"])).collect();
            prop_assert_eq!(first_fit(&options, &flags.join(" "))["verdict"] == "fits", suffice);
        }
        let largest = fit["max_batch"].as_u64().unwrap();
        let fits_at = |batch: u64| first_fit(&options, &format!("--batch {batch}"))["verdict"] == "fits";
        prop_assert!((largest == 0 || fits_at(largest)) && !fits_at(largest + 1));
        if let Some(needed) = fit["cards_needed"].as_u64() {
            let holds = |count: u64| first_fit(&options, &format!("--gpu {count}x{gpu}"))["verdict"] != "no";
            prop_assert!(holds(needed) && (needed == 1 || !holds(needed - 1)));
        }
    }
}
