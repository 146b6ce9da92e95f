"""The commands that vLLM is asked about."""

import json
import re
import shlex
from collections.abc import Iterator

from engines import cases, configs
from engines.pretend_gpu import GPUS
from engines.project import Row

LAYOUTS = {"2xh100": ["-tp 2"], "3xh100": ["-pp 3"], "8xh100": ["-tp 8", "-tp 4 -dp 2 -ep"]}
MTP_KEYS = ("num_nextn_predict_layers", "mtp_num_hidden_layers")
# Some default configs have heads smaller than any published model's, which few kernels take.
TOY_HEAD = re.compile(r"head (8|16)\b")
TEXT_ONLY = "--language-model-only"
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32768, "rope_theta": 1e6}
OVERRIDES: list[Row] = [
    {"rope_parameters": YARN},
    {"rope_parameters": YARN, "max_position_embeddings": 131072},
    {"rope_parameters": {"rope_type": "linear", "factor": 4.0, "rope_theta": 1e6}},
    {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e6}},
    {"rope_theta": 1e6},
]


def plain() -> list[Row]:
    """Every model on an H100. Without graphs, no refusal depends on the size of the pool."""
    return [
        model | {"gpu": "h100", "flags": f"--max-model-len {cases.long_context(model)} --enforce-eager"}
        for model in cases.every_model()
    ]


def with_flags(case: Row, flags: str, gpu: str = "h100") -> Row:
    named = {key: case[key] for key in ("model", "preset") if key in case}
    return named | {"gpu": gpu, "flags": f"{case['flags']} {flags}".strip()}


def variations(answers: list[Row]) -> Iterator[Row]:
    """Each GPU, cache type and layout, for the first model of each kind.

    vLLM chooses kernels and plans the cache by what a model's layers need, and not by its name.
    """
    built = [it for it in answers if "sequence_bytes" in it and not TOY_HEAD.search(str(it["kinds"]))]
    first_of_kind = {str(it["kinds"]): it for it in reversed(built)}
    for case in sorted(first_of_kind.values(), key=answers.index):
        text = configs.text_of(configs.of_row(case))
        # vLLM raises a small GPU's step to hold a whole video, but the probe has no processor to tell its size.
        if text.get("use_bidirectional_attention") == "vision":
            case = case | with_flags(case, "--max-num-batched-tokens 4096")
        for gpu in GPUS:
            yield from [with_flags(case, "", gpu)] * (gpu != "h100")
            yield with_flags(case, "--kv-cache-dtype fp8", gpu)
        # A default config's encoder has any number of heads, so only published models are split.
        if "/" in case["model"]:
            yield from (with_flags(case, flags, gpu) for gpu, layouts in LAYOUTS.items() for flags in layouts)
        if "MambaSpec" in case["kinds"]:
            yield with_flags(case, "--no-enable-prefix-caching")
        if any(text.get(key) for key in MTP_KEYS):
            yield with_flags(case, "--speculative-config.method mtp --speculative-config.num_speculative_tokens 2")
    alibi = next(it for it in answers if it["model"] == "bloom")
    yield from (with_flags(alibi, "--kv-cache-dtype fp8", gpu) for gpu in ("h100", "b200"))
    longer = {"model": "Qwen/Qwen3-0.6B", "flags": "--max-model-len 131072 --enforce-eager"}
    yield from (with_flags(longer, f"--hf-overrides {shlex.quote(json.dumps(it))}") for it in OVERRIDES)
