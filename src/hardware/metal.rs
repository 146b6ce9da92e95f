//! How much of a Mac's memory its GPU may use: Metal's `recommendedMaxWorkingSetSize`.

use std::str::FromStr;

use crate::units::Bytes;

/// For each size of RAM in GiB and those above it, the GPU's share before macOS 26 and since.
/// Apple publishes no rule, so these come from the limits that llama.cpp and MLX print in logs.
const SHARES: [(u64, f64, f64); 7] = [
    (0, 2.0 / 3.0, 2.0 / 3.0),
    (16, 2.0 / 3.0, 0.74),
    (32, 2.0 / 3.0, 0.78),
    (36, 0.75, 0.78),
    (64, 0.75, 0.81),
    (128, 0.75, 0.84),
    (256, 0.75, 0.87),
];
/// The most that macOS keeps for itself, however large the RAM.
const MOST_KEPT_BY_MACOS: Bytes = Bytes::gib(48);

/// A major version of macOS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Macos(u32);

impl Macos {
    /// The release that raised the limits. Later ones have kept them.
    pub(super) const TAHOE: Self = Self(26);
}

impl FromStr for Macos {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let major = match text.as_str() {
            "ventura" => "13",
            "sonoma" => "14",
            "sequoia" => "15",
            "tahoe" => "26",
            number => number.split('.').next().unwrap_or_default(),
        };
        match major.parse() {
            Ok(major @ (11..=15 | 26..=99)) => Ok(Self(major)),
            _ => Err("write a version of macOS: 11 to 15, or 26 and later".into()),
        }
    }
}

/// The limit on a Mac whose `iogpu.wired_limit_mb` has not been set.
pub(super) fn default_limit(ram: Bytes, macos: Macos) -> Bytes {
    let row = SHARES.iter().rfind(|(from, ..)| ram >= Bytes::gib(*from));
    let (_, earlier, current) = row.unwrap_or(&SHARES[0]);
    let share = if macos >= Macos::TAHOE { current } else { earlier };
    ram.scaled(*share).max(ram - MOST_KEPT_BY_MACOS)
}
