"""Imports SGLang as if on the rig that `pretend_gpu` has become."""

from typing import Any
from unittest import mock

from engines import pretend_gpu

KERNELS = ("sgl_kernel", "flashinfer", "deep_gemm", "deep_ep", "torchaudio", "tilelang", "cutlass", "cuda", "quack")


def set_up(gpu: str) -> None:
    pretend_gpu.stay_on_loopback()
    pretend_gpu.become(gpu)
    import pynvml
    import torch

    # These look for a driver if there seems to be a GPU.
    import torchvision  # noqa: F401

    pretend_gpu.answer_for_nvml(pynvml)
    pretend_gpu.answer_for_torch()
    pretend_gpu.stub_modules(*KERNELS)
    cuda: Any = torch.cuda
    cuda.is_available = lambda: True
    torch.distributed.monitored_barrier = mock.Mock()
    cuda.Stream = cuda.Event = cuda.current_stream = mock.MagicMock
    from sglang.srt.utils import device

    # It would run nvidia-smi.
    device.get_nvgpu_memory_capacity = lambda: pretend_gpu.rig.gpu.mib
