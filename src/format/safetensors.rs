//! The safetensors header: a length, then JSON that lists every tensor.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::Parsed;
use crate::limits;
use crate::units::Bytes;

const LENGTH_FIELD: u64 = 8;
/// An expert has three matrices, each with up to three tensors of scales and indices.
const TENSORS_OF_AN_EXPERT: usize = 12;

/// A stored tensor, or several alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// Numbered experts are named `experts.*`.
    pub name: String,
    pub dtype: String,
    pub shape: Vec<u64>,
    /// How many tensors this entry stands for.
    pub copies: u64,
    /// Of all the copies.
    pub bytes: Bytes,
}

impl Entry {
    /// Of one copy.
    pub(crate) fn elements(&self) -> u64 {
        self.shape.iter().fold(1, |product, &side| product.saturating_mul(side))
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum HeaderError {
    #[error("the file ends inside its header, after {0} bytes; it may be a partial download")]
    CutShort(u64),
    #[error("its header claims {0} bytes, past the format's limit of 100 MB")]
    TooLong(u64),
    #[error("its header is malformed: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("its header is malformed: {0}")]
    NotText(#[from] std::str::Utf8Error),
}

/// Reads the header from the first bytes of a file of `file_size`.
pub(crate) fn parse(start: &[u8], file_size: u64) -> Result<Parsed<Vec<Entry>>, HeaderError> {
    let (length, rest) = start.split_first_chunk().ok_or(HeaderError::CutShort(file_size))?;
    let length = u64::from_le_bytes(*length);
    if length > limits::SAFETENSORS_HEADER {
        return Err(HeaderError::TooLong(length));
    }
    let end = LENGTH_FIELD + length;
    let data = file_size.checked_sub(end).ok_or(HeaderError::CutShort(file_size))?;
    let Some(header) = rest.get(..length as usize) else {
        return Ok(Parsed::NeedsUpTo(end));
    };
    // Checking all of the text at once is much faster than checking each of its strings.
    let mut header = serde_json::Deserializer::from_str(str::from_utf8(header)?);
    let entries = header.deserialize_map(Tensors { data })?;
    Ok(Parsed::Whole(entries))
}

/// Joins entries that are alike, such as one layer's experts from several shards.
pub(crate) fn merge<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Entry> {
    let mut merged = Merged::default();
    for entry in entries {
        merged.add(&entry.name, &entry.dtype, &entry.shape, entry.copies, entry.bytes);
    }
    merged.entries
}

#[derive(Default)]
struct Merged {
    entries: Vec<Entry>,
    latest_named: HashMap<String, usize>,
}

impl Merged {
    fn add(&mut self, name: &str, dtype: &str, shape: &[u64], copies: u64, bytes: Bytes) {
        // Experts follow one another, so looking back finds nearly every name without hashing it.
        let mut recent = (0..self.entries.len()).rev().take(TENSORS_OF_AN_EXPERT);
        let at = recent.find(|&at| self.entries[at].name == name);
        let known =
            at.or_else(|| self.latest_named.get(name).copied()).map(|at| &mut self.entries[at]);
        if let Some(entry) = known.filter(|entry| entry.shape == shape && entry.dtype == dtype) {
            entry.copies += copies;
            entry.bytes += bytes;
            return;
        }
        self.latest_named.insert(name.to_owned(), self.entries.len());
        let (name, dtype, shape) = (name.to_owned(), dtype.to_owned(), shape.to_vec());
        self.entries.push(Entry { name, dtype, shape, copies, bytes });
    }
}

/// Folds experts while reading, since they are nearly all of a large model's 100,000 tensors.
struct Tensors {
    data: u64,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct HeaderEntry<'a> {
    #[serde(borrow)]
    dtype: Cow<'a, str>,
    shape: Vec<u64>,
    data_offsets: (u64, u64),
}

impl<'de> Visitor<'de> for Tensors {
    type Value = Vec<Entry>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Vec<Entry>, A::Error> {
        let (mut merged, mut folded) = (Merged::default(), String::new());
        while let Some(Text(name)) = map.next_key()? {
            if name == "__metadata__" {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let at_fault = |cause: &dyn fmt::Display| de::Error::custom(format!("{name}: {cause}"));
            let stored: HeaderEntry = map.next_value().map_err(|cause| at_fault(&cause))?;
            let bytes = stored.span(self.data).map_err(|cause| at_fault(&cause))?;
            merged.add(
                without_expert_number(&name, &mut folded),
                &stored.dtype,
                &stored.shape,
                1,
                bytes,
            );
        }
        Ok(merged.entries)
    }
}

impl HeaderEntry<'_> {
    fn span(&self, data: u64) -> Result<Bytes, &'static str> {
        let (begin, end) = self.data_offsets;
        let span = end.checked_sub(begin).ok_or("data_offsets run backwards")?;
        if end > data {
            return Err("data_offsets pass the end of the file, which may be a partial download");
        }
        let elements = super::elements(&self.shape).ok_or("its shape overflows")?;
        match bits_of(&self.dtype) {
            Some(bits) if (elements * bits).div_ceil(8) != span => {
                Err("its shape and dtype do not match its data_offsets")
            }
            _ => Ok(Bytes::new(span)),
        }
    }
}

/// `None` for a type that is newer than this program; its offsets still give its size.
pub(crate) fn bits_of(dtype: &str) -> Option<u64> {
    Some(match dtype {
        "F4" => 4,
        "F6_E2M3" | "F6_E3M2" => 6,
        "BOOL" | "U8" | "I8" => 8,
        "I16" | "U16" | "F16" | "BF16" => 16,
        "I32" | "U32" | "F32" => 32,
        "I64" | "U64" | "F64" | "C64" => 64,
        _ if dtype.starts_with("F8_") => 8,
        _ => return None,
    })
}

/// `buffer` holds the result if it differs, which spares an allocation for each tensor.
fn without_expert_number<'a>(name: &'a str, buffer: &'a mut String) -> &'a str {
    const EXPERTS: &[u8] = b"experts.";
    let start = name.as_bytes().windows(EXPERTS.len()).position(|it| it == EXPERTS);
    let Some((head, tail)) = start.map(|at| name.split_at(at + EXPERTS.len())) else { return name };
    let rest = tail.trim_start_matches(|c: char| c.is_ascii_digit());
    if rest.len() == tail.len() || !rest.starts_with('.') {
        return name;
    }
    buffer.clear();
    buffer.extend([head, "*", rest]);
    buffer
}
