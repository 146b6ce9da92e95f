//! The options that say how much work to size, whatever the engine.

use std::str::FromStr;

use super::contexts::ContextList;
use super::{NamedOption, values};
use crate::limits;
use crate::units::{Bytes, number_and_suffix};

pub(crate) const CONTEXT: NamedOption<ContextList> = NamedOption::new(
    "context",
    "LIST",
    "Tokens in each sequence: 8192, 8k or max, or a list",
    str::parse,
)
.short('c')
.aliases(&["ctx"])
.hidden_aliases(&["max-model-len"])
.list();

pub(crate) const BATCH: NamedOption<u64> = NamedOption::up_to::<{ limits::BATCH }>(
    "batch",
    "Sequences held at once; not llama.cpp's -b [default: 1]",
)
.aliases(&["users", "parallel"]);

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
    "The RAM that is installed, which limits offloading",
    str::parse,
);

pub(crate) const RAM_BANDWIDTH: NamedOption<f64> =
    NamedOption::new("ram-bandwidth", "GB/S", "The RAM's speed [default: 64]", |text| {
        values::between(text, 0.1..=100_000.0)
    });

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
