//! What changed between vLLM's releases (`config/cache.py`, `engine/arg_utils.py`, `v1/worker/`).

use std::fmt;
use std::str::FromStr;

/// Patch releases change no default, so only the first two numbers count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Release(u32, u32);

/// How the KV pool is sized.
#[derive(PartialEq)]
pub(super) enum PoolRule {
    /// What a profiling run leaves of the budget.
    Profiled,
    ProfiledWithGraphs,
    /// What is free after warm-up, less a margin.
    Extensible,
}

impl Release {
    pub(super) const MODELLED: Self = Self(0, 36);
    /// The first release whose default engine is V1.
    const OLDEST: Self = Self(0, 8);

    pub(super) fn sizing(self) -> PoolRule {
        match self {
            Self(0, ..21) => PoolRule::Profiled,
            Self(0, 21..34) => PoolRule::ProfiledWithGraphs,
            _ => PoolRule::Extensible,
        }
    }

    pub(super) fn default_utilization(self) -> f64 {
        match self {
            Self(0, ..20) => 0.9,
            Self(0, 20..34) => 0.92,
            _ => 1.0,
        }
    }

    pub(super) fn block_tokens(self) -> u64 {
        if self < Self(0, 34) { 16 } else { 64 }
    }

    /// What sampling holds for each sequence and vocabulary entry, from the logs of both eras.
    pub(super) fn sampler_bytes(self) -> u64 {
        if self < Self(0, 17) { 39 } else { 15 }
    }

    /// Whether a sliding layer keeps only its window, and not every token.
    pub(super) fn frees_past_the_window(self) -> bool {
        self >= Self(0, 9)
    }

    /// The batches whose tokens a sliding layer must have room for, beside its window.
    pub(super) fn batches_in_flight(self, stages: usize) -> u64 {
        if self < Self(0, 26) { 1 } else { stages as u64 + 1 }
    }

    /// Whether prefix caching is on by default for a model with recurrent layers.
    pub(super) fn caches_recurrent_prefixes(self) -> bool {
        self >= Self(0, 28)
    }

    /// Whether a checkpoint's own cache type applies when none is stated.
    pub(super) fn follows_declared_cache(self) -> bool {
        self >= Self(0, 13)
    }

    /// The oldest GPUs that the published wheel has kernels for.
    pub(super) fn least_capability(self) -> f64 {
        if self < Self(0, 20) { 7.0 } else { 7.5 }
    }

    /// The narrowest slice of a block-FP8 expert. Recent releases cut its blocks of 128 anew.
    pub(super) fn fp8_expert_block(self) -> u64 {
        if self < Self(0, 35) { 128 } else { 32 }
    }

    /// Whether the limit on `--max-model-len` grows by the factor of this type of rope scaling.
    pub(super) fn lifts_limit_under(self, rope_type: Option<&str>) -> bool {
        match rope_type {
            Some("su" | "longrope" | "llama3") => false,
            Some("yarn" | "deepseek_yarn" | "deepseek_llama_scaling") => self < Self(0, 30),
            Some("proportional") => self < Self(0, 36),
            _ => true,
        }
    }

    /// The first release with this architecture and the last, where it has not been in all of them.
    pub(super) fn first_and_last_with(architecture: &str) -> (Option<Self>, Option<Self>) {
        let mut rows = include_str!("architectures.txt").lines().map(|row| row.split(' '));
        let row = rows.find_map(|mut row| (row.next() == Some(architecture)).then_some(row));
        let mut releases = row.into_iter().flatten().map(|release| release.parse().ok());
        (releases.next().flatten(), releases.next().flatten())
    }

    pub(super) fn has_bitsandbytes(self) -> bool {
        self <= Self(0, 20)
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let version = text.trim().trim_start_matches('v');
        let mut numbers = version.split(|c: char| !c.is_ascii_digit()).map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) if Self(major, minor) >= Self::OLDEST => {
                Ok(Self(major, minor))
            }
            _ => Err(format!("write a vLLM release from {} on, such as 0.19.0", Self::OLDEST)),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}
