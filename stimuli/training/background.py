"""Reweighting an edit's channels so that a grey background stays grey."""

import statistics
from functools import partial

import torch
from torch import Tensor

from stimuli.editing.channels import SIZE, attribute_gradient, editable, moved, seen
from stimuli.generators.base import Generator, to_uint8
from stimuli.grey import background_error, fill_background, grey_loss
from stimuli.regions import person_mask
from stimuli.rendering import in_lanes

STEPS, BATCH, RATE = 48, 4, 0.04
"""Of Adam. The rate is a share of the edit's typical move of a channel."""
ADDED = 32
"""How many channels may join an edit, to undo what it does to the background."""


def mean_error(generator: Generator, faces: Tensor) -> float:
    """`background_error` over the styles [faces, channels] of grey faces."""
    return statistics.mean(in_lanes(lambda face: background_error(generator.render(face, SIZE)), faces))


def keep_grey(generator: Generator, faces: Tensor, direction: Tensor, reverse: float) -> Tensor:
    """Project the edit as a face is projected: towards its results, either way, with the background filled again."""
    cases = [(face, amount) for face in faces for amount in (1, -reverse)]

    def target(case: tuple[Tensor, float]) -> Tensor:
        image = seen(generator, moved(generator, case[0], case[1] * direction)[None])
        return fill_background(image, torch.from_numpy(person_mask(to_uint8(image[0])))[None, None].to(image.device))

    targets, kept = list(in_lanes(target, cases)), direction.clone()

    def slope(n: int) -> Tensor:
        (face, amount), goal = cases[n % len(cases)], targets[n % len(cases)]
        loss = partial(grey_loss, target=goal)
        return amount * attribute_gradient(generator, moved(generator, face, amount * kept), loss)

    def mean_slope(first: int, count: int) -> Tensor:
        slopes = torch.stack(list(in_lanes(slope, range(first, first + count))))
        return slopes.mean(0) * generator.style_sigma * editable(generator)

    used = direction != 0
    optimiser, rate = torch.optim.Adam([kept]), RATE * float(direction[used].square().mean().sqrt())
    used[mean_slope(0, 8 * BATCH).abs().topk(ADDED).indices] = True
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = rate * min(2 * (1 - step / STEPS), 1)
        kept.grad = mean_slope(step * BATCH, BATCH) * used
        optimiser.step()
    return kept
