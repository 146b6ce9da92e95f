// What the page calls each option, and on which rigs it has an effect.

/** @import { Options, View } from "./page.js" */
/** @import { Described, RigFacts } from "./types.js" */

/** An option that is not here has no control, as the trainers' other names for ours have none. */
const LABELS = new Map(
  Object.entries({
    context: "Context",
    batch: "Users at once",
    quant: "Quantization",
    engine: "Engine",
    "engine-version": "Engine version",
    "kv-type": "KV cache type",
    reserve: "Memory held by other programs",
    ram: "Installed RAM",
    "ram-bandwidth": "RAM speed",
    macos: "macOS version",
    "wired-limit": "Raised GPU memory limit",
    shell: "Shell for commands",
    revision: "Branch or commit",

    params: "Parameters",
    layers: "Layers",
    hidden: "Hidden size",
    heads: "Attention heads",
    "kv-heads": "KV heads",
    intermediate: "MLP width",
    vocab: "Vocabulary",

    prompt: "Prompt length",
    reply: "Reply length",
    "min-speed": "Fewest tokens a second",
    price: "Price of a GPU for an hour",
    limit: "Models to list",
    trending: "Add trending models",
    model: "Model to size",
    service: "Only these services",

    draft: "Draft model",
    "draft-tokens": "Draft tokens in a step",
    "draft-quant": "Draft quantization",

    ubatch: "Micro-batch",
    "flash-attn": "Flash attention",
    "gpu-layers": "Layers on the GPU",
    "fit-target": "Memory to leave free",
    "cache-type-k": "Key cache type",
    "cache-type-v": "Value cache type",
    "swa-full": "Full sliding-window cache",
    "kv-unified": "One cache for all users",
    "no-kv-offload": "KV cache in RAM",
    "no-mmproj": "No vision projector",
    "no-mmproj-offload": "Vision projector in RAM",
    "n-cpu-moe": "Layers with experts in RAM",
    "override-tensor": "Tensor placement",
    "tensor-split": "Share of each GPU",
    "split-mode": "How GPUs divide the model",
    device: "GPUs to use",
    "server-context": "The server's default context",
    "sched-spread": "Spread over all GPUs",

    "gpu-memory-utilization": "Share of GPU memory",
    "kv-cache-memory": "KV pool size",
    "max-num-seqs": "Most sequences in a step",
    "max-num-batched-tokens": "Most tokens in a step",
    "enforce-eager": "No CUDA graphs",
    "language-model-only": "Text only",
    "decode-context-parallel": "Context-parallel GPUs",
    "cpu-offload-gb": "Weights in RAM",
    "no-prefix-caching": "No prefix caching",
    "tensor-parallel": "Tensor-parallel GPUs",
    "pipeline-parallel": "Pipeline stages",
    "data-parallel": "Replicas",
    "expert-parallel": "Expert parallelism",
    "average-context": "Typical sequence length",
    "mem-fraction-static": "Share for weights and KV pool",
    "chunked-prefill-size": "Prompt tokens in a step",
    "cuda-graph-max-bs": "Largest batch with a CUDA graph",
    "max-running-requests": "Most running requests",
    "dp-attention": "Data-parallel attention",
    "max-mamba-cache-size": "Recurrent state slots",
    "mamba-full-memory-ratio": "Recurrent state's share",
    "mamba-ssm-dtype": "Recurrent state type",
    "swa-full-tokens-ratio": "Sliding-window pool's share",

    "prefill-step-size": "Prompt tokens read at once",
    "prompt-concurrency": "Prompts read at once",
    "quantized-kv-start": "Quantize the cache from",

    attention: "Attention kernel",
    trainer: "Trainer",
    method: "Method",
    precision: "Precision of training",
    optimizer: "Optimizer",
    checkpointing: "Gradient checkpointing",
    "fused-loss": "Fused loss",
    "lora-rank": "LoRA rank",
    "lora-targets": "LoRA target modules",
    sharding: "Sharding",
  }),
);

/** @type {[applies: (rig: RigFacts) => boolean, options: string[]][]} */
const NEEDS = [
  [(rig) => rig.is_apple, ["macos"]],
  [(rig) => rig.has_adjustable_limit, ["wired-limit"]],
  [(rig) => rig.count > 0, ["reserve", "gpu-layers", "fit-target", "override-tensor"]],
  [(rig) => !rig.is_unified, ["ram", "ram-bandwidth"]],
  [
    (rig) => rig.count > 0 && !rig.is_unified,
    ["no-kv-offload", "no-mmproj-offload", "n-cpu-moe", "cpu-offload-gb"],
  ],
  [
    (rig) => rig.count > 1,
    [
      ...["tensor-split", "split-mode", "device", "sched-spread", "sharding"],
      ...["tensor-parallel", "pipeline-parallel", "data-parallel", "expert-parallel"],
      ...["decode-context-parallel", "dp-attention"],
    ],
  ],
];

/**
 * @param {string} name
 * @param {View} [view] It may have its own word, as fine-tuning has for the context.
 */
export function labelOf(name, view) {
  const isMain = view && Object.hasOwn(view.mainOptions, name);
  return isMain ? view.mainOptions[name] : LABELS.get(name);
}

/**
 * @param {string} name
 * @param {RigFacts | undefined} rig None where the question is which rig to get.
 */
export function appliesToRig(name, rig) {
  return !rig || NEEDS.every(([applies, options]) => !options.includes(name) || applies(rig));
}

/**
 * A count of tokens as one would type it, so that the library reads it back as the same number.
 * @param {number} count
 */
export function typedTokens(count) {
  return count > 0 && count % 1024 === 0 ? `${count / 1024}K` : String(count);
}

/** @type {Described["names"]} */
let valueNames = {};

/** @param {Described} described */
export function learnNames({ names }) {
  valueNames = names;
}

/** @param {string} value An engine, a trainer or a training method, as an option spells it. */
export function nameOf(value) {
  return (Object.hasOwn(valueNames, value) && valueNames[value]) || value;
}

/**
 * Each option with its value, in words: `Context: 8K`.
 * @param {Options} options
 * @param {View} view
 */
export function inWords(options, view) {
  return Object.entries(options).map(([name, value]) => {
    const label = labelOf(name, view) ?? `--${name}`;
    if (value === "true") return label;
    const isCount = name === "context" && /^\d+$/.test(value);
    const text = value === "false" ? "off" : isCount ? typedTokens(Number(value)) : nameOf(value);
    return `${label}: ${text}`;
  });
}
