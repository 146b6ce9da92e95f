//! Holds each table, and the reader, to what the engines' own parsers said (`fixtures/flags`).

use serde::Deserialize;
use serde_json::Value as Json;

use super::Table;
use super::value::Count;
use crate::caveat::Bearing;
use crate::engine::{llama_cpp, mlx, ollama, sglang, vllm};
use crate::explain::Pasted;
use crate::options::Options;

/// What every flag that takes a value was tried with.
const PROBES: [&str; 7] = ["2", "64", "0.5", "8k", "1GB", "x", "-1"];

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Dumped {
    names: Vec<String>,
    negations: Vec<String>,
    variables: Vec<String>,
    count: String,
    accepts: Vec<String>,
    is_closed: bool,
    programs: Vec<String>,
    releases: Vec<String>,
}

fn lines(name: &str) -> Vec<Json> {
    let path = format!("{}/fixtures/flags/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap().lines().map(|it| it.parse().unwrap()).collect()
}

fn tables() -> [(&'static str, &'static Table); 5] {
    [
        ("llama_cpp", &llama_cpp::parse::FLAGS),
        ("vllm", &vllm::parse::FLAGS),
        ("sglang", &sglang::parse::FLAGS),
        ("mlx", &mlx::parse::FLAGS),
        ("ollama", &ollama::parse::FLAGS),
    ]
}

#[test]
fn each_table_has_exactly_the_flags_of_its_engines_parser() {
    for (engine, table) in tables() {
        let rows = lines(engine);
        assert_eq!(rows[0]["releases"], serde_json::json!(table.releases), "{engine}");
        let live: Vec<_> = table.flags.iter().filter(|flag| !flag.releases.is_empty()).collect();
        // A parser may know a flag only to say that it was removed.
        let rows: Vec<_> = rows.into_iter().filter(|row| row["releases"][0] != "gone").collect();
        assert_eq!(live.len(), rows.len() - 1, "{engine}");
        for (flag, row) in live.into_iter().zip(&rows[1..]) {
            let dumped = Dumped::deserialize(row).unwrap();
            assert_eq!(flag.names, dumped.names, "{row}");
            assert_eq!(flag.negations, dumped.negations, "{row}");
            assert_eq!(flag.variables, dumped.variables, "{row}");
            assert_eq!(flag.programs, dumped.programs, "{row}");
            let count = match flag.value.count {
                Count::None => "0",
                Count::One => "1",
                Count::Two => "2",
                Count::AtMostOne => "?",
                Count::Attached => "=",
                Count::Any => "*",
                Count::AtLeastOne => "+",
            };
            assert_eq!(count, dumped.count, "{row}");
            let span = &table.releases[flag.releases.clone()];
            match &dumped.releases[..] {
                [] => assert_eq!(span, table.releases, "{row}"),
                ends => assert_eq!([span[0], span[span.len() - 1]], ends, "{row}"),
            }
            let takes = |text: &str| flag.value.check(text, None, table.syntax).is_ok();
            assert!(dumped.accepts.iter().all(|text| takes(text)), "{row}");
            // Of a flag with a closed list of values, all that it refuses is known too.
            let mut refused = PROBES
                .iter()
                .filter(|&&it| dumped.is_closed && !dumped.accepts.contains(&it.into()));
            assert!(refused.all(|text| !takes(text)), "{row}");
        }
    }
}

#[test]
fn whatever_a_table_names_as_a_replacement_or_a_need_is_a_current_flag() {
    for (engine, table) in tables() {
        for flag in &table.flags {
            let words = flag.replacement.split(' ').chain(flag.needs).chain(flag.opened_by);
            for name in words.filter(|it| it.starts_with('-')).filter_map(|it| it.split('.').next())
            {
                let mut current =
                    table.flags.iter().filter(|it| it.releases.contains(&table.current_release()));
                assert!(current.any(|it| it.spellings().any(|it| it.0 == name)), "{engine} {name}");
            }
        }
    }
}

#[test]
fn a_command_is_refused_exactly_where_the_engines_own_parser_refused_it() {
    let wrong = lines("commands").into_iter().filter_map(|row| {
        let command = [row["command"].as_str().unwrap().to_owned()];
        let pasted =
            Pasted::read(&command, &Options::default()).unwrap_or_else(|it| panic!("{row}: {it}"));
        let warnings = pasted.parsed.arguments.warnings;
        let is_taken = warnings.iter().all(|it| it.bearing() != Bearing::Refusal);
        (row["is_taken"] != is_taken).then(|| format!("{row}: {warnings:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>().join("\n"), "");
}

#[test]
fn only_flags_that_take_a_secret_are_redacted() {
    let names = tables().into_iter().flat_map(|(_, table)| &table.flags).flat_map(|it| &it.names);
    let mut secret: Vec<_> =
        names.copied().filter(|it| crate::shell::secrets::is_secret_name(it)).collect();
    secret.sort_unstable();
    secret.dedup();
    assert_eq!(
        secret,
        ["--admin-api-key", "--api-key", "--hf-token", "--ssl-keyfile-password", "-hft"]
    );
}
