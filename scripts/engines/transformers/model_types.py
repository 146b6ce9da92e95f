"""Writes src/engine/transformers/model_types.txt."""

from typing import Any

import transformers
from transformers.models.auto import configuration_auto, modeling_auto

from engines.project import write_lines

HEADER = f"""\
# The model types that transformers {transformers.__version__} has built in, written by scripts/engines/update.
# After a type: the AutoModelFor... class that generates with it, unless that is CausalLM; and
# no-sdpa for a text model none of whose classes sets _supports_sdpa, and whose attention
# is not sparse or linear by design (as Longformer's is)."""
# The first that has a type is the one that loads all of it.
GENERATING = {
    "ImageTextToText": "IMAGE_TEXT_TO_TEXT",
    "SpeechSeq2Seq": "SPEECH_SEQ_2_SEQ",
    "Seq2SeqLM": "SEQ_TO_SEQ_CAUSAL_LM",
    "MultimodalLM": "MULTIMODAL_LM",
}
TEXT_TASKS = ("CAUSAL_LM", "MASKED_LM", "SEQ_TO_SEQ_CAUSAL_LM", "IMAGE_TEXT_TO_TEXT", "SEQUENCE_CLASSIFICATION")
SPARSE_OR_LINEAR = """
big_bird bigbird_pegasus falcon_mamba fnet led longformer longt5 mamba mamba2 mra nystromformer pegasus_x reformer rwkv
xlstm yoso
"""


def classes(task: str, model_type: str) -> list[Any]:
    names = getattr(modeling_auto, f"MODEL_FOR_{task}_MAPPING_NAMES").get(model_type, ())
    return [getattr(transformers, name) for name in ([names] if isinstance(names, str) else names)]


def line(model_type: str) -> str:
    heads = [head for head, task in GENERATING.items() if classes(task, model_type)]
    support = [it._supports_sdpa for task in TEXT_TASKS for it in classes(task, model_type)]
    lacks_sdpa = bool(support) and not any(support) and model_type not in SPARSE_OR_LINEAR.split()
    return " ".join([model_type, *heads[:1], *["no-sdpa"] * lacks_sdpa])


if __name__ == "__main__":
    model_types = sorted(configuration_auto.CONFIG_MAPPING_NAMES)
    write_lines("src/engine/transformers/model_types.txt", [HEADER, *map(line, model_types)])
