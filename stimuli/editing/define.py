"""A new attribute from a researcher's examples."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from stimuli.attributes.definitions import ALL
from stimuli.attributes.fitting import auc, fit_head, held_out_logits
from stimuli.attributes.heads import Head, load_heads
from stimuli.editing.channels import seen
from stimuli.editing.choosing import Examples
from stimuli.editing.detection import detect_attribute
from stimuli.editing.library import (
    FEWEST_EXAMPLES,
    MOST_EXAMPLES,
    Edit,
    check_new_name,
    save_edit,
)
from stimuli.errors import StimulusError
from stimuli.generators.base import Generator
from stimuli.progress import Progress, silent
from stimuli.rendering import map_in_lanes

GRADIENT_EXAMPLES = 12


def define_attribute(
    generator: Generator,
    library: Path,
    name: str,
    positives: Sequence[int],
    negatives: Sequence[int],
    progress: Progress = silent,
) -> Edit:
    """Fit a head to the seeds that have the attribute and those that do not, then detect and calibrate its edit.

    Of the negatives, as many are used as there are positives. `info.auc` says how well the head tells them apart.
    """
    name = check_new_name(name)
    positives, negatives = sorted(set(positives)), sorted(set(negatives) - set(positives))
    if min(len(positives), len(negatives)) < FEWEST_EXAMPLES or len(positives) > MOST_EXAMPLES:
        raise StimulusError(
            f"Choose {FEWEST_EXAMPLES} to {MOST_EXAMPLES} faces with the attribute and leave at least "
            f"{FEWEST_EXAMPLES} without it. You have {len(positives)} and {len(negatives)}."
        )
    negatives = np.random.default_rng(0).permutation(negatives)[: len(positives)].tolist()
    wplus, heads = generator.latents([*positives, *negatives]), load_heads(generator.device)
    labels = torch.arange(len(wplus), device=wplus.device) < len(positives)

    @torch.no_grad()
    def look(batch: Tensor) -> Tensor:
        return heads.features(seen(generator, generator.styles(batch)))

    features = torch.cat(map_in_lanes(look, generator.batches(wplus), "Looking at the examples", progress))
    examples = Examples(name, wplus, labels, heads.logits(features))
    weight, bias = fit_head(features, labels, examples.weights, ALL)
    held_out = auc(held_out_logits(features, labels, examples.weights, ALL), labels, examples.weights)
    found = detect_attribute(generator, Head(heads, weight, bias), examples, GRADIENT_EXAMPLES, progress)
    update = {"source": "defined", "description": f"defined from {len(positives)} examples", "auc": held_out}
    arrays = {
        "weight": weight.cpu().numpy(),
        "bias": bias.cpu().numpy(),
        "positives": np.array(positives),
        "negatives": np.array(negatives),
    }
    edit = Edit(found.info.model_copy(update=update), found.arrays | arrays)
    save_edit(library, generator.digest, edit)
    return edit
