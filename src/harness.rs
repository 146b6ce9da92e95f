//! Runs any bytes through a parser and all that follows it. Property tests and fuzzing share this.

use std::sync::LazyLock;

use crate::format::{Parsed, gguf, json, safetensors};
use crate::model::{self, GgufRecords, Origin, Overrides, Records, Source, StoredWeights};
use crate::model_card::marker::{Marker, TableFormat};
use crate::model_card::staleness::{BlockText, Comparison};
use crate::model_card::{block, claims};
use crate::options::Options;
use crate::report::{self, Format, Unit};
use crate::{Bytes, Catalog, Engine, Model, Query, explain};

/// Headers are given a file that is large enough for any model.
const FILE_SIZE: u64 = 1 << 44;
const CONFIG: &str = r#"{"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 8, "num_attention_heads": 2}"#;

/// As a `config.json`.
pub fn config(bytes: &[u8]) {
    size(&crate::text::decode(bytes), StoredWeights::Absent, Vec::new());
}

/// As the JSON of a safetensors header, with a config after a zero byte or else a small Llama's.
pub fn safetensors(bytes: &[u8]) {
    let _ = safetensors::parse(bytes, bytes.len() as u64);
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let (header, config) =
        (parts.next().unwrap_or_default(), parts.next().unwrap_or(CONFIG.as_bytes()));
    if let Ok(Parsed::Whole(entries)) =
        safetensors::parse(&[&(header.len() as u64).to_le_bytes(), header].concat(), FILE_SIZE)
    {
        size(&crate::text::decode(config), StoredWeights::Headers(entries), Vec::new());
    }
}

/// As the start of a GGUF file.
pub fn gguf(bytes: &[u8]) {
    match gguf::parse(bytes, FILE_SIZE) {
        Ok(Parsed::Whole(header)) => {
            let file = |quant: &str, headers| GgufRecords {
                quant: quant.into(),
                path: "m.gguf".into(),
                size: Bytes::new(FILE_SIZE),
                headers,
                ..Default::default()
            };
            let files = vec![file("Q8_0", vec![header]), file("Q4_K_M", Vec::new())];
            size("{}", StoredWeights::Absent, files);
        }
        Ok(Parsed::NeedsUpTo(end)) => {
            assert!(end > bytes.len() as u64, "reading on must make progress")
        }
        Err(_) => {}
    }
}

/// As a model card, which writing must leave whole.
pub fn card(bytes: &[u8]) {
    let text = crate::text::decode(bytes);
    let _ = (claims::read(&text), claims::base_model(&text));
    let (stored, fresh) =
        (BlockText::parse(&text), BlockText::parse("| a | b | c |\n| d | e | 8K |"));
    for (format, is_same_release) in [(TableFormat::One, false), (TableFormat::Two, true)] {
        let rigs = &["c".to_owned()];
        stored
            .differences(&fresh, Comparison { format, is_same_release, rigs, holds: &|_, _| true });
    }
    let new = block::compose(&Marker::asking(Options::default(), Vec::new(), None), "| a | b |\n");
    let Ok(once) = block::splice(bytes, &new) else { return };
    match block::find(bytes) {
        Ok(Some(old)) => drop(Marker::parse(&old.marker)),
        _ => assert!(once.starts_with(bytes), "appending changed the card"),
    }
    assert_eq!(block::splice(&once, &new).as_ref(), Ok(&once), "a second write changed the card");
}

/// As a pasted command, which is explained for a small Llama on a GPU that it may not fit.
pub fn command(bytes: &[u8]) {
    let Ok(explanation) = explained(&crate::text::decode(bytes)) else { return };
    report::render(&explanation, Format::Table, Unit::Gib, 80);
    if let Some(remedy) = explanation.remedy() {
        let corrected = &remedy.command;
        assert!(corrected.chars().all(crate::text::is_printable), "it is not one line of text");
        // Another quantization's files are not those of the stand-in model.
        if !explanation.is_in_yaml && remedy.servers.iter().all(|it| it.quant.is_none()) {
            let again = explained(corrected).expect("a correction can be read");
            assert!(again.rigs[0].starts(), "the correction does not start: {corrected}");
        }
    }
}

/// As a Compose file, Kubernetes manifests or a config file, with every model a small Llama.
pub fn deployment(bytes: &[u8]) {
    let text = crate::text::decode(bytes);
    let Ok(explanation) = explained(&text) else { return };
    let lines = text.split(['\n', '\r']).count();
    let changes =
        explanation.remedy().into_iter().flat_map(|it| it.changes()).filter_map(|it| it.place());
    for place in explanation.servers.iter().filter_map(|it| it.place.clone()).chain(changes) {
        assert!(place.file.is_some() || (1..=lines).contains(&place.line), "there is no {place}");
    }
    for format in [Format::Table, Format::Markdown, Format::Json] {
        report::render(&explanation, format, Unit::Gib, 80);
    }
}

fn explained(text: &str) -> Result<explain::Explanation, crate::Error> {
    static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::built_in);
    static MODEL: LazyLock<Model> = LazyLock::new(|| {
        let dimensions = Overrides { layers: Some(4), ..Overrides::REFERENCE };
        dimensions.model().expect("every dimension is given")
    });
    let given = Options::from_iter([("gpu", "2x4gb")]);
    let mut servers = explain::Servers::read(&[text.to_owned()], &given, &Default::default())?;
    servers.list.iter_mut().for_each(|it| it.given.set("model", "a/model"));
    explain::explain(&servers, &vec![&*MODEL; servers.originals().count()], &CATALOG)
}

/// As a manifest of Ollama's, whose digests must be safe as file names.
pub fn manifest(bytes: &[u8]) {
    crate::format::manifest::exercise(bytes);
}

/// As the value of `--gpu`, and as a user's `gpus.toml`.
pub fn rig(bytes: &[u8]) {
    static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::built_in);
    let text = crate::text::decode(bytes);
    if let Ok(rig) = CATALOG.rig(&text) {
        let again = CATALOG.rig(&rig.name()).map(|rig| rig.gpus.len());
        assert_eq!(again.ok(), Some(rig.gpus.len()), "its name does not read back");
    }
    let _ = CATALOG.clone().with_file("gpus.toml", &text);
}

/// As what the drivers say, in the form that `doctor` replays.
pub fn probe(bytes: &[u8]) {
    static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::built_in);
    let Ok(probe) = serde_json::from_slice(bytes) else { return };
    if let Ok(rig) = CATALOG.detected(&probe, &mut Default::default()) {
        assert!(rig.name().chars().all(crate::text::is_printable), "its name is not text");
    }
}

fn size(config: &str, weights: StoredWeights, gguf: Vec<GgufRecords>) {
    static RIG: LazyLock<crate::Rig> =
        LazyLock::new(|| Catalog::built_in().rig("2x8gb").expect("a bare size"));
    let Ok(config) = json::parse_config(config) else { return };
    let empty = Records::empty(Origin::new("model", Source::Local, None));
    let records = Records { config: Some(("config.json".into(), config)), weights, gguf, ..empty };
    let Ok(model) = model::build(records, &Overrides::default()) else { return };
    let _ = model.inspect();
    let query = Query::new().context(5000).rig(RIG.clone());
    for &engine in <Engine as strum::VariantArray>::VARIANTS {
        if let Ok(report) = crate::advice::advise(&model, &query.clone().engine(engine)) {
            report::render(&report, Format::Table, Unit::Gib, 80);
        }
    }
    let _ = crate::training::estimate(&model, &query);
    let _ = crate::rules::compare(&model, &query);
}

#[cfg(test)]
pub(crate) fn is_updating() -> bool {
    std::env::var_os("UPDATE_DOCS").is_some()
}

/// Holds a generated page to the code. `UPDATE_DOCS=1` rewrites it.
#[cfg(test)]
pub(crate) fn assert_published(path: &str, wanted: &str) {
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if is_updating() {
        std::fs::write(&file, wanted).unwrap();
    }
    let published = std::fs::read_to_string(file).unwrap();
    assert!(published == wanted, "{path} is stale: run UPDATE_DOCS=1 cargo test");
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    type Fuzzed = (&'static str, fn(&[u8]));

    const TARGETS: [Fuzzed; 9] = [
        ("config", super::config),
        ("safetensors", super::safetensors),
        ("gguf", super::gguf),
        ("card", super::card),
        ("rig", super::rig),
        ("probe", super::probe),
        ("command", super::command),
        ("deployment", super::deployment),
        ("manifest", super::manifest),
    ];
    const EDGES: [&str; 9] =
        ["0", "1", "-1", "3", "16777216", "4294967296", "18446744073709551615", "null", "[]"];

    /// Valid files, and each input that fuzzing has found fault with.
    fn seeds(target: &str) -> Vec<Vec<u8>> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(target);
        let mut paths: Vec<_> =
            std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
        paths.sort();
        paths.into_iter().map(|path| std::fs::read(path).unwrap()).collect()
    }

    /// Puts an edge value in a number's place, which keeps text valid, or else changes a byte.
    fn mutate(bytes: &mut Vec<u8>, at: Index, byte: u8, edge: &str) {
        let at = at.index(bytes.len());
        match bytes[at..].iter().position(u8::is_ascii_digit) {
            // Text gets a low byte now and then, since those are its quotes, spaces and newlines.
            Some(offset) if bytes.is_ascii() && byte > 40 => {
                let digits =
                    bytes[at + offset..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                bytes.splice(at + offset..at + offset + digits, edge.bytes());
            }
            _ => bytes[at] = byte,
        }
    }

    #[test]
    fn no_seed_or_finding_panics() {
        for (name, target) in TARGETS {
            seeds(name).iter().for_each(|seed| target(seed));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn damaged_files_are_read_or_refused_without_a_panic(
            (name, target) in select(&TARGETS[..]),
            seed: Index,
            damage in vec((any::<Index>(), any::<u8>(), select(&EDGES[..])), 1..5),
        ) {
            let mut bytes = seed.get(&seeds(name)).clone();
            damage.into_iter().for_each(|(at, byte, edge)| mutate(&mut bytes, at, byte, edge));
            target(&bytes);
        }

        #[test]
        fn a_gguf_header_that_is_cut_short_asks_for_more(cut: Index) {
            let whole = &seeds("gguf")[0];
            let start = &whole[..cut.index(whole.len())];
            let parsed = crate::format::gguf::parse(start, super::FILE_SIZE).unwrap();
            prop_assert!(matches!(parsed, crate::format::Parsed::NeedsUpTo(end) if end > start.len() as u64));
        }
    }
}
