//! Quantizations: their names, and the size that each gives each tensor.

mod format;
mod recipe;

use std::fmt;

pub(crate) use self::format::Format;
pub(crate) use self::recipe::{Converted, Recipe};
pub(crate) use crate::format::ggml::GgmlType;
use crate::units::{Bytes, number_and_suffix};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Quant {
    /// As `llama-quantize` would make it.
    Recipe(Recipe),
    /// A repository's own GGUF file: its index in the model, and its name.
    File(usize, String),
    Format(Format),
    Bits(BitsPerWeight),
}

impl fmt::Display for Quant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recipe(recipe) => recipe.fmt(f),
            Self::File(_, name) => name.fmt(f),
            Self::Format(format) => format.fmt(f),
            Self::Bits(bits) => write!(f, "{}bpw", bits.0),
        }
    }
}

/// A size for formats that this program does not know, such as EXL3's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BitsPerWeight(f64);

impl BitsPerWeight {
    /// `4.25bpw`
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let (bits, suffix) = number_and_suffix(name)?;
        (suffix == "bpw" && (1.0..=32.0).contains(&bits)).then_some(Self(bits))
    }

    pub(crate) fn bytes(self, elements: u64) -> Bytes {
        Bytes::rounded(elements as f64 * self.0 / 8.0)
    }
}

impl Quant {
    pub(crate) fn format(&self) -> Option<Format> {
        if let Self::Format(format) = self { Some(*format) } else { None }
    }
}
