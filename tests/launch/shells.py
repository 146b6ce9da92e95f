#!/usr/bin/env python3
"""Run printed commands in sh and in PowerShell against stand-in programs, and compare what those get.

    shells.py VRAM_FIT

Needs pwsh on the PATH (conda-forge's powershell).
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = Any
MODEL = "meta-llama/Llama-3.1-8B"
SHELLS = {"posix": ["sh", "-c"], "powershell": ["pwsh", "-NoProfile", "-NonInteractive", "-Command"]}
PROGRAMS = ["llama-server", "llama-quantize", "ollama", "vllm", "sglang", "mlx_lm.convert", "mlx_lm.server", "python"]
# It notes its words, the variables that bear on a model, and the Modelfile that it is pointed to.
STAND_IN = f"""#!{sys.executable}
import json, os, sys
variables = {{k: v for k, v in os.environ.items() if k.startswith(("OLLAMA_", "LLAMA_", "CUDA_"))}}
files = [open(it, encoding="utf-8-sig").read() for it in sys.argv if it.endswith(".Modelfile")]
with open("calls", "a") as calls:
    print(json.dumps([[os.path.basename(sys.argv[0]), *sys.argv[1:]], variables, files]), file=calls)
"""
AWKWARD = ["a b", 'say "hi"', "it's", "$HOME", "a,b", "@x", "a;b&c|d", "(x)", "back\\slash\\", "`", "é", "", "#"]

# Each request, and something that must reach a program.
CASES = [
    (f"{MODEL} --engine ollama -g 4090 -q Q4_K_M -c 16k --kv-type q8_0", '"OLLAMA_KV_CACHE_TYPE": "q8_0"'),
    (f"{MODEL} --engine ollama -g 4090 -q Q4_K_M -c 16k --ubatch 128", "PARAMETER num_batch 128"),
    (f"{MODEL} -g 5090+3090 -q Q8_0 -c 8k --override-tensor 'blk.(1|2).ffn_up=CPU'", "PCI_BUS_ID"),
    (f"{MODEL} -g 4090 --engine vllm -q bf16 -c 4k --draft meta-llama/Llama-3.2-1B", "num_speculative_tokens"),
    (f"{MODEL} -g 8gb+h100 --engine sglang -q bf16 -c 8k", '"CUDA_VISIBLE_DEVICES": "1"'),
    (f"{MODEL} -g 'M4 Max 128GB' --engine mlx -q 6bit -c 8k", "mlx_lm.server"),
    (f"{MODEL} -g 2x12gb --engine transformers -q bf16 -c 1k", "max_memory"),
]


def report(binary: Path, words: list[str], shell: str) -> Json:
    line = [str(binary), *words, "--offline", "--json", "--shell", shell]
    return json.loads(subprocess.run(line, capture_output=True, text=True, check=True).stdout)


def calls(command: str, shell: str) -> list[Json]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for program in PROGRAMS:
            (folder / program).write_text(STAND_IN, encoding="utf-8")
            (folder / program).chmod(0o755)
        print(command, flush=True)
        environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
        subprocess.run([*SHELLS[shell], command], cwd=folder, env=environment, check=True)
        made = [json.loads(line) for line in (folder / "calls").read_text(encoding="utf-8").splitlines()]
    # PowerShell's variables outlast their command, and only the server reads Ollama's.
    return [[words, variables if index == 0 else {}, files] for index, (words, variables, files) in enumerate(made)]


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    for request, expected in CASES:
        fits = {shell: report(binary, shlex.split(request), shell)["estimates"][0]["fits"][0] for shell in SHELLS}
        posix, powershell = (calls(fit["command"], shell) for shell, fit in fits.items())
        assert posix == powershell, f"sh gave {posix}, and PowerShell {powershell}"
        assert expected in json.dumps(powershell), f"{expected} is not in {powershell}"

    pasted = shlex.join(["vllm", "serve", MODEL, "--served-model-name", *AWKWARD])
    for shell in SHELLS:
        corrected = report(binary, ["explain", "-g", "4090", pasted], shell)["corrected_command"]
        [[words, _, _]] = calls(corrected, shell)
        assert words[:-2] == shlex.split(pasted), f"{shell} gave {words}"
    print("Every program got the same in both shells.")


if __name__ == "__main__":
    main()
