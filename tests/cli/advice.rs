//! Advice that is followed fits, with headroom, and is not timid.

use crate::user::{User, launched, list, number, text};
use crate::{LLAMA_8B, LLAMA_70B};

const MIXTURE: &str = "Qwen/Qwen3-30B-A3B";

#[test]
fn the_longest_context_fits_and_a_longer_one_does_not() {
    let user = User::new();
    for line in [
        "Qwen/Qwen3-32B --quant Q4_K_M",
        "google/gemma-3-27b-it --quant Q4_K_M",
        "ID --engine vllm --quant bf16",
        "ID --quant bf16",
    ] {
        let line = format!("{} --gpu 4090", line.replace("ID", LLAMA_8B));
        let longest = user.fit(&line)["longest_context"].as_u64().unwrap();
        let verdicts = [longest, longest + 256]
            .map(|context| user.fit(&format!("{line} --context {context}"))["verdict"].take());
        assert_eq!(verdicts, ["fits", "tight"], "{line}");
    }
}

#[test]
fn the_fewest_cards_hold_it_and_one_fewer_does_not() {
    let user = User::new();
    for engine in ["--quant Q8_0", "--quant bf16", "--quant awq"] {
        let on = |cards: u64| {
            user.fit(&format!("{LLAMA_70B} {engine} --context 32k --gpu {cards}x4090"))
        };
        let cards = on(1)["cards_needed"].as_u64().unwrap();
        let held =
            [cards, cards - 1].map(|cards| matches!(text(&on(cards)["verdict"]), "fits" | "tight"));
        assert_eq!(held, [true, false], "{engine}");
    }
}

#[test]
fn an_offload_is_the_least_that_keeps_the_headroom() {
    let user = User::new();
    for (model, gpu, launch_flag, flag, greedier) in [
        (LLAMA_70B, "4090", "-ngl", "--gpu-layers", 1),
        (MIXTURE, "3060", "--n-cpu-moe", "--n-cpu-moe", -1),
    ] {
        let line = format!("{model} --quant Q4_K_M --context 8k --gpu {gpu}");
        let advised: i64 = launched(&user.fit(&line), launch_flag).parse().unwrap();
        let keeps_headroom = [advised, advised + greedier].map(|layers| {
            let card = &user.fit(&format!("{line} {flag} {layers}"))["devices"][0];
            let capacity = number(&card["capacity_bytes"]);
            capacity - number(&card["total_bytes"]) >= (0.05 * capacity).min(crate::GIB as f64)
        });
        assert_eq!(keeps_headroom, [true, false], "{line}");
    }
}

#[test]
fn the_advised_split_of_mixed_cards_gives_the_same_placement_when_it_is_fixed() {
    let (user, line) =
        (User::new(), format!("{LLAMA_70B} --quant Q4_K_M --context 8k --gpu 5090+4080"));
    let advised = user.fit(&line);
    assert_eq!(advised["verdict"], "fits");
    assert_eq!(
        user.fit(&format!("{line} --tensor-split {}", launched(&advised, "-ts")))["devices"],
        advised["devices"]
    );
}

#[test]
fn every_way_out_fits_when_it_is_followed() {
    let user = User::new();
    let report = user.json("Qwen/Qwen3-32B --quant Q4_K_M --context 32k --gpu 4090");
    let alternatives = list(&report["advice"][0]["alternatives"]);
    assert_eq!(alternatives.len(), 4);
    for it in alternatives {
        let line = format!(
            "Qwen/Qwen3-32B --quant {} --context {} --kv-type {} --gpu {}",
            it["quant"], it["context"], it["kv_type"], it["fit"]["gpu"]
        );
        assert_eq!(user.fit(&line)["verdict"], "fits", "{line}");
    }
}

#[test]
fn ram_reserves_and_unified_memory_limit_what_runs() {
    let user = User::new();
    for (line, verdict, why) in [
        (format!("{LLAMA_70B} --gpu 4090 --ram 8GB"), "no", "there is 8.00 GiB"),
        (format!("{LLAMA_70B} --gpu 'M3 Max 36GB'"), "no", "unified memory"),
        (format!("{LLAMA_8B} --gpu 8gb"), "fits", "to spare"),
        (format!("{LLAMA_8B} --gpu 8gb --reserve 40%"), "offload", "in RAM"),
    ] {
        let fit = user.fit(&format!("{line} --quant Q4_K_M --context 8k"));
        assert!(fit["verdict"] == verdict && text(&fit["reason"]).contains(why), "{line}: {fit}");
    }
}

#[test]
fn the_engine_follows_its_flags_then_the_quantization_then_the_model() {
    let user = User::new();
    for (line, engines) in [
        ("ID --quant fp16 --swa-full", &["llama.cpp"][..]),
        ("ID --quant int4,q4_0,nf4", &["vllm", "llama.cpp", "transformers"]),
        ("Qwen/Qwen3-32B-FP8", &["vllm"]),
        ("BAAI/bge-large-en-v1.5", &["transformers"; 4]),
    ] {
        let report = user.json(&format!("{} --context 512", line.replace("ID", LLAMA_8B)));
        assert_eq!(
            list(&report["estimates"]).iter().map(|it| text(&it["engine"])).collect::<Vec<_>>(),
            engines,
            "{line}"
        );
    }
}
