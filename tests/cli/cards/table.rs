//! The table of format 2, and the renewal of format 1.

use super::{CARD, card_of, edit, with_card};
use crate::LLAMA_8B;
use crate::support::gguf::llama_8b_file;
use crate::support::repo::Repo;
use crate::user::{User, number};

fn gguf_repository() -> Repo {
    Repo::default()
        .with("m-Q8_0.gguf", llama_8b_file("Q8_0"))
        .with("half (big)/m-F16.gguf", llama_8b_file("F16"))
}

fn rows(card: &str) -> Vec<Vec<&str>> {
    let lines = card.lines().filter(|line| line.starts_with("| ") && !line.contains("---"));
    lines.map(|line| line.trim_matches('|').split('|').map(str::trim).collect()).collect()
}

#[test]
fn each_file_has_one_row_with_its_link_its_quality_and_what_each_gpu_does() {
    let user = User::with(gguf_repository());
    user.run(&format!("card model -g 3060,h100 --write {CARD}")).exits(0, &[]);
    let card = card_of(&user);
    let [_, half, eight] = &rows(&card)[..] else { panic!("{card}") };
    assert_eq!(half[..3], ["[F16](./half%20%28big%29/m-F16.gguf)", "15.0", "full"]);
    assert_eq!(eight[..3], ["[Q8_0](./m-Q8_0.gguf)", "7.95", "excellent"]);
    assert!(card.contains("Thireus, the GGUF Tool Suite and its contributors"));

    let ram = number(&user.fit("model -g 3060 -q F16 -c 8k")["host_bytes"]) / f64::from(1 << 30);
    assert_eq!(half[4..], [&format!("2 cards or {ram:.2} GiB RAM"), "128K"]);
    let longest: u64 = eight[4].trim_end_matches('K').parse().unwrap();
    let verdict =
        |context| user.fit(&format!("model -g 3060 -q Q8_0 -c {context}k"))["verdict"].take();
    assert!(verdict(longest) == "fits" && verdict(longest + 1) != "fits", "{longest}K");

    let printed = user.run("card a/model -q Q8_0").exits(0, &[]).out;
    assert!(
        printed.contains("(https://huggingface.co/a/model/blob/main/m-Q8_0.gguf)"),
        "{printed}"
    );
}

#[test]
fn a_context_that_does_not_run_or_a_link_that_leads_nowhere_is_stale_under_any_release() {
    let user = User::with(gguf_repository());
    user.run(&format!("card model -g 4090 -q Q8_0 --write {CARD}")).exits(0, &[]);
    edit(&user, |card| card.replace(env!("CARGO_PKG_VERSION"), "9.9.9"));
    let written = card_of(&user);
    let longest: u64 = rows(&written)[1][4].trim_end_matches('K').parse().unwrap();
    // A token takes 128 KiB, so the headroom of 1 GiB holds 8K more.
    for (context, code) in [(longest - 5, 0), (longest + 5, 0), (longest + 10, 1), (longest / 2, 1)]
    {
        user.write(CARD, written.replace(&format!("| {longest}K |"), &format!("| {context}K |")));
        user.run("check model").exits(code, &[]);
    }
    user.write(CARD, written);
    std::fs::rename(user.path("model/m-Q8_0.gguf"), user.path("model/m.Q8_0.gguf")).unwrap();
    user.run("check model").exits(1, &["stale", "m.Q8_0.gguf"]);
}

#[test]
fn a_table_passes_in_a_checkout_of_lfs_pointers() {
    for mut repo in [gguf_repository(), Repo::of(LLAMA_8B, 2)] {
        let user = User::with(
            repo.clone().with("README.md", format!("---\nbase_model: {LLAMA_8B}\n---\n")),
        );
        user.run(&format!("card model --write {CARD}")).exits(0, &[]);
        repo.files
            .values_mut()
            .filter(|it| it.size > 1 << 20)
            .for_each(|it| *it = it.as_lfs_pointer());
        User::with(repo.with("README.md", user.read(CARD)))
            .run("check model")
            .exits(0, &["up to date"]);
    }
}

#[test]
fn a_card_stored_in_format_2_still_passes() {
    let card = include_str!("../../../fixtures/stored/card-format-2.md");
    User::with(gguf_repository().with("README.md", card))
        .run("check model --strict")
        .exits(0, &["up to date"]);
}

#[test]
fn format_1_is_still_judged_and_is_renewed_with_all_that_it_asked_for() {
    let old = include_str!("../../../fixtures/stored/card-several-engines.md");
    with_card(old.replace("| tight |", "| fits |")).run("check model").exits(1, &["stale"]);

    let user = with_card(old);
    user.run(&format!("card model --write {CARD}")).exits(0, &["Wrote"]);
    user.run("check model").exits(0, &[]);
    let card = card_of(&user);
    let rows = rows(&card);
    assert_eq!(rows[0][3..], ["VRAM at 7K", "8GB", "H100 SXM"]);
    // These are the sizes and totals of the old table.
    assert_eq!(
        [&rows[1][..4], &rows[3][..4]],
        [["Q6_K", "6.14", "excellent", "7.25"], ["nf4", "5.31", "good", "7.81"]]
    );
    assert!(card.contains(r#""format":2"#) && card.contains("build 9222"), "{card}");
}

#[test]
fn a_table_says_what_its_cells_rest_on() {
    let user = User::with(gguf_repository());
    user.run("card model -q Q8_0 -g 8gb -c 256k").exits(0, &["cards or", "limit of 128K"]);
    user.run("card model -q Q8_0 -g 4090 --gpu-layers 10").exits(0, &["and --gpu-layers 10,"]);
    user.write("other/README.md", "");
    user.run("card model --write other/README.md").exits(0, &["outside its folder"]);
    assert!(!String::from_utf8(user.read("other/README.md")).unwrap().contains("]("));
}
