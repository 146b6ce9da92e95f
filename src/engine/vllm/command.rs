//! The `vllm serve` command for a launch: the context, and what differs from vLLM's defaults.

use serde_json::json;

use super::launch::VllmLaunch;
use super::server::{DEFAULT_LORA_RANK, LORA_RANKS, VllmServer};
use crate::engine::CacheType;
use crate::engine::serving::parse::ADAPTER_PREFIX;
use crate::engine::serving::{Checkpoint, Draft, unless_default};
use crate::model::DraftKind;
use crate::placement::Machine;
use crate::shell::Run;
use crate::units::Bytes;

impl VllmServer<'_> {
    pub(super) fn command(&self, launch: &VllmLaunch, machine: &Machine) -> String {
        let (setup, settings) = (&self.setup, &self.settings);
        let VllmLaunch { context, layout, scheduler, usual, .. } = *launch;
        let mut command = setup.command("vllm serve", layout, machine);
        setup.checkpoint.name_in(&mut command, setup.model);
        self.add_adapter(&mut command);

        let cache_type = match setup.cache_type {
            kind if kind == setup.default_cache_type => None,
            CacheType::Fp8 => Some("fp8"),
            _ => Some(setup.checkpoint.compute_type_name()),
        };
        // A stated 1 is refused where the cache cannot be extensible, as under WSL 2, while the
        // default falls back by itself.
        let utilization = settings
            .utilization
            .and_then(|it| unless_default(it, settings.pool_release().default_utilization()));
        let sequences = unless_default(scheduler.sequences, usual.sequences.min(scheduler.tokens));
        let default_tokens = usual.default_tokens(sequences.unwrap_or(usual.sequences), context);
        let offload_gib = launch.offload.as_f64() / Bytes::gib(1).as_f64();
        command
            .option("--max-model-len", context.get())
            .optional("--dtype", setup.checkpoint.dtype_flag())
            .optional("--kv-cache-dtype", cache_type)
            .optional("--tensor-parallel-size", unless_default(layout.tensor, 1))
            .optional("--pipeline-parallel-size", unless_default(layout.pipeline, 1))
            .optional("--data-parallel-size", unless_default(layout.data, 1))
            .switch("--enable-expert-parallel", layout.expert)
            .optional(
                "--decode-context-parallel-size",
                unless_default(settings.decode_context_parallel, 1),
            )
            .optional("--max-num-seqs", sequences)
            .optional("--max-num-batched-tokens", unless_default(scheduler.tokens, default_tokens))
            .optional("--gpu-memory-utilization", utilization)
            .optional("--kv-cache-memory-bytes", settings.kv_cache_memory.map(Bytes::get))
            .optional("--cpu-offload-gb", unless_default(offload_gib, 0.0))
            .switch("--enforce-eager", settings.enforce_eager)
            .switch("--language-model-only", settings.language_model_only)
            .switch("--no-enable-prefix-caching", !setup.has_prefix_caching)
            .switch("--enable-prefix-caching", settings.serving.prefix_caching == Some(true))
            .optional("--block-size", settings.block_size)
            .switch("--no-enable-chunked-prefill", !settings.chunks_prefill)
            .optional("--speculative-config", setup.draft.as_ref().map(speculative_config));
        setup.shell.command(&command)
    }

    fn add_adapter(&self, command: &mut Run) {
        let model = self.setup.model;
        let Some(rank) = Checkpoint::adapter_rank(model) else { return };
        let most = LORA_RANKS.into_iter().find(|&most| most >= rank.max(DEFAULT_LORA_RANK));
        let most = most.and_then(|most| unless_default(most, DEFAULT_LORA_RANK));
        let module = format!("{ADAPTER_PREFIX}{}", model.origin.id);
        command
            .word("--enable-lora")
            .option("--lora-modules", module)
            .optional("--max-lora-rank", most);
    }
}

fn speculative_config(draft: &Draft) -> String {
    let method = match draft.method {
        DraftKind::Mtp => "mtp",
        DraftKind::Eagle => "eagle",
        DraftKind::Eagle3 => "eagle3",
        DraftKind::DFlash => "dflash",
        DraftKind::Model => "draft_model",
    };
    let mut config = json!({ "method": method, "num_speculative_tokens": draft.tokens });
    if let Some(name) = &draft.name {
        config["model"] = json!(name);
    }
    if draft.is_quantized_on_load {
        config["quantization"] = json!("fp8");
    }
    config.to_string()
}
