"""Matrix products at the processor's full width.

PyTorch gives float32 products to MKL, which leaves AMD's AVX-512 unused. Its oneDNN is twice as fast there.
"""

from typing import Any

import torch
from torch import Tensor, nn

WIDE = torch.backends.cpu.get_cpu_capability() == "AVX512"


def product(x: Tensor, weight: Tensor, start: Tensor | None = None) -> Tensor:
    """x [n, in] · weight [in, out], plus `start` [n, out], which may be overwritten. It passes no gradient."""
    if WIDE and x.is_cpu and x.dtype == torch.float32:
        if start is None:
            return torch.ops.mkldnn._linear_pointwise(x, weight.T, None, "none", [], "")
        return torch.ops.mkldnn._linear_pointwise.binary(x, start, weight.T, None, "add")
    return x @ weight if start is None else start.addmm_(x, weight)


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
