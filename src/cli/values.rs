//! Parsers for flag values that need more than their type's own.

use std::ops::RangeInclusive;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::engine::{CacheType, Engine};
use crate::limits;

/// One of an enum's names, which help and completions then list.
pub(super) fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

pub(super) fn engine(text: &str) -> Result<Engine, &'static str> {
    text.parse().map_err(
        |_| "the engines are llama.cpp (which Ollama and LM Studio run), vllm and transformers",
    )
}

pub(super) fn cache_type(text: &str) -> Result<CacheType, String> {
    let known = <CacheType as strum::VariantArray>::VARIANTS.iter().map(CacheType::to_string);
    text.parse().map_err(|_| format!("the types are {}", known.collect::<Vec<_>>().join(", ")))
}

pub(super) fn on_or_off(text: &str) -> Result<bool, &'static str> {
    match text.to_lowercase().as_str() {
        "on" | "true" | "auto" | "1" => Ok(true),
        "off" | "false" | "0" => Ok(false),
        _ => Err("write on or off"),
    }
}

/// A whole number from 1 to `most`.
pub(super) fn up_to(most: u64) -> impl Fn(&str) -> Result<u64, String> + Clone {
    move |text| {
        text.trim()
            .parse()
            .ok()
            .filter(|count| (1..=most).contains(count))
            .ok_or(format!("write a whole number from 1 to {most}"))
    }
}

pub(super) fn cards(text: &str) -> Result<usize, String> {
    up_to(limits::CARDS as u64)(text).map(|cards| cards as usize)
}

/// A count of layers, or `all`.
pub(super) fn layers(text: &str) -> Result<usize, &'static str> {
    if text.eq_ignore_ascii_case("all") {
        Ok(usize::MAX)
    } else {
        text.parse().map_err(|_| "write a number of layers, or all")
    }
}

pub(super) fn between(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        number.ok_or(format!("write a number from {} to {}", range.start(), range.end()))
    }
}
