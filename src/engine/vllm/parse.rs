//! Reads a pasted `vllm serve` command (`engine/arg_utils.py`, `utils/argparse_utils.py`).

use std::sync::LazyLock;

use serde_json::Value;

use super::release::Release;
use super::settings::{
    CPU_OFFLOAD_GB, DECODE_CONTEXT_PARALLEL, GPU_MEMORY_UTILIZATION, MAX_NUM_BATCHED_TOKENS,
    MAX_NUM_SEQS, VllmSettings,
};
use crate::engine::flags::{Arguments, Operands, Program, Syntax, Table};
use crate::engine::serving::options::{
    DATA_PARALLEL, PIPELINE_PARALLEL, Parallelism, ServingSettings, TENSOR_PARALLEL,
};
use crate::engine::serving::parse::{SharedFlags, Spellings, StatedDraft};
use crate::engine::{Engine, ParsedCommand, ShellCommand, Stated};
use crate::limits;
use crate::options::values;
use crate::options::workload::DRAFT_TOKENS;
use crate::shell::Word;
use crate::units::Bytes;

pub(in crate::engine) static FLAGS: LazyLock<Table> =
    LazyLock::new(|| Table::new(Engine::Vllm, Syntax::FlexibleArgparse, include_str!("flags.txt")));

const SPELLINGS: Spellings = Spellings {
    adapters: "--lora-modules",
    config_overrides: "--hf-overrides",
    allow_longer: "VLLM_ALLOW_LONG_MAX_MODEL_LEN",
    usual_port: 8000,
    unmodelled_variables: &["VLLM_MEMORY_PROFILER_ESTIMATE_CUDAGRAPHS", "VLLM_PP_LAYER_PARTITION"],
};

pub(super) fn parse(command: &ShellCommand) -> Option<ParsedCommand> {
    let (program, words) = program(command)?;
    let mut flags = FLAGS.read(program, command, words)?;
    let release = command.release(Engine::Vllm).and_then(|it| it.parse().ok());
    let release = release.unwrap_or(Release::MODELLED);
    let length = flags.text("--max-model-len");
    let fits_context = matches!(length.as_deref(), Some("auto" | "-1"));
    let shared = SharedFlags {
        command,
        spellings: &SPELLINGS,
        model: flags.operand().or(flags.word("--model")),
        context: if fits_context { None } else { flags.tokens("--max-model-len") },
        draft: read_draft(&mut flags),
        follows_scaling: &|rope| {
            release.lifts_limit_under(rope.get("rope_type").unwrap_or(&rope["type"]).as_str())
        },
    };
    let serving = ServingSettings {
        parallelism: Parallelism {
            tensor: flags.like("-tp", &TENSOR_PARALLEL),
            pipeline: flags.like("-pp", &PIPELINE_PARALLEL),
            data: flags.like("-dp", &DATA_PARALLEL).unwrap_or(1),
            expert: flags.is_on("--enable-expert-parallel"),
            dp_attention: false,
        },
        prefix_caching: flags.switch("--enable-prefix-caching"),
        ..ServingSettings::default()
    };
    let settings = VllmSettings {
        release,
        serving: serving.clone(),
        utilization: flags.like("--gpu-memory-utilization", &GPU_MEMORY_UTILIZATION),
        kv_cache_memory: flags
            .positive("--kv-cache-memory-bytes")
            .map(|it| Bytes::new(it).min(limits::MEMORY)),
        max_num_seqs: flags.like("--max-num-seqs", &MAX_NUM_SEQS),
        max_num_batched_tokens: flags.like("--max-num-batched-tokens", &MAX_NUM_BATCHED_TOKENS),
        enforce_eager: has_no_graphs(&mut flags),
        language_model_only: takes_only_text(&mut flags),
        decode_context_parallel: flags.like("-dcp", &DECODE_CONTEXT_PARALLEL).unwrap_or(1) as u64,
        cpu_offload: flags
            .like("--cpu-offload-gb", &CPU_OFFLOAD_GB)
            .map(|gib| Bytes::gib(1).scaled(gib)),
        fits_context,
        chunks_prefill: flags.switch("--enable-chunked-prefill") != Some(false),
        block_size: flags.value("--block-size", values::up_to::<{ limits::BATCH }>),
        max_lora_rank: flags.value("--max-lora-rank", values::up_to::<{ limits::DIMENSION }>),
    };
    let parsed =
        shared.finish(flags, serving, |serving| Stated::Vllm(VllmSettings { serving, ..settings }));
    let is_cpu_build =
        command.image.as_ref().is_some_and(|it| it.contains("vllm") && it.contains("-cpu"));
    Some(ParsedCommand { is_cpu_build, ..parsed })
}

/// `vllm serve`, its API server's module or its image, and the words that it gets.
fn program(command: &ShellCommand) -> Option<(Program, &[Word])> {
    let (words, after_serve) = (command.arguments.as_slice(), command.after(&["serve"]));
    let serve = Program { name: "serve", operands: Operands::Model, model_flag: |_| "--model" };
    match command.program.as_str() {
        "vllm" | "vllm.entrypoints.cli.main" => Some((serve, after_serve?)),
        "vllm.entrypoints.openai.api_server" | "vllm.entrypoints.api_server" => {
            Some((Program { operands: Operands::None, ..serve }, words))
        }
        // The image's entry point is `vllm serve` already.
        image if image.contains("/vllm-openai") && !words.is_empty() => Some((serve, words)),
        _ => None,
    }
}

fn has_no_graphs(flags: &mut Arguments) -> bool {
    let compilation = flags.json("--compilation-config").unwrap_or_default();
    let mode = compilation.get("cudagraph_mode").and_then(Value::as_str);
    if let Some(key) = compilation.keys().find(|key| key.contains("capture_size")) {
        flags.unmodelled(format_args!("{key} in --compilation-config"), None);
    }
    flags.is_on("--enforce-eager")
        || flags.text("--optimization-level").as_deref() == Some("0")
        || mode.is_some_and(|mode| mode.eq_ignore_ascii_case("none"))
}

fn takes_only_text(flags: &mut Arguments) -> bool {
    let limits = flags.json("--limit-mm-per-prompt").unwrap_or_default();
    let allows_none =
        |kind| limits.get(kind).map(|limit: &Value| *limit == 0 || limit["count"] == 0);
    flags.is_on("--language-model-only")
        || allows_none("image") == Some(true) && allows_none("video") != Some(false)
}

fn read_draft(flags: &mut Arguments) -> StatedDraft {
    const CONFIG: &str = "--speculative-config";
    let config = flags.json(CONFIG).unwrap_or_default();
    let mut setting = |key, flag| {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        flags.text(flag).or(config.get(key).map(plain))
    };
    let method = setting("method", "--spec-method").unwrap_or_default();
    let (model, tokens) =
        (setting("model", "--spec-model"), setting("num_speculative_tokens", "--spec-tokens"));
    let refuse = |flags: &mut Arguments, why: &str| {
        [CONFIG, "--spec-method", "--spec-model", "--spec-tokens"]
            .into_iter()
            .for_each(|it| flags.refuse(it, why));
        StatedDraft::default()
    };
    let tokens = match tokens.as_deref().map(DRAFT_TOKENS.parser()).transpose() {
        Ok(tokens) => tokens,
        Err(why) => return refuse(flags, &format!("for num_speculative_tokens, {why}")),
    };
    // These look tokens up in the prompt, and load nothing.
    let is_ngram = method.contains("ngram")
        || model.as_ref().is_some_and(|it| it.contains("ngram") && !it.contains('/'));
    let model = match model {
        _ if is_ngram && tokens.is_none() => {
            return refuse(flags, "ngram needs num_speculative_tokens");
        }
        _ if is_ngram || method == "suffix" => None,
        None if method.ends_with("mtp") => Some("mtp".into()),
        None if !method.is_empty() => {
            flags.unmodelled(format_args!("the speculative method {method}"), None);
            None
        }
        model => model,
    };
    StatedDraft { model, tokens }
}
