//! What Ollama does on a rig, and the commands for it.

use serde_json::{Value, json};

use super::OllamaUser;
use crate::mlx::{assert_explains_alike, assert_published_commands_are_understood, explained};
use crate::score::Label::HeldOut;
use crate::score::{MIB, Score, cases};
use crate::support::gguf;
use crate::support::repo::Repo;
use crate::user::{User, list, number, text, warning_codes};

fn notes(fit: &Value) -> String {
    list(&fit["notes"]).iter().map(text).collect::<Vec<_>>().join(" ")
}

#[test]
fn accuracy_of_ollama_ps_in_published_runs() {
    let (user, mut sizes, mut shares) = (User::new(), Score::default(), Score::default());
    for (row, mut line) in cases("ollama-logs") {
        line += " --engine ollama";
        if let Some(free) = row["free_mib"].as_f64() {
            let gpu = &user.fit(&line)["devices"][0];
            let usable = (number(&gpu["capacity_bytes"]) - number(&gpu["overhead_bytes"])) / MIB;
            line += &format!(" --reserve {:.0}MiB", (usable - free).max(1.0));
        }
        let status = &user.fit(&line)["ollama"];
        // From 10 GB up the fraction is cut off, so the middle of that range is taken.
        let size = number(&row["size_gb"]);
        sizes.add(
            &line,
            number(&status["ps_size_bytes"]) / 1e9,
            if size < 10.0 { size } else { size + 0.5 },
        );
        shares.add(&line, number(&status["gpu_percent"]), number(&row["gpu_percent"]));
        if let Some(context) = row.get("default_context") {
            assert_eq!(&status["default_context"], context, "{line}");
        }
    }
    sizes.publish(
        HeldOut("Ollama 0.30 to 0.40, sized as 0.32", "SIZE in published `ollama ps` lines"),
        0.05,
        0.7,
    );
    shares.publish(
        HeldOut("Ollama 0.30 to 0.40, sized as 0.32", "The GPU's share in the same lines"),
        0.05,
        0.8,
    );
}

#[test]
fn the_default_context_follows_the_rig_unless_the_model_has_one() {
    let ollama = OllamaUser::new().installed();
    for (line, context) in [
        ("llama:8b -g l4", 4096),
        ("llama:8b -g 4090", 32_768),
        ("llama:8b -g 2xrtx3060", 32_768),
        ("llama:8b -g h100", 131_072),
        ("llama:8b -g cpu", 4096),
        ("llama:8b -g h100 --server-context 5000", 5000),
        ("ollama:someone/tuned:16k -g h100 --server-context 5000", 16_384),
    ] {
        let report = ollama.json(line);
        let row = list(&report["estimates"]).iter().find(|it| it["context"] == context);
        assert_eq!(row.expect(line)["fits"][0]["ollama"]["default_context"], context, "{line}");
    }
}

#[test]
fn the_batch_size_grows_with_the_context_while_there_is_room() {
    let ollama = OllamaUser::new().installed();
    for (line, batch) in [
        ("llama:8b -g h100 -c 4k", 512),
        ("llama:8b -g h100 -c 4k --batch 2", 1024),
        ("llama:8b -g h100 -c 64k", 2048),
        // 4.2 GiB of weights and 12 GiB of cache are over 60% of the card, and under 75%.
        ("llama:8b -g 4090 -c 96k", 1024),
        ("llama:f16 -g 4090 -c 32k", 512),
        ("llama:8b -g rtx3070 -c 8k --flash-attn off", 256),
    ] {
        assert_eq!(ollama.fit(line)["ollama"]["batch"], batch, "{line}");
    }
}

#[test]
fn one_gpu_is_used_if_one_will_do_and_never_two_vendors() {
    let ollama = OllamaUser::new().installed();
    for (line, used) in [
        ("llama:8b -g rtx3060+rtx4090", [false, true]),
        ("llama:8b -g rtx3060+rtx4090 --sched-spread", [true, true]),
        ("llama:f16 -g 2xrtx3060", [true, true]),
        ("llama:f16 -g rtx3060+rx6800", [false, true]),
    ] {
        let fit = ollama.fit(&format!("{line} -c 4k"));
        let got: Vec<_> = list(&fit["devices"]).iter().map(|it| it["weights_bytes"] != 0).collect();
        assert_eq!(got, used, "{line}");
    }
}

#[test]
fn a_spill_names_settings_that_end_it() {
    let ollama = OllamaUser::new().installed();
    let line = "llama:8b -g 4090 -c 128k --batch 2";
    let fit = ollama.json(line)["advice"][0]["fit"].take();
    let (notes, on_gpu) = (notes(&fit), number(&fit["ollama"]["gpu_percent"]));
    assert_eq!(fit["verdict"], "offload");
    assert!(notes.contains(&format!("{}%/{on_gpu}% CPU/GPU", 100.0 - on_gpu)), "{notes}");
    assert!(notes.contains("OLLAMA_KV_CACHE_TYPE=q8_0") && notes.contains("systemctl"), "{notes}");
    let offered = notes.split("OLLAMA_CONTEXT_LENGTH=").nth(1).unwrap().split([',', '.']).next();
    let context: u64 = offered.unwrap().parse().unwrap();
    let verdict =
        |context: u64| ollama.fit(&line.replace("128k", &context.to_string()))["verdict"].take();
    assert_eq!([verdict(context), verdict(context + 1024)], ["fits", "offload"]);
}

#[test]
fn a_mac_runs_what_passes_metals_limit_on_its_cpu_while_its_ram_lasts() {
    let ollama = OllamaUser::new().installed();
    // 15 GiB of weights and 4 GiB of cache, where Metal's limit is under 18 GiB.
    let fit = ollama.fit("llama:f16 -g 'M4 24GB' -c 32k");
    assert_eq!(fit["verdict"], "offload");
    assert!(number(&fit["ollama"]["gpu_percent"]) < 100.0);
    assert_eq!(ollama.fit("llama:f16 -g 'M4 24GB' -c 64k")["verdict"], "no");
}

#[test]
fn a_command_sets_only_what_ollama_would_not_choose() {
    let ollama = OllamaUser::new().installed();
    let command = |line: &str| text(&ollama.fit(&format!("{line} -g 4090"))["command"]).to_owned();
    assert_eq!(command("llama:8b -c 32k"), "ollama run llama:8b");
    assert_eq!(
        command("llama:8b -c 8k --batch 4 --kv-type q8_0"),
        "OLLAMA_CONTEXT_LENGTH=8192 OLLAMA_NUM_PARALLEL=4 OLLAMA_KV_CACHE_TYPE=q8_0 ollama serve & sleep 3 && ollama run llama:8b"
    );
    // The model's own num_ctx would beat the variable.
    let own = command("ollama:someone/tuned:16k -c 8k");
    assert!(own.contains("PARAMETER num_ctx 8192") && !own.contains("OLLAMA_"), "{own}");
}

#[test]
fn a_hub_model_gets_a_name_that_ollama_can_pull_or_no_command() {
    let user = User::with(Repo::of("meta-llama/Llama-3.2-1B", 1));
    let fit = |model: &str| user.fit(&format!("{model} --engine ollama -q Q8_0 -c 32k -g 4090"));
    assert_eq!(fit("Qwen/Qwen3-0.6B")["command"], "ollama run qwen3:0.6b-q8_0");
    let alone = fit("a/model");
    assert_eq!([&alone["verdict"], &alone["command"]], [&json!("fits"), &Value::Null]);
    assert!(notes(&alone).contains("No Q8_0 file"));

    let upload =
        Repo::default().with("model-Q8_0.gguf", gguf::llama_8b_file("Q8_0")).tagged("gguf");
    user.hub.publish("b/other", Repo::of("meta-llama/Llama-3.1-8B", 1));
    user.hub.publish("c/other-GGUF", upload.quantized_from("b/other", 1));
    for model in ["b/other", "c/other-GGUF"] {
        assert_eq!(fit(model)["command"], "ollama run hf.co/c/other-GGUF:Q8_0");
    }
}

#[test]
fn every_printed_command_explains_to_the_same_figures() {
    let ollama = OllamaUser::new().installed();
    let file = Repo::default().with("my model-Q8_0.gguf", gguf::llama_8b_file("Q8_0"));
    file.write_to(&ollama.user.path("files"));
    ollama
        .user
        .hub
        .publish("a/b-GGUF", Repo::default().with("b-Q8_0.gguf", gguf::llama_8b_file("Q8_0")));
    for (line, rig) in [
        ("llama:8b -c 32k", "4090"),
        ("llama:8b -c 8k --batch 4 --kv-type q8_0", "4090"),
        ("llama:f16 -c 8k --fit-target 300", "rtx3060"),
        ("llama:8b -c 8k --flash-attn off --sched-spread", "2x4090"),
        ("llama:8b -c 8k --ubatch 128 --gpu-layers 20", "4090"),
        ("ollama:someone/tuned:16k -c 8k", "4090"),
        ("ollama:someone/tuned:16k -c 16k", "cpu"),
        ("a/b-GGUF --engine ollama -c 8k", "4090"),
        ("'files/my model-Q8_0.gguf' --engine ollama -c 8k", "4090"),
    ] {
        assert_explains_alike(|line| ollama.run(line), line, rig);
    }
}

#[test]
fn a_pasted_variable_that_does_nothing_is_named() {
    let ollama = OllamaUser::new().installed();
    for (command, context, code) in [
        ("OLLAMA_CONTEXT_LENGTH=8192 ollama run llama:8b", 8192, "server-variable"),
        (
            "ollama serve & OLLAMA_CONTEXT_LENGTH=8192 ollama run llama:8b",
            32_768,
            "server-variable",
        ),
        ("OLLAMA_CONTEXT_LENGTH=8k ollama serve & ollama run llama:8b", 32_768, "misread"),
        (
            "OLLAMA_CONTEXT_LENGTH=8192 ollama serve & ollama run someone/tuned:16k",
            16_384,
            "no-effect",
        ),
        ("OLLAMA_NUM_CTX=8192 ollama serve & ollama run llama:8b", 32_768, "misread"),
    ] {
        let report = explained(|line| ollama.run(line), "-g 4090", command);
        assert_eq!(report["estimates"][0]["context"], context, "{command}");
        assert!(warning_codes(&report).contains(&code), "{command}");
    }
}

#[test]
fn an_architecture_that_gets_one_sequence_is_sized_for_one() {
    let user = User::new();
    let line = "Qwen/Qwen3.5-27B --engine ollama -q Q4_K_M -c 8k -g h100";
    let batched = user.json(&format!("{line} --batch 4"));
    assert_eq!(batched["estimates"][0]["cache_bytes"], user.estimate(line)["cache_bytes"]);
    assert!(warning_codes(&batched).contains(&"fewer-sequences"));
}

#[test]
fn a_card_with_an_ollama_table_or_claim_is_checked() {
    let ollama = OllamaUser::new();
    let claim = |gpu| {
        format!(
            "---\nvram-fit:\n  - {{ model: 'llama:f16', gpu: {gpu}, quant: F16, context: 8k }}\n---\n"
        )
    };
    ollama.user.write("card/README.md", claim("rtx3060"));
    ollama.run("check card").exits(1, &["FAILED"]);
    ollama.user.write("card/README.md", claim("rtx4090"));
    ollama.run("card llama:8b -g 4090 --write card/README.md").exits(0, &[]);
    assert!(String::from_utf8(ollama.user.read("card/README.md")).unwrap().contains("Ollama"));
    ollama.run("check card --strict").exits(0, &[]);
}

#[test]
fn more_sequences_than_llama_server_has_do_not_start() {
    let ollama = OllamaUser::new().installed();
    let verdict =
        |batch| ollama.fit(&format!("llama:8b -g h100 -c 256 --batch {batch}"))["verdict"].take();
    assert_eq!([verdict(256), verdict(257)], ["fits", "no"]);
}

#[test]
fn published_commands_have_no_unknown_flag() {
    assert_published_commands_are_understood("ollama", "4090");
}
