//! The settings that vLLM is started with.

use crate::engine::serving::Layout;
use crate::engine::serving::gpus::Generation;
use crate::units::{Bytes, Tokens};

/// How vLLM is started.
#[derive(Clone, Copy, Debug)]
pub(super) struct VllmLaunch {
    pub context: Tokens,
    pub layout: Layout,
    pub generation: Generation,
    /// Of each GPU's layer weights.
    pub offload: Bytes,
    pub scheduler: Scheduler,
    /// The GPU's defaults, which the command need not state.
    pub usual: Scheduler,
}

/// `--max-num-batched-tokens` and `--max-num-seqs`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scheduler {
    pub tokens: u64,
    pub sequences: u64,
}

impl Scheduler {
    pub(super) const H100: Self = Self { tokens: 8192, sequences: 1024 };

    /// The tokens that vLLM takes when only `sequences` is stated.
    pub(super) fn default_tokens(self, sequences: u64, context: Tokens) -> u64 {
        self.tokens.min(sequences * context.get())
    }
}
