//! `--together`.

use std::collections::BTreeSet;

use serde_json::json;

use super::{servers, user, with_ids};
use crate::support::fixture;
use crate::support::gguf::llama_8b_file;
use crate::support::repo::Repo;
use crate::user::{list, number, text};

#[test]
fn a_plans_commands_start_side_by_side() {
    let user = user();
    user.hub.publish("a/gguf", Repo::default().with("m-Q8_0.gguf", llama_8b_file("Q8_0")));
    for (models, gpu, options) in [
        ("LARGE ENCODER SMALL", "l40s", "--engine vllm -q bf16 -c 8k --users 4"),
        ("LARGE SMALL", "l40s", "--engine vllm --engine-version 0.19.0"),
        ("SMALL LARGE", "h100", "--engine sglang"),
        ("LARGE LARGE SMALL", "2x4090", "--engine vllm"),
        ("a/gguf a/gguf", "4090", ""),
    ] {
        let plan =
            user.json(&with_ids(&format!("{models} --together -g {gpu} {options}")))["together"]
                .take();
        assert_eq!(plan["verdict"], "fits", "{models}");
        for gpu in list(&plan["gpus"]) {
            let sum: f64 = list(&gpu["servers"]).iter().map(|it| number(&it["bytes"])).sum();
            assert!(sum < number(&gpu["capacity_bytes"]), "{gpu}");
        }
        let commands: Vec<_> = list(&plan["commands"]).iter().map(text).collect();
        let ports: BTreeSet<_> = commands.iter().map(|it| it.rsplit("--port ").next()).collect();
        assert_eq!(ports.len(), models.split(' ').count());
        let script = commands.join(" & sleep 60; ");
        let version = options
            .split_once("--engine-version")
            .map_or(String::new(), |it| format!("--engine-version{}", it.1));
        let report = user
            .json(&format!("explain -g {gpu} {version} {}", shlex::try_quote(&script).unwrap()));
        assert_eq!(
            (servers(&report).len(), &report["starts"], &report["certain"]),
            (ports.len(), &true.into(), &true.into()),
            "{script}"
        );
    }
}

#[test]
fn models_that_each_fit_may_not_fit_together() {
    let (user, line) = (user(), with_ids("LARGE LARGE -g 4090 --engine vllm -q bf16 -c 4k"));
    assert_eq!(
        user.json(&line)["headline"][0],
        "Each of the 2 models fits one RTX 4090 by itself."
    );
    // Each has 8.03 billion weights of two bytes, and the card has 24 GiB.
    let plan = user.json(&format!("{line} --together"))["together"].take();
    assert_eq!((&plan["verdict"], &plan["commands"]), (&json!("no"), &json!([])));
}

#[test]
fn an_embedder_and_a_reranker_are_started_as_such() {
    let user = user();
    let mut config = fixture::model(super::ENCODER).unwrap()["config"].clone();
    config["architectures"] = json!(["BertForSequenceClassification"]);
    user.hub
        .publish("a/reranker", Repo::of(super::ENCODER, 1).with("config.json", config.to_string()));
    user.hub.publish("a/embedder", Repo::of(super::SMALL, 1).with("1_Pooling/config.json", "{}"));
    for (engine, flags) in
        [("llama.cpp", ["--embeddings", "--reranking"]), ("sglang", ["--is-embedding"; 2])]
    {
        let plan =
            user.json(&format!("a/embedder a/reranker --together -g l40s -c 8k --engine {engine}"))
                ["together"]
                .take();
        assert!(
            flags.iter().enumerate().all(|(at, flag)| text(&plan["commands"][at]).contains(flag)),
            "{plan}"
        );
        // BERT has 512 positions, whatever context the others are asked for.
        assert_eq!(plan["servers"][1]["context"], 512);
    }
}

#[test]
fn a_model_that_cannot_be_read_stops_a_plan_and_not_a_comparison() {
    let user = user();
    let run = user.run(&with_ids("LARGE no/such SMALL -g l40s")).exits(3, &["no/such"]);
    assert!(run.out.starts_with("Each of the 2 models fits"), "{}", run.out);
    assert_eq!(
        user.run(&with_ids("LARGE no/such --together -g l40s")).exits(3, &["no/such"]).out,
        ""
    );
    for (line, word) in [
        ("LARGE -g l40s", "from 2"),
        ("LARGE SMALL", "--gpu"),
        ("LARGE SMALL -g l40s --engine ollama", "Ollama"),
        ("LARGE SMALL -g l40s --gpu-memory-utilization 0.5", "--gpu-memory-utilization"),
    ] {
        user.run(&with_ids(&format!("{line} --together"))).exits(2, &[word]);
    }
}

#[test]
fn each_model_has_files_of_its_own_and_gpus_that_its_command_can_pick() {
    let user = user();
    let commands = |gpu| -> Vec<String> {
        let plan = user.json(&with_ids(&format!(
            "LARGE SMALL --together --engine llama.cpp -q Q8_0 -g {gpu}"
        )));
        list(&plan["together"]["commands"]).iter().map(|it| text(it).to_owned()).collect()
    };
    let unlike = commands("rtx3060+rtx4090");
    assert!(
        unlike[0].contains("Llama-3.1-8B-Q8_0.gguf") && unlike[1].contains("Qwen3-0.6B-Q8_0.gguf"),
        "{unlike:?}"
    );
    assert!(
        unlike.iter().all(|it| it.contains("CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=")),
        "{unlike:?}"
    );
    assert_eq!(commands("2xb580").iter().filter(|it| !it.contains("CUDA")).count(), 2);
}
