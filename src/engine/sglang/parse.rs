//! Reads a pasted `sglang serve` command (`server_args.py`, `arg_groups/fields/`).

use std::sync::LazyLock;

use super::fraction::SMALLEST_CHUNK;
use super::release::Release;
use super::settings::{
    CHUNKED_PREFILL_SIZE, CUDA_GRAPH_MAX_BS, HybridSettings, MAMBA_FULL_MEMORY_RATIO,
    MAMBA_SSM_DTYPE, MAX_MAMBA_CACHE_SIZE, MAX_RUNNING_REQUESTS, MEM_FRACTION_STATIC,
    SWA_FULL_TOKENS_RATIO, SglangSettings,
};
use crate::engine::flags::{Arguments, Operands, Program, Syntax, Table};
use crate::engine::serving::options::{
    DATA_PARALLEL, PIPELINE_PARALLEL, Parallelism, ServingSettings, TENSOR_PARALLEL,
};
use crate::engine::serving::parse::{SharedFlags, Spellings, StatedDraft, is_switched_on};
use crate::engine::{Engine, ParsedCommand, ShellCommand, Stated};
use crate::limits;
use crate::options::values;
use crate::options::workload::DRAFT_TOKENS;
use crate::units::Tokens;

pub(in crate::engine) static FLAGS: LazyLock<Table> =
    LazyLock::new(|| Table::new(Engine::Sglang, Syntax::Argparse, include_str!("flags.txt")));

const SPELLINGS: Spellings = Spellings {
    adapters: "--lora-paths",
    config_overrides: "--json-model-override-args",
    allow_longer: "SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN",
    usual_port: 30_000,
    unmodelled_variables: &["SGLANG_ENABLE_POST_CAPTURE_KV_SIZING", "SGLANG_PP_LAYER_PARTITION"],
};
/// Without chunks, a step holds `--max-prefill-tokens`, which is this by default.
const UNCHUNKED_TOKENS: u64 = 16_384;

pub(super) fn parse(command: &ShellCommand) -> Option<ParsedCommand> {
    let (name, operands, words) = match command.program.as_str() {
        "sglang" => ("serve", Operands::LeadingModel, command.after(&["serve"])?),
        "sglang.launch_server" => ("launch_server", Operands::None, &command.arguments[..]),
        _ => return None,
    };
    let mut flags =
        FLAGS.read(Program { name, operands, model_flag: |_| "--model-path" }, command, words)?;
    let shared = SharedFlags {
        command,
        spellings: &SPELLINGS,
        model: flags.word("--model-path").or(flags.operand()),
        context: flags.tokens("--context-length"),
        draft: read_draft(&mut flags),
        follows_scaling: &|rope| {
            rope.get("original_max_position_embeddings").is_none() && rope["rope_type"] != "llama3"
        },
    };
    let serving = ServingSettings {
        parallelism: read_parallelism(&mut flags),
        prefix_caching: flags.is_on("--disable-radix-cache").then_some(false),
        ..ServingSettings::default()
    };
    let (chunk, page_size) = read_chunk_and_page(&mut flags);
    let release = command.release(Engine::Sglang).and_then(|it| it.parse().ok());
    let is_honoured = is_switched_on(command, "SGLANG_AITER_HONOR_EXPLICIT_MEM_FRACTION");
    let backend = flags.text("--attention-backend").map(|name| name == "aiter");
    let settings = SglangSettings {
        release: release.unwrap_or(Release::MODELLED),
        serving: serving.clone(),
        hybrid: read_hybrid(&mut flags),
        max_total_tokens: flags.tokens("--max-total-tokens").map(Tokens::get),
        allows_longer: is_switched_on(command, SPELLINGS.allow_longer),
        uses_aiter: if is_honoured && flags.word("--mem-fraction-static").is_some() {
            Some(false)
        } else {
            backend
        },
        fraction: flags.like("--mem-fraction-static", &MEM_FRACTION_STATIC),
        chunk,
        largest_graph: flags.like("--cuda-graph-max-bs-decode", &CUDA_GRAPH_MAX_BS),
        running_requests: flags.like("--max-running-requests", &MAX_RUNNING_REQUESTS),
        has_decode_graphs: !flags.is_on("--disable-decode-cuda-graph"),
        has_prefill_graphs: !flags.is_on("--disable-prefill-cuda-graph"),
        multimodal: flags
            .switch("--disable-multimodal")
            .map(|_| false)
            .or(flags.switch("--enable-multimodal")),
        page_size,
    };
    Some(
        shared.finish(flags, serving, |serving| {
            Stated::Sglang(SglangSettings { serving, ..settings })
        }),
    )
}

fn read_hybrid(flags: &mut Arguments) -> HybridSettings {
    let strategy = flags.text("--mamba-radix-cache-strategy").filter(|name| name != "auto");
    let without_overlap = flags.is_on("--disable-overlap-schedule").then_some(false);
    HybridSettings {
        state_slots: flags.like("--max-mamba-cache-size", &MAX_MAMBA_CACHE_SIZE),
        state_ratio: flags.like("--mamba-full-memory-ratio", &MAMBA_FULL_MEMORY_RATIO),
        state_type: flags.like("--mamba-ssm-dtype", &MAMBA_SSM_DTYPE),
        has_extra_buffer: strategy.map(|name| name != "no_buffer").or(without_overlap),
        windowed_share: flags.like("--swa-full-tokens-ratio", &SWA_FULL_TOKENS_RATIO),
        has_one_pool: flags.is_on("--disable-hybrid-swa-memory"),
    }
}

fn read_chunk_and_page(flags: &mut Arguments) -> (Option<u64>, Option<u64>) {
    const CHUNK: &str = "--chunked-prefill-size";
    let page = flags.value("--page-size", values::up_to::<{ limits::BATCH }>);
    if flags.integer(CHUNK).is_some_and(|size| size <= 0) {
        return (Some(UNCHUNKED_TOKENS), page);
    }
    match (flags.like(CHUNK, &CHUNKED_PREFILL_SIZE), page) {
        (Some(chunk), Some(page)) if !chunk.is_multiple_of(page) => {
            let whole = chunk.next_multiple_of(page);
            flags.refuse_but_for(
                CHUNK,
                Some(whole.to_string()),
                format_args!("it is no multiple of --page-size {page}"),
            );
            (Some(whole), Some(page))
        }
        // Every default chunk is the smallest one times a power of two.
        (None, Some(page)) if !page.is_power_of_two() || page > SMALLEST_CHUNK => {
            flags.refuse("--page-size", format_args!("it does not divide the default {CHUNK}"));
            (None, None)
        }
        both => both,
    }
}

fn read_parallelism(flags: &mut Arguments) -> Parallelism {
    let attention_replicas = flags.like("--attn-dp-size", &DATA_PARALLEL).filter(|&size| size > 1);
    let replicas = flags.like("--dp-size", &DATA_PARALLEL).filter(|&size| size > 1);
    if attention_replicas.is_some() && replicas.is_some() {
        flags.refuse("--dp-size", "it and --attn-dp-size exclude each other");
    }
    Parallelism {
        tensor: flags.like("--tp-size", &TENSOR_PARALLEL),
        pipeline: flags.like("--pp-size", &PIPELINE_PARALLEL),
        data: attention_replicas.or(replicas).unwrap_or(1),
        // A smaller size slices each expert further, which leaves every GPU the same bytes.
        expert: flags.integer("--ep-size").is_some_and(|size| size > 1),
        dp_attention: attention_replicas.is_some(),
    }
}

fn read_draft(flags: &mut Arguments) -> StatedDraft {
    let algorithm = flags.text("--speculative-algorithm").unwrap_or_default().to_uppercase();
    let model = match (algorithm.as_str(), flags.word("--speculative-draft-model-path")) {
        ("" | "NGRAM", _) => return StatedDraft::default(),
        (_, Some(model)) => Some(model.text),
        ("EAGLE" | "NEXTN", None) => Some("mtp".into()),
        (_, None) => {
            flags.unmodelled(format_args!("--speculative-algorithm {algorithm}"), None);
            None
        }
    };
    // This count has the token that the target adds itself.
    let verified = flags.like("--speculative-num-draft-tokens", &DRAFT_TOKENS);
    let steps = flags.like("--speculative-num-steps", &DRAFT_TOKENS);
    StatedDraft { model, tokens: verified.map(|count| (count - 1).max(1)).or(steps) }
}
