#!/usr/bin/env python3
"""Install the committed tree in each supported way, outside the checkout, and use it.

    check.py [NAME...]    only the checks with one of these words in their names

Needs: pip install pre-commit pyyaml
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
CARD = "---\nvram-fit:\n  - {{ gpu: {gpu}, quant: F16, context: 2048 }}\n---\n"
COMPOSE = """services:
  llm:
    image: vllm/vllm-openai
    gpus: all
    volumes: ["./{folder}:/model"]
    command: /model --dtype float16 --max-model-len 2048
      --gpu-memory-utilization {share}
"""


def run(*command: str | Path, cwd: Path, code: int = 0, **variables: str) -> str:
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == code, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def reuse_the_debug_build(folder: Path) -> None:
    """This checks packaging and builds the crate five times, so it takes the dependencies as they are built."""
    metadata = json.loads(run("cargo", "metadata", "--no-deps", "--format-version", "1", cwd=ROOT))
    os.environ["CARGO_BUILD_BUILD_DIR"] = metadata["build_directory"]
    os.environ["CARGO_TARGET_DIR"] = str(folder / "target")
    # This gives the clone's crate other file names than the checkout's, so neither is taken for the other.
    os.environ["CARGO_INCREMENTAL"] = "0"
    os.environ["MATURIN_PEP517_ARGS"] = "--profile dev"
    # The hook and the action write their own `cargo install`, so a wrapper has to add the flag.
    cargo, wrapper = shlex.quote(shutil.which("cargo") or "cargo"), folder / "bin/cargo"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nif [ "$1" = install ]; then set -- "$@" --debug; fi\nexec {cargo} "$@"\n')
    wrapper.chmod(0o755)
    os.environ["PATH"] = f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}"


def does_the_main_job(binary: Path, scratch: Path) -> None:
    words = ["meta-llama/Llama-3.1-70B", "--offline", "--gpu", "rtx4090", "--quant", "Q4_K_M", "--context", "8k"]
    fit = json.loads(run(binary, *words, "--format", "json", cwd=scratch))["estimates"][0]["fits"][0]
    assert fit["cards_needed"] == 2, fit


def write_model(folder: Path, gpu: str) -> None:
    """Llama 2 7B, which is the Llama type's default config."""
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text('{"model_type": "llama", "architectures": ["LlamaForCausalLM"]}')
    (folder / "README.md").write_text(CARD.format(gpu=gpu))


def from_git(clone: Path, scratch: Path) -> None:
    run("cargo", "install", "--locked", "--git", clone.as_uri(), "--root", scratch, cwd=scratch)
    does_the_main_job(scratch / "bin/vram-fit", scratch)


def from_the_crate_archive(clone: Path, scratch: Path) -> None:
    run("cargo", "package", "--locked", "--no-verify", "--target-dir", scratch, cwd=clone)
    with tarfile.open(next(scratch.glob("package/*.crate"))) as archive:
        archive.extractall(scratch / "unpacked")
    run("cargo", "install", "--locked", "--path", next(scratch.glob("unpacked/*")), "--root", scratch, cwd=scratch)
    does_the_main_job(scratch / "bin/vram-fit", scratch)


def from_a_wheel(clone: Path, scratch: Path) -> None:
    run(sys.executable, "-m", "pip", "wheel", clone, "--wheel-dir", scratch, cwd=scratch)
    (wheel,) = scratch.glob("*-abi3-*.whl")
    python = scratch / "clean/bin/python"
    run(sys.executable, "-m", "venv", scratch / "clean", cwd=scratch)
    run(python, "-m", "pip", "install", "--no-index", wheel, cwd=scratch)
    does_the_main_job(scratch / "clean/bin/vram-fit", scratch)

    # The tools come second, so that the run above shows that the wheel needs no other package.
    run(python, "-m", "pip", "install", "--no-compile", "mypy", "pandas", "pytest", cwd=scratch)
    tests = shutil.copytree(clone / "bindings/python/tests", scratch / "tests")
    run(python, "-m", "pytest", tests, cwd=scratch)
    run(python, "-m", "mypy", "--strict", "--package", "vram_fit", cwd=scratch)
    run(python, "-m", "mypy", "--strict", tests / "typed_use.py", cwd=scratch)
    run(python, "-m", "mypy.stubtest", "vram_fit._native", cwd=scratch)


def as_a_pre_commit_hook(clone: Path, scratch: Path) -> None:
    model, commit = scratch / "model", run("git", "rev-parse", "HEAD", cwd=clone).strip()
    hooks = [{"id": "vram-fit"}, {"id": "vram-fit-deployment", "args": ["--gpu", "l40s"]}]
    config = {"repos": [{"repo": str(clone), "rev": commit, "hooks": hooks}]}
    run("git", "init", model, cwd=scratch)
    (model / ".pre-commit-config.yaml").write_text(json.dumps(config))
    for gpu, share, code, word in [
        ("24gb", 0.9, 0, "Passed"),
        ("8gb", 0.9, 1, "README.md:3"),
        ("24gb", 0.2, 1, "compose.yaml:7"),
    ]:
        write_model(model, gpu)
        (model / "compose.yaml").write_text(COMPOSE.format(folder=".", share=share))
        run("git", "add", ".", cwd=model)
        assert word in run("pre-commit", "run", cwd=model, code=code, PRE_COMMIT_HOME=str(scratch / "hooks"))


def as_an_action(clone: Path, scratch: Path) -> None:
    build, check = yaml.safe_load((clone / "action.yml").read_text())["runs"]["steps"]
    summary = scratch / "summary.md"
    runner = {"GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": str(clone), "GITHUB_STEP_SUMMARY": str(summary)}

    def step(script: str, code: int, **inputs: str) -> str:
        assert "${{" not in script, "an expression is spliced into a script"
        given = {
            name: inputs.get(value.strip("${} ").removeprefix("inputs."), "") for name, value in check["env"].items()
        }
        return run(
            "bash", "-eo", "pipefail", "-c", script, cwd=scratch, code=code, RUNNER_TEMP=str(scratch), **runner, **given
        )

    odd = "--a $(touch ran) folder"
    write_model(scratch / odd, "24gb")
    write_model(scratch / "small", "8gb")
    step(build["run"], 0)
    step(check["run"], 0, paths=odd, strict="true")
    assert "::error file=small/README.md,line=3" in step(check["run"], 1, paths=f"{odd}\nsmall\n", strict="false")
    (scratch / "compose.yaml").write_text(COMPOSE.format(folder="small", share=0.2))
    said = step(check["run"], 1, paths=f"{odd}\ncompose.yaml", gpu="l40s", reserve="1GiB", strict="false")
    assert "::error file=compose.yaml,line=7" in said and "2 checks, 1 failed" in said
    assert "FAILED" in summary.read_text() and not (scratch / "ran").exists()


def main() -> None:
    checks = [from_git, from_the_crate_archive, from_a_wheel, as_a_pre_commit_hook, as_an_action]
    chosen = [check for check in checks if any(word in check.__name__ for word in sys.argv[1:] or [""])]
    assert chosen, f"the checks are {[check.__name__ for check in checks]}"
    with tempfile.TemporaryDirectory() as folder:
        reuse_the_debug_build(Path(folder))
        clone = Path(folder, "clone")
        run("git", "clone", ROOT, clone, cwd=ROOT)
        for check in chosen:
            scratch = Path(folder, check.__name__)
            scratch.mkdir()
            check(clone, scratch)
            print(f"ok: {check.__name__}", flush=True)


if __name__ == "__main__":
    main()
