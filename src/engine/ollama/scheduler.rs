//! What Ollama decides before it starts llama-server: the context, the GPUs and the batch size.
//!
//! The rules are those of `server/routes.go` and `server/sched.go` in Ollama 0.32.15.

use std::cmp::Reverse;

use crate::engine::llama_cpp::model::RUNTIME;
use crate::hardware::{Gpu, Vendor};
use crate::model::{Model, Task};
use crate::placement::GpuBudget;
use crate::units::{Bytes, Tokens};

/// The default context, from each total of the GPUs' memory upwards.
const CONTEXT_TIERS: [(Bytes, u64); 2] = [(Bytes::gib(47), 262_144), (Bytes::gib(23), 32_768)];
const SMALLEST_DEFAULT_CONTEXT: u64 = 4096;
/// Ollama takes a model to fit if its guess is at most this share of the free memory.
const USABLE_SHARE: f64 = 0.8;
const DEFAULT_BATCH: u64 = 512;
const EMBEDDING_BATCH: u64 = 2048;
const LARGER_BATCHES: [LargerBatch; 2] = [
    LargerBatch { size: 2048, past_tokens: 32_768, most_share: 0.6, surcharge: Bytes::gib(2) },
    LargerBatch { size: 1024, past_tokens: 4096, most_share: 0.75, surcharge: Bytes::mib(768) },
];
/// The starts of the names of the architectures that get one sequence, whatever is set.
const SINGLE_SEQUENCE: [&str; 6] =
    ["mllama", "qwen3vl", "qwen35", "qwen3next", "lfm2", "nemotron_h"];

/// A batch size that is taken for a long context, if there is room for it.
struct LargerBatch {
    size: u64,
    past_tokens: u64,
    most_share: f64,
    surcharge: Bytes,
}

/// The context of a server with no `OLLAMA_CONTEXT_LENGTH`. What is free makes no difference.
pub(super) fn context_by_memory(budgets: &[GpuBudget]) -> Tokens {
    let total: Bytes = budgets.iter().map(|budget| budget.gpu.capacity).sum();
    let tier = CONTEXT_TIERS.iter().find(|(least, _)| total >= *least);
    Tokens::new(tier.map_or(SMALLEST_DEFAULT_CONTEXT, |(_, tokens)| *tokens))
}

/// Ollama cuts any context to the length that the model was trained for.
pub(super) fn within_limit(model: &Model, context: Tokens) -> Tokens {
    model.dims.max_context.map_or(context, |limit| limit.min(context))
}

pub(super) fn is_embedder(model: &Model) -> bool {
    model.task != Task::Generation
}

pub(super) fn runs_one_sequence(model: &Model) -> bool {
    let architecture = model.gguf_architecture.as_ref().map_or("", |it| it.name());
    is_embedder(model) || SINGLE_SEQUENCE.iter().any(|start| architecture.starts_with(start))
}

/// The KV cache for each token in Ollama's own rough guess (`PredictServerVRAM`), which knows
/// nothing of sliding windows, head sizes or cache types.
pub(super) fn guessed_cache_per_token(model: &Model) -> Bytes {
    let heads = model.attentions().map(|attention| attention.heads).max().unwrap_or(0);
    // A recurrent layer has no KV heads, and Ollama then counts one.
    let kv_heads = model.layers.iter().map(|layer| match layer.attention {
        Some(attention) if attention.latent.is_none() => attention.kv_heads,
        _ => 1,
    });
    let head_size = model.dims.hidden.checked_div(heads).unwrap_or(0);
    Bytes::product(&[4, model.layers.len() as u64, kv_heads.min().unwrap_or(1), head_size])
}

/// What Ollama finds free on a GPU once the GPU's runtime has started.
pub(super) fn free_memory(budget: &GpuBudget) -> Bytes {
    budget.free() - RUNTIME
}

/// The indices of the GPUs that get the model: the freest one if the guess fits it, and otherwise
/// all of the vendor that has the most free memory.
pub(super) fn choose_gpus(budgets: &[GpuBudget], guess: Bytes, spreads: bool) -> Vec<usize> {
    let gpus = || (0..budgets.len()).filter(|&index| !budgets[index].gpu.is_cpu());
    let free = |index: usize| free_memory(&budgets[index]);
    let freest = gpus().min_by_key(|&index| Reverse(free(index)));
    if let Some(index) = freest
        && !spreads
        && guess <= free(index).scaled(USABLE_SHARE)
    {
        return vec![index];
    }
    // A GPU that was given by its size alone is taken to work with any other.
    let of_vendor =
        |vendor| gpus().filter(move |&it| budgets[it].gpu.vendor.is_none_or(|own| own == vendor));
    let groups = [Vendor::Nvidia, Vendor::Amd, Vendor::Apple, Vendor::Intel].map(of_vendor);
    let best =
        groups.into_iter().min_by_key(|group| Reverse(group.clone().map(free).sum::<Bytes>()));
    best.into_iter().flatten().collect()
}

/// `ml/device.go`.
pub(super) fn supports_flash_attention(gpu: &Gpu) -> bool {
    gpu.vendor != Some(Vendor::Nvidia) || gpu.compute_capability.is_none_or(|it| it >= 6.0)
}

/// `num_batch`, which is both `-b` and `-ub`. `tokens` is the context of all sequences together.
pub(super) fn batch_size(
    model: &Model,
    tokens: u64,
    guess: Bytes,
    gpus: &[GpuBudget],
    flash_attention: bool,
) -> u64 {
    if is_embedder(model) {
        return EMBEDDING_BATCH.min(tokens);
    }
    let mut on_cuda = gpus.iter().filter(|it| it.gpu.vendor == Some(Vendor::Nvidia)).peekable();
    if !flash_attention && on_cuda.peek().is_some() {
        let is_cramped = tokens > 4096 && on_cuda.any(|it| free_memory(it) <= Bytes::gib(8));
        return if is_cramped { DEFAULT_BATCH / 2 } else { DEFAULT_BATCH };
    }
    let free: Bytes = gpus.iter().map(free_memory).sum();
    let has_room = |batch: &LargerBatch| {
        gpus.is_empty()
            || (guess <= free.scaled(batch.most_share)
                && guess + batch.surcharge <= free.scaled(USABLE_SHARE))
    };
    let larger = LARGER_BATCHES.iter().find(|batch| tokens > batch.past_tokens && has_room(batch));
    larger.map_or(DEFAULT_BATCH, |batch| batch.size)
}
