"""Writes fixtures/families.jsonl: each causal and image-to-text model type at its default config."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch
import transformers
from transformers.core_model_loading import revert_weight_conversion

from engines.project import Row, write_rows
from engines.transformers.measure import answer_meta_tests, cache_bytes, is_recurrent, parameters, prompt
from engines.transformers.weightless import GENERATORS

DTYPES = {torch.bfloat16: "BF16", torch.float32: "F32", torch.int64: "I64", torch.bool: "BOOL"}
LONGEST_PROMPT = 16384
RECURRENT_PROMPT = 256
CAUSAL = GENERATORS["CausalLM"]
IMAGE_TO_TEXT = GENERATORS["ImageTextToText"]
# Settings without which a type's default config does not describe a model that runs.
COMPLETIONS: dict[str, Row] = {
    "bamba": {"attn_layer_indices": [9, 18, 27]},
    "dbrx": {"attn_config": {"kv_n_heads": 4, "rope_theta": 1e4, "clip_qkv": 8}},
    "deepseek_v2": {"num_experts_per_tok": 6, "n_group": 1, "topk_group": 1},
    "dots1": {"n_routed_experts": 16, "n_shared_experts": 1, "num_experts_per_tok": 2},
    "granitemoehybrid": {"layer_types": ["linear_attention"] * 24 + ["full_attention"] * 8},
    "hunyuan_v1_dense": {"head_dim": 128},
    "hunyuan_v1_moe": {"head_dim": 128},
    "lfm2_moe": {"layer_types": ["conv", "conv", "conv", "full_attention"] * 8},
    "ministral": {"head_dim": 128},
    "nemotron": {"num_key_value_heads": 8},
    "xmod": {"default_language": "en_XX"},
}

SIZES_NOTHING = re.compile(
    r"token_id|token_index|_eps|epsilon|initializer|init_|label|_version|_name_or_path|return_dict|output_(hid|att|rou)"
    r"|problem_type|use_cache|theta|_loss|layerdrop|classifier|summary_|_multiplier|jitter|suppress|chunk_size_feed|_std"
)


def default_config(model_type: str) -> Any:
    return transformers.AutoConfig.for_model(model_type, **COMPLETIONS.get(model_type, {}))


def default_model(model_type: str) -> Any:
    config = default_config(model_type)
    if hasattr(config, "is_decoder"):
        config.is_decoder = True
    causal = config.model_type in CAUSAL
    auto = transformers.AutoModelForCausalLM if causal else transformers.AutoModelForImageTextToText
    with torch.device("meta"):
        return auto.from_config(config, dtype=torch.bfloat16).eval()


def saved_tensors(model: Any) -> dict[str, torch.Tensor]:
    tied = set(getattr(model, "all_tied_weights_keys", {}))
    state = {name: tensor for name, tensor in model.state_dict().items() if name not in tied}
    return dict(revert_weight_conversion(model, state))


def spans(numbers: list[int]) -> str:
    """[0, 1, 2, 5] as "{0-2,5}"."""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return "{" + ",".join(str(a) if a == b else f"{a}-{b}" for a, b in runs) + "}"


def fold(lines: list[str], number: str) -> list[str]:
    """Join the lines that differ only in the first number that `number` matches."""
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    plain = []
    for line in lines:
        if found := re.match(number, line):
            groups[found[1], found[3]].append(int(found[2]))
        else:
            plain.append(line)
    return plain + [head + spans(numbers) + tail for (head, tail), numbers in groups.items()]


def compact(tensors: dict[str, tuple[str, list[int]]]) -> list[str]:
    lines = [f"{name} {dtype} {'x'.join(map(str, shape))}".strip() for name, (dtype, shape) in tensors.items()]
    return fold(fold(lines, r"(\S*experts\.)(\d+)(\..*)"), r"(\S*?\.)(\d+)(\..*)")


def essentials(config: Any) -> Any:
    if not isinstance(config, dict):
        return config
    return {key: essentials(value) for key, value in config.items() if not SIZES_NOTHING.search(key)}


def describe(model: Any) -> Row:
    tensors = {name: (DTYPES.get(t.dtype, "F32"), list(t.shape)) for name, t in saved_tensors(model).items()}
    text = model.config.get_text_config(decoder=True)
    limit = getattr(text, "max_position_embeddings", None) or getattr(text, "max_seq_len", None) or LONGEST_PROMPT
    tokens = min(limit if limit > 0 else LONGEST_PROMPT, RECURRENT_PROMPT if is_recurrent(tensors) else LONGEST_PROMPT)
    model.config.architectures = [type(model).__name__]
    row = {
        "source": f"transformers {transformers.__version__}",
        "parameters": parameters(model),
        "config": essentials(json.loads(model.config.to_json_string())),
        "tensors": compact(tensors),
    }
    try:
        return row | {"cache_bytes": {str(tokens): cache_bytes(model, input_ids=prompt(tokens))}}
    except Exception as error:  # Some models branch on values, which meta tensors lack, or need a picture.
        return row | {"unmeasured": repr(error)[:200]}


def survey() -> Iterator[Row]:
    for model_type in sorted(CAUSAL | IMAGE_TO_TEXT):
        try:
            yield {"id": model_type} | describe(default_model(model_type))
        except Exception as error:  # Some default configs do not describe a whole model.
            print(f"{model_type} is left out: {error!r:.200}", file=sys.stderr)


if __name__ == "__main__":
    answer_meta_tests()
    write_rows("families", survey())
