//! The GGUF header: metadata pairs, then tensor records. No field gives its length.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Parsed;
use super::ggml::GgmlType;
use super::json::Object;
use crate::limits;
use crate::units::Bytes;

const DEFAULT_ALIGNMENT: u64 = 32;
const MOST_DIMENSIONS: u64 = 4;
/// Longer strings are chat templates and licences, which size nothing.
const LONGEST_KEPT_STRING: usize = 256;
/// The least that a pair and a tensor record can take.
const SMALLEST_PAIR: u64 = 13;
const SMALLEST_RECORD: u64 = 24;
/// Far beyond any model, and few enough that their records cannot exhaust memory.
const MOST_PAIRS: u64 = 1 << 16;
const MOST_TENSORS: u64 = 1 << 20;
const STRING: u64 = 8;
const ARRAY: u64 = 9;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    /// Without the tokenizer, whose long lists are skipped.
    pub metadata: Object,
    pub tensors: Vec<TensorInfo>,
    /// Where the tensor data starts.
    pub length: Bytes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TensorInfo {
    pub name: String,
    /// Innermost first.
    pub dimensions: Vec<u64>,
    /// `None` for a type that is newer than this program.
    pub kind: Option<GgmlType>,
    pub bytes: Bytes,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum GgufError {
    #[error("not a GGUF file: it does not start with `GGUF`")]
    NotGguf,
    #[error("GGUF version {0} is not supported; versions 2 and 3 are")]
    Version(u64),
    #[error("{0} does not fit in the file, which is corrupt or a partial download")]
    PastTheEnd(String),
    #[error("{0} takes the header past its limit of {limit}", limit = limits::GGUF_HEADER)]
    PastTheLimit(String),
    #[error("{0} is not valid")]
    Invalid(String),
}

/// Reads the header from the first bytes of a file of `file_size`.
pub(crate) fn parse(start: &[u8], file_size: u64) -> Result<Parsed<Header>, GgufError> {
    let mut cursor =
        Cursor { start, at: 0, file_size, big_endian: false, field: "the version".into() };
    match cursor.header() {
        Ok(header) => Ok(Parsed::Whole(header)),
        Err(Stop::Needs(end)) => Ok(Parsed::NeedsUpTo(end)),
        Err(Stop::Failed(error)) => Err(error),
    }
}

enum Stop {
    Needs(u64),
    Failed(GgufError),
}

impl From<GgufError> for Stop {
    fn from(error: GgufError) -> Self {
        Self::Failed(error)
    }
}

struct Cursor<'a> {
    start: &'a [u8],
    at: u64,
    file_size: u64,
    big_endian: bool,
    /// What is being read, for messages.
    field: String,
}

impl<'a> Cursor<'a> {
    fn header(&mut self) -> Result<Header, Stop> {
        if self.take(4)? != b"GGUF" {
            return Err(GgufError::NotGguf.into());
        }
        let version = self.unsigned(4)?;
        self.big_endian = version.trailing_zeros() >= 16;
        let version = if self.big_endian { version >> 24 } else { version };
        if !matches!(version, 2 | 3) {
            return Err(GgufError::Version(version).into());
        }
        self.field = "the tensor count".into();
        let tensor_count = self.count(SMALLEST_RECORD, MOST_TENSORS)?;
        self.field = "the metadata count".into();
        let pair_count = self.count(SMALLEST_PAIR, MOST_PAIRS)?;

        let mut metadata = Object::new();
        for _ in 0..pair_count {
            self.field = self.name()?;
            let kind = self.unsigned(4)?;
            let value = self.value(kind)?;
            if !value.is_null() && !self.field.starts_with("tokenizer.") {
                metadata.insert(self.field.clone(), value);
            }
        }
        let placed = (0..tensor_count).map(|_| self.record()).collect::<Result<_, _>>()?;
        let alignment = metadata.get("general.alignment").and_then(Value::as_u64);
        let length = self.at.checked_next_multiple_of(alignment.unwrap_or(DEFAULT_ALIGNMENT));
        let length = length.ok_or(GgufError::Invalid("general.alignment".into()))?;
        let tensors = sized(placed, self.file_size.saturating_sub(length))?;
        Ok(Header { metadata, tensors, length: Bytes::new(length) })
    }

    fn record(&mut self) -> Result<(u64, TensorInfo), Stop> {
        let name = self.name()?;
        self.field = format!("tensor {name}");
        let rank = self.unsigned(4)?;
        if rank > MOST_DIMENSIONS {
            return Err(self.invalid("rank"));
        }
        let dimensions: Vec<_> = (0..rank).map(|_| self.unsigned(8)).collect::<Result<_, _>>()?;
        let elements = super::elements(&dimensions).ok_or_else(|| self.invalid("shape"))?;
        let kind = GgmlType::from_repr(self.unsigned(4)? as u32);
        let bytes = kind.map_or(Bytes::ZERO, |kind| kind.bytes(elements));
        Ok((self.unsigned(8)?, TensorInfo { name, dimensions, kind, bytes }))
    }

    /// `null` for what is skipped.
    fn value(&mut self, kind: u64) -> Result<Value, Stop> {
        Ok(match kind {
            0 | 2 | 4 | 10 => self.unsigned(self.width_of(kind)?)?.into(),
            1 | 3 | 5 | 11 => {
                let width = self.width_of(kind)?;
                let spare = 64 - 8 * width;
                ((self.unsigned(width)? << spare).cast_signed() >> spare).into()
            }
            6 => f32::from_bits(self.unsigned(4)? as u32).into(),
            7 => (self.unsigned(1)? != 0).into(),
            12 => f64::from_bits(self.unsigned(8)?).into(),
            STRING => match self.string()? {
                text if text.len() <= LONGEST_KEPT_STRING => String::from_utf8_lossy(text).into(),
                _ => Value::Null,
            },
            ARRAY => self.array()?,
            _ => return Err(self.invalid("type")),
        })
    }

    /// Keeps the lists that can hold a number for each layer.
    fn array(&mut self) -> Result<Value, Stop> {
        let kind = self.unsigned(4)?;
        let width = self.width_of(kind)?;
        let count = self.count(width, u64::MAX)?;
        if kind == STRING {
            (0..count).try_for_each(|_| self.string().map(drop))?;
            Ok(Value::Null)
        } else if count > limits::LAYERS || !self.field.contains(".attention.") {
            self.take(count * width).map(|_| Value::Null)
        } else {
            (0..count).map(|_| self.value(kind)).collect()
        }
    }

    /// The least that a value takes. Like llama.cpp, this refuses arrays of arrays.
    fn width_of(&self, kind: u64) -> Result<u64, Stop> {
        match kind {
            0 | 1 | 7 => Ok(1),
            2 | 3 => Ok(2),
            4..=6 => Ok(4),
            STRING | 10..=12 => Ok(8),
            _ => Err(self.invalid("type")),
        }
    }

    /// A count of items, checked against the room that they need.
    fn count(&mut self, least_each: u64, most: u64) -> Result<u64, Stop> {
        let count = self.unsigned(8)?;
        self.end_of(count.saturating_mul(least_each))?;
        if count > most { Err(self.invalid("size")) } else { Ok(count) }
    }

    fn name(&mut self) -> Result<String, Stop> {
        let name = self.string()?;
        if name.len() > usize::from(u16::MAX) {
            return Err(self.invalid("successor's name"));
        }
        Ok(String::from_utf8_lossy(name).into_owned())
    }

    fn string(&mut self) -> Result<&'a [u8], Stop> {
        let length = self.unsigned(8)?;
        self.take(length)
    }

    fn unsigned(&mut self, width: u64) -> Result<u64, Stop> {
        let push = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        let bytes = self.take(width)?.iter();
        Ok(if self.big_endian { bytes.fold(0, push) } else { bytes.rev().fold(0, push) })
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8], Stop> {
        let end = self.end_of(length)?;
        let bytes = self.start.get(self.at as usize..end as usize).ok_or(Stop::Needs(end))?;
        self.at = end;
        Ok(bytes)
    }

    fn end_of(&self, length: u64) -> Result<u64, GgufError> {
        match self.at.saturating_add(length) {
            end if end > self.file_size => Err(GgufError::PastTheEnd(self.field.clone())),
            end if end > limits::GGUF_HEADER.get() => {
                Err(GgufError::PastTheLimit(self.field.clone()))
            }
            end => Ok(end),
        }
    }

    fn invalid(&self, what: &str) -> Stop {
        GgufError::Invalid(format!("the {what} of {}", self.field)).into()
    }
}

/// Checks that each tensor lies in the file. One of an unknown type reaches to the next.
fn sized(mut placed: Vec<(u64, TensorInfo)>, data: u64) -> Result<Vec<TensorInfo>, GgufError> {
    placed.sort_by_key(|(offset, _)| *offset);
    let mut next = data;
    for (offset, record) in placed.iter_mut().rev() {
        if record.kind.is_none() {
            record.bytes = Bytes::new(next.saturating_sub(*offset));
        }
        if Bytes::new(*offset) + record.bytes > Bytes::new(data) {
            return Err(GgufError::PastTheEnd(format!("tensor {}", record.name)));
        }
        next = *offset;
    }
    Ok(placed.into_iter().map(|(_, record)| record).collect())
}
