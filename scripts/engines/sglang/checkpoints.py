"""Checkpoints with the settings that SGLang's code insists on, and that the project leaves out as sizing nothing."""

import copy
from pathlib import Path

from engines import configs, project
from engines.project import Row

ROPE = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4}}
ROUTER = {"moe_layer_freq": 1, "scoring_func": "sigmoid", "topk_method": "noaux_tc"}
# By the type of the decoder.
SETTINGS: dict[str, Row] = {
    **dict.fromkeys(("deepseek_v2", "deepseek_v3", "deepseek_v32", "glm_moe_dsa", "kimi_k2", "minimax_m2"), ROUTER),
    **dict.fromkeys(("qwen3_5_text", "qwen3_5_moe_text"), ROPE),
    "deepseek_v4": ROUTER | {"hc_eps": 1e-6, "hc_sinkhorn_iters": 20, "compress_rope_theta": 1e4},
    "gemma2": {"hidden_act": "gelu_pytorch_tanh"},
}
LLAMA_3_ROPE = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}


def write(case: Row, folder: Path) -> None:
    config = copy.deepcopy(configs.of_row(case))
    text = config.get("text_config") or config
    text.update(SETTINGS.get(text.get("model_type", ""), {}) | text)
    if (text.get("rope_scaling") or {}).get("rope_type") == "llama3":
        text["rope_scaling"] = LLAMA_3_ROPE | text["rope_scaling"]
    if config.get("quantization_config", {}).get("quant_method") == "fp8":
        config["quantization_config"].setdefault("activation_scheme", "dynamic")
    # Its bound is infinite, which the fixtures' JSON cannot say.
    text.pop("time_step_limit", None)
    tensors = [] if case.get("preset") else project.models()[case["model"]]["tensors"]
    project.write_checkpoint({"config": config, "tensors": tensors}, folder)
