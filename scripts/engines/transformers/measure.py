"""Counts a weightless model's parameters and cache."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from unittest import mock

import torch


def answer_meta_tests() -> None:
    """Meta tensors have no values; the models only test them to choose a mask or a warning."""
    truth, item = torch.Tensor.__bool__, torch.Tensor.item
    mock.patch.object(torch.Tensor, "__bool__", lambda tensor: not tensor.is_meta and truth(tensor)).start()
    mock.patch.object(torch.Tensor, "item", lambda tensor: 0 if tensor.is_meta else item(tensor)).start()


def parameters(model: Any) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def is_recurrent(tensor_names: Iterable[str]) -> bool:
    """Such a model is slow to run on a long prompt, since its reference code loops over the tokens."""
    return any(re.search(r"A_log|conv1d|rwkv|mlstm", name) for name in tensor_names)


def tensors_in(value: Any, seen: set[int]) -> Iterator[torch.Tensor]:
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, dict):
        yield from (tensor for item in value.values() for tensor in tensors_in(item, seen))
    elif isinstance(value, (list, tuple)):
        yield from (tensor for item in value for tensor in tensors_in(item, seen))
    elif hasattr(value, "__dict__") and re.search("Cache|Layer", type(value).__name__):
        yield from tensors_in(vars(value), seen)


def cache_bytes(model: Any, **inputs: torch.Tensor) -> int:
    """The size of the cache after one forward pass."""
    with torch.no_grad(), torch.device("meta"):
        output = model(**inputs, use_cache=True)
    caches = [output.get(name) for name in ("past_key_values", "cache_params", "state", "mems")]
    return sum(tensor.nbytes for tensor in tensors_in(caches, set()) if tensor.dim())


def prompt(tokens: int) -> torch.Tensor:
    return torch.zeros(1, tokens, dtype=torch.long, device="meta")
