//! Sizes in the unit that the reader chose.

use crate::text;
use crate::units::Bytes;

/// The unit that sizes are shown in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[derive(strum::EnumString, strum::VariantNames, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Unit {
    /// 2^30 bytes.
    #[default]
    Gib,
    /// 2^20 bytes.
    Mib,
    /// 10^9 bytes.
    Gb,
}

impl Unit {
    pub(crate) fn symbol(self) -> &'static str {
        match self {
            Self::Gib => "GiB",
            Self::Mib => "MiB",
            Self::Gb => "GB",
        }
    }

    pub(super) fn of(self, size: Bytes) -> f64 {
        size.as_f64()
            / match self {
                Self::Gib => Bytes::gib(1).as_f64(),
                Self::Mib => Bytes::mib(1).as_f64(),
                Self::Gb => 1e9,
            }
    }

    /// To three digits at least, without the symbol.
    pub(crate) fn figure(self, size: Bytes) -> String {
        match self.of(size) {
            value if self == Self::Mib => text::grouped(value.round() as u64),
            value if value < 9.995 => format!("{value:.2}"),
            value if value < 99.95 => format!("{value:.1}"),
            value => text::grouped(value.round() as u64),
        }
    }

    pub(crate) fn size(self, size: Bytes) -> String {
        match self.of(size) {
            // Two decimals would make nothing of it.
            value if self != Self::Mib && value < 0.095 && size > Bytes::ZERO => {
                Self::Mib.size(size)
            }
            _ => format!("{} {}", self.figure(size), self.symbol()),
        }
    }
}
