"""Write fixtures/mlx-sizes.jsonl: the weights and caches of the published models, presets and model types."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from engines import project
from engines.configs import text_of
from engines.mlx import caches, configs, loader
from engines.mlx.loader import Model
from engines.project import Row

ALL_WIDTHS, USUAL_WIDTHS, CACHE_WIDTHS = (None, 3, 4, 5, 6, 8), (None, 4), (8, 4)
# The first is no multiple of the step by which a cache grows.
CONTEXTS = (6000, 32768, 131072)
TYPES = loader.model_types()


class RefusedError(Exception):
    """mlx-lm does not load a published checkpoint."""


def reason(error: BaseException) -> str:
    """The first sentence, without the layer that it names, which changes from run to run."""
    line = re.sub(r"model\.layers\.\S+\.(?=\w)", "*.", str(error).splitlines()[0])
    return f"{type(error).__name__}: {line.split('. ')[0]}".rstrip(":. ")


def packing(config: Row) -> str | None:
    method: str | None = config.get("quantization_config", {}).get("quant_method")
    return method


def weight_sizes(model: Model, config: Row, widths: tuple[int | None, ...]) -> Row:
    def size(model: Model) -> int:
        return sum(array.nbytes for array in loader.parameters(model).values())

    if not any(name.endswith(".scales") for name in loader.parameters(model)):
        return {f"{bits}bit" if bits else "bf16": size(loader.converted(model, bits)) for bits in widths}
    # Conversion leaves packed layers as they are, so only MXFP4's other layers have a width to choose.
    widths = widths[1:] if packing(config) == "mxfp4" else ()
    return {"native": size(model)} | {f"{bits}bit": size(loader.converted(model, bits)) for bits in widths}


def cache_sizes(model: Model, config: Row) -> Row:
    text = text_of(config)
    limit = text.get("max_position_embeddings") or text.get("n_positions") or CONTEXTS[-1]
    contexts = [context for context in CONTEXTS if context <= limit] or [limit - 100]
    sample = caches.after_short_run(model)
    row: Row = {"cache": {context: caches.size(model, sample, context) for context in contexts}}
    try:
        for bits in CACHE_WIDTHS:
            caches.after_short_run(model, bits)
    except (AttributeError, NotImplementedError, TypeError, ValueError):
        return row | {"quantized_cache_crashes": True}
    context = contexts[:2][-1]
    quantized = {f"{bits}bit": {context: caches.size(model, sample, context, bits)} for bits in CACHE_WIDTHS}
    return row | {"quantized_cache": quantized}


def answer(config: Row, make: Callable[[], Model], widths: tuple[int | None, ...]) -> Row:
    if config["model_type"] not in TYPES:
        return {"refused": f"no model type {config['model_type']}"}
    try:
        model = make()
        return {"weights": weight_sizes(model, config, widths)} | cache_sizes(loader.converted(model, None), config)
    except RefusedError as error:
        return {"refused": reason(error.args[0])}
    except (Exception, SystemExit) as error:  # olmo.py exits without a package of its publisher's.
        return {"unasked": reason(error)}


def of_published(checkpoint: Row) -> Model:
    try:
        return loader.loaded(checkpoint)
    except ValueError as error:
        raise RefusedError(error) from error


def of_preset(name: str, preset: Row) -> Model:
    # Only a checkpoint tells mlx-lm which layers are packed.
    if packing(preset) == "mxfp4":
        return loader.loaded(project.models()[name])
    model = loader.built(configs.of_preset(name))
    right = next(row["parameters"] for row in project.read_rows("presets") if row["id"] == name)
    if loader.parameter_count(model) > right * 1.0001:
        raise ValueError("mlx-lm builds more parameters from this config than the model has")
    return model


def rows() -> Iterator[Row]:
    models = project.models()
    for name, model in models.items():
        if "/" in name:
            yield {"model": name} | answer(model["config"], partial(of_published, model), ALL_WIDTHS)
    for name, preset in project.presets().items():
        yield {"model": name, "preset": True} | answer(preset, partial(of_preset, name, preset), USUAL_WIDTHS)
    for name in TYPES:
        if name in models:
            config = models[name]["config"]
            yield {"model": name} | answer(config, partial(loader.loaded_or_built, models[name]), USUAL_WIDTHS)
        else:
            yield {"model": name, "unasked": "transformers has no default config of this type"}


if __name__ == "__main__":
    project.write_rows("mlx-sizes", rows())
