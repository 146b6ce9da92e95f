"""Write what each of vLLM's releases has: its architectures, its default batch, and bitsandbytes."""

import ast
import re
import sys
from types import SimpleNamespace
from typing import Any
from unittest import mock

from engines import project, wheels
from engines.pretend_gpu import GPUS, Gpu
from engines.project import Row

ASKED_GPUS = GPUS | {"gb10": Gpu("NVIDIA GB10", 124609, (12, 1))}


def write_architectures(published: dict[str, list[str]]) -> None:
    """Each architecture with the first release that has it, and the last if it was dropped."""
    first: dict[str, str] = {}
    for release, its in published.items():
        [registry] = wheels.sources(its[-1], "model_executor/models/registry.py")
        first = dict.fromkeys(re.findall(r'(?m)^ +"(\w+)": *\(', registry), release) | first
    last = dict(re.findall(r'(?m)^ +"(\w+)": "(\d+\.\d+)[\d.]*",', registry))
    oldest = next(iter(published))
    lines = (f"{name} {first.get(name, oldest)} {last.get(name, '')}".rstrip() for name in sorted(first | last))
    project.write_lines("src/engine/vllm/architectures.txt", lines)


def default_batch(function: ast.FunctionDef, gpu: Gpu) -> list[int]:
    """Runs one release's `get_batch_defaults` for `vllm serve`."""
    platform = SimpleNamespace(
        get_device_total_memory=lambda: gpu.mib << 20,
        get_device_name=lambda: gpu.name,
        is_device_capability=lambda capability: capability == gpu.capability,
        is_tpu=lambda: False,
        is_cpu=lambda: False,
    )
    usage = mock.MagicMock()
    scope: dict[str, Any] = {"current_platform": platform, "GiB_bytes": 1 << 30, "UsageContext": usage.UsageContext}
    with mock.patch.dict(sys.modules, {"vllm.usage.usage_lib": usage}):
        exec(ast.unparse(function), scope)
        defaults = scope[function.name].__func__(None, 1)
    return [it[usage.UsageContext.OPENAI_API_SERVER] for it in defaults]


def describe(release: str, wheel: str) -> Row:
    [methods] = wheels.sources(wheel, "model_executor/layers/quantization/__init__.py")
    [arguments] = wheels.sources(wheel, "engine/arg_utils.py")
    functions = (it for it in ast.walk(ast.parse(arguments)) if isinstance(it, ast.FunctionDef))
    # The first releases work these out inside a longer function, and get no figures.
    batches = {
        name: default_batch(function, gpu)
        for function in functions
        if function.name == "get_batch_defaults"
        for name, gpu in ASKED_GPUS.items()
    }
    return {"release": release, "has_bitsandbytes": '"bitsandbytes",' in methods, "tokens_and_sequences": batches}


published = wheels.by_release("vllm")
write_architectures(published)
project.write_rows("vllm-releases", [describe(release, its[-1]) for release, its in published.items()])
