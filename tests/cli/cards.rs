//! `check` and `card`.

mod honesty;
mod table;
mod writing;

use crate::support::gguf::llama_8b_file;
use crate::support::repo::Repo;
use crate::user::{User, list, text};
use crate::{LLAMA_8B, LLAMA_70B};

const TRUE: &str = "{ gpu: rtx4090, quant: Q4_K_M, context: 8192 }";
const FALSE: &str = "{ gpu: 8gb, quant: F16, context: 8192 }";
const CARD: &str = "model/README.md";
const WRITE: &str = "card model --gpu 4090 --quant Q8_0,F16 --context 8k --write model/README.md";

fn claiming(claims: &[&str]) -> String {
    let listed: String = claims.iter().map(|claim| format!("  - {claim}\n")).collect();
    format!(
        "---\nlicense: &anchor mit\nvram-fit:\n{listed}tags:\n- x\n---\n# A model\n\n---\n\nThe end."
    )
}

fn with_card(card: impl AsRef<[u8]>) -> User {
    User::with(Repo::of(LLAMA_8B, 2).with("README.md", card))
}

fn card_of(user: &User) -> String {
    String::from_utf8(user.read(CARD)).unwrap()
}

fn edit(user: &User, change: impl Fn(String) -> String) {
    let before = card_of(user);
    let after = change(before.clone());
    assert_ne!(after, before);
    user.write(CARD, after);
}

#[test]
fn claims_pass_or_fail_from_a_folder_a_card_or_the_hub() {
    for (claim, code) in [
        (TRUE, 0),
        (FALSE, 1),
        // No such Mac was sold, and earlier releases took it.
        ("{ gpu: M4 64GB, quant: Q4_K_M, context: 8k }", 0),
        ("GPU: RTX 4090\n    Quant: q4_k_m\n    context: 8K\n    swa_full: True", 0),
        ("{ gpu: 8gb, quant: F16, context: 8k, expect: offload }", 0),
        ("{ gpu: h100, quant: F16, context: 8k, expect: offload }", 1),
        ("{ gpu: [h100, 8gb], quant: F16, context: 8k }", 1),
        ("{ quant: Q8_0, context: 4096, max-vram: 12GiB }", 0),
        ("{ quant: Q8_0, context: 4096, max-vram: 6GiB }", 1),
        (&format!("{{ model: {LLAMA_70B}, gpu: 4090, quant: Q4_K_M, context: 8k }}"), 1),
    ] {
        let user = with_card(claiming(&[claim]));
        for target in ["model", CARD, "a/model"] {
            user.run(&format!("check {target}")).exits(code, &["README.md:4"]);
        }
    }
}

#[test]
fn a_failure_says_where_by_how_much_and_what_is_true_instead() {
    let user = with_card(claiming(&[TRUE, FALSE]));
    let run = user.run("check model --format json").exits(1, &[]);
    let report: serde_json::Value = serde_json::from_str(&run.out).unwrap();
    let [passed, failed] = list(&report["checks"]) else { panic!("{report}") };
    assert!(
        passed["passed"] == true
            && failed["line"] == 5
            && text(&failed["message"]).contains("GiB too much"),
        "{report}"
    );
    user.write(CARD, claiming(&[text(&failed["nearest_true_claim"])]));
    user.run("check model --strict").exits(0, &[]);
}

#[test]
fn a_card_is_read_however_it_was_saved() {
    let card = claiming(&[TRUE, FALSE]);
    let utf16 = format!("\u{feff}{card}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        format!("\u{feff}{}", card.replace('\n', "\r\n")).into_bytes(),
        card.replace('\n', "\r").into(),
        [card.as_bytes(), b"caf\xe9"].concat(),
        utf16,
    ] {
        with_card(saved).run("check model").exits(1, &["README.md:4: ok", "README.md:5: FAILED"]);
    }
}

#[test]
fn claims_that_make_no_sense_are_errors_and_never_pass() {
    for (card, words) in [
        (claiming(&["{ gpu: 8gb, quant: Q4_K_M, contxt: 8k }"]), "nearest are context"),
        (claiming(&["{ gpu: 8gb, quant: Q4_K_M }"]), "needs `quant` and `context`"),
        (claiming(&["{ quant: Q4_K_M, context: 8k }"]), "needs `gpu`"),
        (claiming(&["{ gpu: auto, quant: Q4_K_M, context: 8k }"]), "auto"),
        (claiming(&["{ gpu: 8gb, quant: Q4_K_M, context: 8k, token: x }"]), "`token`"),
        (claiming(&["{ gpu: 8gb, quant: Q4_K_M, context: 8k, catalog: /x }"]), "`catalog`"),
        (claiming(&["{ gpu: 8gb, quant: Q4_K_M, context: 8k, model: ./model }"]), "Hub id"),
        (claiming(&["{ gpu: 8gb, quant: Q4_K_M, context: soon }"]), "soon"),
        (claiming(&["{ gpu: [8gb"]), "README.md:4"),
        (claiming(&[]), "nothing to check"),
        ("# No front matter\n".into(), "nothing to check"),
    ] {
        with_card(card).run("check model").exits(2, &[words]);
    }
}

#[test]
fn strict_also_fails_what_is_tight_or_assumed() {
    let user = with_card("");
    for claim in
        ["model --gpu 8gb --quant Q4_K_M --context 20k", "xlm --gpu 8gb --quant bf16 --context 512"]
    {
        user.run(&format!("check {claim}")).exits(0, &["warning"]);
        user.run(&format!("check {claim} --strict")).exits(1, &["--strict"]);
    }
}

#[test]
fn one_bad_target_does_not_hide_the_others() {
    let run = with_card(claiming(&[FALSE]))
        .run("check nobody/nothing model")
        .exits(3, &["nobody/nothing"]);
    assert!(run.out.contains("FAILED"));
}

#[test]
fn checkouts_of_lfs_pointers_give_the_verdicts_of_whole_ones() {
    let claims = claiming(&[
        "{ gpu: 12gb, quant: Q8_0, context: 8k }",
        "{ gpu: 8gb, quant: Q8_0, context: 8k }",
    ]);
    let card = claims.replace("tags:", &format!("base_model:\n- {LLAMA_8B}\ntags:"));
    for mut repo in
        [Repo::of(LLAMA_8B, 2), Repo::default().with("m-Q8_0.gguf", llama_8b_file("Q8_0"))]
    {
        for _ in ["whole", "pointers"] {
            User::with(repo.clone().with("README.md", &card))
                .run("check model")
                .exits(1, &[":4: ok", ":5: FAILED"]);
            repo.files
                .values_mut()
                .filter(|file| file.size > 1 << 20)
                .for_each(|file| *file = file.as_lfs_pointer());
        }
    }
    User::with(
        Repo::default()
            .with("m-Q8_0.gguf", llama_8b_file("Q8_0").as_lfs_pointer())
            .with("README.md", claims),
    )
    .run("check model")
    .exits(2, &["base_model"]);
}

#[test]
fn writing_keeps_every_other_byte_and_a_second_write_changes_nothing() {
    for before in [
        &b"\xef\xbb\xbf# Caf\xe9  \r\nno final newline"[..],
        b"",
        b"```\n<!-- vram-fit:end -->\n```\n",
    ] {
        let user = with_card(before);
        user.run(WRITE).exits(0, &["Wrote"]);
        let once = user.read(CARD);
        assert!(once.starts_with(before) && once.len() > before.len());
        let line_feeds = once.windows(2).filter(|pair| pair[1] == b'\n');
        assert!(line_feeds.into_iter().all(|pair| (pair[0] == b'\r') == before.contains(&b'\r')));

        user.write(CARD, [&once[..], b"after \xff"].concat());
        user.run("card model --write model/README.md").exits(0, &["up to date"]);
        user.run(&WRITE.replace("8k", "4k")).exits(0, &["Wrote"]);
        assert!(user.read(CARD).starts_with(before) && user.read(CARD).ends_with(b"\nafter \xff"));
        user.run("check model").exits(0, &["up to date"]);
    }
}

#[test]
fn unbalanced_markers_are_refused_and_the_card_is_left_alone() {
    let (start, end) = ("<!-- vram-fit:start -->\n", "<!-- vram-fit:end -->\n");
    for card in [
        format!("{start}text\n"),
        end.into(),
        [start, end, start, end].concat(),
        "```\nopen\n".into(),
    ] {
        let user = with_card(&card);
        user.run(WRITE).exits(2, &["README.md:"]);
        assert_eq!(user.read(CARD), card.as_bytes());
    }
}

#[cfg(unix)]
#[test]
fn writing_keeps_a_link_and_the_files_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let user = User::with(Repo::of(LLAMA_8B, 1).with("real.md", "# Card\n"));
    std::fs::set_permissions(user.path("model/real.md"), std::fs::Permissions::from_mode(0o664))
        .unwrap();
    symlink("real.md", user.path(CARD)).unwrap();
    user.run(WRITE).exits(0, &[]);
    assert!(user.path(CARD).is_symlink());
    assert_eq!(user.path(CARD).metadata().unwrap().permissions().mode() & 0o777, 0o664);
}

#[test]
fn a_table_is_stale_when_a_figure_or_verdict_is_off_but_an_upgrade_forgives_figures() {
    let user = with_card("");
    user.run(WRITE).exits(0, &[]);
    edit(&user, |card| card.replace("| 7.95 |", "|   8.0|").replace("Q8_0 |", "Q8\\_0 |"));
    user.run("check model").exits(0, &[]);
    edit(&user, |card| card.replace("8.0|", "9.0|"));
    user.run("check model").exits(1, &["stale", "the card says 9.0, and it is 7.95"]);
    edit(&user, |card| card.replace(env!("CARGO_PKG_VERSION"), "0.0.1"));
    user.run("check model").exits(0, &[]);
    edit(&user, |card| card.replacen("| 115K |", "| no |", 1));
    user.run("check model").exits(1, &["stale"]);
}

#[test]
fn a_table_of_a_hub_model_remembers_which_file_it_is_about() {
    let repo = Repo::of(LLAMA_70B, 1).with("small one/m-Q8_0.gguf", llama_8b_file("Q8_0"));
    let user = User::with(repo);
    user.run("card hf.co/a/model/blob/main/small%20one/m-Q8_0.gguf --write README.md")
        .exits(0, &[]);
    user.run("check").exits(0, &["up to date"]);
}

#[test]
fn a_table_is_stale_when_the_model_changes() {
    let user = with_card("");
    user.run(WRITE).exits(0, &[]);
    Repo::of(LLAMA_70B, 2).write_to(&user.path("model"));
    user.run("check model").exits(1, &["stale"]);
}

#[test]
fn a_card_stored_in_format_1_still_passes() {
    with_card(include_str!("../../fixtures/stored/card-format-1.md"))
        .run("check model --strict")
        .exits(0, &["5 checks, 0 failed"]);
}

#[test]
fn github_actions_gets_annotations_and_a_summary() {
    let user = with_card(claiming(&[TRUE, FALSE]));
    let run = user
        .run("GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=summary.md check model")
        .exits(1, &["\n::error file=model/README.md,line=5,"]);
    assert_eq!(run.out.matches("\n::").count(), 1);
    assert!(
        String::from_utf8(user.read("summary.md"))
            .unwrap()
            .contains("| FAILED | model/README.md:5 |")
    );
}
