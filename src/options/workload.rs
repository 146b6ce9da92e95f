//! The options that say how much work to size, whatever the engine.

use std::str::FromStr;

use super::contexts::ContextList;
use super::{NamedOption, values};
use crate::limits;
use crate::text::{Pattern, pattern};
use crate::units::{Bytes, number_and_suffix};

pub(crate) const CONTEXT: NamedOption<ContextList> = NamedOption::new(
    "context",
    "LIST",
    "Tokens in each sequence: 8192, 8k or max, or a list",
    str::parse,
)
.short('c')
.aliases(&["ctx"])
.hidden_aliases(&["max-model-len", "max-length", "max-seq-length", "sequence-len", "cutoff-len"])
.list();

pub(crate) const BATCH: NamedOption<u64> = NamedOption::up_to::<{ limits::BATCH }>(
    "batch",
    "Sequences held at once; not llama.cpp's -b [default: 1]",
)
.aliases(&["users", "parallel"])
.hidden_aliases(&["per-device-train-batch-size"]);

pub(crate) const RESERVE: NamedOption<Reserve> = NamedOption::new(
    "reserve",
    "SIZE",
    "What other programs hold on each card: 2GB or 10%",
    str::parse,
);

pub(crate) const QUANT: NamedOption<Vec<String>> = NamedOption::new(
    "quant",
    "LIST",
    "Q4_K_M, bf16, awq, 4bit, native, 4.25bpw or all, or a list [default: the engine's usual ones]",
    values::names,
)
.short('q')
.hidden_aliases(&["quantization"])
.list();

/// The loader reads this model, and each engine that can use a draft lists the option as its own.
pub(crate) const DRAFT: NamedOption<String> = NamedOption::new(
    "draft",
    "MODEL",
    "A draft model for speculative decoding, a draft file of the repository, or mtp",
    values::text,
);

pub(crate) const DRAFT_TOKENS: NamedOption<u64> = NamedOption::up_to::<{ limits::DRAFT_TOKENS }>(
    "draft-tokens",
    "Tokens that --draft proposes in each step [default: 3]",
);
/// It is llama.cpp's own default too.
pub(crate) const DEFAULT_DRAFT_TOKENS: u64 = 3;

pub(crate) const REVISION: NamedOption<String> =
    NamedOption::new("revision", "REV", "A branch, tag or commit", values::text);
pub(crate) const MMPROJ: NamedOption<String> =
    NamedOption::new("mmproj", "FILE", "A projector to size with a local GGUF model", values::text)
        .local();
pub(crate) const RAM: NamedOption<Bytes> = NamedOption::new(
    "ram",
    "SIZE",
    "The RAM that is installed, which limits offloading: 32 or 32GB",
    installed_ram,
);

pub(crate) const RAM_BANDWIDTH: NamedOption<f64> = NamedOption::new(
    "ram-bandwidth",
    "GB/S",
    "The RAM's speed: 51.2, ddr4-3200 in two channels, or 8xddr5-4800 in eight [default: 64]",
    ram_bandwidth,
);

/// A larger number with no unit is more likely to be MiB.
const MOST_BARE_GIB: f64 = 2048.0;

fn installed_ram(text: &str) -> Result<Bytes, String> {
    match number_and_suffix(text) {
        Some((gib, unit)) if unit.is_empty() && gib <= MOST_BARE_GIB => {
            Ok(Bytes::gib(1).scaled(gib))
        }
        _ => text.parse(),
    }
}

/// A module's name has its megatransfers a second, and a channel moves eight bytes in each.
fn ram_bandwidth(text: &str) -> Result<f64, String> {
    static MODULE: Pattern =
        pattern!(r"(?i)^(?:([1-9]\d?) ?x ?)?(?:lp)?ddr[3-6]x?[-_ ]?([1-9]\d{2,4})$");
    let of_modules = MODULE.captures(text.trim()).and_then(|it| {
        let channels: f64 = it.get(1).map_or("2", |count| count.as_str()).parse().ok()?;
        Some(channels * 8.0 * it[2].parse::<f64>().ok()? / 1000.0)
    });
    of_modules.or(values::between(text, 0.1..=100_000.0).ok()).ok_or_else(|| {
        "write GB/s from 0.1 to 100000, or a kind of memory such as ddr5-6000".into()
    })
}

/// The memory that other programs hold on each GPU.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reserve {
    Size(Bytes),
    Share(f64),
}

impl FromStr for Reserve {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match number_and_suffix(text) {
            Some((percent, suffix)) if suffix == "%" && percent < 100.0 => {
                Ok(Self::Share(percent / 100.0))
            }
            Some((_, suffix)) if suffix == "%" => Err("a share is under 100%".into()),
            _ => text.parse().map(Self::Size),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_modules_name_gives_the_bandwidth_that_jedec_states_for_it() {
        // PC4-25600 and PC5-38400 are 25.6 and 38.4 GB/s in each channel.
        for (text, right) in [("DDR4-3200", 51.2), ("1x ddr4 3200", 25.6), ("8xddr5-4800", 307.2)] {
            assert_eq!(ram_bandwidth(text), Ok(right), "{text}");
        }
        assert!(["ddr4", "0xddr4-3200", "ddr4-0"].iter().all(|it| ram_bandwidth(it).is_err()));
    }

    #[test]
    fn ram_with_no_unit_is_in_gib_unless_it_looks_like_mib() {
        assert_eq!(installed_ram("32"), Ok(Bytes::gib(32)));
        assert!(installed_ram("32768").is_err());
    }
}
