"""The models that every engine is asked about."""

from collections.abc import Iterator

from engines import configs, project
from engines.project import Row

LIMIT_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "max_target_positions", "seq_length")
# Longer than most windows and chunks.
LONG_CONTEXT = 32768


def every_model() -> Iterator[Row]:
    """Each published model, model type and preset, as a fixture's row names it."""
    yield from ({"model": name} for name in project.models())
    yield from ({"model": name, "preset": True} for name in project.presets())


def long_context(row: Row) -> int:
    """A long context that is within the model's limit."""
    text = configs.text_of(configs.of_row(row))
    text = configs.families().get(text.get("model_type", ""), {}).get("defaults", {}) | text
    return min([LONG_CONTEXT, *(text[key] for key in LIMIT_KEYS if (text.get(key) or 0) > 0)])
