//! Options whose meaning several engines share.

use strum::VariantArray;

use super::cache_type::CacheType;
use crate::options::{NamedOption, values};
use crate::units::Tokens;

pub(crate) const KV_TYPE: NamedOption<CacheType> = NamedOption::new(
    "kv-type",
    "TYPE",
    "The cache's type: f16, bf16, fp8, q8_0, q4_0, ...",
    cache_type,
)
.hidden_aliases(&["kv-cache-dtype"]);

/// Each engine reads the text in its own way, through `Capabilities::check_version`.
pub(crate) const ENGINE_VERSION: NamedOption<String> = NamedOption::new(
    "engine-version",
    "VERSION",
    "An older release or build, where its figures differ [default: the current one]",
    values::text,
);

pub(crate) const AVERAGE_CONTEXT: NamedOption<Tokens> = NamedOption::new(
    "average-context",
    "TOKENS",
    "Tokens in a typical sequence, where --context is the longest [default: --context]",
    str::parse,
);

pub(crate) fn cache_type(text: &str) -> Result<CacheType, String> {
    let known = CacheType::VARIANTS.iter().map(CacheType::to_string);
    text.parse().map_err(|_| format!("the types are {}", known.collect::<Vec<_>>().join(", ")))
}
