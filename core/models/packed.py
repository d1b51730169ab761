"""Frozen linear layers, stored as an x86 CPU multiplies them fastest."""

import functools
import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import peft
import torch
import transformers
from transformers.masking_utils import sdpa_mask

from core.models import devices

PRECISIONS = ("bfloat16", "float16")


class PackedLinear(torch.nn.Module):
    """Frozen weights in 16 bits and in the layout of a CPU kernel, which is two to six times as fast.

    Where the CPU has bfloat16, the product is in it, and all else stays in the model's dtype. Elsewhere the
    product is in float32, over float16, which holds a bfloat16 checkpoint all but exactly.
    """

    def __init__(self, linear: torch.nn.Linear, trained: bool) -> None:
        super().__init__()
        self.product_dtype = torch.bfloat16 if devices.cpu_has_bfloat16() else torch.float32
        self.product = _packed(linear.weight, linear.bias)
        self.transposed = _packed(linear.weight.T.contiguous(), None) if trained else None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return Product.apply(x, self) if x.requires_grad else self.product(x)


def _packed(weight: torch.Tensor, bias: torch.Tensor | None) -> Callable[[torch.Tensor], torch.Tensor]:
    if not devices.cpu_has_bfloat16():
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


class PackedLora(peft.tuners.lora.Linear):
    """Plain LoRA over a packed layer, as one operation. peft's own takes seven, which cost as much as the layer."""

    def forward(self, x: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        if self.disable_adapters:
            return self.base_layer(x)
        (name,) = self.active_adapters
        return LoraProduct.apply(
            x, self.lora_A[name].weight, self.lora_B[name].weight, self.scaling[name], self.base_layer
        )


class LoraProduct(torch.autograd.Function):
    """x W^T + scale * x A^T B^T"""

    @staticmethod
    def forward(
        ctx: Any, x: torch.Tensor, a: torch.Tensor, b: torch.Tensor, scale: float, layer: PackedLinear
    ) -> torch.Tensor:
        rows = x.flatten(0, -2)  # [tokens, in]
        rounded = rows.to(layer.product_dtype)
        low = rows @ a.T * scale  # [tokens, rank]
        ctx.save_for_backward(rounded, low, a, b)
        ctx.scale = scale
        ctx.transposed = layer.transposed
        y = layer.product(rounded).to(x.dtype).addmm_(low, b.T)  # [tokens, out]
        return y.unflatten(0, x.shape[:-1])

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        rounded, low, a, b = ctx.saved_tensors
        d_y = gradients[0].flatten(0, -2).to(rounded.dtype)
        d_low = d_y @ b.to(d_y.dtype) * ctx.scale
        d_a = (d_low.T @ rounded).to(a.dtype)
        d_b = (low.to(d_y.dtype).T @ d_y).T.to(b.dtype)
        d_x = None
        if ctx.needs_input_grad[0]:
            d_x = ctx.transposed(d_y).to(a.dtype).addmm_(d_low.to(a.dtype), a)
            d_x = d_x.unflatten(0, gradients[0].shape[:-1])
        return d_x, d_a, d_b, None, None


def _fuse_lora(model: Any) -> None:
    """Speed up the plain LoRA layers of a packed model, in place. DoRA and the like are left as peft made them."""
    for layer in model.modules():
        if type(layer) is peft.tuners.lora.Linear and isinstance(layer.base_layer, PackedLinear):
            is_plain = not layer.lora_variant and not any(layer.lora_bias.values())
            if is_plain and len(layer.lora_A) == 1:
                layer.__class__ = PackedLora


def _by_head(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: Any, scaling: float, **_: Any
) -> tuple[torch.Tensor, None]:
    """A vision encoder's attention. In bfloat16 it is twice as fast as torch's fused kernel."""
    output = torch.empty_like(query)  # [rows, heads, tokens, dim]
    for row, head in itertools.product(*map(range, query.shape[:2])):  # one head's weights fit the CPU's cache
        weights = (query[row, head] * scaling) @ key[row, head].T
        if mask is not None:
            weights = weights.masked_fill(~mask[row, 0], torch.finfo(weights.dtype).min)
        output[row, head] = weights.softmax(-1) @ value[row, head]
    return output.transpose(1, 2), None


transformers.AttentionInterface.register("by_head", _by_head)
transformers.AttentionMaskInterface.register("by_head", sdpa_mask)


@functools.cache
def _has_kernels() -> bool:
    """They are private to torch, so another version may lack them, or mean something else by them."""
    weight = torch.arange(32.0).reshape(4, 8)
    try:
        return torch.equal(_packed(weight, None)(torch.eye(8)), weight.T)
    except (AttributeError, RuntimeError, TypeError):
        return False


def is_possible(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.quantized.engine == "x86" and _has_kernels()


def precision() -> str:
    return "bfloat16" if devices.cpu_has_bfloat16() else "float16"


def pack(model: Any, trained: bool = False) -> None:
    """Speed up a model's frozen layers, in place, where that `is_possible`."""
    names = [name for name, layer in model.named_modules() if type(layer) is torch.nn.Linear and "lora_" not in name]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # float16 is packed on one thread, and slowly
        layers = pool.map(lambda name: PackedLinear(model.get_submodule(name), trained), names)
        for name, layer in zip(names, layers, strict=True):
            model.set_submodule(name, layer)
    _fuse_lora(model)
    if hasattr(model.config, "vision_config") and model.dtype == torch.bfloat16:
        model.config.vision_config._attn_implementation = "by_head"
