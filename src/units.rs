//! Quantities with a unit, and how people type them.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most parameters that a model may have, so that no sum over its tensors overflows.
pub(crate) const MAX_PARAMETERS: u64 = 1_000_000_000_000_000;

/// An amount of memory.
// A result too large for 64 bits becomes `TOO_LARGE` and stays so, like an infinity. Formulas
// thus read plainly, and one check before reporting refuses every overflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, JsonSchema, Deserialize)]
#[serde(transparent)]
pub struct Bytes(u64);

impl Bytes {
    pub(crate) const ZERO: Self = Self(0);
    pub(crate) const TOO_LARGE: Self = Self(u64::MAX);
    /// The largest size that is accepted as input.
    pub(crate) const MAX_INPUT: Self = Self::gib(1 << 20);

    pub(crate) const fn new(bytes: u64) -> Self {
        Self(bytes)
    }

    pub(crate) const fn mib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 20))
    }

    pub(crate) const fn gib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 30))
    }

    pub(crate) fn product(factors: &[u64]) -> Self {
        factors.iter().fold(Self(1), |product, &factor| product * factor)
    }

    /// The nearest whole amount; the cast saturates.
    pub(crate) fn rounded(bytes: f64) -> Self {
        Self(bytes.round() as u64)
    }

    /// The number of bytes.
    pub const fn get(self) -> u64 {
        self.0
    }

    pub(crate) fn as_f64(self) -> f64 {
        self.0 as f64
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        self.unless_too_large(Self::rounded(self.as_f64() * factor))
    }

    fn unless_too_large(self, result: Self) -> Self {
        if self == Self::TOO_LARGE { self } else { result }
    }
}

impl Add for Bytes {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Bytes {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Stops at zero.
impl Sub for Bytes {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.unless_too_large(Self(self.0.saturating_sub(other.0)))
    }
}

impl Mul<u64> for Bytes {
    type Output = Self;
    fn mul(self, factor: u64) -> Self {
        Self(self.0.saturating_mul(factor))
    }
}

impl Div<u64> for Bytes {
    type Output = Self;
    fn div(self, parts: u64) -> Self {
        self.unless_too_large(self.0.checked_div(parts).map_or(Self::TOO_LARGE, Self))
    }
}

impl Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of = |unit: Self| self.as_f64() / unit.as_f64();
        match self.0 {
            0..1024 => write!(f, "{} bytes", self.0),
            1024..0x10_0000 => write!(f, "{:.1} KiB", of(Self(1024))),
            0x10_0000..0x4000_0000 => write!(f, "{:.0} MiB", of(Self::mib(1))),
            _ => write!(f, "{:.1} GiB", of(Self::gib(1))),
        }
    }
}

/// A typed size is binary whatever its spelling, as on the box of a card.
impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unreadable = || "write a size with its unit, such as 24GB or 512MiB".to_owned();
        let (number, suffix) = number_and_suffix(text).ok_or_else(unreadable)?;
        let unit = match suffix.as_str() {
            "" if number == 0.0 => Self::ZERO,
            "m" | "mb" | "mib" => Self::mib(1),
            "g" | "gb" | "gib" => Self::gib(1),
            "t" | "tb" | "tib" => Self::gib(1024),
            _ => return Err(unreadable()),
        };
        let size = unit.scaled(number);
        if size > Self::MAX_INPUT {
            return Err(format!("the limit is {}", Self::MAX_INPUT));
        }
        Ok(size)
    }
}

/// A length of text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Tokens(u64);

impl Tokens {
    /// The longest context that is accepted as input.
    pub(crate) const MAX_INPUT: u64 = 1 << 31;

    pub(crate) const fn new(tokens: u64) -> Self {
        Self(tokens)
    }

    /// The number of tokens.
    pub const fn get(self) -> u64 {
        self.0
    }
}

impl Tokens {
    /// Rounded down to a whole K, where that loses little.
    pub(crate) fn in_whole_k(self) -> Self {
        if self.0 < 4096 { self } else { Self(self.0 / 1024 * 1024) }
    }
}

/// Exact, so that it can be typed back: `8K` or `8000`.
impl fmt::Display for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0 => f.write_str("0"),
            n if n.is_multiple_of(1 << 20) => write!(f, "{}M", n >> 20),
            n if n.is_multiple_of(1 << 10) => write!(f, "{}K", n >> 10),
            n => write!(f, "{n}"),
        }
    }
}

impl FromStr for Tokens {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let units = [("", 1.0), ("k", 1024.0), ("m", 1024.0 * 1024.0)];
        match counted(text, &units) {
            Some(tokens @ 1..=Self::MAX_INPUT) => Ok(Self(tokens)),
            _ => Err("a context is from 1 to 2^31 tokens, such as 8192, 8k or max".to_owned()),
        }
    }
}

/// A parameter count as people write it: `7B`, `135M`, `8.03b`.
pub(crate) fn parse_parameters(text: &str) -> Result<u64, String> {
    let units = [("", 1.0), ("k", 1e3), ("m", 1e6), ("b", 1e9), ("t", 1e12)];
    match counted(text, &units) {
        Some(count @ 1000..=MAX_PARAMETERS) => Ok(count),
        _ => Err("write a count from 1K to 1000T, such as 7B or 135M".to_owned()),
    }
}

fn counted(text: &str, units: &[(&str, f64)]) -> Option<u64> {
    let (number, suffix) = number_and_suffix(text)?;
    let (_, factor) = units.iter().find(|(name, _)| *name == suffix)?;
    (*factor > 1.0 || number.fract() == 0.0).then(|| (number * factor).round() as u64)
}

/// Splits `1.5 GB` into 1.5 and `gb`. The number is finite and not negative.
pub(crate) fn number_and_suffix(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let number: f64 = text[..end].parse().ok()?;
    number.is_finite().then(|| (number, text[end..].trim().to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_sizes_are_binary_in_every_spelling() {
        for text in ["24GB", "24 GiB", "24g", "24576MB"] {
            assert_eq!(text.parse(), Ok(Bytes(25_769_803_776)), "{text}");
        }
        for text in ["24", "-1GB", "GB", "1e9GB", "99999999TB"] {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
    }

    #[test]
    fn an_overflow_survives_later_arithmetic() {
        let overflowed = Bytes::product(&[1 << 40, 1 << 40]);
        assert_eq!(((overflowed - Bytes::gib(1)) / 8).scaled(0.5), Bytes::TOO_LARGE);
    }

    #[test]
    fn contexts_count_in_1024s_and_parameters_in_1000s() {
        assert_eq!("8K".parse(), Ok(Tokens(8192)));
        assert_eq!(parse_parameters("8.03b"), Ok(8_030_000_000));
        assert!("0".parse::<Tokens>().is_err());
        assert!("1.5".parse::<Tokens>().is_err());
    }
}
