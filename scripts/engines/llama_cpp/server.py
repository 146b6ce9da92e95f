"""Ask llama-buffers what llama-server would allocate."""

import json
import os
import re
import subprocess

from engines.llama_cpp.files import quantized
from engines.project import Row

# Without mmap no page of a file's hole is read, and without repacking the weights in RAM keep their size.
WITHOUT_DATA = ["--offline", "--load-mode", "none", "--no-repack", "--no-warmup", "--fit", "off", "--threads", "1"]
RENAMED = {"--ubatch": "-ub", "--batch": "-np"}


def allocations(model: str, quant: str, gpus: int, words: list[str]) -> Row:
    """The buffers under `devices` and `host`, or under `refused` the first error."""
    command = ["./llama-buffers", "-m", str(quantized(model, quant)), *WITHOUT_DATA, *words]
    # The kernels that add up the GPUs' results under `-sm tensor` are not built.
    variables = os.environ | {"PRETEND_GPUS": str(gpus), "GGML_CUDA_ALLREDUCE": "none", "GGML_NO_BACKTRACE": "1"}
    run = subprocess.run(command, capture_output=True, text=True, env=variables)
    if run.returncode == 0:
        return dict(json.loads(run.stdout))
    error = re.search(r"(?m)(?: E |^(?=error while handling)|^/\S+:\d+: )(.+)", run.stderr)
    if run.returncode not in (1, -6) or not error:
        raise RuntimeError(f"{command}: {run.stderr}")
    return {"refused": error[1]}


def translated(flags: str) -> tuple[str, int, list[str]]:
    """The quantization, the number of GPUs and llama-server's words for a run that is given in vram-fit's flags."""
    values = dict(re.findall(r"(--\S+)(?: (?!--)(\S+))?", flags))
    quant, gpus = values.pop("--quant"), int(values.pop("--gpu", "1").partition("x")[0])
    words = ["-c", str(int(values.pop("--context")) * int(values.setdefault("--batch", "1")))]
    for flag, value in values.items():
        if flag == "--kv-type":
            words += ["-ctk", value, "-ctv", value]
        elif flag == "--draft" and value == "mtp":
            words += ["--spec-type", "draft-mtp"]
        elif flag == "--draft":
            words += ["--spec-type", "draft-simple", "-md", str(quantized(value, quant))]
        else:
            words += f"{RENAMED.get(flag, flag)} {value}".split()
    return quant, gpus, words
