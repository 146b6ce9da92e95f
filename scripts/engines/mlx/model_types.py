"""Write src/engine/mlx/model_types.txt, whose words family.rs explains.

Each word is a question put to small or known models of the type. Where none can answer, the old table's word is kept.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator
from unittest import mock

import mlx.core as mx
import mlx_lm
from mlx_lm.models.cache import ArraysCache, CacheList, make_prompt_cache
from mlx_lm.utils import MODEL_REMAPPING

from engines import project
from engines.mlx import caches, configs, loader
from engines.mlx.loader import Model
from engines.project import Row

Answers = Iterator[tuple[str, bool]]

PATH = "src/engine/mlx/model_types.txt"
WORDS = (
    *("rotates", "router-8bit", "router-16bit", "outputs-8bit", "widens-fp8"),
    *("expands-latent", "nests-caches", "own-attention", "raw-cache"),
)
ROUTER = re.compile(r"\.(gate|router)(\.\w+)?\.weight$")
# For the types of which the project knows no model.
MADE_UP: Row = {
    "vocab_size": 1024,
    "hidden_size": 256,
    "intermediate_size": 512,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 4,
    "max_position_embeddings": 4096,
    "tie_word_embeddings": False,
    "moe_intermediate_size": 128,
    "num_experts": 8,
    "n_routed_experts": 8,
    "num_shared_experts": 1,
    "n_shared_experts": 1,
    "num_experts_per_tok": 2,
    "first_k_dense_replace": 1,
}


def about_cache_classes(model: Model) -> Answers:
    # The code's names are read, since a config without sliding layers would not show that it can rotate.
    makers = [it.make_cache for it in model.modules() if hasattr(it, "make_cache") and hasattr(model, "make_cache")]
    yield "rotates", any("RotatingKVCache" in maker.__code__.co_names for maker in makers)
    yield "nests-caches", any(isinstance(layer, CacheList) for layer in make_prompt_cache(model))


def about_widths(model: Model) -> Answers:
    quantized = loader.converted(model, 4)
    modules = dict(quantized.named_modules())
    for name in filter(ROUTER.search, loader.parameters(quantized)):
        bits = getattr(modules[name.removesuffix(".weight")], "bits", 16)
        yield "router-8bit", bits == 8
        yield "router-16bit", bits == 16
    yield "outputs-8bit", any(name.endswith(".o_proj") and it.bits == 8 for name, it in modules.items())


def about_fp8(model: Model) -> Answers:
    """MLX loads FP8 as bytes, which `sanitize` must turn into floats with a scale for each block or for the whole."""
    weights = loader.parameters(model)
    name = next(name for name, array in weights.items() if ".layers." in name and array.ndim == 2)
    shape = weights[name].shape
    yield "widens-fp8", False
    for scales in ([-(-side // 128) for side in shape], []):
        packed = {name: mx.zeros(shape, mx.uint8), f"{name}_scale_inv": mx.ones(scales, mx.bfloat16)}
        with contextlib.suppress(AttributeError, KeyError, ValueError):
            result = model.sanitize(weights | packed)
            yield "widens-fp8", mx.issubdtype(result[name].dtype, mx.floating)


def about_attention(model: Model) -> Answers:
    with mock.patch.object(
        mx.fast, "scaled_dot_product_attention", wraps=mx.fast.scaled_dot_product_attention
    ) as fused:
        cache = caches.after_short_run(model)
    keys = [it.keys for it in caches.leaves(cache) if not isinstance(it, ArraysCache) and it.keys is not None]
    is_latent = any(getattr(module, "kv_lora_rank", None) for module in model.modules())
    yield "own-attention", bool(keys) and not fused.called
    yield "expands-latent", is_latent and any(array.shape[1] > 1 for array in keys)


def about_quantized_cache(model: Model) -> Answers:
    try:
        caches.after_short_run(model, 8)
    except AttributeError:
        yield "raw-cache", True
    else:
        yield "raw-cache", False


def code_of(model_type: str) -> str:
    return str(MODEL_REMAPPING.get(model_type, model_type))


def answers() -> dict[str, dict[str, bool]]:
    """For each of mlx-lm's files, whether a word holds for any model that could answer."""
    presets = {preset["model_type"]: name for name, preset in project.presets().items()}
    known = [*(model["config"] for model in project.models().values()), *map(configs.of_preset, presets.values())]
    types = loader.model_types()
    unknown = {*map(code_of, types)} - {code_of(config["model_type"]) for config in known}
    found: dict[str, dict[str, bool]] = defaultdict(dict)
    for config in [*known, *(MADE_UP | {"model_type": name} for name in unknown)]:
        try:
            model = loader.built(config)
        except (Exception, SystemExit):  # sizes.py records the reasons.
            continue
        words = found[code_of(config["model_type"])]
        for question in (about_cache_classes, about_widths, about_attention, about_quantized_cache, about_fp8):
            with contextlib.suppress(Exception):
                for word, holds in question(model):
                    words[word] = words.get(word, False) or holds
    return found


def checked_types() -> set[str]:
    """Those of which fixtures/mlx-sizes.jsonl has a cache's size."""
    rows = [row for row in project.read_rows("mlx-sizes") if "cache" in row]
    presets = [project.presets()[row["model"]] for row in rows if "preset" in row]
    others = [project.models()[row["model"]]["config"] for row in rows if "preset" not in row]
    return {config["model_type"] for config in presets + others}


def lines() -> Iterator[str]:
    old = {name: words for name, *words in map(str.split, (project.ROOT / PATH).read_text().splitlines())}
    found, checked = answers(), checked_types()
    yield f"# The model types that mlx-lm {mlx_lm.__version__} loads, written by scripts/engines/mlx/model_types.py."
    yield "# The words after a type are explained in family.rs."
    for name in loader.model_types():
        words = [word for word in WORDS if found[code_of(name)].get(word, word in old.get(name, []))]
        yield " ".join([name, *words] if name in checked else [name, *words, "unchecked"])


if __name__ == "__main__":
    project.write_lines(PATH, lines())
