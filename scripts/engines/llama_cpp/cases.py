"""The runs that llama.cpp is asked about, in vram-fit's flags."""

LLAMA_1B, LLAMA_8B, LLAMA_70B = "meta-llama/Llama-3.2-1B", "meta-llama/Llama-3.1-8B", "meta-llama/Llama-3.1-70B"
QWEN_DENSE, QWEN_MOE = "Qwen/Qwen3-32B", "Qwen/Qwen3-30B-A3B"
QWEN_HYBRID, QWEN_NEXT = "Qwen/Qwen3.5-27B", "Qwen/Qwen3-Next-80B-A3B-Instruct"
GEMMA, GLM, GPT_OSS = "google/gemma-3-27b-it", "zai-org/GLM-4.5-Air", "openai/gpt-oss-20b"
DEEPSEEK, DEEPSEEK_LITE = "deepseek-ai/DeepSeek-V3", "deepseek-ai/DeepSeek-V2-Lite"
MIXTRAL = "mistralai/Mixtral-8x7B-v0.1"
# Those that build 7880 loads too, from the default build's files.
OLDER = [LLAMA_1B, LLAMA_8B, LLAMA_70B, MIXTRAL, QWEN_DENSE, QWEN_MOE, GEMMA, GPT_OSS, DEEPSEEK, DEEPSEEK_LITE]
MAIN = [*OLDER, GLM, QWEN_HYBRID, QWEN_NEXT]

FEW_QUANTS = ["F16", "Q8_0", "Q4_K_M", "Q3_K_M", "IQ2_M"]
QUANTS = [*FEW_QUANTS, "Q6_K", "Q5_K_M", "Q5_K_S", "Q5_0", "Q4_K_S", "Q4_0", "IQ4_XS", "IQ4_NL", "Q3_K_L", "Q3_K_S"]
QUANTS += ["IQ3_M", "IQ3_XXS", "Q2_K", "IQ2_XXS", "IQ1_M"]


def run(
    more: str = "", context: int = 32768, batch: int = 1, ubatch: int = 512, flash: str = "on", cache: str = "f16"
) -> str:
    """Flags that leave nothing to a default. `cache` is one type, or K's and V's."""
    types = "--cache-type-k {} --cache-type-v {}".format(*cache.split()) if " " in cache else f"--kv-type {cache}"
    sizes = f"--context {context} --batch {batch} --ubatch {ubatch}"
    return f"--quant Q4_K_M {sizes} --flash-attn {flash} {types} {more}".strip()


def on(gpus: int, more: str = "") -> str:
    return run(f"--gpu {gpus}x1024GB {more}")


USUAL = [run(), run(context=8192, batch=4, cache="q8_0")]
UNUSUAL = [
    run(context=5000),
    run(context=131072),
    run(ubatch=2048),
    run(flash="off"),
    run(batch=4, cache="q8_0"),
    run(cache="q8_0 q4_0"),
    run("--kv-unified", context=8192, batch=4),
    run("--swa-full", context=2500, batch=4),
]
SPLITS = [on(2), on(4), on(2, "--tensor-split 3,1"), on(1, "--gpu-layers 12")]
PLACEMENTS = [
    *((model, flags) for model in MAIN for flags in SPLITS),
    (GLM, on(1, "--gpu-layers 47")),
    (GLM, on(2, "--gpu-layers 48 --tensor-split 24,24")),
    (GPT_OSS, on(2, "--n-cpu-moe 12")),
    (QWEN_MOE, on(1, "--n-cpu-moe 24")),
    (DEEPSEEK, on(1, "--n-cpu-moe 61")),
]
DRAFTS = [
    (LLAMA_8B, run(f"--draft {LLAMA_1B}", context=131072)),
    (LLAMA_8B, run(f"--draft {LLAMA_1B}", ubatch=2048)),
    (LLAMA_70B, run(f"--draft {LLAMA_1B}", cache="q8_0")),
    (QWEN_DENSE, run("--draft Qwen/Qwen3-0.6B")),
    (QWEN_MOE, run("--draft Qwen/Qwen3-0.6B", context=8192)),
    (GEMMA, run("--draft google/gemma-3-1b-it")),
    (GEMMA, run("--draft google/gemma-3-1b-it", context=8192, batch=4)),
    *((model, run("--draft mtp")) for model in (GLM, QWEN_HYBRID, QWEN_NEXT, "Qwen/Qwen3.5-35B-A3B")),
]
