//! The answer as a person reads it, and the things that people type.

use serde_json::json;

use crate::support::repo::Repo;
use crate::user::{User, list, number, text, warning_codes};
use crate::{LLAMA_8B, LLAMA_70B};

fn first_line(user: &User, line: &str) -> String {
    user.run(&format!("COLUMNS=200 {line}")).exits(0, &[]).out.lines().next().unwrap().to_owned()
}

#[test]
fn the_first_line_names_the_model_the_rig_and_the_verdict() {
    let user = User::new();
    for (line, verdict) in [
        ("meta-llama/Llama-3.1-70B -g 4090", "Llama-3.1-70B does not fit one RTX 4090."),
        ("meta-llama/Llama-3.1-70B -g 2x4090", "Llama-3.1-70B fits 2x RTX 4090."),
        ("meta-llama/Llama-3.1-8B -g 8gb -q Q8_0", "does not fit one 8GB card as Q8_0."),
        ("meta-llama/Llama-3.1-8B -g 4090 --gpu-layers 20", "runs on one RTX 4090 with 2."),
        ("meta-llama/Llama-3.1-8B -g cpu", "Llama-3.1-8B runs on the CPU"),
        ("Qwen/Qwen3-30B-A3B -g 3060", "runs on one RTX 3060 with 7.66 GiB in RAM."),
        ("Qwen/Qwen3-30B-A3B -g 8gb", "runs on one 8GB card with 11."),
        ("--params 7B -g 4090", "This model probably fits one RTX 4090."),
    ] {
        let first = first_line(&user, line);
        assert!(first.contains(verdict), "{line}: {first}");
    }
}

#[test]
fn with_no_rig_each_default_card_gets_a_line() {
    let out = User::new().run(&format!("COLUMNS=200 {LLAMA_70B}")).exits(0, &["--gpu auto"]).out;
    let verdicts =
        ["not fit one 8GB", "not fit one RTX 4090", "runs on one RTX 5090 with", "fits one H100"];
    for (line, verdict) in out.lines().zip(verdicts) {
        assert!(line.contains(verdict), "{out}");
    }
}

#[test]
fn every_format_has_the_verdict_then_the_ways_then_the_command_then_the_table() {
    let user = User::new();
    for format in ["table", "markdown", "html"] {
        let out = user.run(&format!("{LLAMA_70B} -g 4090 --format {format}")).out;
        let places = ["does not fit", "Ways to run it", "llama-server", "Q8_0"]
            .map(|part| out.find(part).unwrap());
        assert!(places.is_sorted(), "{format}: {places:?}");
    }
}

#[test]
fn ways_that_cost_little_come_before_those_that_ruin_the_model() {
    let report = User::new().json("Qwen/Qwen3-32B -q Q4_K_M -c 20k -g 4090");
    let ways = list(&report["advice"][0]["alternatives"]);
    let place = |change: &str| ways.iter().position(|way| way["change"] == change).unwrap();
    assert!(place("quantized-cache") < place("shorter-context"));
    assert!(place("shorter-context") < place("more-cards"));

    let report = User::new().json(&format!("{LLAMA_70B} -g 4090"));
    let last = list(&report["advice"][0]["alternatives"]).last().unwrap();
    assert_eq!(last["quality"]["level"], "poor");
}

#[test]
fn an_option_that_stands_in_the_way_is_named() {
    let user = User::new();
    for (line, way) in [
        (format!("{LLAMA_8B} -g 4090 --gpu-layers 20"), "Q4_K_M without --gpu-layers"),
        (format!("{LLAMA_70B} -g 4090 --gpu-layers 20"), "on 2x RTX 4090 without --gpu-layers"),
    ] {
        user.run(&format!("COLUMNS=200 {line}")).exits(0, &[way]);
    }
}

#[test]
fn a_mac_is_offered_a_higher_limit_and_never_an_engine_that_cannot_run_on_it() {
    let user = User::new();
    user.run(&format!("{LLAMA_70B} -g 'M3 Max 48GB' -q Q4_K_M"))
        .exits(0, &["sudo sysctl iogpu.wired_limit_mb="]);
    for rig in ["'M4 Pro 48GB'", "2xt4"] {
        let report = user.json(&format!("openai/gpt-oss-20b -g {rig}"));
        let advice = &report["advice"][0];
        assert_eq!(
            (text(&advice["engine"]), text(&advice["fit"]["verdict"])),
            ("llama.cpp", "fits"),
            "{rig}"
        );
    }
}

#[test]
fn quality_is_the_published_median_and_never_made_up() {
    let report = User::new()
        .json(&format!("{LLAMA_8B} -c 4k -q F16,Q8_0,Q4_K_M,Q3_K_M,IQ2_XXS,4.25bpw,awq"));
    let qualities: Vec<_> =
        list(&report["estimates"]).iter().map(|it| it["quality"].clone()).collect();
    // The divergences are the GGUF Tool Suite's medians.
    let expected = json!([
        {"level": "full", "kld": null},
        {"level": "excellent", "kld": 0.0014},
        {"level": "good", "kld": 0.025},
        {"level": "fair", "kld": 0.087},
        {"level": "poor", "kld": 0.64},
        null,
        {"level": "good", "kld": null},
    ]);
    assert_eq!(json!(qualities), expected);
    User::new().run("--help").exits(0, &["Thireus"]);
}

#[test]
fn what_people_type_means_what_they_meant() {
    let user = User::new();
    let plainly = "--quant Q4_K_M --context 8192 --gpu rtx4090";
    for (typed, meant) in [
        ("-q q4 -c 8k -g 4090", plainly),
        ("--gpu RTX 4090 --quant 4bit --ctx 8,192", plainly),
        ("--gpu 2 x NVIDIA GeForce RTX 4090 -q 8-bit", "--gpu 2xrtx4090 --quant Q8_0"),
        (
            "--engine vllm -q 8bit --users 4 -g h100",
            "--engine vllm --quant fp8 --batch 4 --gpu h100",
        ),
        ("-c 128 -c 512 -q q4", "--context 128,512 --quant Q4_K_M"),
    ] {
        let estimates = |flags| user.json(&format!("{LLAMA_8B} {flags}"))["estimates"].take();
        assert_eq!(estimates(typed), estimates(meant), "{typed}");
    }
    // The model may follow the unquoted name.
    assert_eq!(user.fit(&format!("--gpu M4 Max 64GB {LLAMA_8B}"))["gpu"], "Apple M4 Max 64GB");
    assert!(user.run(&format!("{LLAMA_8B} --json")).out.starts_with('{'));
    user.run(&format!("{LLAMA_8B} --json --format csv")).exits(2, &["--json"]);
}

#[test]
fn options_may_follow_a_quoted_command() {
    let fit = User::new().fit(&format!("explain 'vllm serve {LLAMA_8B}' --gpu H100 SXM"));
    assert_eq!(fit["gpu"], "H100 SXM");
}

#[test]
fn a_folder_with_a_subcommands_name_is_reached_by_its_path() {
    let user = User::new();
    Repo::of(LLAMA_8B, 1).write_to(&user.path("serve"));
    assert_eq!(user.json("./serve")["model"]["source"], "local");
}

#[test]
fn several_models_are_compared_with_the_figures_that_each_has_alone() {
    let user = User::new();
    let line = format!("{LLAMA_8B} {LLAMA_70B} -g 4090");
    let reports = user.json(&line)["reports"].take();
    assert_eq!(reports[1]["estimates"], user.json(&format!("{LLAMA_70B} -g 4090"))["estimates"]);
    assert!(
        number(&reports[0]["model"]["parameters"]) < number(&reports[1]["model"]["parameters"])
    );
    assert_eq!(first_line(&user, &line), "Of the 2 models, only Llama-3.1-8B fits one RTX 4090.");
    user.run(&format!("{line} --format csv")).exits(0, &[LLAMA_8B, LLAMA_70B]);
    user.run(&format!("{LLAMA_8B} nobody/nothing")).exits(3, &["nobody/nothing"]);
}

#[test]
fn options_that_cannot_take_effect_are_named() {
    let user = User::new();
    for (line, flag) in [
        (format!("{LLAMA_8B} -g 'M4 Max 64GB' --ram 8GB"), "--ram"),
        ("BAAI/bge-large-en-v1.5 --kv-type f16".into(), "--kv-type"),
        (format!("{LLAMA_8B} --json --units mib"), "--units"),
    ] {
        user.run(&line).exits(0, &[&format!("{flag} has no effect")]);
    }
    assert!(
        warning_codes(&user.json(&format!("{LLAMA_8B} -c 32,768"))).contains(&"digit-grouping")
    );
}

#[test]
fn a_report_too_large_to_hold_is_refused_before_it_is_made() {
    let contexts: Vec<_> = (4096..4296).map(|tokens| tokens.to_string()).collect();
    let line = format!("{LLAMA_8B} -c {} -g 4096xh100", contexts.join(","));
    for job in ["", "train"] {
        User::new().run(&format!("{job} {line}")).exits(2, &["too large", "400000"]);
    }
}

#[test]
fn a_switch_that_is_on_by_default_can_be_turned_off_through_the_library() {
    let options = [("params", "7B"), ("trainer", "trl"), ("checkpointing", "false")];
    let start = vram_fit::Request::new(vram_fit::Command::Train);
    let request =
        options.iter().try_fold(start, |request, (name, value)| request.option(name, value));
    let answer = serde_json::to_value(request.unwrap().run().unwrap()).unwrap();
    assert_eq!(answer["estimates"][0]["checkpointing"], false);
}
