"""The editing paper's equations 1 to 6: from gradients to channels, and from channels to directions.

Directions are [channels], in each channel's own standard deviations.
"""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from stimuli.editing.library import MAX_SIGMAS, Channel
from stimuli.errors import StimulusError
from stimuli.generators.base import Generator
from stimuli.progress import Progress, silent
from stimuli.rendering import map_in_lanes

Score = Callable[[Tensor], Tensor]
"""Images [batch, 3, H, W] in [−1, 1] → one differentiable number for each."""
SIZE = 256
"""The size at which classifiers and masks see a face."""
FINEST = 128
TOP_LAYERS, TOP_CHANNELS = 3, 5


def seen(generator: Generator, styles: Tensor) -> Tensor:
    return generator.synthesize(styles, min(SIZE, generator.resolution))


def attribute_gradient(generator: Generator, styles: Tensor, score: Score) -> Tensor:
    """Equation 3: ∂F(I)/∂s for one face's styles [channels]."""
    styles = styles.detach().clone().requires_grad_()
    return torch.autograd.grad(score(seen(generator, styles[None])).sum(), styles)[0]


def region_gradients(generator: Generator, styles: Tensor, masks: Sequence[Tensor]) -> Tensor:
    """Equation 1, for each mask [H, W] or [3, H, W] of one face: the mean of ∂I/∂s over its pixels."""
    styles = styles.detach().clone().requires_grad_()
    image = seen(generator, styles[None])
    means = ((image * mask).sum() / mask.abs().sum().clamp(min=1) for mask in masks)
    return torch.stack([torch.autograd.grad(mean, styles, retain_graph=True)[0] for mean in means])


def average_gradient(gradient_of: Callable[[int], Tensor], positives: int, progress: Progress = silent) -> Tensor:
    """Equation 4: the mean gradient over the positive samples."""
    return torch.stack(map_in_lanes(gradient_of, range(positives), "Averaging gradients", progress)).mean(0)


def editable_layers(generator: Generator) -> list[int]:
    """Colour layers and those above 128 px tint or distort the image. In StyleGAN2 this leaves 0 to 15, less RGB."""
    return [n for n, layer in enumerate(generator.layers) if not layer.colour and layer.resolution <= FINEST]


def editable(generator: Generator) -> Tensor:
    """[channels]: 1 in the editable layers and 0 elsewhere."""
    mask = torch.zeros(generator.channels, device=generator.device)
    for layer in editable_layers(generator):
        mask[generator.layers[layer].span] = 1
    return mask


def intensities(generator: Generator, gradient: Tensor) -> Tensor:
    """The size of each channel's gradient for one standard deviation of it.

    The paper ranks raw gradients. MobileStyleGAN's channels differ tenfold in scale, so those would find its smallest.
    """
    return gradient.abs() * generator.style_sigma.to(gradient.device)


def layer_intensities(generator: Generator, gradient: Tensor) -> list[float]:
    """Figure 1b: each layer's mean intensity."""
    return [float(part.mean()) for part in generator.split(intensities(generator, gradient))]


def rank_layers(generator: Generator, gradient: Tensor) -> list[int]:
    return sorted(editable_layers(generator), key=layer_intensities(generator, gradient).__getitem__, reverse=True)


def top_channels(generator: Generator, gradient: Tensor, layer: int, k: int) -> Tensor:
    """Equation 5: a layer's k channels of largest gradient, as indices into the flat style vector."""
    span = generator.layers[layer].span
    return intensities(generator, gradient)[span].argsort(descending=True)[:k] + span.start


def candidates(generator: Generator, gradient: Tensor, layers: int = TOP_LAYERS, k: int = TOP_CHANNELS) -> Tensor:
    """The top k channels of each top layer, the most intense first."""
    top = torch.cat([top_channels(generator, gradient, n, k) for n in rank_layers(generator, gradient)[:layers]])
    return top[intensities(generator, gradient)[top].argsort(descending=True)]


def single_channel(gradient: Tensor, channel: Tensor | int) -> Tensor:
    """Equation 2's direction at its limit: 3σ of one channel, the way that its gradient points."""
    direction = torch.zeros_like(gradient)
    direction[channel] = MAX_SIGMAS * gradient[channel].sign()
    return direction


def multi_channel(generator: Generator, gradient: Tensor, channels: Tensor) -> Tensor:
    """Equation 6: the mean gradient on the chosen channels, of unit length in style space."""
    direction = torch.zeros_like(gradient)
    direction[channels] = gradient[channels] / gradient[channels].norm()
    return direction / generator.style_sigma


def moved(generator: Generator, styles: Tensor, direction: Tensor) -> Tensor:
    """Equation 2: s* = s + αε*, with α already in the direction."""
    return styles + direction * generator.style_sigma


def as_channels(generator: Generator, direction: Tensor, order: Tensor | None = None) -> tuple[Channel, ...]:
    """The channels that a direction moves, the furthest first unless an order of flat indices is given."""
    if order is None:
        order = direction.abs().argsort(descending=True)[: int(direction.count_nonzero())]
    places = [(n, channel) for n, layer in enumerate(generator.layers) for channel in range(layer.channels)]
    return tuple(
        Channel(layer=places[index][0], channel=places[index][1], sigmas=round(sigmas, 4))
        for index, sigmas in zip(order.tolist(), direction[order].tolist(), strict=True)
    )


def as_direction(generator: Generator, channels: Iterable[Channel]) -> Tensor:
    direction = [0.0] * generator.channels
    for move in channels:
        if move.layer >= len(generator.layers) or move.channel >= generator.layers[move.layer].channels:
            raise StimulusError(f"The generator {generator.name!r} has no channel {move.name}.")
        direction[generator.layers[move.layer].start + move.channel] = move.sigmas
    return torch.tensor(direction, device=generator.device)
