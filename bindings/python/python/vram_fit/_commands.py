"""A function for each of the command's jobs. Keywords are the long options, with `_` for `-`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from vram_fit import _native, results
from vram_fit._errors import AnswerWarning, UsageError
from vram_fit._record import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from vram_fit import keywords

R = TypeVar("R", bound=Result)


def estimate(
    model: str | os.PathLike[str] | None = None, **options: Unpack[keywords.EstimateOptions]
) -> results.EstimateResult:
    """What fits where, and the command that starts it.

    `model` is a Hub id, an Ollama name, an address or a path. Without it, give `params` or the other dimensions.

    >>> estimate("Qwen/Qwen3-8B", gpu="rtx4090", quant=["Q4_K_M", "Q8_0"], context="32k")
    """
    result = _ask(results.EstimateResult, "estimate", _given(model), options)
    # The command answers these two questions under the main job's name, but in other shapes.
    if hasattr(result, "models"):
        raise UsageError("no model was given", "name one, give `params`, or call recommend()")
    if hasattr(result, "reports"):
        raise UsageError(f"{model} names several models", "call compare()")
    return result


def compare(*models: str | os.PathLike[str], **options: Unpack[keywords.EstimateOptions]) -> results.CompareResult:
    """Several models side by side. `"ollama:"` stands for every model that Ollama has installed."""
    result = _ask(results.CompareResult, "estimate", models, options)
    if not hasattr(result, "reports"):
        raise UsageError("a comparison takes two or more models", "call estimate() for one")
    return result


def train(model: str | os.PathLike[str] | None = None, **options: Unpack[keywords.TrainOptions]) -> results.TrainResult:
    """The memory of fine-tuning.

    >>> train("Qwen/Qwen3-8B", gpu="rtx4090", method="qlora", context=2048)
    """
    return _ask(results.TrainResult, "train", _given(model), options)


def rules(model: str | os.PathLike[str] | None = None, **options: Unpack[keywords.RulesOptions]) -> results.RulesResult:
    """The well-known rules of thumb, beside vram-fit's own figure."""
    return _ask(results.RulesResult, "rules", _given(model), options)


def inspect(
    model: str | os.PathLike[str] | None = None, **options: Unpack[keywords.InspectOptions]
) -> results.InspectResult:
    """A model's dimensions, layers and stored types."""
    return _ask(results.InspectResult, "inspect", _given(model), options)


def recommend(**options: Unpack[keywords.RecommendOptions]) -> results.RecommendResult:
    """The best models for a rig, which is this machine unless `gpu` names another. With several, see `rigs`.

    >>> recommend(gpu="rtx4090", min_speed=30).models[0].id
    """
    return _ask(results.RecommendResult, "recommend", [], options)


def hardware(
    model: str | os.PathLike[str] | None = None, **options: Unpack[keywords.HardwareOptions]
) -> results.HardwareResult:
    """The smallest rigs that run a model well, to buy or to rent.

    >>> hardware("Qwen/Qwen3-32B", min_speed=30).rigs[0].gpu
    """
    return _ask(results.HardwareResult, "hardware", _given(model), options)


def explain(
    command: str | os.PathLike[str] | Sequence[str], **options: Unpack[keywords.ExplainOptions]
) -> results.ExplainResult:
    """Whether a command, as one string or as words, or a deployment file will start. It is never run.

    >>> explain("vllm serve Qwen/Qwen3-32B --max-model-len 32768", gpu="h100")
    """
    operands = [os.fspath(command)] if isinstance(command, (str, os.PathLike)) else command
    return _ask(results.ExplainResult, "explain", operands, options)


def check(*cards: str | os.PathLike[str], **options: Unpack[keywords.CheckOptions]) -> results.CheckResult:
    """Whether the hardware claims of model cards are true. The result is false if any is not.

    >>> assert check("README.md", strict=True)
    """
    return _ask(results.CheckResult, "check", cards, options)


def gpus(search: str | None = None, **options: Unpack[keywords.GpusOptions]) -> results.GpusResult:
    """The known GPUs, or those whose names have `search` in them."""
    return _ask(results.GpusResult, "gpus", _given(search), options)


def _given(operand: str | os.PathLike[str] | None) -> list[str | os.PathLike[str]]:
    return [] if operand is None else [operand]


def _ask(kind: type[R], command: str, operands: Iterable[str | os.PathLike[str]], options: Mapping[str, object]) -> R:
    answer = _native.run(command, [os.fspath(operand) for operand in operands], list(_as_text(options)))
    for code, message in answer.alerts():
        warnings.warn(AnswerWarning(message, code), stacklevel=3)
    return kind(answer, str(options.get("units") or "gib"))


def _as_text(options: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Each option as it would be typed. A list gives its option once for each item, and `None` not at all."""
    for name, value in options.items():
        if name in ("format", "json"):
            raise UsageError(f"`{name}` is not an option in Python", "call render() or to_dict() on the result")
        if value is None:
            continue
        items = list(value) if isinstance(value, Iterable) and not isinstance(value, (str, bytes)) else [value]
        if not items:
            raise UsageError(f"`{name}` is an empty list")
        for item in items:
            if isinstance(item, bool):
                yield name, str(item).lower()
            elif isinstance(item, (os.PathLike, bytes)):
                yield name, os.fsdecode(item)
            else:
                yield name, str(item)
