//! The values that a flag takes, judged as its engine's parser judges them.

use serde_json::Value as Json;

use super::table::Syntax;
use crate::format::json::Object;
use crate::units::Tokens;

/// Short names of types, and what the engines that lack them write.
const SYNONYMS: [&[&str]; 4] = [
    &["bf16", "bfloat16"],
    &["fp16", "f16", "float16", "half"],
    &["fp32", "f32", "float32"],
    &["fp8", "fp8_e4m3", "f8_e4m3"],
];

#[derive(Debug)]
pub(in crate::engine) struct Value {
    pub(super) count: Count,
    kind: Kind,
    /// What it takes beside the values of its kind.
    words: Vec<&'static str>,
    /// The keys that its JSON object may have; empty if any will do.
    keys: Vec<&'static str>,
}

/// How many words follow a flag. In the table, a mark after the kind says so.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Count {
    None,
    One,
    /// `2`
    Two,
    /// `?`
    AtMostOne,
    /// `=`: none, unless it is attached with that sign.
    Attached,
    /// `*`
    Any,
    /// `+`
    AtLeastOne,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Kind {
    Text,
    Int,
    Number,
    /// A whole number that may end in a multiplier, such as `8k`.
    Count,
    /// Whatever starts with a number, as C++'s `stoi` and `stof` read it.
    Prefix,
    Json,
    /// One of the words, and nothing else.
    One,
    /// Some of the words, with commas between.
    List,
}

impl Value {
    pub(super) fn of_cell(cell: &'static str) -> Option<Self> {
        let mut parts = cell.split(' ');
        let first = parts.next()?;
        let kind = first.trim_end_matches(|c: char| !c.is_alphabetic());
        let count = match &first[kind.len()..] {
            "" if kind.is_empty() => Count::None,
            "" => Count::One,
            "2" => Count::Two,
            "?" => Count::AtMostOne,
            "=" => Count::Attached,
            "*" => Count::Any,
            "+" => Count::AtLeastOne,
            _ => return None,
        };
        let (keys, words): (Vec<_>, _) = parts.partition(|part| part.starts_with('.'));
        let kind = if kind.is_empty() { Kind::Text } else { kind.parse().ok()? };
        Some(Self { count, kind, words, keys: keys.into_iter().map(|key| &key[1..]).collect() })
    }

    /// Whether another release may well take what this one refuses.
    pub(super) fn varies_by_release(&self) -> bool {
        matches!(self.kind, Kind::One | Kind::List | Kind::Json)
    }

    pub(super) fn is_json(&self) -> bool {
        self.kind == Kind::Json
    }

    /// The error says what the flag takes. With a `key`, the text is that key's value.
    pub(super) fn check(
        &self,
        text: &str,
        key: Option<&str>,
        syntax: Syntax,
    ) -> Result<(), String> {
        let is_known = |word: &str| self.words.contains(&word);
        let (is_valid, expected) = match (self.kind, key) {
            (Kind::Json | Kind::Text, Some(path)) => {
                return self.check_keys(path.split('.').take(1));
            }
            (_, Some(_)) => return Err("has no keys".into()),
            _ if is_known(text) || text.is_empty() && is_known("None") => return Ok(()),
            (Kind::Text, _) => return Ok(()),
            (Kind::Int | Kind::Count, _) => {
                (self.integer(text, syntax).is_some(), "a whole number")
            }
            (Kind::Number, _) => (text.trim().parse::<f64>().is_ok(), "a number"),
            (Kind::Prefix, _) => (
                text.trim_start_matches([' ', '+', '-', '.']).starts_with(char::is_numeric),
                "a number",
            ),
            (Kind::Json, _) => match serde_json::from_str(text) {
                Ok(Json::Object(object)) => {
                    return self.check_keys(object.keys().map(String::as_str));
                }
                other => (other.is_ok() && self.keys.is_empty(), "JSON"),
            },
            (Kind::One, _) => (false, ""),
            (Kind::List, _) => (text.split(',').all(is_known), ""),
        };
        match expected {
            _ if is_valid => Ok(()),
            "" if self.words.len() > 12 => Err(format!(
                "has no such choice; the nearest are {}",
                crate::text::nearest(text, self.words.iter().map(|&it| (it, it)))
            )),
            "" => Err(format!("takes one of {}", self.words.join(", "))),
            _ => Err(format!("takes {expected}")),
        }
    }

    fn check_keys<'k>(&self, mut keys: impl Iterator<Item = &'k str>) -> Result<(), String> {
        let is_known = |key: &&str| {
            self.keys.is_empty()
                || self.keys.contains(&&*key.trim_end_matches('+').replace('-', "_"))
        };
        keys.find(|key| !is_known(key)).map_or(Ok(()), |key| Err(format!("has no key `{key}`")))
    }

    /// The whole number that the engine makes of a text.
    pub(super) fn integer(&self, text: &str, syntax: Syntax) -> Option<i64> {
        let text = text.trim();
        if !matches!(self.kind, Kind::Int | Kind::Count | Kind::Prefix) {
            return None;
        }
        if self.kind == Kind::Prefix {
            let digits = text
                .trim_start_matches(['+', '-'])
                .trim_start_matches(|c: char| c.is_ascii_digit());
            return text[..text.len() - digits.len()].parse::<i32>().ok().map(i64::from);
        }
        let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let power = |names: [&str; 4]| Some(1 + names.iter().position(|it| *it == suffix)? as u32);
        let (decimal, binary) = match syntax {
            _ if suffix.is_empty() => return number.replace('_', "").parse().ok(),
            _ if self.kind != Kind::Count => return None,
            Syntax::FlexibleArgparse => (["k", "m", "g", "t"], ["K", "M", "G", "T"]),
            _ => (["k", "M", "G", "T"], ["Ki", "Mi", "Gi", "Ti"]),
        };
        match (power(decimal), power(binary)) {
            (Some(power), _) => {
                Some((number.parse::<f64>().ok()? * 1000_i64.pow(power) as f64) as i64)
            }
            (_, power) => number.parse::<i64>().ok()?.checked_mul(1024_i64.pow(power?)),
        }
    }

    /// What a refused text, or none, was most likely meant to be.
    pub(super) fn meant_by(&self, text: Option<&str>, syntax: Syntax) -> Option<String> {
        let among = |names: &[&str]| {
            self.words.iter().find(|word| names.contains(word)).map(|&it| it.to_owned())
        };
        let Some(text) = text.map(str::trim) else { return among(&["on"]) };
        let lower = text.to_lowercase();
        let meant = match self.kind {
            Kind::One | Kind::List => {
                let same = self.words.iter().find(|word| word.eq_ignore_ascii_case(text));
                let synonyms = SYNONYMS.iter().find(|names| names.contains(&lower.as_str()));
                let is_near = |word: &&&str| {
                    text.len() > 3
                        && strsim::osa_distance(word, text) == 1
                        && !text.contains(char::is_numeric)
                };
                match same.or_else(|| self.words.iter().find(is_near)) {
                    Some(word) => (*word).to_owned(),
                    None => among(synonyms?)?,
                }
            }
            Kind::Int | Kind::Count => {
                let plain = text.trim_end_matches(".0").trim_end_matches('i').replace(',', "");
                plain.parse::<Tokens>().ok()?.get().to_string()
            }
            Kind::Number => (text.strip_suffix('%')?.parse::<f64>().ok()? / 100.0).to_string(),
            Kind::Json if text.starts_with('{') => text.replace(['“', '”', '\''], "\""),
            // Earlier releases took pairs, as in `image=2,video=0`.
            Kind::Json => {
                let pair = |pair: &str| {
                    let (key, value) = pair.split_once('=')?;
                    Some((key.to_owned(), serde_json::from_str(value).ok()?))
                };
                Json::Object(text.split(',').map(pair).collect::<Option<Object>>()?).to_string()
            }
            Kind::Text | Kind::Prefix => return None,
        };
        self.check(&meant, None, syntax).is_ok().then_some(meant)
    }
}
