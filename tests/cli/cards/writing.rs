//! `card --write` harms no file, and `check` passes whatever it writes.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use super::{CARD, WRITE, edit, with_card};
use crate::LLAMA_8B;
use crate::support::gguf::llama_8b_file;
use crate::support::repo::Repo;
use crate::user::User;

#[test]
fn only_a_card_is_written_to() {
    let user = with_card("");
    user.write("model/merges.txt", "a b\n");
    user.write("model/Modelfile", "FROM x\n");
    for file in ["model/config.json", "model/merges.txt", "model/Modelfile"] {
        let before = user.read(file);
        user.run(&WRITE.replace(CARD, file)).exits(2, &["not a model card"]);
        assert_eq!(user.read(file), before);
    }
    user.run(&WRITE.replace(CARD, "model/new.json")).exits(2, &["not a model card"]);
    user.run(&WRITE.replace(CARD, "model")).exits(2, &["not a regular file"]);
    for _ in ["new", "again"] {
        user.run(&WRITE.replace(CARD, "model/table.txt")).exits(0, &[]);
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_and_a_link_to_another_kind_of_file_are_left_alone() {
    use std::os::unix::fs::{FileTypeExt, symlink};
    let user = User::with(Repo::of(LLAMA_8B, 1));
    assert!(std::process::Command::new("mkfifo").arg(user.path(CARD)).status().unwrap().success());
    user.run(WRITE).exits(2, &["not a regular file"]);
    user.run("check model").exits(2, &["regular file"]);
    assert!(user.path(CARD).metadata().unwrap().file_type().is_fifo());

    symlink("config.json", user.path("model/link.md")).unwrap();
    user.run(&WRITE.replace(CARD, "model/link.md")).exits(2, &["config.json"]);
}

#[cfg(unix)]
#[test]
fn writing_keeps_hard_links_and_the_owner() {
    use std::os::unix::fs::{MetadataExt, chown};
    let user = with_card("# Card\n");
    // Only root can give a file away. For anyone else, the owner is the one who writes.
    let _ = chown(user.path(CARD), Some(12345), Some(12345));
    let owner = || user.path(CARD).metadata().map(|it| (it.uid(), it.gid())).unwrap();
    let before = owner();
    user.run(WRITE).exits(0, &["Wrote"]);
    assert_eq!(owner(), before);

    std::fs::hard_link(user.path(CARD), user.path("twin.md")).unwrap();
    user.run(&WRITE.replace("Q8_0,F16", "Q8_0")).exits(0, &["Wrote"]);
    assert_eq!(user.read("twin.md"), user.read(CARD));
    user.run("check model").exits(0, &[]);
}

#[test]
fn a_block_of_a_later_format_is_not_overwritten() {
    let later =
        "<!-- vram-fit:start {\"format\":3,\"fields\":[]} -->\nnew\n<!-- vram-fit:end -->\n";
    let user = with_card(later);
    user.run(WRITE).exits(2, &["format 3"]);
    user.run("check model").exits(2, &["format 3"]);
    assert_eq!(user.read(CARD), later.as_bytes());

    edit(&user, |card| card.replace("3,", "2,"));
    user.run(WRITE).exits(0, &["its options are not kept"]);
}

#[test]
fn a_rewrite_keeps_the_revision_until_another_is_given() {
    let user = with_card("");
    let recorded = || String::from_utf8(user.read("README.md")).unwrap();
    user.run("card a/model --revision main -q Q8_0 --write README.md").exits(0, &[]);
    for flags in ["", "-q F16"] {
        user.run(&format!("card a/model {flags} --write README.md")).exits(0, &[]);
        assert!(recorded().contains(r#""revision":"main""#), "{}", recorded());
    }
    user.run(&format!("card {LLAMA_8B} --write README.md")).exits(0, &[]);
    assert!(!recorded().contains("revision"), "it is another model's revision");
}

/// Each is a repository, and the ways to name it or a part of it.
static SUBJECTS: LazyLock<Vec<(Repo, &[&str])>> = LazyLock::new(|| {
    let with_files = |repo: Repo| {
        repo.with("m-Q8_0.gguf", llama_8b_file("Q8_0"))
            .with("half/other-F16.gguf", llama_8b_file("F16"))
    };
    let whole: &[_] = &["model", "a/model"];
    vec![
        (Repo::of(LLAMA_8B, 2), &["model", "model/config.json", "a/model"]),
        (Repo::of("Qwen/Qwen2.5-7B-Instruct-GPTQ-Int4", 1), whole),
        (Repo::of("deepseek-ai/DeepSeek-V2-Lite", 1), whole),
        (
            with_files(Repo::default()),
            &["model", "model/half", "model/half/other-F16.gguf", "a/model:Q8_0"],
        ),
        (with_files(Repo::of(crate::LLAMA_70B, 1)), &["model", "model/m-Q8_0.gguf"]),
    ]
});
const QUANTS: [&str; 9] = [
    "", "-q bf16,all", "-q Q4_K_M,fp8,nf4", "-q q8_0,Q8_0", "-q 4bit", "-q 4.25bpw", "-q native",
    "--engine vllm", "--engine ollama",
];
const RIGS: [&str; 7] = [
    "",
    "-g 4090 -g 4090x2",
    "-g rtx5090+rtx3090,24",
    "-g 'm3 max 64gb' --macos 14",
    "-g cpu --ram 32GB",
    "-g p5.48xlarge",
    "-g 8gb --reserve 10%",
];
const CONTEXTS: [&str; 4] = ["-c 8k", "-c max", "-c 32 -c 768", "-c 32,768"];
const OTHERS: [&str; 6] = [
    "--units mib", "--batch 3", "--kv-type q8_0", "--cache-type-v q4_0", "--engine-version 9222",
    "--layers 4",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, max_shrink_iters: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn check_passes_whatever_card_writes(
        subject in 0..SUBJECTS.len(),
        name: prop::sample::Index,
        flags in (select(&QUANTS[..]), select(&RIGS[..]), select(&CONTEXTS[..]), subsequence(&OTHERS[..], 0..2)),
    ) {
        let (repo, names) = &SUBJECTS[subject];
        let (user, name) = (User::with(repo.clone()), name.get(names));
        let line = format!("card {name} {} {} {} {} --write {CARD}", flags.0, flags.1, flags.2, flags.3.join(" "));
        let written = user.run(&line);
        if written.code != Some(0) {
            // Only a false table, or options that `vram-fit MODEL` refuses too, may be refused, and then nothing is written.
            let is_false = line.contains("--layers") || written.err.contains("file here, so its size is predicted");
            if !(is_false && written.err.contains("`check` would fail")) {
                user.run(line.replace("--write model/README.md", "").trim_start_matches("card ")).exits(2, &[]);
            }
            prop_assert!(!user.path(CARD).exists());
            return Ok(());
        }
        let check = user.run("check model");
        prop_assert_eq!(check.code, Some(0), "{}\n{}{}", line, check.out, check.err);
        user.run(&format!("card {name} --write {CARD}")).exits(0, &["up to date"]);
        if !name.starts_with("a/") {
            user.hub.publish("a/copy", repo.clone().with("README.md", user.read(CARD)));
            user.run("check a/copy").exits(0, &[]);
        }
    }
}
