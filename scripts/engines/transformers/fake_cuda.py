"""Makes fake CPU tensors take CUDA's paths, and counts their bytes. Fake CUDA tensors need a GPU for backward."""

import functools
import weakref
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from transformers import masking_utils

aten = torch.ops.aten
OVERRIDES = torch.library.Library("aten", "IMPL")
FP32_UNDER_CUDA_AUTOCAST = (
    aten.exp.default,
    aten.layer_norm.default,
    aten.log_softmax.int,
    aten.pow.Tensor_Scalar,
    aten.rsqrt.default,
    aten.softmax.int,
    aten.softplus.default,
    aten.sum.dim_IntList,
)


class LiveBytes(TorchDispatchMode):  # type: ignore[misc]
    """Counts each storage from the operator that makes it until it is freed."""

    def __init__(self) -> None:
        super().__init__()
        self.sizes: dict[int, int] = {}
        self.live = self.peak = 0

    def watch(self, storage: torch.UntypedStorage) -> None:
        if id(storage) not in self.sizes:
            self.sizes[id(storage)] = storage.nbytes()
            self.live += storage.nbytes()
            weakref.finalize(storage, self.release, id(storage))

    def release(self, key: int) -> None:
        self.live -= self.sizes.pop(key)

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operator(*args, **(kwargs or {}))
        if operator is torch.ops.prim.device.default:
            return result
        for value in tree_leaves(result):
            if isinstance(value, torch.Tensor):
                self.watch(value.untyped_storage())
        if not sums_in_place(operator, args):
            self.peak = max(self.peak, self.live)
        return result


def sums_in_place(operator: Any, args: Any) -> bool:
    """Autograd adds a second gradient into the first, but not while a dispatch mode is on."""
    in_backward = torch._C._current_graph_task_id() >= 0 and not torch.is_grad_enabled()
    return in_backward and operator is aten.add.Tensor and not args[0]._is_view()


def fused_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> torch.Tensor:
    """SDPA as an A100 picks it: flash for unmasked bfloat16, and otherwise the memory-efficient kernel."""
    if torch.is_autocast_enabled("cpu"):
        query, key, value = query.bfloat16(), key.bfloat16(), value.bfloat16()
    if attn_mask is None and query.dtype == torch.bfloat16 and query.size(-1) == value.size(-1) <= 256:
        return aten._scaled_dot_product_flash_attention(query, key, value, dropout_p, is_causal, scale=scale)[0]
    if attn_mask is not None:
        if attn_mask.dtype == torch.bool:
            attn_mask = torch.where(attn_mask, 0.0, query.new_full((), -torch.inf))
        attn_mask = attn_mask.to(query.dtype).expand(*query.shape[:3], key.size(2))
    for_backward = query.requires_grad or key.requires_grad or value.requires_grad
    kernel = aten._scaled_dot_product_efficient_attention
    return kernel(query, key, value, attn_mask, for_backward, dropout_p, is_causal, scale=scale)[0]


def fused_dropout(x: torch.Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> torch.Tensor:
    """CUDA's dropout, whose saved mask takes one byte for each element."""
    return torch.native_dropout(x, p, True)[0] if training and p > 0 else x


def run_in_fp32(operator: Any, *args: Any, **kwargs: Any) -> Any:
    args = tree_map_only(torch.Tensor, lambda it: it.float() if it.is_floating_point() else it, args)
    with torch.autocast("cpu", enabled=False):
        return operator(*args, **kwargs)


def imitate_cuda() -> None:
    for operator in FP32_UNDER_CUDA_AUTOCAST:
        OVERRIDES.impl(operator, functools.partial(run_in_fp32, operator), "AutocastCPU")
    torch.nn.functional.dropout = fused_dropout
    torch.nn.functional.scaled_dot_product_attention = fused_attention
    # Unable to read positions, transformers would assume packed rows and build a mask for them.
    masking_utils.find_packed_sequence_indices = lambda _: None


def move_to_device(model: torch.nn.Module) -> None:
    """Swaps meta tensors for fake ones. Unlike `to_empty`, this keeps tied weights tied."""
    moved: dict[torch.Tensor, torch.Tensor] = {}
    for module in model.modules():
        for name, old in [*module._parameters.items(), *module._buffers.items()]:
            if old is None:
                continue
            if old not in moved:
                moved[old] = torch.empty(old.shape, dtype=old.dtype)
                if isinstance(old, torch.nn.Parameter):
                    moved[old] = torch.nn.Parameter(moved[old], old.requires_grad)
            setattr(module, name, moved[old])
