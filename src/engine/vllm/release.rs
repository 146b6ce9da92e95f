//! What changed between vLLM's releases (`config/cache.py`, `engine/arg_utils.py`, `v1/worker/`).

use std::fmt;
use std::str::FromStr;

use super::launch::Scheduler;
use crate::hardware::Gpu;
use crate::model::Model;
use crate::units::{Bytes, Tokens};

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
    pub(super) const LAST_WITH_BITSANDBYTES: Self = Self(0, 27);
    pub(super) const LAST_PROFILED: Self = Self(0, 33);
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

    /// The defaults of `vllm serve`, before the model and the context bear on them.
    pub(super) fn usual_scheduler(self, gpu: &Gpu) -> Scheduler {
        // The A100 and the GB10 are large, and were found too slow for large batches.
        let is_slow = match gpu.compute_capability {
            Some(8.0) => self >= Self(0, 9),
            Some(12.1) => self >= Self(0, 33),
            _ => false,
        };
        match gpu.capacity {
            size if size >= Bytes::gib(160) && self >= Self(0, 28) => {
                Scheduler { tokens: 16384, sequences: 1024 }
            }
            size if size >= Bytes::gib(70) && !is_slow => Scheduler::H100,
            _ => Scheduler { tokens: 2048, sequences: 256 },
        }
    }

    /// The whole contexts that sparse attention's workspace has room for.
    pub(super) fn sparse_workspace_contexts(self, context: Tokens) -> u64 {
        match self {
            Self(0, ..13) => 0,
            _ if self >= Self(0, 32) && context > Tokens::new(256 << 10) => 2,
            _ => 5,
        }
    }

    /// Whether prefix caching saves a recurrent state from within a prompt's step.
    pub(super) fn checkpoints_states(self) -> bool {
        self >= Self(0, 33)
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
    pub(super) fn caches_recurrent_prefixes(self, model: &Model) -> bool {
        self >= Self(0, 28) && model.attentions().next().is_some()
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

    pub(super) fn has_bitsandbytes(self) -> bool {
        self <= Self::LAST_WITH_BITSANDBYTES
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::Catalog;

    #[test]
    fn each_release_has_the_defaults_of_its_own_source() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/vllm-releases.jsonl");
        let (rows, catalog) = (std::fs::read_to_string(path).unwrap(), Catalog::built_in());
        let mut last = Release::OLDEST;
        for line in rows.lines() {
            let row: serde_json::Value = serde_json::from_str(line).unwrap();
            last = row["release"].as_str().unwrap().parse().unwrap();
            assert_eq!(row["has_bitsandbytes"], last.has_bitsandbytes(), "{last}");
            for (name, right) in row["tokens_and_sequences"].as_object().unwrap() {
                let usual = last.usual_scheduler(&catalog.rig(name).unwrap().gpus[0]);
                assert_eq!(
                    *right,
                    serde_json::json!([usual.tokens, usual.sequences]),
                    "{last} {name}"
                );
            }
        }
        assert_eq!(last, Release::MODELLED);
    }
}
