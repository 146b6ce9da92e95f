"""Size a model's cache. A short run shows what each layer keeps, and mlx-lm's caches are then fed the like."""

from collections.abc import Iterator
from typing import Any
from unittest import mock

import mlx.core as mx
import numpy
from mlx_lm.generate import DEFAULT_PREFILL_STEP_SIZE, maybe_quantize_kv_cache
from mlx_lm.models.cache import ArraysCache, CacheList, ChunkedKVCache, make_prompt_cache

from engines.mlx.loader import GROUP_SIZE, Model

Cache = list[Any]


def leaves(cache: Cache) -> Iterator[Any]:
    for layer in cache:
        yield from layer.caches if isinstance(layer, CacheList) else [layer]


def after_short_run(model: Model, bits: int | None = None) -> Cache:
    cache: Cache = make_prompt_cache(model)
    # DBRX reads its router's choices, which would evaluate the weights.
    with mock.patch.object(mx.array, "tolist", lambda array: numpy.zeros(array.shape, int).tolist()):
        for count in (2, 2, 1):
            model(mx.zeros((1, count), mx.int32), cache=cache)
            maybe_quantize_kv_cache(cache, 0, GROUP_SIZE, bits)
    return cache


def size(model: Model, sample: Cache, context: int, bits: int | None = None) -> int:
    """The bytes held once `context` tokens are in, read in the steps of `generate_step`."""

    def like(array: Any, count: int) -> Any:
        return mx.zeros((*array.shape[:2], count, array.shape[3]), array.dtype)

    steps, rest = divmod(context - 1, DEFAULT_PREFILL_STEP_SIZE)
    cache = make_prompt_cache(model)
    for count in filter(None, [DEFAULT_PREFILL_STEP_SIZE] * steps + [rest, 1]):
        for layer, seen in zip(leaves(cache), leaves(sample), strict=True):
            if isinstance(layer, ArraysCache):
                layer.cache = seen.cache
            elif seen.keys is not None:
                if isinstance(layer, ChunkedKVCache):
                    layer.maybe_trim_front()
                layer.update_and_fetch(like(seen.keys, count), like(seen.values, count))
        maybe_quantize_kv_cache(cache, 0, GROUP_SIZE, bits)
    return sum(layer.nbytes for layer in cache)
