#!/usr/bin/env python3
"""Start the commands that vram-fit prints, on the CPU with small real models, and see each give an output.

    check.py VRAM_FIT [llama.cpp | ollama | mlx | transformers]

Needs llama-server, llama-quantize and ollama on the PATH (conda-forge has them), the Hugging Face Hub, and:
pip install torch transformers gguf 'mlx[cpu]' mlx-lm
"""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from small_model import CHAT_MODEL, checkpoint, write_gguf

Json = Any
PROMPT = "The capital of France is"
START_SECONDS = 180
MIB = 1 << 20

# The rigs with GPUs give commands with -ngl and -ts, which a CPU build accepts and then runs on the CPU.
SERVER_CASES = [
    "--gpu cpu --quant Q4_K_M",
    "--gpu rtx4090 --quant Q8_0 --batch 3 --kv-type q8_0 --ubatch 128",
    "--gpu rtx3060+rtx4090 --quant Q4_K_M --batch 2 --kv-unified --cache-type-k q8_0 --flash-attn off",
    "--gpu rtx4090 --quant Q8_0 --gpu-layers 10 --no-kv-offload --override-tensor ffn_down=CPU --ubatch 4096",
    "--gpu rtx4090 --quant Q8_0 --draft {folder}/small-Q4_K_M.gguf",
]
OLLAMA_CASES = ["--context 2048", "--context 8192 --kv-type q8_0 --flash-attn on --ubatch 256 --gpu-layers 0"]
# The second converts a model that also drafts for itself.
MLX_CASES = ["--quant native", "--quant 8bit --draft {folder}"]
TOKENS = "torch.tensor([[5, 6, 7]])"
GENERATE = f"model.generate({TOKENS}, max_new_tokens=4)"
# Each model, its options, and Python that uses the loaded model for what it is meant for.
TRANSFORMERS_CASES = [
    (CHAT_MODEL, "--quant bf16", GENERATE),
    (CHAT_MODEL, "--quant fp32 --attention eager", GENERATE),
    ("distilbert/distilgpt2", "--quant native", GENERATE),
    ("google-t5/t5-small", "--quant native", GENERATE),
    ("openai/whisper-tiny", "--quant fp32", "model.generate(torch.zeros(1, 80, 3000), max_new_tokens=4)"),
    ("sentence-transformers/all-MiniLM-L6-v2", "--quant native", f"model({TOKENS})[0]"),
]


def estimate(binary: Path, model: str, options: str) -> Json:
    words = [str(binary), model, *shlex.split(options), "--format", "json"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{shlex.join(words)}:\n{done.stderr}"
    first = json.loads(done.stdout)["estimates"][0]
    assert first["fits"][0]["command"], f"{shlex.join(words)} gave no command"
    print(first["fits"][0]["command"], flush=True)
    return first


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


@contextmanager
def started(command: str, folder: Path, **variables: str) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a printed command in a shell, with its output in the folder's `log`, and then stops all that it started."""
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            ["bash", "-c", command],
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield process
    except AssertionError as error:
        error.add_note((folder / "log").read_text(errors="replace")[-4000:])
        raise
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def ask(server: subprocess.Popen[bytes], port: int, path: str, body: Json = None) -> Json:
    """Asks a server until it has loaded its model and answers."""
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    data, deadline = body and json.dumps(body).encode(), time.monotonic() + START_SECONDS
    while not server.poll() and time.monotonic() < deadline:
        try:
            with without_proxy.open(f"http://127.0.0.1:{port}{path}", data, START_SECONDS) as reply:
                return json.load(reply)
        except OSError:
            time.sleep(0.25)
    raise AssertionError(f"{path} gave no answer")


def assert_completes(server: subprocess.Popen[bytes], port: int) -> None:
    reply = ask(server, port, "/v1/completions", {"prompt": PROMPT, "max_tokens": 3, "temperature": 0})
    assert "Paris" in reply["choices"][0]["text"], reply


def check_server(sized: Json, folder: Path) -> None:
    port = free_port()
    with started(f"{sized['fits'][0]['command']} --host 127.0.0.1 --port {port} -v", folder) as server:
        assert_completes(server, port)
    logged = (folder / "log").read_text(errors="replace")

    # The last lines are of the real load. Earlier ones are of the trial loads that --fit makes.
    caches = [float(mib) for mib in re.findall(r"llama_kv_cache: size = +([\d.]+) MiB", logged)]
    cache_mib = sum(caches[-2:] if sized["draft_bytes"] else caches[-1:])
    assert abs(cache_mib - sized["cache_bytes"] / MIB) < 0.1, f"logged {cache_mib} MiB, sized {sized['cache_bytes']}"


def check_llama_cpp(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_gguf(checkpoint(), folder / "small-F16.gguf")
        for quant in ("Q8_0", "Q4_K_M"):
            files = [folder / "small-F16.gguf", folder / f"small-{quant}.gguf"]
            subprocess.run(["llama-quantize", *files, quant], check=True, capture_output=True)
        for case in SERVER_CASES:
            options = f"--context 4096 {case.format(folder=shlex.quote(name))}"
            check_server(estimate(binary, name, options), folder)


def check_ollama(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_gguf(checkpoint(), folder / "small-F16.gguf")
        for case in OLLAMA_CASES:
            sized, port = estimate(binary, f"{name}/small-F16.gguf", f"--engine ollama --gpu cpu {case}"), free_port()
            own_server = {"HOME": name, "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
            # With no prompt on its input, `ollama run` loads the model and ends.
            with started(sized["fits"][0]["command"], folder, **own_server) as script:
                assert script.wait(START_SECONDS) == 0
                [loaded] = ask(script, port, "/api/ps")["models"]
                assert loaded["context_length"] == sized["context"], loaded
                body = {"model": loaded["name"], "prompt": PROMPT, "raw": True, "stream": False}
                reply = ask(script, port, "/api/generate", body | {"options": {"num_predict": 3, "temperature": 0}})
                assert "Paris" in reply["response"], reply
                logged = re.findall(r"KV buffer size = +([\d.]+) MiB", (folder / "log").read_text(errors="replace"))
                assert abs(float(logged[-1]) - sized["cache_bytes"] / MIB) < 0.1, logged


def check_mlx(binary: Path) -> None:
    for case in MLX_CASES:
        with tempfile.TemporaryDirectory() as name:
            options = f"--engine mlx --gpu M4 --context 2048 {case.format(folder=shlex.quote(str(checkpoint())))}"
            sized, port = estimate(binary, str(checkpoint()), options), free_port()
            with started(f"{sized['fits'][0]['command']} --port {port}", Path(name), HF_HUB_OFFLINE="1") as server:
                assert_completes(server, port)


def check_transformers(binary: Path) -> None:
    for model, options, use in TRANSFORMERS_CASES:
        sized = estimate(binary, model, f"--engine transformers --gpu cpu --context 128 {options}")
        python, *arguments = shlex.split(sized["fits"][0]["command"])
        assert python == "python", python
        # The command leaves an interactive prompt open, which reads this line.
        typed = f"import torch; print('output of', {use}.numel())\n"
        done = subprocess.run([sys.executable, *arguments], input=typed, capture_output=True, text=True, check=False)
        assert re.search(r"output of [1-9]", done.stdout), f"{model} gave no output:\n{done.stderr[-4000:]}"


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    checks = {
        "llama.cpp": check_llama_cpp,
        "ollama": check_ollama,
        "mlx": check_mlx,
        "transformers": check_transformers,
    }
    for engine in sys.argv[2:] or checks:
        checks[engine](binary)
    print("Every command started and gave an output.")


if __name__ == "__main__":
    main()
