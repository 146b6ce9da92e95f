"""Configs that an engine can load, made from the project's, which leave out what sizes nothing."""

import json
from functools import cache
from itertools import cycle, islice

from engines import project
from engines.project import Row

ROPE_KEYS = ("rope_parameters", "rope_scaling")


def of_row(row: Row) -> Row:
    """The config of the `model` of a fixture's row, which is a preset's if the row has `preset`."""
    name = row["model"]
    config = of_preset(project.presets()[name]) if row.get("preset") else project.models()[name]["config"]
    return with_rope_bases({key: value for key, value in config.items() if key != "auto_map"})


@cache
def families() -> Row:
    return dict(json.loads((project.ROOT / "src/model/config/families.json").read_text()))


def of_preset(preset: Row) -> Row:
    """A preset may have its decoder's settings at the top, and `false` for null. A short list stands for its repeats."""
    is_outer = ("model_type", "architectures", "torch_dtype", "tie_word_embeddings")
    outer = {key: value for key, value in preset.items() if key in is_outer or key.endswith("_config")}
    text = {key: value for key, value in preset.items() if key not in outer} | outer.pop("text_config", {})
    for key, value in text.items():
        if key.endswith("layer_types"):
            text[key] = list(islice(cycle(value), text["num_hidden_layers"]))
    if text.get("sliding_window") is False:
        text["sliding_window"] = None
    family = families().get(outer["model_type"], {})
    classes = sorted(family.get("classes", []), key=lambda name: name.endswith("LM") == ("decoder" in family))
    outer = {"architectures": classes[:1], "torch_dtype": "bfloat16"} | outer
    if "decoder" not in family:
        return outer | text
    tied = {key: value for key, value in outer.items() if key == "tie_word_embeddings"}
    return outer | {"text_config": {"model_type": family["decoder"]} | tied | text}


def with_rope_bases(config: Row, is_rope: bool = False) -> Row:
    whole = {
        key: with_rope_bases(value, is_rope or key in ROPE_KEYS) if isinstance(value, dict) else value
        for key, value in config.items()
    }
    is_innermost = not any(isinstance(value, dict) for value in config.values())
    return {"rope_theta": 1e4} | whole if is_rope and is_innermost else whole
