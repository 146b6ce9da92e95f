"""Write what vLLM makes of each case: its weights and the pool that a request takes, or why it does not start.

The run takes most of an hour of one core, so answers are kept in the working folder until the probe changes.
"""

import hashlib
import json
import multiprocessing
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import metadata
from pathlib import Path

from engines import configs, model_table, pretend_gpu, project
from engines.project import Row
from engines.vllm import cases

RELEASE = metadata.version("vllm")
# Asked with no special flags, these are refusals. Any other failure may be the probe's, or a default config's.
UNSUPPORTED = re.compile(
    "are not supported for now|was supported in vLLM until|Unknown quantization method|requires FlashInfer"
    "|Transformers attention interface|dispatches attention from more than one|not found in the forward method"
)
# Of a model that starts without the flags, a failure is a refusal unless it looks like the probe's own.
PROBE_FAULTS = re.compile(
    "(Attribute|Import|ModuleNotFound|Key|Type|OS|ChildProcess)Error|no NVIDIA driver|meta tensor|Failed to get"
)
# Our judgement: the types whose caches differ from vLLM's by more than the tests allow.
UNMODELLED = ["dory", "inkling2", "inkling2_text", "kolibri1_1", "minimax_m3_vl"]
KEPT = ("model", "preset", "gpu", "flags", "refused", "unasked", "weights", "sequence_bytes", "traits")


def path_of(case: Row) -> Path:
    asked = json.dumps([case, configs.of_row(case), Path(__file__).with_name("probe.py").read_text()])
    return Path(f"vllm-{RELEASE}-answers/{hashlib.sha256(asked.encode()).hexdigest()}.json")


def ask(case: Row, answer: Row) -> None:
    from engines.vllm import probe

    pretend_gpu.become(case["gpu"])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(configs.of_row(case)))
        probe.ask(Path(folder), case["flags"], answer)


def ask_on(gpu: str, its: list[Row]) -> None:
    pretend_gpu.become(gpu)
    import engines.vllm.probe  # noqa: F401

    for model in ("Qwen/Qwen3.5-35B-A3B", "meta-llama/Llama-3.2-1B"):
        pretend_gpu.warm_up(partial(ask, {"model": model, "gpu": gpu, "flags": ""}))
    for case in its:
        path_of(case).parent.mkdir(exist_ok=True)
        path_of(case).write_text(json.dumps(pretend_gpu.forked(partial(ask, case))))


def answers(asked: list[Row]) -> list[Row]:
    new = [case for case in asked if not path_of(case).exists()]
    # vLLM notes the kind of GPU as it is imported, so each has a new process.
    with ProcessPoolExecutor(None, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as processes:
        by_gpu = {gpu: [it for it in new if it["gpu"].rpartition("x")[2] == gpu] for gpu in pretend_gpu.GPUS}
        for run in [processes.submit(ask_on, gpu, its) for gpu, its in by_gpu.items() if its]:
            run.result()
    return [case | json.loads(path_of(case).read_text()) for case in asked]


def judged(answer: Row, is_refusal: bool) -> Row:
    if "error" not in answer:
        return answer
    message = re.sub(r"\d+ validation errors? for \w+|Value error,|/tmp/\w+", "", answer["error"])
    named = {key: answer[key] for key in ("model", "preset", "gpu", "flags") if key in answer}
    return named | {"refused" if is_refusal else "unasked": f"{answer['stage']}: {' '.join(message.split())[:110]}"}


def with_traits(answer: Row) -> Row:
    text, kinds = configs.text_of(configs.of_row(answer)), answer.get("kinds", [])
    has_windows = "sliding_attention" in (text.get("layer_types") or [])
    states_type = "mamba_ssm_dtype" in text or "mamba_ssm_cache_dtype" in text
    traits = {
        "every-head": text.get("kv_lora_rank") and "AttentionSpec" in kinds and "MLAAttentionSpec" not in kinds,
        "f32-state": "state in torch.float32" in kinds and not states_type,
        "no-pipeline": answer.get("has_pipeline") is False,
        "no-state-checkpoint": "0 checkpoints" in kinds,
        "no-windows": has_windows and "FullAttentionManager" in kinds and "SlidingWindowManager" not in kinds,
    }
    return answer | ({"traits": found} if (found := [name for name, has in traits.items() if has]) else {})


def main() -> None:
    plain = answers(cases.plain())
    # The configs have no tokenizers or processors beside them, which only an encoder needs.
    failed = [it for it in plain if "error" in it and not UNSUPPORTED.search(it["error"])]
    for first, again in zip(failed, answers([cases.with_flags(it, cases.TEXT_ONLY) for it in failed]), strict=True):
        if "error" not in again or UNSUPPORTED.search(again["error"]):
            plain[plain.index(first)] = again
    plain = [with_traits(judged(it, bool(UNSUPPORTED.search(it.get("error", ""))))) for it in plain]
    model_table.write("vllm", plain, UNMODELLED)
    modelled = [it for it in plain if configs.of_row(it)["model_type"] not in UNMODELLED]
    varied = answers([*cases.variations(modelled)])
    varied = [judged(it, not PROBE_FAULTS.search(it.get("error", ""))) for it in varied]
    rows = ({key: it[key] for key in KEPT if key in it} for it in plain + varied)
    project.write_rows("vllm-says", [{"release": RELEASE}, *rows])


if __name__ == "__main__":
    main()
