"""The project's configs are abridged. This restores what transformers needs to build their models in 16 bits."""

import math
from typing import Any

import transformers

from engines.project import Row, models, presets
from engines.transformers.weightless import resolved

# What a preset leaves out of the published config, though transformers' default differs.
UNSTATED: dict[str, Row] = {
    "deepseek-ai/DeepSeek-V2-Lite": {"q_lora_rank": None},
    "MiniMaxAI/MiniMax-M3": {
        "text_config": {
            "layer_types": ["full_attention"] * 3 + ["indexed_attention"] * 57,
            "mlp_layer_types": ["dense"] * 3 + ["sparse"] * 57,
        }
    },
}
# A preset's towers are completed from a published model's, where the two have the same. Keys are starts of ids.
SAME_TOWERS = {
    "meta-llama/Llama-4": "meta-llama/Llama-4-Scout-17B-16E-Instruct",
    "google/gemma-3": "google/gemma-3-27b-it",
    "google/gemma-4-E": "google/gemma-4-E4B-it",
    "google/gemma-4-26B": "google/gemma-4-26B-A4B",
    "google/gemma-4-31B": "google/gemma-4-26B-A4B",
}


def merged(base: Row, over: Row) -> Row:
    return base | {key: merged(base.get(key) or {}, it) if isinstance(it, dict) else it for key, it in over.items()}


def mended(config: Row) -> Row:
    # Rotary settings size nothing, and are refused when they are abridged.
    left_out = ("quantization_config", "rope_scaling", "rope_parameters")
    config = {key: mended(it) if isinstance(it, dict) else it for key, it in config.items() if key not in left_out}
    if "layer_types" in config and (layers := config.get("num_hidden_layers")):
        config["layer_types"] = (config["layer_types"] * layers)[:layers]
    # TOML has no null, and JSON no infinity.
    if config.get("sliding_window") is False:
        config["sliding_window"] = None
    if "time_step_limit" in config:
        config["time_step_limit"] = [math.inf if it is None else it for it in config["time_step_limit"]]
    # Kimi K2's repository has DeepSeek-V3's code under a name of its own.
    if config.get("model_type") == "kimi_k2":
        config["model_type"] = "deepseek_v3"
    return config


def published_config(name: str) -> Any:
    return resolved(mended(models()[name]["config"]))


def preset_config(name: str) -> Any:
    config = mended(presets()[name])
    if "text_config" in transformers.CONFIG_MAPPING[config["model_type"]].sub_configs:
        config = nested(config)
        for start, relative in SAME_TOWERS.items():
            if name.startswith(start):
                towers = mended(models()[relative]["config"])
                config = merged(
                    {key: it for key, it in towers.items() if key in ("vision_config", "audio_config")}, config
                )
    return resolved(merged(config, UNSTATED.get(name, {})))


def nested(config: Row) -> Row:
    """A preset may state its decoder's settings beside its tower's."""
    outer = {key: config[key] for key in ("model_type", "vision_config") if key in config}
    text = config.get("text_config") or {key: it for key, it in config.items() if key not in outer}
    if config["model_type"].startswith("qwen"):
        outer["vision_config"] |= {"out_hidden_size": text["hidden_size"]}
    return outer | {key: text[key] for key in ("tie_word_embeddings",) if key in text} | {"text_config": text}
