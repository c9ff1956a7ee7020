"""MobileStyleGAN's two operations, on horizontal strips [batch, rows, width, channels] that fit a CPU's cache.

A strip is used once. Where no gradient needs it, its memory takes the result, since that is in the cache already.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from stimuli.products import product

SLOPE = 0.2
STRIP_VALUES = 2**19
"""The size of a block's input strips. Its output strips are twice that."""


class Weights(NamedTuple):
    depthwise: Tensor
    """[in, 1, 3, 3]."""
    pointwise: Tensor
    """[in + 2, out]: the kernel, a row of ones, and the bias."""
    noise: Tensor
    """[H, W, 2]: the noise, and ones. As two more inputs they add noise and bias without a pass over the output."""


def band_order(channels: int) -> Tensor:
    """The file keeps L first and then interleaves A, B, D. This order has each band together: L, B, A, D."""
    quarter = channels // 4
    a, b, d = torch.arange(quarter, channels).view(quarter, 3).T
    return torch.cat([torch.arange(quarter), b, a, d])


def haar(source: Tensor, target: Tensor) -> Tensor:
    """Sums and differences down and then across [..., 2, 2, channels]: bands to a cell's corners, or the reverse."""
    halfway = source.new_empty(source.shape)
    for axis, before, after in ((-3, source, halfway), (-2, halfway, target)):
        torch.add(*before.unbind(axis), out=after.select(axis, 0))
        torch.sub(*before.unbind(axis), out=after.select(axis, 1))
    return target


def upsampled(strips: Iterable[Tensor], style: Tensor) -> Iterator[Tensor]:
    """Bands times a style [batch, 4·C] → C channels at twice the size, in the style's precision.

    `map`, unlike a generator, lets go of each strip at once, so that the next one gets the same memory.
    """

    def cut(strip: Tensor) -> tuple[Tensor, ...]:
        pieces = max(round(strip[0].numel() / STRIP_VALUES), 1) if strip.is_cpu else 1
        return strip.to(style.dtype).chunk(pieces, 1) if pieces > 1 else (strip.to(style.dtype),)

    return map(InverseHaar.apply, chain.from_iterable(map(cut, strips)), repeat(style[:, None, None] / 2))


def convolved(strips: Iterable[Tensor], style: Tensor | None, weights: Weights) -> Iterator[Tensor]:
    """Style [batch, in], depthwise, pointwise, noise, bias and activation."""
    top, spill = 0, weights.noise.new_zeros(())

    def convolve(x: Tensor) -> Tensor:
        nonlocal top, spill
        y, spill = Separable.apply(x, spill, None if style is None else style[:, None, None], top, weights)
        top += x.shape[1]
        return y

    return map(convolve, strips)


def coloured(strip: Tensor, style: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """The last 1×1 convolution, with a kernel [out, in]: a strip → [out, batch, rows, width]."""
    strip, kernel = _styled(strip, kernel, style[:, None, None], (1, -1))
    return (kernel @ strip.flatten(0, 2).T + bias[:, None]).unflatten(1, strip.shape[:3])


class InverseHaar(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, style: Tensor) -> Tensor:
        ctx.save_for_backward(x, style)
        batch, height, width, _ = x.shape
        reusable = x.is_contiguous() and not any(ctx.needs_input_grad)
        bands = torch.mul(x, style, out=x if reusable else x.new_empty(x.shape))
        haar(bands.unflatten(3, (2, 2, -1)), bands.view(batch, height, 2, width, 2, -1).transpose(2, 3))
        return bands.view(batch, 2 * height, 2 * width, -1)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, to_cells: Tensor) -> tuple[Tensor, Tensor]:
        x, style = ctx.saved_tensors
        batch, height, width, _ = x.shape
        to_cells = to_cells.reshape(batch, height, 2, width, 2, -1).transpose(2, 3)
        return _unstyled(haar(to_cells, x.new_empty(to_cells.shape)).flatten(3), x, style)


class Separable(torch.autograd.Function):
    """`convolved` for the strip that begins at row `top`.

    A strip's depthwise sums reach one row past each of its ends. The last two rows of them are unfinished, and go on
    as `spill` for the next strip to complete. So no strip is copied in order to join it to its neighbours.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, spill: Tensor, style: Tensor | None, top: int, weights: Weights
    ) -> tuple[Tensor, Tensor]:
        kernel, pointwise, noise = weights
        rows = x.shape[1]
        sums = _depthwise(x, kernel, 2) if style is None else _depthwise(*_styled(x, kernel, style, (-1, 1, 1, 1)), 2)
        sums[:, :2].add_(spill)
        finished = slice(int(top == 0), rows + int(top + rows == len(noise)))
        noise = noise[top - 1 + finished.start : top - 1 + finished.stop].expand(len(x), -1, -1, -1)
        inputs = torch.cat([sums[:, finished], noise], 3)
        y = product(inputs.flatten(0, 2), pointwise, SLOPE).unflatten(0, inputs.shape[:3])
        ctx.save_for_backward(None if style is None else x, style, y)
        ctx.weights, ctx.shape, ctx.finished = weights, sums.shape, finished
        return y, sums[:, -2:].clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, to_y: Tensor, to_spill: Tensor) -> tuple[Tensor, Tensor | None, Tensor | None, None, None]:
        x, style, y = ctx.saved_tensors
        to_y = to_y.contiguous()
        torch.ops.aten.leaky_relu_backward.grad_input(to_y, y, SLOPE, True, grad_input=to_y)
        to_sums = y.new_empty(ctx.shape)
        to_sums[:, 0], to_sums[:, -2:] = 0, to_spill
        to_sums[:, ctx.finished] = product(to_y.flatten(0, 2), ctx.weights.pointwise[:-2].T).unflatten(0, y.shape[:3])
        to_x = _depthwise(to_sums, ctx.weights.depthwise.flip(2, 3), 0)
        to_x, to_style = (to_x, None) if style is None else _unstyled(to_x, x, style)
        return to_x, to_sums[:, :2], to_style, None, None


def _depthwise(x: Tensor, kernel: Tensor, margin: int) -> Tensor:
    return F.conv2d(x.permute(0, 3, 1, 2), kernel, padding=(margin, 1), groups=len(kernel)).permute(0, 2, 3, 1)


def _styled(x: Tensor, kernel: Tensor, style: Tensor, shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """A single face's style can scale the kernel, which saves a pass over the features."""
    return (x, kernel * style.view(shape)) if len(x) == 1 else (x * style, kernel)


def _unstyled(gradient: Tensor, x: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
    """From the gradient of x · style, which is overwritten, those of x and of the style."""
    to_style = (gradient * x).sum((1, 2), keepdim=True)
    return gradient.mul_(style), to_style
