//! Servers that run at once.

use serde_json::Value;

use super::{placed, servers, user, with_ids};
use crate::user::{User, assert_near, list, number, text, warning_codes};

const LARGE: &str = "vllm serve LARGE --max-model-len 8192";
const SMALL: &str = "vllm serve SMALL --max-model-len 4096 --port 8001";

fn script(user: &User, gpu: &str, text: &str) -> Value {
    user.json(&format!("explain -g {gpu} {}", shlex::try_quote(&with_ids(text)).unwrap()))
}

#[test]
fn shares_of_one_gpu_add_up() {
    let user = user();
    let shared = |first, second| {
        format!(
            "{LARGE} --gpu-memory-utilization {first} &\n{SMALL} --gpu-memory-utilization {second} &"
        )
    };
    let report = script(&user, "l40s", &shared(0.6, 0.2));
    let gpu = &report["rigs"][0]["gpus"][0];
    for (server, share) in list(&gpu["servers"]).iter().zip([0.6, 0.2]) {
        // The CUDA context comes on top of vLLM's share.
        assert_near(&server["bytes"], share * number(&gpu["capacity_bytes"]), 0.06);
    }
    assert_eq!([&report["starts"], &report["certain"]], [true, true]);
    assert_eq!(script(&user, "l40s", &shared(0.5, 0.5))["starts"], true);
    assert_eq!(script(&user, "l40s", &shared(0.7, 0.5))["starts"], false);
    // Up to 0.33, vLLM stops if less than its share is free, and each server has a context beside its share.
    assert_eq!(script(&user, "l40s --engine-version 0.19.0", &shared(0.5, 0.5))["starts"], false);
}

#[test]
fn only_what_is_left_running_is_summed() {
    let user = user();
    for (between, count) in
        [(" &", 2), (" | tee log &", 2), (";", 1), (" & pkill vllm;", 1), (" & wait;", 1)]
    {
        assert_eq!(
            servers(&script(&user, "l40s", &format!("{LARGE}{between} {SMALL}"))).len(),
            count,
            "{between}"
        );
    }
    let run = |name, gpu| {
        format!(
            "docker rm -f {name}; docker run -d --name {name} --gpus device={gpu} vllm/vllm-openai SMALL\n"
        )
    };
    assert_eq!(placed(&script(&user, "2xl40s", &(run("a", 1) + &run("b", 0)))), [["b"], ["a"]]);
}

#[test]
fn a_server_that_takes_all_that_is_left_must_be_made_to_wait() {
    let user = user();
    let with = |wait| {
        script(&user, "l40s", &format!("{SMALL} --gpu-memory-utilization 0.2 & {wait} {LARGE}"))
    };
    let (racing, waiting) = (with(""), with("until curl localhost:8001/health; do sleep 1; done;"));
    assert_eq!([&racing["starts"], &racing["certain"], &waiting["certain"]], [true, false, true]);
    assert!(warning_codes(&racing).contains(&"start-order"));
}

#[test]
fn the_correction_of_several_servers_starts_them_all() {
    let user = user();
    for (gpu, text_of_all, has) in [
        ("l40s", format!("{LARGE} & {SMALL} &"), "--gpu-memory-utilization"),
        ("2xl40s", format!("{LARGE} & {SMALL} &"), "CUDA_VISIBLE_DEVICES=1"),
        (
            "l40s",
            format!("export A=1; {LARGE} & vllm serve ENCODER --enforce-egaer"),
            "--port 8001",
        ),
        (
            "l40s",
            format!("{LARGE} & sleep 99; sglang serve SMALL --context-length 4096"),
            "--mem-fraction-static",
        ),
        ("l40s", format!("docker run --gpus all image sh -c '{LARGE} & {SMALL} & wait'"), "wait"),
        (
            "2xl40s",
            format!("(export CUDA_VISIBLE_DEVICES=0; {LARGE}) & {SMALL}"),
            "CUDA_VISIBLE_DEVICES=1",
        ),
        // A fixed pool is not extensible, so vLLM first asks for 0.92 of the GPU.
        (
            "l40s",
            format!("{LARGE} --kv-cache-memory-bytes 2G & {SMALL} --kv-cache-memory-bytes 2G"),
            "--gpu-memory-utilization",
        ),
        ("l40s", "vllm serve LARGE & vllm serve LARGE --port 1".into(), "--max-model-len 32768"),
    ] {
        let report = script(&user, gpu, &text_of_all);
        let command = text(&report["corrected_command"]);
        let again = script(&user, gpu, command);
        assert!(command.contains(has) && report["starts"] == false, "{command}");
        assert_eq!((servers(&again).len(), &again["starts"]), (2, &true.into()), "{command}");
    }
}

#[test]
fn a_server_that_cannot_be_counted_leaves_the_answer_uncertain() {
    let (user, small) = (user(), format!("{SMALL} --gpu-memory-utilization 0.4"));
    for (text, is_certain) in [
        (format!("tmux new -d '{LARGE}'; {small}"), false),
        (format!("for n in 1 2 3; do\n{small} &\ndone"), false),
        (format!("start() {{\n{small} &\n}}\nstart\nstart"), false),
        (format!("main() {{\n{small} &\n}}\nmain"), true),
        (format!("pkill -f 'vllm serve a'; echo vllm serve b; {small}"), true),
    ] {
        assert_eq!(script(&user, "l40s", &text)["certain"], is_certain, "{text}");
    }
}
