//! Reads a pasted `vllm serve` command (`engine/arg_utils.py`, `utils/argparse_utils.py`).

use serde_json::Value;

use super::release::Release;
use super::server::LORA_RANKS;
use super::settings::{
    CPU_OFFLOAD_GB, DECODE_CONTEXT_PARALLEL, ENFORCE_EAGER, FITS_CONTEXT, GPU_MEMORY_UTILIZATION,
    KV_CACHE_MEMORY, LANGUAGE_MODEL_ONLY, MAX_LORA_RANK, MAX_NUM_BATCHED_TOKENS, MAX_NUM_SEQS,
    NO_CHUNKED_PREFILL, PREFIX_CACHING, REMOVED_FLAGS,
};
use crate::engine::arguments::{ParsedCommand, ShellCommand};
use crate::engine::options::ENGINE_VERSION;
use crate::engine::serving::flags::{FlagLists, FlagReader};
use crate::engine::serving::options::{
    DATA_PARALLEL, DRAFT_TOKENS, EXPERT_PARALLEL, NO_PREFIX_CACHING, PIPELINE_PARALLEL,
    TENSOR_PARALLEL,
};
use crate::error::{Result, usage};
use crate::options::workload::{CONTEXT, DRAFT};
use crate::units::Bytes;

const FLAGS: FlagLists = FlagLists {
    read: "--model --revision --dtype --quantization --max-model-len --kv-cache-dtype
        --tensor-parallel-size --pipeline-parallel-size --data-parallel-size
        --decode-context-parallel-size --enable-expert-parallel --gpu-memory-utilization
        --device-memory-utilization --kv-cache-memory-bytes --max-num-seqs --max-num-batched-tokens
        --cpu-offload-gb --enforce-eager --language-model-only --limit-mm-per-prompt --hf-overrides
        --compilation-config --optimization-level --speculative-config --spec-method --spec-model
        --spec-tokens --lora-modules --max-lora-rank",
    switches: "-ep --enforce-eager --language-model-only --trust-remote-code --async-scheduling
        --headless --skip-tokenizer-init --skip-mm-profiling --allow-credentials --numa-bind",
    harmless: "--host --port --uds --api-key --served-model-name --seed --trust-* --hf-token
        --download-dir --load-format --config-format --safetensors-* --model-loader-extra-config
        --ignore-patterns --use-tqdm-on-load --code-revision --tokenizer --tokenizer-* --model-impl
        --skip-tokenizer-init --runner --convert --pooler-config --io-processor-plugin
        --generation-config --override-generation-config --max-logprobs --logprobs-mode
        --logits-processors --structured-outputs-config --chat-template --chat-template-*
        --default-chat-template-kwargs --response-role --enable-auto-tool-choice --tool-call-parser
        --tool-* --reasoning-parser --reasoning-* --exclude-tools-when-tool-choice-none --return-*
        --allowed-* --allow-* --ssl-* --https --root-path --middleware --uvicorn-log-level
        --disable-uvicorn-access-log --disable-access-log-for-endpoints --disable-fastapi-docs
        --disable-log-stats --enable-log-* --log-* --logging-config --max-log-len
        --enable-request-id-headers --enable-prompt-tokens-details --enable-server-load-tracking
        --enable-force-include-usage --enable-tokenizer-info-endpoint --enable-prompt-embeds
        --enable-mm-embeds --enable-sleep-mode --enable-mfu-metrics --otlp-traces-endpoint
        --collect-detailed-traces --profiler-config --kv-events-config --api-server-count -asc
        --headless --shutdown-timeout --stream-interval --scheduling-policy --async-scheduling
        --long-prefill-token-threshold --max-num-queued-* --prefix-caching-hash-algo --block-size
        --kv-offloading-* --distributed-* --nnodes -n --node-rank -r --master-addr --master-port
        --data-parallel-* -dpn -dpr -dpl -dpa -dpp -dpb -dph -dpe --numa-bind --numa-bind-*
        --disable-custom-all-reduce --max-parallel-loading-workers --enable-ep-weight-filter
        --attention-backend --attention-config -ac --moe-backend --linear-backend --mamba-backend
        --gdn-prefill-backend --kernel-config --enable-flashinfer-autotune --dcp-*
        --mm-processor-cache-* --mm-shm-* --mm-encoder-attn-backend --media-io-kwargs
        --interleave-mm-strings --enable-lora --max-cpu-loras --lora-dtype --fully-sharded-loras",
    unmodelled: "--config --performance-mode --num-gpu-blocks-override --max-loras
        --quantization-config --disable-sliding-window --disable-hybrid-kv-cache-manager
        --enable-extensible-kv-cache --kv-cache-dtype-skip-layers --kv-transfer-config
        --mamba-cache-dtype --mamba-ssm-cache-dtype --mamba-block-size
        --mm-processor-kwargs --mm-encoder-tp-mode --mm-encoder-only --skip-mm-profiling
        --cudagraph-capture-sizes --max-cudagraph-capture-size --offload-* --cpu-offload-params
        --all2all-backend --enable-eplb --eplb-config --enable-dbo --prefill-context-parallel-size
        -pcp --device-ids --hf-config-path --additional-config",
};

/// Flags that the current release stops at. Those that bear on memory are read for earlier ones.
const REMOVED: &str = "--swap-space --disable-log-requests --disable-cascade-attn --task
    --guided-decoding-backend --enable-reasoning --num-scheduler-steps --max-seq-len-to-capture
    --disable-frontend-multiprocessing --disable-mm-preprocessor-cache --use-v2-block-manager
    --calculate-kv-scales --device --worker-use-ray --rope-scaling --speculative-model
    --num-speculative-tokens --mamba-cache-mode";
const UNMODELLED_VARIABLES: [&str; 2] =
    ["VLLM_MEMORY_PROFILER_ESTIMATE_CUDAGRAPHS", "VLLM_PP_LAYER_PARTITION"];

/// The arguments of `vllm serve`, its API server's module or its image; `None` for anything else.
pub(super) fn serve_arguments(command: &ShellCommand) -> Option<&[String]> {
    let words = command.arguments.as_slice();
    let after_serve =
        words.split_first().filter(|(first, _)| *first == "serve").map(|(_, rest)| rest);
    match command.program.as_str() {
        "vllm" | "vllm.entrypoints.cli.main" => after_serve,
        "vllm.entrypoints.openai.api_server" | "vllm.entrypoints.api_server" => Some(words),
        image if image.contains("/vllm-openai") && !words.is_empty() => {
            Some(after_serve.unwrap_or(words))
        }
        _ => None,
    }
}

pub(super) fn parse(command: &ShellCommand, words: &[String]) -> Result<ParsedCommand> {
    let mut reader = FlagReader::new(words, &FLAGS);
    if let Some(Ok(release)) = tagged_release(&command.program).map(str::parse::<Release>) {
        reader.set(&ENGINE_VERSION, release);
    }
    reader.read_variables(command, &UNMODELLED_VARIABLES);
    let names =
        words.iter().map(|word| word.split('=').next().unwrap_or_default().replace('_', "-"));
    let removed: Vec<_> =
        names.filter(|name| REMOVED.split_whitespace().any(|it| it == name)).collect();
    if !removed.is_empty() {
        reader.set(&REMOVED_FLAGS, removed.join(", "));
    }
    read_layout(&mut reader)?;
    read_limits(&mut reader)?;
    read_features(&mut reader);
    read_draft(&mut reader)?;
    reader.take_listed(REMOVED);
    reader.take_model_and_format(&["--model"], &["--quantization", "-q"], "--lora-modules")?;
    Ok(reader.finish())
}

fn read_layout(reader: &mut FlagReader) -> Result<()> {
    reader.copy(&["--tensor-parallel-size", "-tp"], &TENSOR_PARALLEL)?;
    reader.copy(&["--pipeline-parallel-size", "-pp"], &PIPELINE_PARALLEL)?;
    reader.copy(&["--data-parallel-size", "-dp"], &DATA_PARALLEL)?;
    reader.copy(&["--decode-context-parallel-size", "-dcp"], &DECODE_CONTEXT_PARALLEL)?;
    reader.copy_switch(&["--enable-expert-parallel", "-ep"], &EXPERT_PARALLEL);
    reader.arguments.take(&["--no-enable-expert-parallel"]);
    reader.copy(&["--cpu-offload-gb"], &CPU_OFFLOAD_GB)
}

fn read_limits(reader: &mut FlagReader) -> Result<()> {
    match reader.arguments.take(&["--max-model-len"]).as_deref() {
        None => {}
        Some("auto" | "-1") => reader.set(&FITS_CONTEXT, true),
        Some(text) => reader.set_checked(
            "--max-model-len",
            &CONTEXT,
            &count("--max-model-len", text)?.to_string(),
        )?,
    }
    if let Some(text) = reader.arguments.take(&["--max-num-batched-tokens"]) {
        let flag = "--max-num-batched-tokens";
        reader.set_checked(flag, &MAX_NUM_BATCHED_TOKENS, &count(flag, &text)?.to_string())?;
    }
    if let Some(text) = reader.arguments.take(&["--kv-cache-memory-bytes"]) {
        let flag = "--kv-cache-memory-bytes";
        let mib = count(flag, &text)? as f64 / Bytes::mib(1).as_f64();
        reader.set_checked(flag, &KV_CACHE_MEMORY, &format!("{mib}MiB"))?;
    }
    reader.copy(&["--max-num-seqs"], &MAX_NUM_SEQS)?;
    reader.copy(
        &["--gpu-memory-utilization", "--device-memory-utilization"],
        &GPU_MEMORY_UTILIZATION,
    )?;
    reader.copy(&["--max-lora-rank"], &MAX_LORA_RANK)?;
    if let Some(rank) = reader.parsed.options.get(&MAX_LORA_RANK)?
        && !LORA_RANKS.contains(&rank)
    {
        reader.refuse(format!("--max-lora-rank takes only {LORA_RANKS:?}, not {rank}"));
    }
    Ok(())
}

fn read_features(reader: &mut FlagReader) {
    reader.take_cache_type();
    reader.copy_switch(&["--enable-prefix-caching"], &PREFIX_CACHING);
    reader.copy_switch(&["--no-enable-prefix-caching"], &NO_PREFIX_CACHING);
    reader.copy_switch(&["--no-enable-chunked-prefill"], &NO_CHUNKED_PREFILL);
    reader.arguments.take(&["--enable-chunked-prefill", "--no-enforce-eager"]);
    reader.take_config_overrides("--hf-overrides");
    reader.take_config_overrides("--rope-scaling");

    reader.copy_switch(&["--enforce-eager"], &ENFORCE_EAGER);
    let compilation = reader.take_json(&["--compilation-config", "-cc"]).unwrap_or_default();
    let mode = compilation.get("cudagraph_mode").and_then(Value::as_str);
    let levels = reader
        .arguments
        .take_matching(|name| name.starts_with("-O") || name == "--optimization-level");
    let is_level_0 = levels.last().is_some_and(|(name, values)| name == "-O0" || values == &["0"]);
    if is_level_0 || mode.is_some_and(|mode| mode.eq_ignore_ascii_case("none")) {
        reader.set(&ENFORCE_EAGER, true);
    }

    reader.copy_switch(&["--language-model-only"], &LANGUAGE_MODEL_ONLY);
    let limits = reader.take_json(&["--limit-mm-per-prompt"]).unwrap_or_default();
    let allows_none =
        |kind| limits.get(kind).map(|limit: &Value| *limit == 0 || limit["count"] == 0);
    if allows_none("image") == Some(true) && allows_none("video") != Some(false) {
        reader.set(&LANGUAGE_MODEL_ONLY, true);
    }
}

fn read_draft(reader: &mut FlagReader) -> Result<()> {
    let config = reader.take_json(&["--speculative-config", "-sc"]).unwrap_or_default();
    let mut setting = |key, flags: &[&str]| {
        let in_config = config
            .get(key)
            .map(|value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        reader.arguments.take(flags).or(in_config)
    };
    let method = setting("method", &["--spec-method"]).unwrap_or_default();
    let model = setting("model", &["--spec-model", "--speculative-model"]);
    let tokens = setting("num_speculative_tokens", &["--spec-tokens", "--num-speculative-tokens"]);
    match model {
        // These look tokens up in the prompt, and load nothing.
        _ if method.contains("ngram") || method == "suffix" => return Ok(()),
        Some(model) if model.contains("ngram") && !model.contains('/') => return Ok(()),
        Some(model) => reader.set(&DRAFT, model),
        None if method.ends_with("mtp") => reader.set(&DRAFT, "mtp"),
        None if method.is_empty() => return Ok(()),
        None => reader.unmodelled(&format!("the speculative method {method}")),
    }
    tokens.map_or(Ok(()), |tokens| {
        reader.set_checked("num_speculative_tokens", &DRAFT_TOKENS, &tokens)
    })
}

/// A number as vLLM reads it: `8k` is 8,000, and `8K` is 8,192.
fn count(flag: &str, text: &str) -> Result<u64> {
    let (digits, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let factor = match suffix {
        "" => Some(1.0),
        "k" => Some(1e3),
        "m" => Some(1e6),
        "g" => Some(1e9),
        "K" => Some(1024_f64),
        "M" => Some(1024_f64.powi(2)),
        "G" => Some(1024_f64.powi(3)),
        _ => None,
    };
    match (digits.parse::<f64>(), factor) {
        (Ok(number), Some(factor)) if number >= 0.0 => Ok((number * factor) as u64),
        _ => Err(usage!("invalid value '{text}' for {flag}: write a number, such as 8192 or 8K")),
    }
}

/// The release in an image's tag, such as `0.19.0` in `vllm/vllm-openai:v0.19.0`.
fn tagged_release(image: &str) -> Option<&str> {
    let (_, tag) = image.rsplit_once(':')?;
    tag.strip_prefix('v').filter(|release| release.starts_with(|c: char| c.is_ascii_digit()))
}
