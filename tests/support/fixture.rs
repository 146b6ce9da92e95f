//! The rows of `fixtures/`, which `fixtures/README.md` describes.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;

pub static MODELS: LazyLock<Vec<Value>> = LazyLock::new(|| rows("models"));
pub static FAMILIES: LazyLock<Vec<Value>> = LazyLock::new(|| rows("families"));

pub fn rows(name: &str) -> Vec<Value> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/{name}.jsonl"));
    let rows: Vec<_> = std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(!rows.is_empty());
    rows
}

/// A published model by its id, or a family by its model type.
pub fn model(id: &str) -> Option<&'static Value> {
    let rows = if id.contains('/') { &MODELS } else { &FAMILIES };
    rows.iter().find(|row| row["id"] == id)
}

#[derive(Clone)]
pub struct Tensor {
    pub name: String,
    pub dtype: String,
    pub shape: Vec<u64>,
}

/// Spells out lines such as `layers.{0-31}.mlp.up_proj.weight BF16 14336x4096`.
pub fn tensors<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<Tensor> {
    let tensors = lines.into_iter().flat_map(|line| {
        let mut words = line.split(' ');
        let (pattern, dtype) = (words.next().unwrap(), words.next().unwrap());
        let shape: Vec<u64> =
            words.flat_map(|shape| shape.split('x')).map(|side| side.parse().unwrap()).collect();
        names(pattern).into_iter().map(move |name| Tensor {
            name,
            dtype: dtype.into(),
            shape: shape.clone(),
        })
    });
    tensors.collect()
}

pub fn tensors_of(model: &Value) -> Vec<Tensor> {
    tensors(model["tensors"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()))
}

fn names(pattern: &str) -> Vec<String> {
    let Some((head, rest)) = pattern.split_once('{') else { return vec![pattern.into()] };
    let (spans, tail) = rest.split_once('}').unwrap();
    let numbers = spans.split(',').flat_map(|span| {
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        first.parse::<u32>().unwrap()..=last.parse().unwrap()
    });
    let tails = names(tail);
    numbers
        .flat_map(|number| tails.iter().map(move |tail| format!("{head}{number}{tail}")))
        .collect()
}
