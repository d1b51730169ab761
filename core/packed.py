"""Frozen linear layers, stored as an x86 CPU multiplies them fastest."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

from core import models


class PackedLinear(torch.nn.Module):
    """Frozen weights in 16 bits and in the layout of a CPU kernel, which is two to six times as fast.

    Where the CPU has bfloat16, the product is in it, and all else stays in the model's dtype. Elsewhere the
    product is in float32, over float16, which holds a bfloat16 checkpoint all but exactly.
    """

    def __init__(self, linear: torch.nn.Linear, trained: bool) -> None:
        super().__init__()
        self.product = _packed(linear.weight, linear.bias)
        self.transposed = _packed(linear.weight.T.contiguous(), None) if trained else None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return Product.apply(x, self) if x.requires_grad else self.product(x)


def _packed(weight: torch.Tensor, bias: torch.Tensor | None) -> Callable[[torch.Tensor], torch.Tensor]:
    if not models.cpu_has_bfloat16():
        packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)
        return lambda x: torch.ops.quantized.linear_dynamic_fp16(x, packed)
    packed, shift = (
        torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16()),
        None if bias is None else bias.bfloat16(),
    )
    return lambda x: torch.ops.mkldnn._linear_pointwise(x.bfloat16(), packed, shift, "none", [], "").to(x.dtype)


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, layer: PackedLinear) -> torch.Tensor:
        ctx.transposed = layer.transposed
        return layer.product(x)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return ctx.transposed(gradients[0]), None


def pack(model: Any, trained: bool = False) -> None:
    """Speed up a model's frozen layers on an x86 CPU, in place. Elsewhere this does nothing."""
    if model.device.type == "cpu" and torch.backends.quantized.engine == "x86" and models.is_plain(model):
        names = [n for n, module in model.named_modules() if type(module) is torch.nn.Linear and "lora_" not in n]
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # float16 is packed on one thread, and slowly
            layers = pool.map(lambda name: PackedLinear(model.get_submodule(name), trained), names)
            for name, layer in zip(names, layers, strict=True):
                model.set_submodule(name, layer)
