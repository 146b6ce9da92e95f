//! The manual is true, and complete where the code can say what complete is.

use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::LLAMA_70B;
use crate::support::gguf::llama_8b_file;
use crate::support::repo::{File, Repo};
use crate::user::{User, text};

/// The pages that are about no command's answer.
const WITHOUT_AN_EXAMPLE: [&str; 9] = [
    "accuracy", "architecture", "calculator", "engines", "glossary", "lm-studio", "network",
    "python", "warnings",
];
const EXAMPLE: &str = "```text\n$ vram-fit ";

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain([root.join("README.md")]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_link_between_pages_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -".contains(c));
        String::from_iter(kept).trim().to_lowercase().replace(' ', "-")
    };
    for (path, page) in pages() {
        let outside_fences: String = page.split("```").step_by(2).collect();
        for found in link.captures_iter(&outside_fences) {
            let target =
                if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has_heading = found.get(2).is_none_or(|wanted| {
                let text = std::fs::read_to_string(&target).unwrap_or_default();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            });
            assert!(target.exists() && has_heading, "{}: {}", path.display(), &found[0]);
        }
    }
}

#[test]
fn each_jobs_page_opens_with_an_example() {
    for (path, page) in pages() {
        let is_excused = WITHOUT_AN_EXAMPLE.iter().any(|it| path.file_stem().unwrap() == *it);
        assert!(
            is_excused || page.split("\n## ").next().unwrap().contains(EXAMPLE),
            "{}",
            path.display()
        );
    }
}

/// In a GGUF repository's folder, with the files that the page shows. One model has an upload.
fn reader_of(page: &str) -> User {
    let user = User::new();
    for kind in ["F16", "Q8_0", "Q4_0"] {
        Repo::default()
            .with(&format!("Llama-3.1-8B-{kind}.gguf"), llama_8b_file(kind))
            .write_to(&user.path(""));
    }
    let upload = Repo::default().with("Llama-3.1-70B-Q4_K_M.gguf", File::blank(42_520_398_000));
    user.hub.publish("OWNER/Llama-3.1-70B-GGUF", upload.quantized_from(LLAMA_70B, 1));
    for file in Regex::new(r#"(?s)```yaml title="(.*?)"\n(.*?)```"#).unwrap().captures_iter(page) {
        user.write(&file[1], &file[2]);
    }
    user
}

#[test]
fn every_example_shows_the_first_paragraphs_of_its_real_output() {
    let example = Regex::new(r"(?s)```text\n\$ vram-fit (.*?)\n(.*?)```").unwrap();
    for (path, page) in pages().into_iter().filter(|it| it.1.contains(EXAMPLE)) {
        let user = reader_of(&page);
        let real = example.replace_all(&page, |found: &regex_lite::Captures| {
            let run = user.run(&found[1]);
            assert!(run.code < Some(2), "vram-fit {}: {}", &found[1], run.err);
            let paragraphs = run.out.trim_end().split("\n\n").take(found[2].split("\n\n").count());
            format!("{EXAMPLE}{}\n{}\n```", &found[1], Vec::from_iter(paragraphs).join("\n\n"))
        });
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, &*real).unwrap();
        } else {
            assert!(real == page, "{} is stale: run UPDATE_DOCS=1 cargo test", path.display());
        }
    }
}

#[test]
fn the_plans_beside_the_engines_recipes_are_todays() {
    let row = Regex::new(r"(?m)^\| (vLLM|SGLang) \| `(.*?)` \| (\w+) \| (.*?) \|").unwrap();
    let (user, rows) =
        (User::new(), Vec::from_iter(row.captures_iter(include_str!("../../docs/accuracy.md"))));
    assert_eq!(rows.len(), 18);
    for row in rows {
        let line =
            format!("{} --engine {} -g {} --users 32 -c 8k --offline", &row[2], &row[1], &row[3]);
        assert_eq!(
            text(&user.json(&line)["plans"][0]["layout"]),
            row[4].replace("1 GPU", ""),
            "{line}"
        );
    }
}
