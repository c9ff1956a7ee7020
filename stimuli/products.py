"""Matrix products at the processor's full width.

PyTorch gives float32 products to MKL, which leaves AMD's AVX-512 unused. Its oneDNN is twice as fast there,
and applies an activation while the result is still in registers.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ONEDNN_TYPES = {"AVX2": [torch.float32], "AVX512": [torch.float32, torch.bfloat16]}.get(
    torch.backends.cpu.get_cpu_capability(), []
)


def product(x: Tensor, weight: Tensor, slope: float | None = None) -> Tensor:
    """x [n, in] · weight [in, out], and then a leaky ReLU if it has a slope. It passes no gradient."""
    if x.is_cpu and x.dtype in ONEDNN_TYPES:
        activation = ("none", []) if slope is None else ("leaky_relu", [slope])
        return torch.ops.mkldnn._linear_pointwise(x, weight.T, None, *activation, "")
    return x @ weight if slope is None else F.leaky_relu_(x @ weight, slope)


class FrozenLinear(nn.Module):
    """Stands in for a linear layer, and passes a gradient to its input alone."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, x: Tensor) -> Tensor:
        return _Product.apply(x.flatten(0, -2), self.weight.T).unflatten(0, x.shape[:-1]) + self.bias


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.weight = weight
        return product(x, weight)

    @staticmethod
    def backward(ctx: Any, to_y: Tensor) -> tuple[Tensor, None]:
        return product(to_y, ctx.weight.T), None
