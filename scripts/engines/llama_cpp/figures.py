"""Write the fixtures of the default build whose runs are given in vram-fit's flags, and the sizes of quantizations."""

import sys
from collections.abc import Iterator
from itertools import product
from subprocess import CalledProcessError

from engines import project
from engines.llama_cpp import cases
from engines.llama_cpp.files import converted, dry_run, quantized
from engines.llama_cpp.server import allocations, translated
from engines.project import Row


def is_read(model: str) -> bool:
    """The converter may leave out a key that llama.cpp requires."""
    try:
        return quantized(model, "Q4_K_M").exists()
    except CalledProcessError as error:
        print(f"{model}: {error.stderr.splitlines()[-2]}", file=sys.stderr)
        return False


def gpus(model: str, flags: str) -> list[dict[str, int]]:
    return list(allocations(model, *translated(flags))["devices"])


def buffers(runs: list[tuple[str, str]]) -> Iterator[Row]:
    """Leaves out what llama.cpp does not start, and encoders, which keep no cache."""
    for model, flags in runs:
        answer = allocations(model, *translated(flags))
        if "refused" in answer:
            print(f"{model} {flags}: {answer['refused']}", file=sys.stderr)
        elif (gpu := answer["devices"][0])["cache"]:
            figures = {
                "gpu_weights_bytes": gpu["weights"],
                "cache_bytes": gpu["cache"],
                "compute_bytes": gpu["compute"],
            }
            yield {"model": model, "flags": flags} | figures


def placement(model: str, flags: str) -> Row:
    return {"model": model, "flags": flags, "gpu_bytes": [sum(gpu.values()) for gpu in gpus(model, flags)]}


def draft(model: str, flags: str) -> Row:
    both, alone = (sum(gpus(model, it)[0].values()) for it in (flags, flags.partition(" --draft")[0]))
    return {"model": model, "flags": flags, "draft_bytes": both - alone}


def sizes(model: str) -> Row:
    runs = {quant: dry_run(model, quant) for quant in (cases.QUANTS if model in cases.MAIN else cases.FEW_QUANTS)}
    totals = {quant: sum(size for _, size in tensors.values()) for quant, tensors in runs.items()}
    return {"model": model, "has_mtp": any(".nextn." in name for name in runs["F16"]), "weights_bytes": totals}


models = [model for model in project.models() if converted(model).exists() and is_read(model)]
published, families = [it for it in models if "/" in it], [it for it in models if "/" not in it]
project.write_rows("llama-cpp-sizes", map(sizes, published))
project.write_rows(
    "llama-cpp-12651-buffers", buffers([*product(published, cases.USUAL), *product(cases.MAIN, cases.UNUSUAL)])
)
project.write_rows("llama-cpp-12651-families", buffers([*product(families, cases.USUAL)]))
project.write_rows("llama-cpp-12651-placements", (placement(*case) for case in cases.PLACEMENTS))
project.write_rows("llama-cpp-12651-drafts", (draft(*case) for case in cases.DRAFTS))
