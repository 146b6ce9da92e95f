//! Model cards: the claims in their front matter, and the table that is kept in their body.

// Without this machine's files there are no cards to read, and only the options and answers are used.
#![cfg_attr(not(feature = "native"), allow(dead_code))]

pub(crate) mod block;
#[cfg(feature = "native")]
pub(crate) mod check;
pub(crate) mod claims;
#[cfg(feature = "native")]
mod commands;
mod fence;
#[cfg(feature = "native")]
mod file;
mod format_1;
mod front_matter;
mod judge;
pub(crate) mod marker;
#[cfg(feature = "native")]
mod models;
pub(crate) mod recorded;
mod results;
mod rig_cell;
pub(crate) mod staleness;
mod table;
#[cfg(feature = "native")]
pub(crate) mod write;

pub(crate) use self::results::{Results, Written};
use crate::format::yaml::Flaw;
use crate::options::Options;

pub(crate) const FILE_NAME: &str = "README.md";

/// The model that the card beside a local model names as its base, which GGUF pointers need.
#[cfg(feature = "native")]
pub(crate) fn base_model_beside(path: &std::path::Path) -> Option<String> {
    use crate::source::folder::{folder_of, read_whole};
    claims::base_model(&crate::text::decode(&read_whole(&folder_of(path).join(FILE_NAME)).ok()?))
}

/// As a claim is written: `{ gpu: rtx4090, quant: Q4_K_M }`.
fn as_flow(options: &Options) -> String {
    let pair = |(key, value): (&str, &str)| {
        let is_plain = |c: char| c.is_alphanumeric() || " -_./+".contains(c);
        if value.chars().all(is_plain) {
            format!("{key}: {value}")
        } else {
            format!("{key}: {}", serde_json::Value::from(value))
        }
    };
    format!("{{ {} }}", options.iter().map(pair).collect::<Vec<_>>().join(", "))
}
