//! The YAML file that vLLM's and SGLang's `--config` names, as the flags that they make of it.

use serde_json::Value as Json;
use strum::VariantArray;

use super::layout::{Field, Shape};
use super::{Service, SourceFile};
use crate::engine::Engine;
use crate::engine::flags::{ConfigValue, Table};
use crate::error::Result;
use crate::format::yaml::{Flaw, Node};

pub(crate) const FLAG: &str = "--config";
/// What the command of a config file that is explained by itself calls the file.
const OWN_NAME: &str = "/config.yaml";

/// The words of each of its keys that `is_wanted`, and where they stand.
pub(crate) fn read(
    file: &SourceFile,
    flags: &Table,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<(Vec<String>, Field)> {
    let documents = file.yaml()?.documents;
    let root = match &documents[..] {
        [root] if root.is_mapping() => root,
        _ => return Err(file.error(Flaw::at(1, "a config file is one mapping of flags to values"))),
    };
    let (mut words, mut lines) = (Vec::new(), Vec::new());
    for (key, value) in root.pairs() {
        let name = key.text().unwrap_or_default();
        let own = flags.config_words(name, config_value(value));
        let own = if is_wanted(&format!("--{name}")) { own } else { Vec::new() };
        lines.push((file.place(key.line), own.join(" ")));
        words.extend(own);
    }
    Ok((words, Field { key: "", shape: Shape::Mapping, lines }))
}

/// The server that a config file stands for: that of the engine which has the most of its keys.
pub(super) fn alone(file: &SourceFile, documents: &[Node]) -> Option<Service> {
    let [root] = documents else { return None };
    let engines = Engine::VARIANTS.iter().rev().filter_map(|engine| {
        let (program, flags) = engine.capabilities().server?.config?;
        Some((root.entries().filter(|(key, _)| flags.has(&format!("--{key}"))).count(), program))
    });
    let (known, program) = engines.max_by_key(|(known, _)| *known)?;
    let mut service = Service {
        command: format!("{program} {FLAG} {OWN_NAME}"),
        files: vec![(OWN_NAME.into(), file.clone())],
        replicas: 1,
        ..Service::default()
    };
    service.layout.place = Some(file.place(root.line));
    let names_model =
        ["model", "model-path", "model_path"].iter().any(|key| root.text_at(key).is_some());
    (2 * known + usize::from(names_model) > root.pairs().len()).then_some(service)
}

fn config_value(node: &Node) -> ConfigValue {
    // The engines write each value as Python's `str` does.
    let text = |node: &Node| match node.text() {
        _ if node.is_null() => "None".to_owned(),
        Some(text) if node.is_number() => text.replace('_', ""),
        Some(text) => text.to_owned(),
        None => json(node).to_string(),
    };
    match (node.as_bool(), node.list()) {
        (Some(is_on), _) => ConfigValue::Switch(is_on),
        (_, Some(items)) => ConfigValue::Words(items.iter().map(text).collect()),
        _ => ConfigValue::Words(vec![text(node)]),
    }
}

fn json(node: &Node) -> Json {
    match (node.text(), node.list(), node.as_bool()) {
        _ if node.is_null() => Json::Null,
        (.., Some(is_on)) => is_on.into(),
        (Some(text), ..) if node.is_number() => {
            text.replace('_', "").parse().unwrap_or_else(|_| text.into())
        }
        (Some(text), ..) => text.into(),
        (_, Some(items), _) => items.iter().map(json).collect(),
        _ => node.entries().map(|(key, value)| (key, json(value))).collect(),
    }
}
