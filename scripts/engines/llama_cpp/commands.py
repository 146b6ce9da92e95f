"""Write what llama-server allocates on each device for some commands in its own words."""

from engines import project
from engines.llama_cpp import cases
from engines.llama_cpp.server import allocations

QUANT = "Q4_K_M"
# Dense, tied, with few KV heads, with experts, with a shared expert, sliding and hybrid.
SPLIT = [cases.LLAMA_8B, cases.LLAMA_1B, "Qwen/Qwen2.5-7B-Instruct", "google/gemma-3-1b-it"]
SPLIT += [cases.QWEN_MOE, cases.GLM, cases.GEMMA, cases.GPT_OSS, cases.QWEN_HYBRID, cases.QWEN_NEXT]
SPLIT += ["Qwen/Qwen3.5-35B-A3B", "LiquidAI/LFM2-1.2B"]
WITH_MTP = [cases.GLM, cases.QWEN_HYBRID, cases.QWEN_NEXT]

# Models, and for each of them numbers of GPUs and words.
COMMANDS = [
    (SPLIT, [(2, "-sm tensor"), (3, "-sm tensor"), (2, "-sm tensor -ts 3,1"), (2, "-sm tensor -ctk q8_0 -ctv q8_0")]),
    (["microsoft/phi-4"], [(2, "-sm tensor"), (3, "-sm tensor")]),
    ([cases.DEEPSEEK_LITE, "ai21labs/Jamba-v0.1", "deepseek-ai/DeepSeek-V4-Flash"], [(2, "-sm tensor")]),
    ([cases.LLAMA_8B], [(1, "-sm tensor"), (2, "-sm tensor -fa off"), (2, "-sm tensor -ngl 16")]),
    ([cases.LLAMA_8B], [(2, "-ot ffn_=CUDA1"), (2, "-ot token_embd=CUDA1"), (2, "-ot ffn_=CUDA2")]),
    ([cases.LLAMA_8B], [(2, "-ngl 0 -ot attn_=CUDA1"), (2, "-ot ^output=CUDA0")]),
    (
        [cases.QWEN_MOE, cases.GPT_OSS],
        [
            (2, "-sm tensor -ncmoe 12"),
            (2, "-ot exps=CUDA1"),
            (2, "-ts 1,0 -ot exps=CUDA1"),
            (2, r"-ts 1,0 -ot blk\.[0-9]\..*exps=CUDA1,exps=CPU"),
            (3, r"-ot blk\.1[0-9]\..*exps=CUDA2 -cmoe"),
        ],
    ),
    (WITH_MTP, [(1, ""), *((1, f"--spec-type draft-mtp --spec-draft-n-max {depth}") for depth in range(1, 5))]),
    (WITH_MTP, [(2, "--spec-type draft-mtp"), (2, "-sm tensor --spec-type draft-mtp")]),
    ([cases.LLAMA_8B], [(1, "--spec-type draft-mtp")]),
]


def row(model: str, gpus: int, more: str) -> project.Row:
    words = f"-c 32768 -np 1 {more}".split()
    asked = {"model": model, "quant": QUANT, "gpus": gpus, "words": " ".join(words)}
    return asked | allocations(model, QUANT, gpus, words)


project.write_rows(
    "llama-cpp-commands", (row(model, *run) for models, runs in COMMANDS for model in models for run in runs)
)
