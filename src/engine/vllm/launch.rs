//! The settings that vLLM is started with, and their defaults on each GPU.

use crate::engine::serving::Layout;
use crate::hardware::Gpu;
use crate::units::{Bytes, Tokens};

/// How vLLM is started.
#[derive(Clone, Copy, Debug)]
pub(super) struct VllmLaunch {
    pub context: Tokens,
    pub layout: Layout,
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

    /// The defaults of `vllm serve`, before the model and the context bear on them.
    pub(super) fn usual_on(gpu: &Gpu) -> Self {
        // The A100 and the GB10 are large, and too slow for large batches.
        let is_slow = gpu.compute_capability.is_some_and(|it| it == 8.0 || it == 12.1);
        match gpu.capacity {
            size if size >= Bytes::gib(160) => Self { tokens: 16384, sequences: 1024 },
            size if size >= Bytes::gib(70) && !is_slow => Self::H100,
            _ => Self { tokens: 2048, sequences: 256 },
        }
    }

    /// The tokens that vLLM takes when only `sequences` is stated.
    pub(super) fn default_tokens(self, sequences: u64, context: Tokens) -> u64 {
        self.tokens.min(sequences * context.get())
    }
}
