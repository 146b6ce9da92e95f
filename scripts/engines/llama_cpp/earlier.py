"""Write the fixtures of build 9222, by llama-fit-params.

conda-forge has no CUDA backend later than build 7880's, so that one gives compute buffers and placements. It had
another graph for recurrent layers, and such models get the compute buffer of build 9222's CPU backend.
"""

import os
import re
import subprocess
from itertools import product

from engines import project
from engines.llama_cpp import cases
from engines.llama_cpp.files import quantized
from engines.llama_cpp.server import translated

RECURRENT = [
    "ai21labs/Jamba-v0.1",
    "LiquidAI/LFM2-1.2B",
    "ibm-granite/granite-4.0-h-small",
    "state-spaces/mamba-2.8b-hf",
]
OTHERS = [cases.GLM, "google/gemma-2-9b", "microsoft/phi-4", "meta-llama/Llama-4-Scout-17B-16E-Instruct"]
RUNS = [*cases.USUAL, cases.run(context=131072), cases.run(ubatch=2048), cases.run(flash="off")]
RUNS += [cases.run("--swa-full", context=2500, batch=4)]


def log_of(prefix: str, model: str, flags: str, *more: str) -> str:
    quant, gpus, words = translated(flags)
    command = [f"{prefix}/bin/llama-fit-params", "-m", str(quantized(model, quant)), "-v", "--offline", "--no-repack"]
    variables = os.environ | {"PRETEND_GPUS": str(gpus), "LD_LIBRARY_PATH": "llama-cuda:llama.cpp/lib"}
    # The program may exit before its logging thread has written the last lines.
    for _ in range(20):
        log = subprocess.run(
            [*command, *words, *more], capture_output=True, text=True, env=variables, check=True
        ).stderr
        if "- Host" in log:
            return log
    raise RuntimeError(log)


def logged(log: str, label: str) -> list[int]:
    return [round(float(mib) * 2**20) for mib in re.findall(label + r" += +([\d.]+) MiB", log)]


def buffers(model: str, flags: str) -> project.Row:
    log = log_of("llama.cpp", model, flags, "--fit-print", "on", "-dev", "none")
    cache = sum(logged(log, "llama_(?:kv_cache|memory_recurrent): size"))
    if model not in RECURRENT:
        log = log_of("llama.cpp-cuda", model, flags)
    compute = logged(log, "(?:CUDA0|CPU) compute buffer size")[0]
    return {"model": model, "flags": flags, "cache_bytes": cache, "compute_bytes": compute}


def placement(model: str, flags: str) -> project.Row:
    cards = re.findall(r"- CUDA\d+ .*?\+ \( *(\d+) =", log_of("llama.cpp-cuda", model, flags))
    return {"model": model, "flags": flags, "card_mib": [int(mib) for mib in cards]}


runs = [*product(cases.OLDER, RUNS), *product(RECURRENT + OTHERS, [cases.run()])]
project.write_rows("llama-cpp-buffers", (buffers(*run) for run in runs))
project.write_rows("llama-cpp-placements", (placement(*run) for run in cases.PLACEMENTS if run[0] in cases.OLDER))
