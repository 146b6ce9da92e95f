"""Rewrites the parameters and caches of the published models and of the presets, from their configs."""

from typing import Any

import torch
import transformers

from engines.project import Row, presets, read_rows, write_rows
from engines.transformers.configs import preset_config, published_config
from engines.transformers.measure import answer_meta_tests, cache_bytes, is_recurrent, parameters, prompt
from engines.transformers.weightless import build

NEW_PRESETS_CONTEXT = 8192
SHORT_PROMPT = 16


def cache_at(model: Any, tokens: int) -> int:
    config = model.config
    if config.model_type == "whisper":
        sound = torch.zeros(1, config.num_mel_bins, 2 * config.max_source_positions, dtype=model.dtype, device="meta")
        return cache_bytes(model, input_features=sound, decoder_input_ids=prompt(tokens))
    if config.is_encoder_decoder:
        return cache_bytes(model, input_ids=prompt(tokens), decoder_input_ids=prompt(tokens))
    if is_recurrent(model.state_dict()) and not getattr(config.get_text_config(), "sliding_window", None):
        # A state has a fixed size and the rest grows evenly, so two short prompts give every length.
        one, two = (cache_bytes(model, input_ids=prompt(count * SHORT_PROMPT)) for count in (1, 2))
        return one + (two - one) * (tokens - SHORT_PROMPT) // SHORT_PROMPT
    return cache_bytes(model, input_ids=prompt(tokens))


def published(row: Row) -> Row:
    model = build(published_config(row["id"]))
    # T5's class always ties the head, and the loader unties it on finding both tensors in the checkpoint.
    if model.config.model_type == "t5" and row["config"].get("tie_word_embeddings") is False:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    caches = {tokens: cache_at(model, int(tokens)) for tokens in row["cache_bytes"]}
    source = f"hyperparameters and tensor layout as published; figures from transformers {transformers.__version__}"
    return row | {"source": source, "parameters": parameters(model), "cache_bytes": caches}


def preset(name: str, context: int) -> Row:
    model = build(preset_config(name))
    return {"id": name, "parameters": parameters(model), "context": context, "cache_bytes": cache_at(model, context)}


if __name__ == "__main__":
    answer_meta_tests()
    write_rows("models", map(published, read_rows("models")))
    contexts = {row["id"]: row["context"] for row in read_rows("presets")}
    write_rows("presets", (preset(name, contexts.get(name, NEW_PRESETS_CONTEXT)) for name in presets()))
