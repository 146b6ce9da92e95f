#!/usr/bin/env python3
"""Ask transformers about models, with no weights: their tensors as saved, and their cache.

    survey.py OUT                  every causal and image-to-text model type, at its default config
    survey.py OUT CONFIG.json...   those configs

Each model becomes OUT/NAME.json, and a line of OUT/all.jsonl without the settings that size
nothing. fixtures/README.md describes the form.
Needs: pip install torch pillow transformers==5.27.1
"""

import json
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import transformers
from transformers.core_model_loading import revert_weight_conversion
from transformers.models.auto import modeling_auto

Json = Any
DTYPES = {torch.bfloat16: "BF16", torch.float32: "F32", torch.int64: "I64", torch.bool: "BOOL"}
LONGEST_PROMPT = 16384
# A recurrent state has a fixed size, and its reference code loops over the tokens.
RECURRENT_PROMPT = 256
CAUSAL = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
IMAGE_TO_TEXT = modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
# Settings without which a type's default config does not describe a model that runs.
COMPLETIONS: dict[str, Json] = {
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


def answer_meta_tests() -> None:
    """Meta tensors have no values; the models only test them to choose a mask or a warning."""
    truth, item = torch.Tensor.__bool__, torch.Tensor.item
    mock.patch.object(torch.Tensor, "__bool__", lambda tensor: not tensor.is_meta and truth(tensor)).start()
    mock.patch.object(torch.Tensor, "item", lambda tensor: 0 if tensor.is_meta else item(tensor)).start()


def build(config: Any) -> Any:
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


def tensors_in(value: Any, seen: set[int]) -> Iterator[torch.Tensor]:
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, dict):
        yield from (t for item in value.values() for t in tensors_in(item, seen))
    elif isinstance(value, (list, tuple)):
        yield from (t for item in value for t in tensors_in(item, seen))
    elif hasattr(value, "__dict__") and re.search("Cache|Layer", type(value).__name__):
        yield from tensors_in(vars(value), seen)


def cache_tensors(model: Any, tokens: int) -> list[torch.Tensor]:
    with torch.no_grad(), torch.device("meta"):
        output = model(input_ids=torch.zeros(1, tokens, dtype=torch.long), use_cache=True)
    caches = [output.get(name) for name in ("past_key_values", "cache_params", "state", "mems")]
    return [tensor for tensor in tensors_in(caches, set()) if tensor.dim()]


def describe(config: Any) -> Json:
    model = build(config)
    tensors = {name: (DTYPES.get(t.dtype, "F32"), list(t.shape)) for name, t in saved_tensors(model).items()}
    text = model.config.get_text_config(decoder=True)
    limit = getattr(text, "max_position_embeddings", None) or getattr(text, "max_seq_len", None) or LONGEST_PROMPT
    recurrent = any(re.search(r"A_log|conv1d|rwkv|mlstm", name) for name in tensors)
    tokens = min(limit if limit > 0 else LONGEST_PROMPT, RECURRENT_PROMPT if recurrent else LONGEST_PROMPT)
    model.config.architectures = [type(model).__name__]
    record = {
        "source": f"transformers {transformers.__version__}, by scripts/survey.py",
        "parameters": sum(p.numel() for p in model.parameters()),
        "config": json.loads(model.config.to_json_string()),
        "tensors": compact(tensors),
    }
    try:
        cache = cache_tensors(model, tokens)
    except Exception as error:  # Some models branch on values, which meta tensors lack.
        return record | {"unmeasured": repr(error)[:200]}
    return record | {"cache_bytes": {str(tokens): sum(t.numel() * t.element_size() for t in cache)}}


def essentials(config: Json) -> Json:
    if not isinstance(config, dict):
        return config
    return {key: essentials(value) for key, value in config.items() if not SIZES_NOTHING.search(key)}


def gather(out: Path) -> None:
    records = [{"id": path.stem} | json.loads(path.read_text()) for path in sorted(out.glob("*.json"))]
    slim = [record | {"config": essentials(record["config"])} for record in records]
    (out / "all.jsonl").write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in slim))


def main() -> None:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    answer_meta_tests()
    out, paths = Path(sys.argv[1]), [Path(path) for path in sys.argv[2:]]
    out.mkdir(parents=True, exist_ok=True)
    for item in paths or CAUSAL | IMAGE_TO_TEXT:
        name = item.stem if isinstance(item, Path) else item
        if (out / f"{name}.json").exists():
            continue
        try:
            auto = transformers.AutoConfig
            config = auto.from_pretrained(item) if paths else auto.for_model(name, **COMPLETIONS.get(name, {}))
            (out / f"{name}.json").write_text(json.dumps(describe(config)) + "\n")
        except Exception as error:  # Some default configs do not describe a whole model.
            print(f"{name}: {error!r:.200}", file=sys.stderr)
    gather(out)


if __name__ == "__main__":
    main()
