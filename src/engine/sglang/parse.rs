//! Reads a pasted `sglang serve` command (`server_args.py`, `arg_groups/fields/`).

use super::RELEASE;
use super::settings::{
    CHUNKED_PREFILL_SIZE, CUDA_GRAPH_MAX_BS, MAX_RUNNING_REQUESTS, MEM_FRACTION_STATIC, MULTIMODAL,
    NO_DECODE_GRAPHS, NO_PREFILL_GRAPHS,
};
use crate::engine::arguments::{ParsedCommand, ShellCommand};
use crate::engine::serving::flags::{FlagLists, FlagReader};
use crate::engine::serving::options::{
    DATA_PARALLEL, DP_ATTENTION, DRAFT_TOKENS, EXPERT_PARALLEL, NO_PREFIX_CACHING,
    PIPELINE_PARALLEL, TENSOR_PARALLEL,
};
use crate::error::Result;
use crate::options::workload::{CONTEXT, DRAFT};

const FLAGS: FlagLists = FlagLists {
    read: "--model --model-path --revision --dtype --quantization --context-length --kv-cache-dtype
        --tp-size --tensor-parallel-size --pp-size --pipeline-parallel-size --dp-size
        --data-parallel-size --attn-dp-size --attention-data-parallel-size --ep --ep-size
        --expert-parallel-size --mem-fraction-static --chunked-prefill-size --max-running-requests
        --cuda-graph-max-bs --cuda-graph-max-bs-decode --disable-radix-cache
        --json-model-override-args --lora-paths --speculative-algorithm --speculative-draft-model
        --speculative-draft-model-path --speculative-num-steps --speculative-num-draft-tokens",
    switches: "--trust-remote-code --is-embedding --skip-tokenizer-init --skip-server-warmup
        --log-requests --allow-auto-truncate --sleep-on-idle",
    harmless: "--host --port --api-key --admin-api-key --served-model-name --random-seed --trust-*
        --model-type --model-impl --download-dir --load-format --model-loader-extra-config
        --weight-loader-* --tokenizer-* --skip-tokenizer-init --skip-server-warmup --warmups
        --is-embedding --chat-template --completion-template --default-chat-template-kwargs
        --tool-call-parser --tool-server --reasoning-parser --sampling-* --preferred-sampling-params
        --grammar-backend --constrained-json-* --allow-* --allowed-* --stream-* --ssl-* --log-*
        --enable-metrics --enable-cache-report --enable-trace --otlp-* --decode-log-interval
        --crash-dump-folder --enable-custom-logit-processor --watchdog-timeout --sleep-on-idle
        --nnodes --node-rank --dist-init-addr --nccl-init-addr --dist-timeout --nccl-port
        --load-balance-method --enable-p2p-check --disable-custom-all-reduce --numa-node --device
        --schedule-* --max-queued-requests --max-prefill-tokens --page-size --enable-mixed-chunk
        --disable-overlap-schedule --num-continuous-decode-steps --radix-eviction-policy
        --enable-hierarchical-cache --hicache-* --attention-backend --prefill-attention-backend
        --decode-attention-backend --mm-attention-backend --dsa-* --moe-runner-backend
        --fp8-gemm-backend --fp4-gemm-backend --flashinfer-* --triton-attention-* --mamba-backend
        --linear-attn-* --enable-torch-compile --torch-compile-max-bs --disable-shared-experts-fusion
        --enable-lora --max-lora-rank --lora-backend --speculative-eagle-topk
        --speculative-draft-model-quantization --speculative-attention-mode
        --speculative-draft-attention-backend --speculative-ngram-*",
    unmodelled: "--config --max-total-tokens --cpu-offload-gb --offload-* --kt-* --base-gpu-id
        --gpu-id-step --moe-a2a-backend --deepep-* --moe-dense-tp-size --moe-dp-size
        --enable-dp-lm-head --enable-eplb --ep-num-redundant-experts --enable-two-batch-overlap
        --enable-symm-mem --dcp-size --attn-cp-size --swa-full-tokens-ratio
        --disable-hybrid-swa-memory --max-mamba-cache-size --mamba-full-memory-ratio
        --mamba-ssm-dtype --mamba-radix-cache-strategy --cuda-graph-*
        --disaggregation-* --language-model-only --language-only --mm-enable-dp-encoder
        --enable-multi-layer-eagle --max-device-loras --max-loras-per-batch --dllm-*",
};

/// Flags at which release 1.0 stops, and what to write instead.
const REMOVED: [(&str, &str); 9] = [
    ("--enable-dp-attention", "write --attn-dp-size in the place of --dp-size"),
    ("--disable-cuda-graph", "write --disable-decode-cuda-graph --disable-prefill-cuda-graph"),
    ("--cuda-graph-max-bs", "write --cuda-graph-max-bs-decode"),
    ("--enable-ep-moe", "write --ep-size"),
    ("--enable-flashinfer-allreduce-fusion", "write --flashinfer-allreduce-fusion-backend auto"),
    ("--nsa-prefill-backend", "write --dsa-prefill-backend"),
    ("--nsa-decode-backend", "write --dsa-decode-backend"),
    ("--mamba-scheduler-strategy", "write --mamba-radix-cache-strategy"),
    ("--show-time-cost", "leave it out"),
];
const UNMODELLED_VARIABLES: [&str; 2] =
    ["SGLANG_ENABLE_POST_CAPTURE_KV_SIZING", "SGLANG_PP_LAYER_PARTITION"];
/// Without chunks, a step holds `--max-prefill-tokens`, which is this by default.
const UNCHUNKED_TOKENS: u64 = 16_384;

/// The arguments of `sglang serve` or `sglang.launch_server`; `None` for anything else.
pub(super) fn serve_arguments(command: &ShellCommand) -> Option<&[String]> {
    match (command.program.as_str(), command.arguments.split_first()) {
        ("sglang", Some((first, rest))) if first == "serve" => Some(rest),
        ("sglang.launch_server", _) => Some(&command.arguments),
        _ => None,
    }
}

pub(super) fn parse(command: &ShellCommand, words: &[String]) -> Result<ParsedCommand> {
    let mut reader = FlagReader::new(words, &FLAGS);
    reader.read_variables(command, &UNMODELLED_VARIABLES);
    read_removed(&mut reader)?;
    read_layout(&mut reader)?;
    read_draft(&mut reader)?;

    reader.copy(&["--context-length"], &CONTEXT)?;
    reader.copy(&["--mem-fraction-static"], &MEM_FRACTION_STATIC)?;
    reader.copy(&["--cuda-graph-max-bs-decode"], &CUDA_GRAPH_MAX_BS)?;
    reader.copy(&["--max-running-requests"], &MAX_RUNNING_REQUESTS)?;
    match reader.arguments.take(&["--chunked-prefill-size"]).as_deref() {
        None => {}
        Some("-1") => reader.set(&CHUNKED_PREFILL_SIZE, UNCHUNKED_TOKENS),
        Some(size) => reader.set_checked("--chunked-prefill-size", &CHUNKED_PREFILL_SIZE, size)?,
    }
    reader.copy_switch(&["--disable-radix-cache"], &NO_PREFIX_CACHING);
    reader.copy_switch(&["--disable-decode-cuda-graph"], &NO_DECODE_GRAPHS);
    reader.copy_switch(&["--disable-prefill-cuda-graph"], &NO_PREFILL_GRAPHS);
    reader.copy_switch(&["--enable-multimodal"], &MULTIMODAL);
    reader.take_config_overrides("--json-model-override-args");
    if reader.take_cache_type().as_deref() == Some("fp8") {
        reader.refuse("--kv-cache-dtype has no value fp8: write fp8_e4m3".into());
    }
    let model_flags = &["--model-path", "--model"];
    reader.take_model_and_format(model_flags, &["--quantization"], "--lora-paths")?;
    Ok(reader.finish())
}

/// Refuses each removed flag, and reads it too, so that the figures are those of the mended command.
fn read_removed(reader: &mut FlagReader) -> Result<()> {
    for (flag, instead) in REMOVED {
        let Some(value) = reader.arguments.take(&[flag]) else { continue };
        reader.refuse(format!("SGLang {RELEASE} stops at {flag}: {instead}"));
        match flag {
            "--enable-dp-attention" => reader.set(&DP_ATTENTION, true),
            "--enable-ep-moe" => reader.set(&EXPERT_PARALLEL, true),
            "--cuda-graph-max-bs" => reader.set_checked(flag, &CUDA_GRAPH_MAX_BS, &value)?,
            "--disable-cuda-graph" => {
                reader.set(&NO_DECODE_GRAPHS, true);
                reader.set(&NO_PREFILL_GRAPHS, true);
            }
            _ => {}
        }
    }
    Ok(())
}

fn read_layout(reader: &mut FlagReader) -> Result<()> {
    reader.copy(&["--tp-size", "--tensor-parallel-size"], &TENSOR_PARALLEL)?;
    reader.copy(&["--pp-size", "--pipeline-parallel-size"], &PIPELINE_PARALLEL)?;
    reader.copy(&["--dp-size", "--data-parallel-size"], &DATA_PARALLEL)?;
    let replicas = reader.parsed.options.get(&DATA_PARALLEL)?.unwrap_or(1);
    if let Some(size) = reader.arguments.take(&["--attn-dp-size", "--attention-data-parallel-size"])
        && size != "1"
    {
        if replicas > 1 {
            reader.refuse("--dp-size and --attn-dp-size exclude each other".into());
        }
        reader.set_checked("--attn-dp-size", &DATA_PARALLEL, &size)?;
        reader.set(&DP_ATTENTION, true);
    }
    // A smaller size slices each expert further, which leaves every GPU the same bytes.
    if reader
        .arguments
        .take(&["--ep-size", "--ep", "--expert-parallel-size"])
        .is_some_and(|size| size != "1")
    {
        reader.set(&EXPERT_PARALLEL, true);
    }
    Ok(())
}

fn read_draft(reader: &mut FlagReader) -> Result<()> {
    let algorithm =
        reader.arguments.take(&["--speculative-algorithm"]).unwrap_or_default().to_uppercase();
    let model =
        reader.arguments.take(&["--speculative-draft-model-path", "--speculative-draft-model"]);
    let steps = reader.arguments.take(&["--speculative-num-steps"]);
    let verified = reader.arguments.take(&["--speculative-num-draft-tokens"]);
    match (algorithm.as_str(), model) {
        ("" | "NGRAM", _) => return Ok(()),
        (_, Some(model)) => reader.set(&DRAFT, model),
        ("EAGLE" | "NEXTN", None) => reader.set(&DRAFT, "mtp"),
        (_, None) => reader.unmodelled(&format!("--speculative-algorithm {algorithm}")),
    }
    let drafted = verified
        .and_then(|count| count.parse::<u64>().ok())
        .map(|count| count.saturating_sub(1).max(1).to_string());
    drafted.or(steps).map_or(Ok(()), |tokens| {
        reader.set_checked("--speculative-num-draft-tokens", &DRAFT_TOKENS, &tokens)
    })
}
