"""transformers' models on the meta device, where tensors have shapes and no data."""

import json
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto

from engines.project import Row

warnings.simplefilter("ignore")
transformers.logging.set_verbosity_error()

# The Auto classes that generate, in the order in which a model type is tried with them.
GENERATORS: dict[str, Row] = {
    "ImageTextToText": modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    "Seq2SeqLM": modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    "SpeechSeq2Seq": modeling_auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES,
    "CausalLM": modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
}


def resolved(config: Row) -> Any:
    """Through a file, since only the loader decodes the infinities that the writer encodes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        return transformers.AutoConfig.from_pretrained(folder)


def build(config: Any, dtype: torch.dtype = torch.bfloat16, **options: Any) -> Any:
    """The class that the config names, or else the one that generates with all of the model."""
    names = [*(config.architectures or []), *(types.get(config.model_type) for types in GENERATORS.values())]
    model_class = next(getattr(transformers, name) for name in names if name and hasattr(transformers, name))
    with torch.device("meta"):
        return model_class._from_config(config, dtype=dtype, **options).eval()
