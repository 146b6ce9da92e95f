//! The `sglang serve` command for a launch: the context, and what differs from SGLang's defaults.

use super::place::SglangLaunch;
use super::server::SglangServer;
use crate::engine::CacheType;
use crate::engine::serving::parse::ADAPTER_PREFIX;
use crate::engine::serving::{Attempt, Checkpoint, Draft, torch_name, unless_default};
use crate::model::{DraftKind, Task};
use crate::placement::Machine;
use crate::shell::Run;
use crate::units::Tokens;

impl SglangServer<'_> {
    pub(super) fn command(
        &self,
        checkpoint: &Checkpoint,
        context: Tokens,
        attempt: &Attempt<SglangLaunch>,
        machine: &Machine,
    ) -> String {
        let (setup, settings, layout, launch) =
            (&self.setup, &self.settings, attempt.layout, attempt.launch);
        let mut command = setup.command(settings.release.program(), layout, machine);
        checkpoint.name_in(&mut command, setup.model);
        if setup.model.origin.base.is_some() {
            command
                .option("--lora-paths", format_args!("{ADAPTER_PREFIX}{}", setup.model.origin.id));
        }
        let cache_type = match setup.cache_type {
            kind if kind == setup.default_cache_type => None,
            CacheType::Fp8 => Some("fp8_e4m3"),
            _ => Some("bfloat16"),
        };
        let (is_current, hybrid) = (settings.release.is_current(), settings.hybrid);
        let graph_flag =
            if is_current { "--cuda-graph-max-bs-decode" } else { "--cuda-graph-max-bs" };
        let replicas_flag =
            if layout.dp_attention && is_current { "--attn-dp-size" } else { "--dp-size" };
        let chunk = unless_default(launch.step.chunk, launch.usual_chunk);
        let expert_ways = if layout.expert { layout.tensor } else { 1 };
        command
            .option("--context-length", context.get())
            .switch("--is-embedding", setup.model.task != Task::Generation)
            .optional("--dtype", checkpoint.dtype_flag())
            .optional("--kv-cache-dtype", cache_type)
            .optional("--tp-size", unless_default(layout.tensor, 1))
            .optional("--pp-size", unless_default(layout.pipeline, 1))
            .optional(replicas_flag, unless_default(layout.data, 1))
            .switch("--enable-dp-attention", layout.dp_attention && !is_current)
            .optional("--ep-size", unless_default(expert_ways, 1))
            .optional("--mem-fraction-static", launch.states_fraction.then_some(launch.fraction))
            .optional("--chunked-prefill-size", chunk)
            .optional(graph_flag, settings.largest_graph)
            .optional("--max-running-requests", self.running_requests)
            .switch("--disable-radix-cache", !setup.has_prefix_caching)
            .switch("--disable-decode-cuda-graph", !settings.has_decode_graphs)
            .switch("--disable-prefill-cuda-graph", !settings.has_prefill_graphs)
            .switch("--enable-multimodal", settings.multimodal == Some(true))
            .switch("--disable-multimodal", settings.multimodal == Some(false))
            .optional("--page-size", settings.page_size)
            .optional("--max-total-tokens", settings.max_total_tokens)
            .optional("--max-mamba-cache-size", hybrid.state_slots)
            .optional("--mamba-full-memory-ratio", hybrid.state_ratio)
            .optional("--mamba-ssm-dtype", hybrid.state_type.map(torch_name))
            .optional("--swa-full-tokens-ratio", hybrid.windowed_share)
            .switch("--disable-hybrid-swa-memory", hybrid.has_one_pool);
        if let Some(draft) = &setup.draft {
            add_draft(&mut command, draft);
        }
        setup.shell.command(&command)
    }
}

fn add_draft(command: &mut Run, draft: &Draft) {
    let algorithm = match draft.method {
        DraftKind::Mtp | DraftKind::Eagle => "EAGLE",
        DraftKind::Eagle3 => "EAGLE3",
        DraftKind::DFlash => "DFLASH",
        DraftKind::Model => "STANDALONE",
    };
    command
        .option("--speculative-algorithm", algorithm)
        .optional("--speculative-draft-model-path", draft.name.as_ref());
    if draft.is_quantized_on_load {
        command.option("--speculative-draft-model-quantization", "fp8");
    }
    // SGLang takes these three together, and counts the token that the target adds itself.
    if draft.method != DraftKind::DFlash {
        command
            .option("--speculative-num-steps", draft.tokens)
            .option("--speculative-eagle-topk", 1);
    }
    command.option("--speculative-num-draft-tokens", draft.tokens + 1);
}
