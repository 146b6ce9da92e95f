"""GGUF files with a true header and a hole for their data, in the types that llama-quantize gives their tensors."""

import json
import math
import os
import re
import struct
import subprocess
import zlib
from pathlib import Path

import gguf

from engines import project

NEED_IMATRIX = ("IQ3_XXS", "IQ2_M", "IQ2_XXS", "IQ1_M")
DRY_RUN_LINE = re.compile(r"(?m)^\[ *\d+/ *\d+\] (\S+) +- \[(.*?)\], type = +(\w+), .*?MiB(?: \((\w+)\))?$")


def converted(model: str) -> Path:
    """Where convert.py writes a model. The checksum keeps a changed model from finding its old files."""
    row = project.models()[model]
    checksum = zlib.crc32(json.dumps([row["config"], row["tensors"]]).encode())
    return Path("llama-models", f"{model}-{checksum:08x}", "F16.gguf")


def dry_run(model: str, quant: str) -> dict[str, tuple[int, int]]:
    """Each tensor's type and bytes."""
    flags = []
    if quant in NEED_IMATRIX:
        # Only its presence decides types, so one entry for no tensor will do.
        Path("llama-models/imatrix").write_bytes(struct.pack("<ii1siif", 1, 1, b"x", 1, 1, 1.0))
        flags += ["--imatrix", "llama-models/imatrix"]
    config = project.models()[model]["config"]
    if config["model_type"] in ("gpt_oss", "deepseek_v4") and "quantization_config" in config:
        # Uploads keep these experts in MXFP4, as they were published.
        flags += ["--tensor-type", "_exps=mxfp4"]
        quant = "COPY" if quant == "F16" else quant
    command = ["./llama-quantize", "--dry-run", *flags, str(converted(model)), quant, "1"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    tensors = {}
    for name, shape, old_type, new_type in DRY_RUN_LINE.findall(log):
        kind = gguf.GGMLQuantizationType[(new_type or old_type).upper()]
        block, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        tensors[name] = kind, math.prod(map(int, shape.split(","))) // block * block_bytes
    return tensors


def quantized(model: str, quant: str) -> Path:
    """The converted file, with the types and offsets of a quantization."""
    source = converted(model)
    path = source.with_stem(quant)
    if not path.exists():
        types, reader = dry_run(model, quant), gguf.GGUFReader(source)
        header, end = bytearray(reader.data[: reader.data_offset]), 0
        for tensor in reader.tensors:
            kind, size = types[tensor.name]
            # A tensor's entry ends in its type and its offset.
            at = tensor.field.offset + sum(part.nbytes for part in tensor.field.parts[:-2])
            struct.pack_into("<IQ", header, at, kind, end)
            end += gguf.GGUFWriter.ggml_pad(size, reader.alignment)
        path.write_bytes(header)
        os.truncate(path, len(header) + end)
    return path
