"""Rewrites the figures of the training and prefill traces. A row's model and flags are its case.

The real model runs on fake tensors, and a peak stands for `torch.cuda.max_memory_allocated()`. The rows are not padded,
only the loss is kept, and no optional kernel is installed, so recurrent layers run transformers' own PyTorch code.
"""

import argparse
from typing import Any

import peft
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from engines.project import Row, models, read_rows, write_rows
from engines.transformers.fake_cuda import LiveBytes, imitate_cuda, move_to_device
from engines.transformers.weightless import build, resolved


def parse(flags: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--method", choices=["full", "lora"])
    parser.add_argument("--precision", choices=["fp32", "mixed", "bf16"])
    parser.add_argument("--optimizer", choices=["adamw", "sgd", "sgd-momentum"])
    parser.add_argument("--attention", choices=["sdpa", "eager"])
    parser.add_argument("--lora-targets", choices=["all-linear", "qv"])
    parser.add_argument("--checkpointing", action="store_true")
    for flag in ("--batch", "--context", "--lora-rank"):
        parser.add_argument(flag, type=int)
    return parser.parse_args(flags.split())


def with_lora(model: Any, case: argparse.Namespace) -> Any:
    # GPT-2 makes queries, keys and values with one projection.
    query_and_value = ["c_attn"] if model.config.model_type == "gpt2" else ["q_proj", "v_proj"]
    targets = query_and_value if case.lora_targets == "qv" else case.lora_targets
    config = peft.LoraConfig(task_type="CAUSAL_LM", r=case.lora_rank, target_modules=targets)
    with torch.device("meta"):
        return peft.get_peft_model(model, config)


def optimizer_for(name: str, parameters: list[torch.Tensor]) -> torch.optim.Optimizer:
    """The implementations that Trainer takes on a GPU."""
    if name == "adamw":
        return torch.optim.AdamW(parameters, fused=True)
    return torch.optim.SGD(parameters, momentum=0.9 if name == "sgd-momentum" else 0, foreach=True)


def training(config: Any, case: argparse.Namespace) -> Row:
    model = build(
        config, torch.bfloat16 if case.precision == "bf16" else torch.float32, attn_implementation=case.attention
    )
    if case.checkpointing:
        model.activation_checkpointing_enable()
    if case.method == "lora":
        model = with_lora(model, case)
    model.train()
    with FakeTensorMode(), LiveBytes() as memory:
        move_to_device(model)
        trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
        optimizer = optimizer_for(case.optimizer, trainable)
        # The first step only makes the optimizer's state. It is short, since recurrent layers loop over the tokens.
        for context in (8, case.context):
            tokens = torch.zeros(case.batch, context, dtype=torch.long)
            memory.peak = before = memory.live
            with torch.autocast("cpu", torch.bfloat16, enabled=case.precision == "mixed"):
                loss = model(input_ids=tokens, labels=tokens, use_cache=False).loss
            saved = memory.live - before
            loss.backward()
            del loss
            optimizer.step()
            optimizer.zero_grad()
            del tokens
    return {
        "trainable_parameters": sum(parameter.numel() for parameter in trainable),
        "saved_for_backward_bytes": saved,
        "peak_bytes": memory.peak,
    }


def prefill(config: Any, case: argparse.Namespace) -> Row:
    model = build(config, attn_implementation=case.attention)
    with torch.no_grad(), FakeTensorMode(), LiveBytes() as memory:
        move_to_device(model)
        model(input_ids=torch.zeros(case.batch, case.context, dtype=torch.long), use_cache=True, logits_to_keep=1)
    return {"peak_bytes": memory.peak}


if __name__ == "__main__":
    imitate_cuda()
    for name, trace in (("prefill-traces", prefill), ("training-traces", training)):
        rows = read_rows(name)
        write_rows(name, (row | trace(resolved(models()[row["model"]]["config"]), parse(row["flags"])) for row in rows))
