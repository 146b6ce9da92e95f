"""Run llama.cpp's converter on every model, and keep F16 files that have a hole for their data and no tokenizer.

A model that does not convert leaves the reason in F16.error. What is there already is not converted again.
"""

import logging
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import conversion
import gguf
import torch
from conversion.base import LazyTorchTensor
from conversion.deepseek import DeepseekV4Model

from engines import project
from engines.llama_cpp.files import converted

load, read, stack = LazyTorchTensor.from_local_tensor, gguf.utility.LocalTensor.mmap_bytes, torch.stack


def widened(model: project.Row) -> project.Row:
    """The model in F32 and without FP8's block scales, as the converter would make it one slow tensor at a time."""
    lines = [line for line in model["tensors"] if "weight_scale_inv " not in line]
    narrow = " BF16 " if lines == model["tensors"] else " (BF16|F8_E4M3) "
    return model | {"tensors": [re.sub(narrow, " F32 ", line) for line in lines]}


def share_tensors() -> None:
    """Lets one tensor stand for all of its shape, since the models have two million experts' tensors between them."""
    shared: dict[str, Any] = {}

    def load_once(tensor: Any) -> Any:
        if (key := f"{tensor.dtype} {tensor.shape}") not in shared:
            shared[key] = load(tensor)
        return shared[key]

    def stack_at_once(tensors: list[Any], dim: int = 0) -> Any:
        if dim == 0 and all(it is tensors[0] for it in tensors):
            return tensors[0].expand(len(tensors), *tensors[0].shape)
        return stack(tensors, dim)

    LazyTorchTensor.from_local_tensor, torch.stack = staticmethod(load_once), stack_at_once


def read_if_small(tensor: Any) -> Any:
    if tensor.data_range.size > 2**24:
        raise NotImplementedError("converting this model takes its data")
    return read(tensor)


def add_mxfp4_experts(converter: Any, layer: int, projection: str, key: Any) -> list[str]:
    """Stands in for DeepSeek-V4's repacking, which is not lazy. A block has 16 bytes of values and one of scale."""
    experts = [f"layers.{layer}.ffn.experts.{it}.{projection}" for it in range(converter.hparams["n_routed_experts"])]
    rows, row_bytes = converter.model_tensors[f"{experts[0]}.weight"]().shape
    data = torch.zeros(1, dtype=torch.uint8).expand(len(experts), rows, row_bytes // 16 * 17).numpy()
    name = converter.format_tensor_name(key, layer)
    converter.gguf_writer.add_tensor(name, data, raw_dtype=gguf.GGMLQuantizationType.MXFP4)
    return [f"{expert}.{part}" for expert in experts for part in ("weight", "scale")]


def convert(model: project.Row, folder: Path, path: Path) -> None:
    project.write_checkpoint(widened(model), folder)
    share_tensors()
    # transformers gives the defaults, but it also renames keys and values that the converter wants as published.
    config = conversion.ModelBase.load_hparams(folder, is_mistral_format=False, guess=False)
    config |= {key: value for key, value in model["config"].items() if not key.endswith("_config")}
    model_class = conversion.get_model_class(conversion.get_model_architecture(config, conversion.ModelType.TEXT))
    converter = model_class(folder, gguf.LlamaFileType.MOSTLY_F16, path, hparams=config)
    writer = converter.gguf_writer

    def count_tokens() -> None:
        writer.add_tokenizer_model("none")
        writer.add_vocab_size(writer.tensors[0]["token_embd.weight"].shape[0])

    def leave_hole(progress: bool) -> None:
        writer.write_ti_data_to_file()
        sizes = [path.stat().st_size, *(tensor.nbytes for tensor in writer.tensors[0].values())]
        os.truncate(path, sum(writer.ggml_pad(size, writer.data_alignment) for size in sizes))

    # The converter is lazy, so it touches no data until it writes it.
    converter.set_vocab, writer.write_tensors_to_file = count_tokens, leave_hole
    # Gemma's embedding is cut to the length of its tokenizer's list, and is to stay whole.
    (folder / "tokenizer.model").touch()
    converter._create_vocab_sentencepiece = lambda: [range(2**31)]
    converter.write()


logging.disable(logging.CRITICAL)
gguf.utility.LocalTensor.mmap_bytes = read_if_small
DeepseekV4Model._write_mxfp4_expert_tensor = add_mxfp4_experts
for name, model in project.models().items():
    path = converted(name)
    # Other quantized checkpoints are repacked from their data.
    is_lazy = model["config"].get("quantization_config", {}).get("quant_method") in (None, "fp8", "mxfp4")
    if is_lazy and not path.exists() and not path.with_suffix(".error").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with tempfile.TemporaryDirectory() as folder, torch.inference_mode():
                convert(model, Path(folder), path)
        except Exception as error:
            path.unlink(missing_ok=True)
            path.with_suffix(".error").write_text(f"{error!r}\n")
