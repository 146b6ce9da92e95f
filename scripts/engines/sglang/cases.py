"""The commands that SGLang is asked about."""

from collections.abc import Iterator

from engines import cases, configs
from engines.pretend_gpu import GPUS
from engines.project import Row

# SGLang refuses a longer context if the config states no limit.
ASSUMED_LIMIT = 2048
KEYS = {"model", "preset", "gpu", "flags"}
DENSE = "meta-llama/Llama-3.1-8B"
EXPERTS = "Qwen/Qwen3-30B-A3B"
SLIDING = "google/gemma-4-26B-A4B"
SINKS = "openai/gpt-oss-20b"
LATENT = "deepseek-ai/DeepSeek-V2-Lite"
SPARSE = "deepseek-ai/DeepSeek-V3.2"
COMPRESSED = "deepseek-ai/DeepSeek-V4-Flash"
DELTA = "Qwen/Qwen3.5-35B-A3B"
MAMBA = "nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16"
CACHES = [
    *(DENSE, SLIDING, SINKS, LATENT, SPARSE, COMPRESSED, DELTA, MAMBA),
    *("google/gemma-2-9b", "google/gemma-3-27b-it", "meta-llama/Llama-4-Scout-17B-16E-Instruct"),
]
QUANTIZED = [
    "Qwen/Qwen3-32B-FP8",
    "Qwen/Qwen2.5-7B-Instruct-AWQ",
    "Qwen/Qwen2.5-7B-Instruct-GPTQ-Int4",
    "ibm-granite/granite-3.3-8b-instruct-FP8",
    "nvidia/Gemma-4-31B-IT-NVFP4",
    "unsloth/Meta-Llama-3.1-8B-Instruct-bnb-4bit",
]
LAYOUTS = [
    ("2xh100", "--tp-size 2"),
    ("8xh100", "--tp-size 8"),
    ("2xh100", "--pp-size 2"),
    ("8xh100", "--tp-size 8 --attn-dp-size 4"),
]
MTP = "--speculative-algorithm EAGLE --speculative-num-steps 3 --speculative-eagle-topk 1"
MTP += " --speculative-num-draft-tokens 4"
# Models, and the flags that each is tried with on an H100.
VARIANTS = [
    ([DENSE], ["--page-size 64", "--chunked-prefill-size 16384", "--max-running-requests 16", "--dtype float32"]),
    ([DENSE, SINKS, DELTA], ["--max-total-tokens 50000"]),
    (
        [SLIDING, SINKS, COMPRESSED, DELTA, MAMBA],
        ["--disable-radix-cache", "--max-running-requests 8", "--disable-radix-cache --max-running-requests 8"],
    ),
    ([SLIDING, SINKS, COMPRESSED], ["--swa-full-tokens-ratio 0.3", "--disable-hybrid-swa-memory"]),
    (
        [DELTA, MAMBA],
        [
            *("--mamba-full-memory-ratio 0.3", "--max-mamba-cache-size 40", "--max-mamba-cache-size 2"),
            *("--mamba-ssm-dtype bfloat16", "--disable-overlap-schedule", f"{MTP} --disable-radix-cache"),
        ],
    ),
    (["zai-org/GLM-4.5-Air", "deepseek-ai/DeepSeek-V3", SPARSE, COMPRESSED, DELTA, MAMBA], [MTP]),
]


def case(model: Row, gpu: str, flags: str = "") -> Row:
    text = configs.text_of(configs.of_row(model))
    has_limit = any((text.get(key) or 0) > 0 for key in cases.LIMIT_KEYS)
    context = cases.long_context(model) if has_limit else ASSUMED_LIMIT
    return model | {"gpu": gpu, "flags": f"--context-length {context} {flags}".strip()}


def plain() -> list[Row]:
    return [case(model, "h100") for model in cases.every_model()]


def every_case() -> Iterator[Row]:
    yield from plain()
    for gpu in GPUS:
        if gpu != "h100":
            yield from (case({"model": name}, gpu) for name in CACHES + QUANTIZED)
        yield from (case({"model": name}, gpu, "--kv-cache-dtype fp8_e4m3") for name in CACHES)
    for gpu, flags in LAYOUTS:
        yield from (case({"model": name}, gpu, flags) for name in [*CACHES, EXPERTS])
    for name in (EXPERTS, SINKS, LATENT, DELTA):
        yield case({"model": name}, "8xh100", "--tp-size 8 --ep-size 8")
    for gpu, flags in (("4x4090", "--tp-size 4"), ("4x4090", "--tp-size 4 --attn-dp-size 2")):
        yield from (case({"model": name}, gpu, flags) for name in (EXPERTS, LATENT))
    for names, variants in VARIANTS:
        yield from (case({"model": name}, "h100", flags) for name in names for flags in variants)
