//! Writes the Python package's types from the option list and `docs/schema.json`, and checks that
//! the committed ones are current. `UPDATE_DOCS=1 cargo test` rewrites them.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use serde_json::Value;
use vram_fit::{Command, OptionInfo};

const GENERATED: &str = "# tests/python_types.rs writes this file: UPDATE_DOCS=1 cargo test\n";
const WIDTH: usize = 110;

const COMMANDS: [(&str, Command); 9] = [
    ("Hardware", Command::Hardware),
    ("Estimate", Command::Estimate),
    ("Train", Command::Train),
    ("Rules", Command::Rules),
    ("Inspect", Command::Inspect),
    ("Recommend", Command::Recommend),
    ("Explain", Command::Explain),
    ("Check", Command::Check),
    ("Gpus", Command::Gpus),
];

/// Each answer's class, and its name in the schema.
const ANSWERS: [(&str, &str); 10] = [
    ("Estimate", "Report"),
    ("Compare", "Comparison"),
    ("Train", "TrainReport"),
    ("Rules", "RulesReport"),
    ("Inspect", "InspectReport"),
    ("Recommend", "Recommendations"),
    ("Explain", "ExplainReport"),
    ("Check", "Results"),
    ("Gpus", "GpuList"),
    ("Hardware", "HardwareReport"),
];

#[test]
fn the_keywords_are_the_long_options() {
    let mut text = format!(
        "\"\"\"The keywords of each function, for editors and type checkers.\"\"\"\n\n{GENERATED}\
         from __future__ import annotations\n\n\
         import os\nfrom collections.abc import Iterable\n\
         from typing import Literal, TypedDict, Union\n\n\
         Value = Union[str, int, float, \"os.PathLike[str]\"]\n"
    );
    for (name, command) in COMMANDS {
        write!(text, "\n\nclass {name}Options(TypedDict, total=False):\n").unwrap();
        for option in command.options().iter().flat_map(|group| &group.options) {
            // A result is rendered by its own methods.
            if ["format", "json", "csv", "markdown", "html"].contains(&option.name) {
                continue;
            }
            for name in [option.name].iter().chain(option.aliases) {
                text += &field(&name.replace('-', "_"), &keyword_type(option), option.help);
            }
        }
    }
    is_current("keywords.py", &text);
}

fn keyword_type(option: &OptionInfo) -> String {
    let one = match (option.value_name, option.choices) {
        (None, _) => "bool".to_owned(),
        (_, []) => "Value".to_owned(),
        (_, choices) => format!("Literal{choices:?}"),
    };
    if option.is_list { format!("{one} | Iterable[{one}] | None") } else { format!("{one} | None") }
}

#[test]
fn the_results_are_those_of_the_json_schema() {
    let schema = std::fs::read_to_string(root().join("docs/schema.json")).unwrap();
    let schema: Value = serde_json::from_str(&schema).unwrap();
    let mut classes = Classes { schema: &schema, ..Classes::default() };
    for (name, in_schema) in ANSWERS {
        classes.write(&format!("{name}Result(Result)"), &schema["$defs"][in_schema]);
    }
    let text = format!(
        "\"\"\"The answers, with the names of the JSON output. Sizes are whole bytes.\"\"\"\n\n\
         {GENERATED}from __future__ import annotations\n\nfrom typing import {}\n\n\
         from vram_fit._record import Record, Result\n{}",
        if classes.needs_any { "Any, Literal" } else { "Literal" },
        classes.text
    );
    is_current("results.py", &text);
}

/// The definition that a `$ref` points to, and its name. Any other schema is itself.
fn resolve<'a>(root: &'a Value, schema: &'a Value) -> (Option<&'a str>, &'a Value) {
    match schema["$ref"].as_str().and_then(|path| path.strip_prefix("#/$defs/")) {
        Some(name) => (Some(name), &root["$defs"][name]),
        None => (None, schema),
    }
}

#[derive(Default)]
struct Classes<'a> {
    schema: &'a Value,

    /// The definitions that have a class so far.
    names: BTreeSet<&'a str>,
    needs_any: bool,
    text: String,
}

impl<'a> Classes<'a> {
    fn write(&mut self, heading: &str, object: &'a Value) {
        let about = docstring(object["description"].as_str().unwrap_or_default());
        let mut class = format!("\n\nclass {heading}:\n{about}");
        if !about.is_empty() {
            class.push('\n');
        }
        for (name, property) in object["properties"].as_object().unwrap() {
            let about = property["description"].as_str().unwrap_or_default();
            class += &field(name, &self.annotation(property), about);
        }
        self.text += &class;
    }

    fn annotation(&mut self, schema: &'a Value) -> String {
        let (name, schema) = resolve(self.schema, schema);
        if let (Some(name), Some(_)) = (name, schema.get("properties")) {
            if self.names.insert(name) {
                self.write(&format!("{name}(Record)"), schema);
            }
            return name.to_owned();
        }
        if let Some(values) = constants(schema) {
            return format!("Literal{values:?}");
        }
        let options: Vec<_> = match (schema["anyOf"].as_array(), &schema["type"]) {
            (Some(options), _) => options.iter().map(|option| self.annotation(option)).collect(),
            (_, Value::Array(kinds)) => kinds.iter().map(|kind| self.plain(kind, schema)).collect(),
            (_, kind) => vec![self.plain(kind, schema)],
        };
        options.join(" | ")
    }

    fn plain(&mut self, kind: &Value, schema: &'a Value) -> String {
        match kind.as_str() {
            Some("string") => "str".into(),
            Some("integer") => "int".into(),
            Some("number") => "float".into(),
            Some("boolean") => "bool".into(),
            Some("null") => "None".into(),
            Some("array") => format!("list[{}]", self.annotation(&schema["items"])),
            Some("object") => {
                format!("dict[str, {}]", self.annotation(&schema["additionalProperties"]))
            }
            _ => {
                self.needs_any = true;
                "Any".into()
            }
        }
    }
}

/// The strings that an enum may be.
fn constants(schema: &Value) -> Option<Vec<&str>> {
    if let Some(variants) = schema["oneOf"].as_array() {
        return Some(variants.iter().map(constants).collect::<Option<Vec<_>>>()?.concat());
    }
    match schema["enum"].as_array() {
        Some(values) => values.iter().map(Value::as_str).collect(),
        None => Some(vec![schema["const"].as_str()?]),
    }
}

fn field(name: &str, annotation: &str, about: &str) -> String {
    let is_reserved =
        ["as", "class", "from", "global", "in", "is", "lambda", "pass"].contains(&name);
    format!("    {name}{}: {annotation}\n{}", if is_reserved { "_" } else { "" }, docstring(about))
}

fn docstring(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let text = text.replace('\\', "\\\\").replace('"', "'").replace('\n', " ");
    let indented = textwrap::Options::new(WIDTH).initial_indent("    ").subsequent_indent("    ");
    textwrap::fill(&format!("\"\"\"{text}\"\"\""), indented.break_words(false)) + "\n"
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn is_current(file: &str, wanted: &str) {
    let path = root().join("bindings/python/python/vram_fit").join(file);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, wanted).unwrap();
    }
    let committed = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    assert!(committed == wanted, "{file} is stale: run UPDATE_DOCS=1 cargo test");
}
