"""Takes a command through SGLang's own start, as far as the sizes of its pools."""

from pathlib import Path
from typing import Any
from unittest import mock

import torch
from sglang.srt import runtime_context, server_args
from sglang.srt.distributed import bootstrap, parallel_state
from sglang.srt.managers.scheduler import Scheduler
from sglang.srt.mem_cache import kv_cache_configurator
from sglang.srt.model_executor.model_runner import ModelRunner
from sglang.srt.model_loader import loader
from sglang.srt.model_loader.utils import get_model_architecture
from sglang.srt.speculative.spec_info import SpeculativeAlgorithm
from torch.overrides import TorchFunctionMode
from torch.testing._internal.distributed.fake_pg import FakeStore

from engines.project import Row


class InsteadOfCuda(TorchFunctionMode):  # type: ignore[misc]
    """Puts on another device what is meant for the GPU."""

    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = device

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def moved(it: Any) -> Any:
            return self.device if isinstance(it, str | torch.device) and str(it).startswith("cuda") else it

        if func is torch.Tensor.cuda:
            return args[0].to(self.device)
        kwargs = {key: moved(it) for key, it in (kwargs or {}).items()}
        if isinstance(kwargs.get("device"), int):
            kwargs["device"] = self.device
        return func(*map(moved, args), **kwargs)


def build_without_weights(self: Any, *, model_config: Any, device_config: Any) -> Any:
    quant_config = self.model_quant_config(model_config)
    with loader.set_default_torch_dtype(model_config.dtype), torch.device("meta"), InsteadOfCuda("meta"):
        return loader._initialize_model(model_config, self.load_config, quant_config)


def join_absent_ranks(args: Any, rank: int) -> None:
    """Makes SGLang's groups of ranks, with nothing to carry their messages."""
    torch.distributed.init_process_group("fake", rank=rank, world_size=args.tp_size * args.pp_size, store=FakeStore())
    new_group, coordinator = torch.distributed.new_group, parallel_state.GroupCoordinator.__init__

    def without_transport(self: Any, **options: Any) -> None:
        coordinator(self, **options | {key: False for key in options if key.startswith("use_")})

    with (
        mock.patch("torch.distributed.new_group", lambda ranks, **_: new_group(ranks, backend="fake")),
        mock.patch.object(parallel_state.GroupCoordinator, "__init__", without_transport),
    ):
        bootstrap._init_parallel_groups(backend="fake", dist_init_method="", server_args=args, gpu_id=0)


loader.DefaultModelLoader.load_model = loader.BitsAndBytesModelLoader.load_model = build_without_weights
# One would run kernels, and the other makes tables that take long and size nothing.
ModelRunner.maybe_precompile_model_kernels_after_loading = mock.Mock()
ModelRunner.maybe_init_expert_location_metadata = mock.Mock()


def ask(folder: Path, flags: str, pool_bytes: int, stage: int, result: Row) -> None:
    """Writes the figures of one pipeline stage's first GPU, and the `step` that it has come to."""
    result["step"] = "arguments"
    args = server_args.prepare_server_args(["--model-path", str(folder), "--log-level", "error", *flags.split()])
    args.resolve_once()
    args.check_server_args()
    rank = stage * args.tp_size
    runtime_context.publish(args, role="scheduler", ranks=runtime_context.SpawnRanks(world_rank=rank, gpu_id=0))
    schedule = runtime_context.get_schedule
    result["fraction"] = round(schedule().mem_fraction_static, 6)

    result["step"] = "architecture"
    scheduler = object.__new__(Scheduler)
    scheduler.server_args = args
    scheduler.spec_algorithm = SpeculativeAlgorithm.from_string(runtime_context.get_spec().speculative_algorithm)
    scheduler.init_model_config()
    config = scheduler.model_config
    if get_model_architecture(config)[1].startswith("Transformers"):
        result["fallback"] = True

    with InsteadOfCuda("cpu"):
        result["step"] = "model"
        join_absent_ranks(args, rank)
        bootstrap.init_layer_runtime(model_config=config)
        scheduler.init_moe_gemm_config()
        scheduler.init_model_execution_configs()
        runner = ModelRunner(config, schedule().mem_fraction_static, gpu_id=0, nccl_port=0, server_args=args)

        result["step"] = "pool"
        runner.init_kv_cache_configurator()
        # With nothing free before the load, no share is set aside, and what is free after it is all the pool's.
        with mock.patch.object(kv_cache_configurator, "get_available_gpu_memory", return_value=pool_bytes / 2**30):
            pool, _ = runner.kv_cache_configurator._resolve_memory_pool_config(pre_model_load_memory=0)
    result.update(
        tokens=pool.max_total_num_tokens,
        window_tokens=pool.swa_max_total_num_tokens,
        state_slots=schedule().max_mamba_cache_size if runner.kv_cache_configurator.mambaish_config else None,
        running=pool.max_running_requests,
        page=runner.page_size,
        no_pipeline=not runner.support_pp or None,
        fp8_cache=runner.kv_cache_dtype.itemsize == 1 or None,
    )
