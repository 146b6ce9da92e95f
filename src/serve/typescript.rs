//! Writes the page's types from the schemas of its calls, and checks that the committed ones are current.

use std::fmt::Write;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::calculator::{Found, Redacted};
use super::form::{Described, RigFacts};
use super::wording::wording_of;
use crate::report::json::{Failure, Report};
use crate::report::view::explain::ExplainReport;
use crate::report::view::gpus::GpuList;
use crate::report::view::hardware::HardwareReport;
use crate::report::view::recommend::Recommendations;
use crate::report::view::training::TrainReport;
use crate::rules::RulesReport;

/// What each call gives.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Replies {
    estimate: Report,
    explain: ExplainReport,
    train: TrainReport<'static>,
    rules: RulesReport,
    recommend: Recommendations,
    hardware: HardwareReport,
    gpus: GpuList,
    options: Described,
    rig: RigFacts,
    redact: Redacted,
    search: Found,
    forget: (),
}

#[test]
fn the_pages_types_are_those_of_the_replies() {
    let mut generator = SchemaSettings::default().for_serialize().into_generator();
    generator.subschema_for::<Replies>();
    generator.subschema_for::<Failure>();
    let mut text = "// The library's JSON, with the words that `words=true` adds under `shown`.\n\
        // src/serve/typescript.rs writes this file: UPDATE_DOCS=1 cargo test\n"
        .to_owned();
    for (name, schema) in generator.definitions() {
        write!(text, "\nexport type {name} = {};\n", annotation(schema)).unwrap();
    }
    crate::harness::assert_published("web/site/js/types.d.ts", &text);
}

fn annotation(schema: &Value) -> String {
    let union = |parts: Vec<String>| parts.join(" | ");
    let variants = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
    match (&schema["$ref"], variants, &schema["enum"], &schema["const"], &schema["type"]) {
        (Value::String(path), ..) => path.trim_start_matches("#/$defs/").into(),
        (_, Some(variants), ..) => union(variants.iter().map(annotation).collect()),
        (_, _, Value::Array(values), ..) => union(values.iter().map(Value::to_string).collect()),
        (.., constant @ Value::String(_), _) => constant.to_string(),
        (.., Value::Array(kinds)) => union(kinds.iter().map(|it| of_kind(it, schema)).collect()),
        (.., kind) => of_kind(kind, schema),
    }
}

fn of_kind(kind: &Value, schema: &Value) -> String {
    match (kind.as_str(), schema["properties"].as_object()) {
        (Some("integer"), _) => "number".into(),
        (Some("array"), _) => format!("Array<{}>", annotation(&schema["items"])),
        (Some("object"), None) => {
            format!("Record<string, {}>", annotation(&schema["additionalProperties"]))
        }
        (Some("object"), Some(fields)) => {
            let (mut lines, mut shown) = (String::new(), String::new());
            for (name, field) in fields {
                let is_required =
                    schema["required"].as_array().is_some_and(|it| it.contains(&name[..].into()));
                let own = annotation(field);
                writeln!(lines, "  {name}{}: {own};", if is_required { "" } else { "?" }).unwrap();
                if wording_of(name).is_some() {
                    let may_be_null = own.ends_with("null") || name == "downloads";
                    writeln!(
                        shown,
                        "    {name}: string{};",
                        if may_be_null { " | null" } else { "" }
                    )
                    .unwrap();
                }
            }
            if !shown.is_empty() {
                write!(lines, "  shown: {{\n{shown}  }};\n").unwrap();
            }
            format!("{{\n{lines}}}")
        }
        (Some(plain), _) => plain.into(),
        (None, _) => "unknown".into(),
    }
}
