//! Parsers for option values. Each failure says what to write instead.

use std::ops::RangeInclusive;
use std::str::FromStr;

use strum::VariantNames;

use crate::limits;

/// One of an enum's names. Python libraries write `_` where ours have `-`.
pub(crate) fn choice<T: VariantNames + FromStr>(text: &str) -> Result<T, String> {
    let parsed = text.trim().replace('_', "-").parse();
    parsed.map_err(|_| format!("write one of {}", T::VARIANTS.join(", ")))
}

/// Any text that is not empty.
pub(crate) fn text(text: &str) -> Result<String, String> {
    if text.is_empty() { Err("a value is required".into()) } else { Ok(text.to_owned()) }
}

/// Items separated by commas.
pub(crate) fn list<T>(
    text: &str,
    item: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    text.split(',').map(|part| item(part.trim())).collect()
}

/// Names separated by commas, which are looked up later.
pub(crate) fn names(text: &str) -> Result<Vec<String>, String> {
    list(text, |name| Ok(name.to_owned()))
}

pub(crate) fn switch(text: &str) -> Result<bool, String> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err("it is true or false".into()),
    }
}

/// A whole number from 1 to `MOST`.
pub(crate) fn up_to<const MOST: u64>(text: &str) -> Result<u64, String> {
    match text.trim().parse() {
        Ok(count) if (1..=MOST).contains(&count) => Ok(count),
        _ => Err(format!("write a whole number from 1 to {MOST}")),
    }
}

pub(crate) fn gpu_count(text: &str) -> Result<usize, String> {
    up_to::<{ limits::CARDS as u64 }>(text).map(|count| count as usize)
}

pub(crate) fn between(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
    match text.trim().parse() {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => Err(format!("write a number from {} to {}", range.start(), range.end())),
    }
}
