//! JSON as Python and Windows write it, and the two files made of it: config and index.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use crate::limits;

pub(crate) type Object = serde_json::Map<String, Value>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum JsonError {
    #[error("not valid JSON: {0}")]
    Syntax(serde_json::Error),
    #[error("nested deeper than the limit of {} levels", limits::NESTING)]
    TooDeep,
    #[error("expected a JSON object with the model's settings")]
    NotAnObject,
}

impl From<serde_json::Error> for JsonError {
    fn from(error: serde_json::Error) -> Self {
        if error.to_string().starts_with("recursion limit") {
            Self::TooDeep
        } else {
            Self::Syntax(error)
        }
    }
}

pub(crate) fn parse_config(text: &str) -> Result<Object, JsonError> {
    match serde_json::from_str(&without_non_finite(text))? {
        Value::Object(object) => Ok(object),
        _ => Err(JsonError::NotAnObject),
    }
}

/// The files that a `*.index.json` names.
pub(crate) fn parse_index(text: &str) -> Result<Vec<String>, JsonError> {
    #[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    struct FileName<'a>(#[serde(borrow)] Cow<'a, str>);
    #[derive(Deserialize)]
    struct Index<'a> {
        #[serde(borrow)]
        weight_map: BTreeMap<FileName<'a>, FileName<'a>>,
    }
    let text = without_non_finite(text);
    let index: Index = serde_json::from_str(&text)?;
    let files: BTreeSet<_> = index.weight_map.into_values().collect();
    Ok(files.into_iter().map(|name| name.0.into_owned()).collect())
}

/// Python writes `NaN` and `Infinity`, which JSON lacks. No size is one, so they become `null`.
fn without_non_finite(text: &str) -> Cow<'_, str> {
    const WORDS: [&str; 3] = ["-Infinity", "Infinity", "NaN"];
    if !crate::text::contains_any(text, &WORDS) {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    let (mut rest, mut quoted, mut escaped) = (text, false, false);
    while let Some(next) = rest.chars().next() {
        if !quoted && let Some(after) = WORDS.iter().find_map(|word| rest.strip_prefix(word)) {
            clean.push_str("null");
            rest = after;
            continue;
        }
        quoted ^= next == '"' && !escaped;
        escaped = quoted && next == '\\' && !escaped;
        clean.push(next);
        rest = &rest[next.len_utf8()..];
    }
    Cow::Owned(clean)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pythons_non_finite_numbers_become_null_outside_strings_only() {
        let parsed = parse_config(r#"{"a": [NaN, -Infinity], "b": "x\" NaN \\", "c": Infinity}"#);
        let expected = json!({"a": [null, null], "b": "x\" NaN \\", "c": null});
        assert_eq!(Value::Object(parsed.unwrap()), expected);
    }
}
