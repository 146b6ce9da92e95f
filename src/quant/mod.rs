//! Quantizations: their names, and the size that each gives each tensor.

mod format;
pub(crate) mod quality;
mod recipe;

use std::fmt;

pub(crate) use self::format::{WeightFormat, nf4_bytes};
pub(crate) use self::recipe::{Converted, Recipe};
pub(crate) use crate::format::ggml::GgmlType;
use crate::units::{Bytes, number_and_suffix};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Quant {
    /// As `llama-quantize` would make it.
    Recipe(Recipe),
    /// A repository's own GGUF file: its index in the model, and its name.
    File(usize, String),
    Format(WeightFormat),
    Bits(BitsPerWeight),
    /// A format that one engine alone has and sizes: its name, and its width with its scales.
    Named(&'static str, BitsPerWeight),
}

impl fmt::Display for Quant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recipe(recipe) => recipe.fmt(f),
            Self::File(_, name) => name.fmt(f),
            Self::Named(name, _) => name.fmt(f),
            Self::Format(format) => format.fmt(f),
            Self::Bits(bits) => write!(f, "{}bpw", bits.0),
        }
    }
}

/// A size for formats that this program does not know, such as EXL3's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BitsPerWeight(f64);

impl BitsPerWeight {
    pub(crate) const fn new(bits: f64) -> Self {
        Self(bits)
    }

    pub(crate) fn get(self) -> f64 {
        self.0
    }

    /// `4.25bpw`
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let (bits, suffix) = number_and_suffix(name)?;
        if suffix == "bpw" && (1.0..=32.0).contains(&bits) { Some(Self(bits)) } else { None }
    }

    pub(crate) fn bytes(self, elements: u64) -> Bytes {
        Bytes::rounded(elements as f64 * self.0 / 8.0)
    }
}

impl Quant {
    /// The checkpoint as it is stored.
    pub(crate) const NATIVE: Self = Self::Format(WeightFormat::Native);

    /// Its size with its scales, if that is all that is known of it.
    pub(crate) fn bits(&self) -> Option<f64> {
        if let Self::Bits(bits) = self { Some(bits.0) } else { None }
    }

    pub(crate) fn is_mxfp4(&self) -> bool {
        self.to_string().to_uppercase().starts_with("MXFP4")
    }

    pub(crate) fn format(&self) -> Option<WeightFormat> {
        if let Self::Format(format) = self { Some(*format) } else { None }
    }
}
