//! No false claim or table passes `check`, however it is written.

use serde_json::Value;

use super::{CARD, FALSE, TRUE, WRITE, card_of, claiming, edit, with_card};
use crate::LLAMA_8B;
use crate::support::fixture;
use crate::support::gguf::llama_8b_file;
use crate::support::repo::Repo;
use crate::user::{User, list};

#[test]
fn what_looks_meant_as_a_claim_is_checked_or_refused_even_beside_a_true_table() {
    let user = with_card("");
    user.run(WRITE).exits(0, &[]);
    let table = card_of(&user);
    for (top, code, words) in [
        ("---\n  license: mit\n  vram-fit:\n    - CLAIM\n---", 1, ":4: FAILED"),
        ("  ---\n  VRAM_FIT: [CLAIM]\n  ---", 1, ":2: FAILED"),
        ("---\nabout: |\n  ---\nvram-fit: CLAIM\n---", 1, ":4: FAILED"),
        ("---\nvramfit:\n  - CLAIM\n---", 2, ":2: `vramfit`"),
        ("---\nvram-fti:\n  - gpu: 8gb\n---", 2, ":2: `vram-fti`"),
        ("---\nvram-fit-claims:\n  - gpu: 8gb\n---", 2, ":2: `vram-fit-claims`"),
        ("---\nextra:\n  vram-fit:\n    - gpu: 8gb\n---", 2, ":3: `vram-fit`"),
        ("---\n{ license: mit, vram-fit: [CLAIM] }\n---", 2, ":2: `vram-fit`"),
        ("---\nhardware:\n  - CLAIM\n---", 2, ":3: this looks like a claim"),
        ("---\nvram-fit\n  - CLAIM\n---", 2, "not valid YAML"),
        ("---\nvram-fit:\ngpu: 8gb\nquant: F16\n---", 2, ":3: `gpu`"),
        ("<!-- hello -->\n---\nvram-fit:\n  - gpu: 8gb\n---", 2, ":3: claims count only"),
        ("+++\nvram-fit = [CLAIM]\n+++", 2, ":2: claims count only"),
        ("---\nlicense: mit\n---\n  - CLAIM\n---", 2, ":4: claims count only"),
    ] {
        user.write(CARD, format!("{}\n\n{table}", top.replace("CLAIM", FALSE)));
        user.run("check model").exits(code, &[words]);
    }
    for innocent in [
        "---\ntags:\n- vram-fit\n# vram-fit:\n#  - CLAIM\nabout: 'made with vram-fit: a tool'\n---",
        "```yaml\nvram-fit:\n  - CLAIM\n```",
        "Write `vram-fit:` like so, says vram-fit:\n\n    vram-fit:\n      - CLAIM",
        "Checked by CI, with vram-fit:",
    ] {
        user.write(CARD, format!("{}\n\n{table}", innocent.replace("CLAIM", FALSE)));
        user.run("check model --strict").exits(0, &["1 check, 0 failed"]);
    }
}

#[test]
fn a_table_whose_markers_are_hidden_is_refused_even_beside_a_true_claim() {
    let user = with_card(claiming(&[TRUE]));
    user.run(WRITE).exits(0, &[]);
    let card = card_of(&user);
    for (old, new) in [
        ("<!-- vram-fit", "<!--vram-fit"),
        ("<!-- vram-fit", "> <!-- vram-fit"),
        ("The end.", "```"),
    ] {
        user.write(CARD, card.replace(old, new));
        user.run("check model").exits(2, &["README.md:"]);
    }
}

#[test]
fn grouped_digits_are_one_context_and_a_list_is_several() {
    // At 32K, the cache of 4 GiB leaves no room for 4.6 GiB of weights.
    let claim = |context: &str| {
        with_card(claiming(&[&format!("gpu: 8gb\n    quant: Q4_K_M\n    context: {context}")]))
    };
    claim("32,768").run("check model").exits(1, &["at 32K"]);
    claim("[32, 768]").run("check model").exits(0, &["at 768"]);
    with_card(claiming(&["{ gpu: 8gb, quant: Q4_K_M, context: 32,768 }"]))
        .run("check model")
        .exits(2, &["`768` is cut off"]);
    let user = with_card("");
    user.run("card model -g 8gb -q Q4_K_M -c 32 -c 768 --write model/README.md").exits(0, &[]);
    assert!(card_of(&user).contains("| VRAM at 32 | VRAM at 768 |"));
    user.run("check model --strict").exits(0, &[]);
}

#[test]
fn a_claim_about_another_model_than_the_repository_has_fails() {
    let gguf = Repo::default().with("m-Q8_0.gguf", llama_8b_file("Q8_0"));
    for (repo, claim, words) in [
        (Repo::of(LLAMA_8B, 1), "{ gpu: 8gb, quant: F16, context: 4k, layers: 2 }", "layers: 2"),
        (Repo::of(LLAMA_8B, 1), "{ gpu: 8gb, quant: F16, context: 4k, params: 1B }", "params: 1B"),
        (gguf.clone(), "{ gpu: 8gb, quant: Q2_K, context: 4k }", "no Q2_K file"),
        (gguf, "{ gpu: 8gb, quant: 2bpw, context: 4k }", "file"),
    ] {
        let user = User::with(repo.with("README.md", claiming(&[claim])));
        user.run("check model").exits(1, &[words]);
    }
}

#[test]
fn a_claim_fails_where_the_engine_would_not_do_what_it_says() {
    let gguf = Repo::default().with("m-Q8_0.gguf", llama_8b_file("Q8_0"));
    let command = |text: &str| format!("command: '{text}'");
    for (claim, words) in [
        ("quant: Q4_K_M, context: 1024k, engine: ollama".into(), "cuts"),
        (
            "quant: Q4_K_M, context: 4k, engine: ollama, users: 64, model: Qwen/Qwen3.5-27B".into(),
            "1 sequence",
        ),
        ("quant: Q4_K_M, context: 256, model: openai/whisper-large-v3".into(), "cannot load"),
        (command("vllm serve . --tensor-paralel-size 1"), "--tensor-parallel-size 1"),
        (command("vllm serve . --max-model-len 8192 --enable-lora"), "not modelled"),
        (command("vllm serve . --max-model-len 8192 $MORE"), "not expanded"),
        (command("vllm serve . --max-model-len 4096 --max-num-seqs 2") + ", users: 4", "only 2"),
        (command("llama-server -hf b/gguf -c 8192 -np 2") + ", users: 4", "2 sequences"),
        (command("llama-server -hf b/gguf -c 32k"), "takes it for 32"),
        (
            command("llama-server -hf b/gguf -c 8192") + ", model: Qwen/Qwen3-0.6B",
            "in the place of",
        ),
        (command("llama-server -m m-Q8_0.gguf -c 8192") + ", quant: Q2_K", "in the place of"),
        (command("docker run vllm/vllm-openai . --max-model-len 8192"), "--gpus all"),
    ] {
        let card = claiming(&[&format!("{{ gpu: h100, {claim} }}")]);
        let user = User::with(Repo::of(LLAMA_8B, 1).with("README.md", card));
        user.hub.publish("b/gguf", gguf.clone());
        user.run("check model").exits(1, &[words]);
    }
}

#[test]
fn a_checkpoint_that_lacks_layers_fails() {
    let model = fixture::model(LLAMA_8B).unwrap();
    let mut tensors = fixture::tensors_of(model);
    tensors.retain(|it| (7..32).all(|layer| !it.name.contains(&format!("layers.{layer}."))));
    let user = User::with(Repo::configured(&model["config"]).with_weights(&tensors, 1));
    user.run("check model -g h100 -q bf16 -c 4k").exits(1, &["of the config's 32 layers"]);
}

#[test]
fn a_refusal_is_no_fault_of_a_claim_that_it_does_not_run() {
    let refused = "{ gpu: h100, command: 'vllm serve . --no-such-flag', expect: no }";
    User::with(Repo::of(LLAMA_8B, 1).with("README.md", claiming(&[refused])))
        .run("check model")
        .exits(0, &[]);
}

#[test]
fn a_claims_secret_stays_out_of_the_log() {
    let claim = "{ gpu: 4090, command: 'vllm serve . --api-key madeUp' }";
    let user = User::with(Repo::of(LLAMA_8B, 1).with("README.md", claiming(&[claim])));
    let run = user.run("check model").exits(1, &["$API_KEY"]);
    assert!(!(run.out + &run.err).contains("madeUp"));
}

#[test]
fn a_claim_past_the_models_limit_fails_and_the_nearest_is_at_the_limit() {
    let card = claiming(&["{ gpu: h100, quant: F16, context: 256k }"]);
    let user = User::with(Repo::of(LLAMA_8B, 1).with("README.md", card));
    user.run("check model").exits(1, &["limit of 128K", "quant: F16, context: 128K }"]);
}

#[test]
fn the_whole_block_counts_under_its_own_version_and_labels_count_under_any() {
    let user = with_card("");
    user.run(WRITE).exits(0, &[]);
    let card = card_of(&user);
    for (old, new, code_under_another_version) in [
        ("for llama.cpp", "for vLLM", 1),
        ("| RTX 4090 |", "| RTX 3060 |", 1),
        ("K |\n\n", "K |\nQ2_K | 1 | poor | 1 | 128K\n\n", 1),
        ("VRAM at 8K", "VRAM at 128K", 1),
        ("| excellent |", "| full |", 1),
        ("1 sequence", "64 sequences", 0),
        ("runtime.", "runtime.\n\nIt also fits a phone.", 0),
        ("Size (GiB)", "Size (MiB)", 0),
    ] {
        user.write(CARD, &card);
        edit(&user, |card| card.replace(old, new));
        user.run("check model").exits(1, &["stale"]);
        edit(&user, |card| card.replace(env!("CARGO_PKG_VERSION"), "0.0.1"));
        user.run("check model").exits(code_under_another_version, &[]);
    }
    user.write(CARD, card.replace(" on idle GPUs ", "\non idle   GPUs\n"));
    user.run("check model --strict").exits(0, &[]);
}

#[test]
fn tables_of_several_engines_from_the_first_release_are_judged_by_its_versions() {
    let card = include_str!("../../../fixtures/stored/card-several-engines.md");
    let user = with_card(card);
    user.run("check model --strict").exits(0, &[]);
    user.run("card model --write model/README.md").exits(0, &[]);
    let renewed = card_of(&user);
    assert!(renewed.contains("llama.cpp build 9222"));
    // The current build's smaller compute buffer changes a verdict, which is why 9222 must be kept.
    user.write(CARD, card);
    user.run("card model --engine-version 12651 --write model/README.md").exits(0, &[]);
    assert!(renewed.contains("| 6K |") && card_of(&user).contains("| 7K |"));
    user.run("check model --strict").exits(0, &[]);
}

#[test]
fn a_claim_that_makes_no_sense_is_in_every_output_and_hides_no_other() {
    let user =
        with_card(claiming(&["{ gpu: rtx4099, quant: F16, context: 8k }", "soon", FALSE, TRUE]));
    let run = user
        .run("GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=summary.md check model --format json")
        .exits(
            2,
            &["::error file=model/README.md,line=4,", "::error file=model/README.md,line=5,"],
        );
    let report: Value = serde_json::from_str(&run.out).unwrap();
    let outcome = |check: &Value| (check["passed"] == true, check["error"] == true);
    let outcomes: Vec<_> = list(&report["checks"]).iter().map(outcome).collect();
    assert_eq!(outcomes, [(false, true), (false, true), (false, false), (true, false)]);
    let summary = String::from_utf8(user.read("summary.md")).unwrap();
    assert!(summary.contains("| ERROR | model/README.md:4 |"), "{summary}");
}

#[cfg(unix)]
#[test]
fn a_repositorys_text_gives_no_command_to_a_workflow() {
    let user = with_card("");
    let claim = r#"{ gpu: "x\n::stop-commands::a ##[error]b", quant: F16, context: 8k }"#;
    user.write("model/::notice::a.md", claiming(&[claim, TRUE]));
    for format in ["table", "csv", "markdown", "json"] {
        let mut command = user.command(&format!("check ::notice::a.md --format {format}"));
        let output = command.current_dir(user.path("model")).output().unwrap();
        let log = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(log.contains("notice") && !log.contains("##["), "{log}");
        assert!(log.lines().all(|line| !line.trim_start().starts_with("::")), "{log}");
    }
}

#[test]
fn a_model_is_read_once_however_many_claims_it_has() {
    let requests = |claims: &[&str]| {
        let user = with_card(claiming(claims));
        user.run("check a/model").exits(0, &[]);
        user.hub.take_log().len()
    };
    let other = "{ gpu: h100, quant: bf16, context: 4k, engine: vllm }";
    assert_eq!(requests(&[TRUE, other, TRUE, other]), requests(&[TRUE]));
}

#[test]
fn a_card_never_leads_to_this_machines_files() {
    let user = with_card("");
    Repo::of(LLAMA_8B, 1).write_to(&user.path("private/model"));
    let (sizing, absolute) = ("gpu: h100, quant: Q4_K_M, context: 4k", user.path("private/model"));
    for key in ["model", "draft"] {
        for path in ["private/model", "./private/model", absolute.to_str().unwrap()] {
            user.write(CARD, claiming(&[&format!("{{ {sizing}, {key}: '{path}' }}")]));
            assert!(user.run("check model").code >= Some(2), "{key}: {path}");
        }
    }
    user.run("check model -g h100 -q Q4_K_M -c 4k --draft private/model").exits(0, &[]);

    user.write(CARD, "");
    user.run(WRITE).exits(0, &[]);
    edit(&user, |card| card.replace("\"options\"", "\"path\":\"../private/model/\",\"options\""));
    user.run("check model").exits(2, &["leaves the card's folder"]);
}

#[test]
fn a_command_claim_says_that_the_command_starts() {
    let claim = |rest: &str| with_card(claiming(&[&format!("{{ gpu: 8gb, {rest} }}")]));
    let command =
        |flags: &str| format!("command: 'llama-server -m ./m-Q4_K_M.gguf -ngl 99 {flags}'");
    claim(&command("-c 4096")).run("check model --strict").exits(0, &[]);
    claim(&command("-c 4096 --frobnicate")).run("check model --strict").exits(1, &["--frobnicate"]);
    claim(&(command("-c 4096") + ", context: 1k"))
        .run("check model")
        .exits(2, &["beside `command`"]);

    let user = claim(&command("-c 65536 --port 1"));
    let run = user.run("check model --format json").exits(1, &[]);
    let report: Value = serde_json::from_str(&run.out).unwrap();
    let nearest = report["checks"][0]["nearest_true_claim"].as_str().unwrap();
    assert!(nearest.contains("--port 1"), "{nearest}");
    user.write(CARD, claiming(&[nearest]));
    user.run("check model --strict").exits(0, &[]);

    // The model that the command downloads is sized, unless `model: .` says that it is this one.
    let other = format!("command: 'vllm serve {} --max-model-len 4096'", crate::LLAMA_70B);
    with_card(claiming(&[&format!("{{ gpu: l40s, {other} }}")])).run("check model").exits(1, &[]);
    with_card(claiming(&[&format!("{{ gpu: l40s, model: ., {other} }}")]))
        .run("check model")
        .exits(0, &[]);
}

#[test]
fn an_option_takes_effect_or_is_named() {
    let user = with_card(claiming(&[TRUE]));
    let claim = "check model -q Q8_0 -c 4k --max-vram 12GiB";
    user.run(&format!("{claim} --units mib")).exits(0, &["MiB"]);
    for option in ["--reserve 1GB", "--ram 8GB", "--ram-bandwidth 100"] {
        let name = option.split(' ').next().unwrap();
        user.run(&format!("{claim} {option}")).exits(0, &[&format!("{name} has no effect")]);
    }
    user.run("card model --ram-bandwidth 100").exits(0, &["--ram-bandwidth has no effect"]);
    user.run("check model --revision v1").exits(2, &["--revision"]);
    user.run("card model --revision v1").exits(2, &["--revision"]);
}
