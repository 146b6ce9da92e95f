"""Puts a command to vLLM's own code: its parser, its config, its model on the meta device, and its cache planner.

The pretend GPU must be chosen before this is imported. It uses vLLM's internals, which move between releases.
"""

# ruff: noqa: E402
import importlib.util
import os
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NoReturn
from unittest import mock

from engines import pretend_gpu
from engines.project import Row

pretend_gpu.stay_on_loopback()
os.environ.update(VLLM_LOGGING_LEVEL="ERROR", VLLM_HAS_FLASHINFER_CUBIN="1")
spec = importlib.util.find_spec("vllm")
assert spec and spec.origin
pretend_gpu.load_empty_driver(Path(spec.origin).parent.rglob("*.so"))
pretend_gpu.answer_for_torch()
# vLLM finds its platform through NVML, as the rest of it is imported.
pretend_gpu.answer_for_nvml(importlib.import_module("vllm.third_party.pynvml"))

import torch
from torch.testing._internal.distributed.fake_pg import FakeStore
from vllm.config import set_current_vllm_config
from vllm.distributed import parallel_state
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.model_executor.model_loader.utils import initialize_model
from vllm.model_executor.models import registry
from vllm.platforms import current_platform as platform
from vllm.usage.usage_lib import UsageContext
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.utils.torch_utils import set_default_torch_dtype
from vllm.v1.core import kv_cache_planning as planning
from vllm.v1.engine import core
from vllm.v1.kv_cache_interface import MambaSpec
from vllm.v1.worker.gpu.attn_utils import get_kv_cache_layer_configs
from vllm.v1.worker.worker_base import WorkerBase
from vllm.v1.worker.workspace import init_workspace_manager

# So large that every request fits, and that whole blocks lose nothing of it.
POOL_BYTES = 1 << 44


def refuse(message: str) -> NoReturn:
    raise ValueError(message)


type(platform).device_count = classmethod(lambda _: pretend_gpu.rig.count)
registry._run_in_subprocess = lambda work: work()
PARSER = FlexibleArgumentParser()
PARSER.error = ServeSubcommand().subparser_init(PARSER.add_subparsers(dest="subparser")).error = refuse


def ask(folder: Path, flags: str, answer: Row) -> None:
    """Notes in `answer` each stage as it is reached, and what vLLM found there."""
    answer["stage"] = "config"
    arguments = PARSER.parse_args(["serve", str(folder), *shlex.split(flags)])
    ServeSubcommand().validate(arguments)
    arguments.model = arguments.model_tag
    config = AsyncEngineArgs.from_cli_args(arguments).create_engine_config(UsageContext.OPENAI_API_SERVER)
    platform.check_if_supports_dtype(config.model_config.dtype)
    answer["has_pipeline"] = config.model_config.is_pp_supported

    answer["stage"] = "model"
    parallel, stages = config.parallel_config, []
    for rank in range(0, parallel.world_size, parallel.tensor_parallel_size):
        stages.append(pretend_gpu.forked(partial(build_stage, config, rank)))
        if "error" in stages[-1]:
            answer.update(error=stages[-1]["error"], at=stages[-1]["at"])
            return
    config.cache_config = stages[0]["cache_config"]
    answer["weights"] = max(stage["weights"] for stage in stages)
    model = config.model_config
    answer["kinds"] = sorted({f"{model.quantization} {model.dtype}", f"experts: {model.is_moe}", *stages[0]["needs"]})

    answer["stage"] = "cache"
    workers = [stage["layers"] for stage in stages for _ in range(parallel.tensor_parallel_size)]
    if any(workers):
        with set_current_vllm_config(config):
            layers = [layer for worker in workers for layer in worker.values()]
            core.resolve_kv_cache_layout(config, [stage["layouts"] for stage in stages], layers)
            groups = planning.get_global_kv_cache_groups(config, workers)
            cache, _ = planning.plan_kv_cache(config, workers, [POOL_BYTES] * len(workers), groups)
        blocks = sum(group.max_allocated_blocks_per_request(config) for group in cache.kv_cache_groups)
        answer["sequence_bytes"] = round(POOL_BYTES * blocks / cache.num_blocks)
        answer["kinds"] = sorted({*answer["kinds"], *(kind for layer in layers for kind in kinds_of(layer))})


def kinds_of(layer: Any) -> Iterator[str]:
    """What tells a layer's cache from others, apart from its size."""
    yield from (layer.manager_cls.__name__, type(layer.spec).__name__)
    if isinstance(layer.spec, MambaSpec):
        yield f"state in {layer.spec.dtypes[-1]}"
        yield f"{layer.manager_config.params.num_prefill_checkpoint_blocks} checkpoints"


def build_stage(config: Any, rank: int, built: Row) -> None:
    torch.cuda.Stream = torch.cuda.Event = torch.Event = torch.Stream = mock.MagicMock
    torch.cuda.current_stream = torch.accelerator.current_stream = mock.MagicMock()
    meta = config.device_config.device = torch.device("meta")
    choice = mock.patch.object(type(platform), "get_attn_backend_cls", wraps=platform.get_attn_backend_cls).start()
    with set_current_vllm_config(config):
        join_groups(config.parallel_config, rank)
        init_workspace_manager(meta)
        with set_default_torch_dtype(config.model_config.dtype), meta, OnMeta():
            model = initialize_model(config)
            if config.speculative_config and parallel_state.get_pp_group().is_last_rank:
                build_draft(config)
        platform.update_block_size_for_backend(config)
        built.update(
            weights=sum(it.nbytes for it in model.parameters()),
            layers=get_kv_cache_layer_configs(config),
            layouts=WorkerBase.get_supported_kv_cache_layouts(mock.Mock(vllm_config=config)),
            cache_config=config.cache_config,
            needs={needs_of(call.args[0], call.kwargs["attn_selector_config"]) for call in choice.call_args_list},
        )


def needs_of(backend: object, attention: Any) -> str:
    """What a layer asks of the kernels that may run its attention."""
    features = ("use_mla", "has_sink", "use_sparse", "use_mm_prefix")
    return " ".join([f"{backend} head {attention.head_size}", *(it for it in features if getattr(attention, it))])


def build_draft(config: Any) -> None:
    layers = config.compilation_config.static_forward_context
    before = set(layers)
    initialize_model(config, model_config=config.speculative_config.draft_model_config)
    for name in layers.keys() - before:
        layers[name].is_draft_layer = True


def join_groups(parallel: Any, rank: int) -> None:
    """Takes a rank among workers that do not exist."""
    distributed, size = torch.distributed, parallel.world_size_across_dp
    distributed.init_process_group("fake", rank=rank, world_size=size, store=FakeStore())
    new_group, coordinate = distributed.new_group, parallel_state.GroupCoordinator.__init__
    distributed.new_group = lambda ranks=None, **_: new_group(ranks, backend="fake")

    def without_links(self: Any, group_ranks: object, local_rank: int, group_name: str = "", **_: object) -> None:
        coordinate(self, group_ranks, 0, "fake", False, group_name=group_name)
        self.device_communicator = mock.MagicMock()

    parallel_state.GroupCoordinator.__init__ = without_links
    parallel_state._WORLD = parallel_state.init_world_group(list(range(size)), 0, "fake")
    parallel_state._NODE_COUNT = 1
    parallel_state.initialize_model_parallel(
        parallel.tensor_parallel_size,
        parallel.pipeline_parallel_size,
        parallel.prefill_context_parallel_size,
        parallel.decode_context_parallel_size,
    )


class OnMeta(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Puts on the meta device what the model's code asks to have on a GPU."""

    def __torch_function__(
        self, function: Callable[..., Any], types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = {key: value for key, value in (kwargs or {}).items() if key != "pin_memory"}
        if kwargs.get("device") is not None and not str(kwargs["device"]).startswith("cpu"):
            kwargs["device"] = "meta"
        if function is torch.Tensor.to:
            args = ["meta" if isinstance(it, str | torch.device) and "cuda" in str(it) else it for it in args]
        if function in (torch.Tensor.tolist, torch.Tensor.item, torch.Tensor.cpu) and args[0].is_meta:
            return function(torch.ones(args[0].shape, dtype=args[0].dtype, device="cpu"))
        return function(*args, **kwargs)
