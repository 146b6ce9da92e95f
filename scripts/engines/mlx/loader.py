"""Build and convert mlx-lm's models. MLX's arrays are lazy and none is evaluated, so they take no memory."""

import copy
import io
import math
import re
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import mlx.core as mx
from mlx.utils import tree_flatten, tree_map_with_path
from mlx_lm import models, utils

from engines import project
from engines.mlx import configs
from engines.project import Row

Model = Any

GROUP_SIZE = 64


def model_types() -> list[str]:
    """Read from the files, since one of them exits as it is imported."""
    files = Path(models.__file__).parent.glob("*.py")
    own = [file.stem for file in files if re.search(r"^class ModelArgs\b", file.read_text(), re.MULTILINE)]
    return sorted({*own, *utils.MODEL_REMAPPING}, key=str.lower)


def parameters(model: Model) -> dict[str, Any]:
    return dict(tree_flatten(model.parameters()))


def parameter_count(model: Model) -> int:
    return sum(array.size for array in parameters(model).values())


def loaded(checkpoint: Row) -> Model:
    config = configs.completed(checkpoint["config"])
    with tempfile.TemporaryDirectory() as folder, configs.supplying_required(config):
        project.write_checkpoint(checkpoint | {"config": config}, Path(folder))
        return utils.load_model(Path(folder), lazy=True)[0]


def built(config: Row) -> Model:
    """The model of a config that has no checkpoint."""
    config = configs.completed(config)
    model_class, arguments = utils._get_classes(config)
    with configs.supplying_required(config):
        model = model_class(arguments.from_dict(config))
    if config.get("tie_word_embeddings") and hasattr(model, "sanitize"):
        # Some classes drop their output head only on finding none in the checkpoint.
        model.sanitize({name: it for name, it in parameters(model).items() if "lm_head" not in name})
    return model.eval()


def loaded_or_built(checkpoint: Row) -> Model:
    """transformers may name tensors otherwise than their publisher did. Then equal counts must do."""
    try:
        return loaded(checkpoint)
    except ValueError:
        model = built(checkpoint["config"])
        text = [shape for name, _, shape in project.tensors(checkpoint) if not re.search("vis|audio|project", name)]
        if not math.isclose(parameter_count(model), sum(map(math.prod, text)), rel_tol=1e-3):
            raise
        return model


def converted(model: Model, bits: int | None) -> Model:
    """A copy as `mlx_lm.convert --dtype bfloat16 [-q --q-bits BITS]` would save it."""
    model = copy.deepcopy(model)
    castable = getattr(model, "cast_predicate", lambda _: True)

    def cast(path: str, array: Any) -> Any:
        return array.astype(mx.bfloat16) if castable(path) and mx.issubdtype(array.dtype, mx.floating) else array

    model.update(tree_map_with_path(cast, model.parameters()))
    if bits:
        with redirect_stdout(io.StringIO()):
            utils.quantize_model(model, {}, GROUP_SIZE, bits)
    return model
