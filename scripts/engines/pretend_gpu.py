"""A pretend NVIDIA GPU for an engine's Python code.

Only questions about the device are answered here, and no kernel can run. Every rule that is applied to a
command is the engine's own.
"""

import contextlib
import ctypes
import gc
import importlib.abc
import importlib.machinery
import os
import pickle
import re
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest import mock

from engines.project import Row


@dataclass(frozen=True)
class Gpu:
    name: str
    # The total that nvidia-smi shows.
    mib: int
    capability: tuple[int, int]


# One GPU of each generation, by the name that vram-fit knows it by.
GPUS = {
    "t4": Gpu("Tesla T4", 15360, (7, 5)),
    "a100": Gpu("NVIDIA A100-SXM4-80GB", 81920, (8, 0)),
    "3090": Gpu("NVIDIA GeForce RTX 3090", 24576, (8, 6)),
    "4090": Gpu("NVIDIA GeForce RTX 4090", 24564, (8, 9)),
    "h100": Gpu("NVIDIA H100 80GB HBM3", 81559, (9, 0)),
    "b200": Gpu("NVIDIA B200", 183359, (10, 0)),
    "5090": Gpu("NVIDIA GeForce RTX 5090", 32607, (12, 0)),
}
rig = SimpleNamespace(gpu=GPUS["h100"], count=1)


def become(name: str) -> None:
    """Takes a rig such as `2xh100`. An engine notes the kind of GPU as it is imported, so each needs a process."""
    count, _, kind = name.rpartition("x")
    rig.gpu, rig.count = GPUS[kind], int(count or 1)


def stay_on_loopback() -> None:
    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.getaddrinfo":
            host = arguments[0]
        elif event == "socket.connect" and isinstance(arguments[1], tuple):
            host = arguments[1][0]
        else:
            return
        if host not in ("127.0.0.1", "::1", "localhost", None):
            raise OSError(f"the probe stays on loopback, and {host} is elsewhere")

    os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    sys.addaudithook(refuse)


class Stub(ModuleType):
    __version__ = "99.0.0"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        setattr(self, name, mock.MagicMock(name=f"{self.__name__}.{name}", __name__=name))
        return getattr(self, name)


class Stubs(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, packages: tuple[str, ...]) -> None:
        self.packages = packages

    def find_spec(self, name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        is_stubbed = any(f"{name}.".startswith(f"{it}.") for it in self.packages)
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if is_stubbed else None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return Stub(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def stub_modules(*packages: str) -> None:
    """Makes libraries of kernels importable, with nothing in them."""
    sys.meta_path.insert(0, Stubs(packages))


def load_empty_driver(libraries: Iterable[Path]) -> None:
    """Loads a libcuda.so.1 that has no device, so that these libraries can be imported."""
    wanted = subprocess.check_output(["nm", "-D", "-u", *libraries], text=True)
    names = {*re.findall(r" (cu[A-Z]\w*)", wanted), "cuInit", "cuDriverGetVersion"}
    no_device = 100
    source = "".join(f"int {name}(void) {{ return {no_device}; }}\n" for name in names)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/libcuda.so.1"
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-Wl,-soname,libcuda.so.1", "-o", path]
        subprocess.run(command, input=source, text=True, check=True)
        ctypes.CDLL(path)


def total_bytes() -> int:
    return int(rig.gpu.mib) << 20


def answer_for_nvml(nvml: Any) -> None:
    nvml.nvmlInit = nvml.nvmlShutdown = lambda: None
    nvml.nvmlDeviceGetCount = lambda: rig.count
    nvml.nvmlDeviceGetHandleByIndex = lambda index: index
    nvml.nvmlDeviceGetName = lambda _: rig.gpu.name
    nvml.nvmlDeviceGetUUID = lambda index: f"GPU-{index}"
    nvml.nvmlDeviceGetCudaComputeCapability = lambda _: rig.gpu.capability
    nvml.nvmlDeviceGetMemoryInfo = lambda _: SimpleNamespace(total=total_bytes(), free=total_bytes(), used=0)


def answer_for_torch() -> None:
    import torch

    # It takes stock of the functions below, so it must see the real ones.
    import torch._dynamo

    def properties(*_: object, **__: object) -> SimpleNamespace:
        major, minor = rig.gpu.capability
        return SimpleNamespace(
            name=rig.gpu.name,
            major=major,
            minor=minor,
            total_memory=total_bytes(),
            uuid="0",
            multi_processor_count=132,
            is_integrated=False,
            shared_memory_per_block_optin=101376,
        )

    cuda = torch.cuda
    cuda.get_device_properties = properties
    cuda.get_device_capability = lambda *_, **__: rig.gpu.capability
    cuda.get_device_name = lambda *_, **__: rig.gpu.name
    cuda.mem_get_info = lambda *_: (total_bytes(), total_bytes())
    cuda.is_bf16_supported = lambda *_, **__: rig.gpu.capability >= (8, 0)
    # Each must be a function of its own, since the compiler has a rule for each.
    for module, name in ((cuda, "current_device"), (torch.accelerator, "current_device_index")):
        module.device_count = lambda: rig.count
        setattr(module, name, lambda: 0)
    for name in ("set_device", "synchronize", "empty_cache"):
        setattr(cuda, name, lambda *_, **__: None)


def forked(work: Callable[[Row], object]) -> Row:
    """What `work` writes into a row, run in a child since engines keep their settings in globals.

    If it raises, the row also has the first cause's `error`, and the place that it was raised `at`.
    """
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        result: Row = {}
        try:
            work(result)
        except BaseException as raised:
            error = raised
            while error.__cause__:
                error = error.__cause__
            last = traceback.extract_tb(error.__traceback__)[-1:]
            at = "".join(f"{it.filename.split('site-packages/')[-1]}:{it.lineno}" for it in last)
            result.update(error=f"{type(error).__name__}: {error}", at=at)
        try:
            with os.fdopen(writing, "wb") as pipe:
                pipe.write(pickle.dumps(result))
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        data = pipe.read()
    os.waitpid(child, 0)
    return dict(pickle.loads(data)) if data else {"error": "ChildProcessError: the probe died", "at": ""}


def warm_up(work: Callable[[Row], object]) -> None:
    """Imports what `work` imports, so that later forks need not."""

    def note_modules(result: Row) -> None:
        try:
            work({})
        finally:
            result["modules"] = list(sys.modules)

    for name in forked(note_modules)["modules"]:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    gc.freeze()
