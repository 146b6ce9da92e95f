//! llama.cpp's figures beside its own.

use crate::score::{MIB, Score, buffers_mib, cases};
use crate::support::fixture;
use crate::user::{User, list, number, text};

const OLD_BUILD: &str = "--engine llama.cpp --engine-version 9222";

#[test]
fn quantized_sizes_are_llama_quantizes() {
    let (user, mut score) = (User::new(), Score::default());
    for row in fixture::rows("llama-cpp-sizes") {
        let (id, sizes) = (text(&row["model"]), row["weights_bytes"].as_object().unwrap());
        let quants = sizes.keys().map(String::as_str).collect::<Vec<_>>().join(",");
        // The file holds a multi-token-prediction layer, which is loaded only as a draft.
        let draft = if id.contains("GLM") { "--draft mtp" } else { "" };
        let report =
            user.json(&format!("{id} {OLD_BUILD} --quant {quants} -c 4k --gpu h100 {draft}"));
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
        let estimate = user.estimate(&format!("{line} {OLD_BUILD} --gpu h100"));
        cache.add(&line, number(&estimate["cache_bytes"]), number(&row["cache_bytes"]));
        compute.add(&line, number(&estimate["compute_bytes"]), number(&row["compute_bytes"]));
    }
    cache.publish("llama.cpp 9222, cache and recurrent state", 0.001, 1.0);
    compute.publish("llama.cpp 9222, compute buffer", 0.1, 0.8);
}

#[test]
fn each_gpu_gets_what_llama_cpp_gives_it() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("llama-cpp-placements") {
        for (device, mib) in list(&user.fit(&format!("{line} {OLD_BUILD}"))["devices"])
            .iter()
            .zip(list(&row["card_mib"]))
        {
            score.add(&line, buffers_mib(device), number(mib));
        }
    }
    score.publish("llama.cpp 9222, buffers on each card", 0.03, 0.9);
}

#[test]
fn buffers_match_published_llama_cpp_logs() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("llama-cpp-logs") {
        score.add(
            &line,
            list(&user.fit(&format!("{line} {OLD_BUILD}"))["devices"])
                .iter()
                .map(buffers_mib)
                .sum(),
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
fn buffers_are_those_of_build_12651_by_default() {
    let (user, mut cache, mut compute) = (User::new(), Score::default(), Score::default());
    for (row, line) in cases("llama-cpp-12651-buffers") {
        let estimate = user.estimate(&format!("{line} --gpu h100"));
        assert_eq!(estimate["engine_version"], "12651");
        cache.add(&line, number(&estimate["cache_bytes"]), number(&row["cache_bytes"]));
        compute.add(&line, number(&estimate["compute_bytes"]), number(&row["compute_bytes"]));
    }
    cache.publish("llama.cpp 12651, cache and recurrent state", 0.001, 1.0);
    compute.publish("llama.cpp 12651, compute buffer", 0.1, 0.8);
}

#[test]
fn each_gpu_gets_what_build_12651_gives_it() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("llama-cpp-12651-placements") {
        for (device, bytes) in list(&user.fit(&line)["devices"]).iter().zip(list(&row["gpu_bytes"]))
        {
            score.add(&line, buffers_mib(device), number(bytes) / MIB);
        }
    }
    score.publish("llama.cpp 12651, buffers on each GPU", 0.03, 1.0);
}

#[test]
fn a_draft_adds_what_it_adds_in_build_12651() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("llama-cpp-12651-drafts") {
        let estimate = user.estimate(&format!("{line} --gpu h200"));
        score.add(&line, number(&estimate["draft_bytes"]), number(&row["draft_bytes"]));
    }
    score.publish("llama.cpp 12651, what a draft adds", 0.05, 0.8);
}
