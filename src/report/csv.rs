//! The JSON, flattened: a row for each item and rig, under the JSON's names.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::json::Estimate;
use super::words;
use crate::advice::TableCell;
use crate::hardware::ListPrice;
use crate::model::Summary;
use crate::planner::Finding;
use crate::text::printable;

pub(crate) type Row = Map<String, Value>;

/// The objects that may be `null`, with their fields, so that the columns do not depend on the values.
const OPTIONAL_OBJECTS: [(&str, &[&str]); 5] = [
    ("ollama", &["default_context", "batch", "ps_size_bytes", "gpu_percent"]),
    ("quality", &["level", "kld"]),
    ("download", &["repository", "file", "bytes"]),
    (
        "load",
        &["tokens_per_second", "tokens_per_second_each", "cost_per_million_tokens", "reply_tokens"],
    ),
    ("list_price", &["provider", "region", "date", "instance", "usd_per_hour"]),
];

/// The fields of a fit that follow from other columns, and from the rig's name.
const LEFT_OUT: [&str; 3] = ["need", "prompt_seconds", "available_bytes"];

/// Scripts count columns, so those that were added inside an object go last, in this order.
const LAST_COLUMNS: [&str; 8] = [
    "download.bytes",
    "prompt_tokens",
    "prompt_tokens_per_second",
    "load.tokens_per_second",
    "load.tokens_per_second_each",
    "load.cost_per_million_tokens",
    "load.reply_tokens",
    "untested",
];

pub(super) fn render(rows: &[Row]) -> String {
    let names: Row =
        rows.iter().flat_map(Row::keys).map(|name| (name.clone(), Value::Null)).collect();
    if names.is_empty() {
        return String::new();
    }
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    let lines = rows.iter().map(|row| names.keys().map(|name| field(row.get(name))).collect());
    for line in [names.keys().cloned().collect::<Vec<_>>()].into_iter().chain(lines) {
        writer.write_record(line).expect("every line has a field for each name");
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

/// A row for each of the answer's `items` and each of its rigs. An item may hold its figures in a
/// nested `estimate`.
pub(super) fn rows(answer: &impl Serialize, items: &str) -> Vec<Row> {
    let json = serde_json::to_value(answer).expect("answers have only string keys");
    let model: Row =
        json["model"].get("id").map(|id| ("id".to_owned(), id.clone())).into_iter().collect();
    let rows = json[items].as_array().into_iter().flatten().flat_map(|item| {
        let fits = match item.get("estimate").unwrap_or(item)["fits"].as_array() {
            Some(fits) if !fits.is_empty() => fits.as_slice(),
            _ => &[Value::Null],
        };
        fits.iter().map(|fit| flattened(model.clone(), "", item, fit))
    });
    rows.map(in_column_order).collect()
}

/// The columns that follow an estimate's in a row about servers.
#[derive(Default, Serialize)]
struct ServerColumns {
    servers: Option<u64>,
    gpus: Option<u64>,
    nodes: Option<u64>,
    users: Option<u64>,
    /// Under load, of all servers.
    total_tokens_per_second: Option<f64>,
    layout: Option<String>,
    list_price: Option<ListPrice>,
}

/// The estimate of one of a finding's servers, then a column that says what it is, and the others.
pub(super) fn server_row(
    model: &Summary,
    (name, kind): (&str, impl Serialize),
    finding: &Finding,
) -> Row {
    let Finding { setup, outcome, .. } = finding;
    let estimates = [Estimate::of(&TableCell(vec![finding.clone()]))];
    let mut row = rows(&json!({ "model": model, "estimates": estimates }), "estimates").remove(0);
    row.insert(name.into(), json!(kind));
    let columns = ServerColumns {
        servers: Some(setup.servers),
        gpus: Some(setup.gpus()),
        nodes: Some(setup.nodes()),
        users: Some(setup.users),
        total_tokens_per_second: finding.load().map(|it| it.at_price(None).tokens_per_second),
        layout: outcome.details.pool.map(words::layout),
        list_price: ListPrice::of(&setup.node()),
    };
    flattened(row, "", &json!(columns), &Value::Null)
}

/// Gives an estimate's row those columns too, empty, so that they do not depend on the answer.
pub(super) fn with_server_columns(mut row: Row, name: &str) -> Row {
    row.insert(name.into(), Value::Null);
    flattened(row, "", &json!(ServerColumns::default()), &Value::Null)
}

fn in_column_order(mut row: Row) -> Row {
    for name in LAST_COLUMNS {
        let value = row.shift_remove(name);
        row.extend(value.map(|value| (name.to_owned(), value)));
    }
    row
}

/// Nested objects get dotted names, `fit` stands in the place of `fits`, and other lists are left out.
fn flattened(mut row: Row, prefix: &str, object: &Value, fit: &Value) -> Row {
    for (name, value) in object.as_object().into_iter().flatten() {
        let optional = OPTIONAL_OBJECTS.iter().find(|(known, _)| known == name);
        match (value, optional) {
            _ if LEFT_OUT.contains(&name.as_str()) && object.get("need").is_some() => {}
            (Value::Object(_), _) if name == "estimate" => row = flattened(row, prefix, value, fit),
            (Value::Object(_), _) => row = flattened(row, &format!("{prefix}{name}."), value, fit),
            (Value::Array(_), _) if name == "fits" => {
                row = flattened(row, prefix, fit, &Value::Null)
            }
            (Value::Array(_), _) => {}
            (Value::Null, Some((_, fields))) => {
                row.extend(
                    fields.iter().map(|field| (format!("{prefix}{name}.{field}"), Value::Null)),
                );
            }
            _ => drop(row.insert(format!("{prefix}{name}"), value.clone())),
        }
    }
    row
}

fn field(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        // A spreadsheet would run it as a formula.
        Some(Value::String(text)) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{}", printable(text))
        }
        Some(Value::String(text)) => printable(text),
        Some(other) => other.to_string(),
    }
}
