"""From a classifier or a region to an edit."""

import itertools
from collections.abc import Mapping
from contextlib import closing
from functools import partial

import torch
from torch import Tensor

from stimuli.attributes.definitions import ATTRIBUTES
from stimuli.editing import channels
from stimuli.editing.channels import Score, as_channels
from stimuli.editing.choosing import (
    Examples,
    Trial,
    calibrate,
    choose_channels,
    look,
    natural_difference,
    natural_slope,
    safe_reverse,
    spare_others,
)
from stimuli.editing.library import MAX_SIGMAS, SHIPPED, Edit, EditInfo, edit_files, read_edit
from stimuli.errors import StimulusError
from stimuli.generators.base import Generator
from stimuli.progress import Progress, silent
from stimuli.rendering import in_lanes

FIRST_SEED = 100_000
POSITIVES, FEWEST_POSITIVES, MOST_FACES = 30, 8, 1000
TRIED_FACES = 5
BROAD_CHANGE = 2.15
"""How far an edit on every channel is predicted to move its attribute, in standard deviations."""


def find_examples(generator: Generator, name: str, score: Score, progress: Progress = silent) -> Examples:
    """Score generated faces until there are 30 with the attribute and 30 without, or 1,000 in all."""
    wplus = generator.latents(range(FIRST_SEED, FIRST_SEED + MOST_FACES))
    labels, logits, fewer = [], [], 0
    with closing(in_lanes(partial(look, generator, score), generator.batches(generator.styles(wplus)))) as looked:
        for value, row in itertools.chain.from_iterable(itertools.starmap(zip, looked)):
            labels.append(bool(value > 0))
            logits.append(row)
            fewer = min(sum(labels), len(labels) - sum(labels))
            progress("Finding examples", fewer, POSITIVES)
            if fewer == POSITIVES:
                break
    if fewer < FEWEST_POSITIVES:
        raise StimulusError(
            f"{sum(labels)} of {len(labels):,} generated faces show {name}. "
            f"Finding its channels needs at least {FEWEST_POSITIVES} with it and {FEWEST_POSITIVES} without."
        )
    return Examples(name, wplus[: len(labels)], torch.tensor(labels, device=wplus.device), torch.stack(logits))


def detect_gradient(generator: Generator, score: Score, positives: Tensor, progress: Progress = silent) -> Tensor:
    """Equations 3 and 4, for the w+ of the positives."""
    styles = generator.styles(positives)
    return channels.average_gradient(
        lambda n: channels.attribute_gradient(generator, styles[n], score), len(styles), progress
    )


def automatic_direction(trial: Trial, examples: Examples, gradient: Tensor, others: Mapping[str, Tensor]) -> Tensor:
    generator = trial.generator
    if examples.name in ATTRIBUTES and ATTRIBUTES[examples.name].broad:
        return BROAD_CHANGE * natural_slope(generator, examples) * channels.editable(generator)
    others = {name: other for name, other in others.items() if name not in examples.name.split("_")}  # as in pale_skin
    chosen = choose_channels(generator, gradient, natural_difference(generator, examples))
    return calibrate(trial, spare_others(generator, chosen, gradient, others))


def attribute_edit(
    generator: Generator, score: Score, examples: Examples, gradient: Tensor, others: Mapping[str, Tensor]
) -> Edit:
    """All three methods. `others` holds the mean gradients of what the automatic edit should spare."""
    trial = Trial(generator, score, examples.draw(False, TRIED_FACES))
    direction = automatic_direction(trial, examples, gradient, others)
    top = channels.candidates(generator, gradient)
    multi = channels.multi_channel(generator, gradient, top)
    multi = multi * min(direction.norm() / multi.norm(), 2 * MAX_SIGMAS / multi.abs().max())
    info = EditInfo(
        name=examples.name,
        kind="attribute",
        source="detected",
        description=examples.name.replace("_", " "),
        candidates=as_channels(generator, MAX_SIGMAS * gradient.sign(), top),
        moves={
            "auto": as_channels(generator, direction),
            "single": as_channels(generator, channels.single_channel(gradient, top[0])),
            "multi": as_channels(generator, multi),
        },
        reverse=safe_reverse(trial, direction),
    )
    return Edit(info, {"gradient": gradient.cpu().numpy()})


def detect_attribute(
    generator: Generator, score: Score, examples: Examples, positives: int = POSITIVES, progress: Progress = silent
) -> Edit:
    gradient = detect_gradient(generator, score, examples.draw(True, positives), progress)
    progress("Calibrating strength", 0, 1)
    shipped = edit_files(SHIPPED, generator.digest).items()
    others = {name: gradient.new_tensor(read_edit(file).arrays["gradient"]) for name, file in shipped}
    edit = attribute_edit(generator, score, examples, gradient, others)
    progress("Calibrating strength", 1, 1)
    return edit
