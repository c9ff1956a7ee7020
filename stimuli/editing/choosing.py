"""What the paper leaves open: which channels to move together, and how far."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import torch
from scipy.optimize import nnls
from torch import Tensor
from torch.nn import functional as F

from stimuli.attributes.fitting import matched_on, matching_weights
from stimuli.attributes.heads import Head, Heads, load_heads
from stimuli.editing.channels import Score, editable, moved, seen
from stimuli.editing.library import MAX_STRENGTH
from stimuli.generators.base import Generator
from stimuli.rendering import in_lanes

CHANNELS = 64
RELATED = 0.3
"""Attributes whose gradients have a larger cosine are parts of each other, as a moustache is of a beard."""
SPARING = 20
HELD_REGIONS = {"background": 0.1, "skin": 0.15}
"""Their brightness is spared too. A change of this size in R + G + B counts as one standard deviation."""
HELD_CORRELATION, RIDGE = 0.6, 100
"""A regression holds attributes that correlate less than this. It trusts them once it has about this many faces."""
LENGTHS = tuple(2.1 * 1.24**n for n in range(8))
"""The lengths, in standard deviations, among which an edit is calibrated."""
CLEAR = 1.5
"""The logit at which a face clearly has an attribute. Aiming at a typical positive's gives caricatures."""
MAX_DRIFT = 0.65
"""The mean change of the other attributes, in standard deviations, past which a face stops being the same person."""
MAX_DAMAGE = 0.8
"""The rise of the artifact head, in standard deviations, past which a face counts as broken."""
MAX_CHANNEL_SIGMAS = 8


@dataclass(frozen=True)
class Examples:
    """Faces known to have or to lack an attribute, with their logits from the shipped heads."""

    name: str
    wplus: Tensor
    labels: Tensor
    logits: Tensor

    @cached_property
    def weights(self) -> Tensor:
        names = load_heads(self.labels.device).names
        traits = [names.index(trait) for trait in matched_on(self.name) if trait in names]
        return matching_weights(self.labels, self.logits[:, traits])

    def draw(self, label: bool, count: int, seed: int = 0) -> Tensor:
        """The w+ of some positives or negatives, preferring those that resemble the other class in all else."""
        chances = (self.weights * (self.labels == label)).cpu()
        count = min(count, int(chances.count_nonzero()))
        return self.wplus[torch.multinomial(chances, count, generator=torch.Generator().manual_seed(seed))]


def natural_difference(generator: Generator, examples: Examples) -> Tensor:
    """How each channel differs between positives and matched negatives, in standard deviations."""
    signed = torch.where(examples.labels, 2, -2) * examples.weights / len(examples.labels)
    return signed @ generator.styles(examples.wplus) / generator.style_sigma


def natural_slope(generator: Generator, examples: Examples) -> Tensor:
    """How each channel changes with one standard deviation of a built-in attribute while unrelated ones stay put."""
    heads = load_heads(generator.device)
    scores, own = (examples.logits - examples.logits.mean(0)) / heads.spread, heads.names.index(examples.name)
    held = scores[:, torch.corrcoef(scores.T)[own].abs() < HELD_CORRELATION]
    known = torch.cat([scores[:, own, None], held], 1)
    ridge = torch.cat([scores.new_zeros(1), scores.new_full(held.shape[1:], RIDGE)]).diag()
    styles = generator.styles(examples.wplus) / generator.style_sigma
    return torch.linalg.solve(known.T @ known + ridge, known.T @ (styles - styles.mean(0)))[0]


def choose_channels(generator: Generator, gradient: Tensor, difference: Tensor) -> Tensor:
    """A direction of unit length on the channels that both cause the attribute and vary with it.

    The gradient alone also finds channels that merely fool the classifier, and the difference alone finds all that
    goes with the attribute. Their product is each channel's part in the classifier's gap between the two groups.
    """
    part = (gradient * generator.style_sigma * difference * editable(generator)).clamp(min=0)
    top = part.topk(min(CHANNELS, len(part)))
    direction = torch.zeros_like(part)
    direction[top.indices] = top.values.sqrt() * difference[top.indices].sign()
    return F.normalize(direction, dim=0)


def spare_others(generator: Generator, direction: Tensor, gradient: Tensor, others: Mapping[str, Tensor]) -> Tensor:
    """Reweight a direction's channels so that, to first order, it does as much to its attribute and less to others.

    `others` holds the mean gradients of built-in attributes and regions. No channel joins or changes sign.
    """
    heads, unit = load_heads(generator.device), generator.style_sigma * editable(generator)
    slopes = [
        others[name] * unit / spread for name, spread in zip(heads.names, heads.spread, strict=True) if name in others
    ]
    unrelated = [slope for slope in slopes if torch.cosine_similarity(slope, gradient * unit, 0).abs() < RELATED]
    unrelated += [others[name] * unit / size for name, size in HELD_REGIONS.items() if name in others]
    used = direction.nonzero()[:, 0]
    if not unrelated or not len(used):
        return direction
    signs, amounts = direction[used].sign(), direction[used].abs()
    gain = 30 * F.normalize((gradient * unit)[used] * signs, dim=0)  # weighted so heavily that it is held
    side_effects = SPARING**0.5 * torch.stack(unrelated)[:, used] * signs
    system = torch.cat([amounts.new_ones(len(used)).diag(), gain[None], side_effects])
    wanted = torch.cat([amounts, (gain @ amounts)[None], amounts.new_zeros(len(unrelated))])
    spared = torch.zeros_like(direction)
    spared[used] = direction.new_tensor(nnls(system.cpu().numpy(), wanted.cpu().numpy())[0]) * signs
    return F.normalize(spared, dim=0)


def drift(heads: Heads, before: Tensor, after: Tensor) -> Tensor:
    """The change [faces, attributes] of each logit, in its standard deviations over generated faces."""
    return (after - before) / heads.spread


@torch.no_grad()
def look(generator: Generator, score: Score, styles: Tensor) -> tuple[Tensor, Tensor]:
    """A batch of faces' scores, and their logits from all the shipped heads."""
    heads, images = load_heads(generator.device), seen(generator, styles)
    features = heads.features(images)
    return score.logits(features) if isinstance(score, Head) else score(images), heads.logits(features)


class Trial:
    """Tries directions on a few faces."""

    def __init__(self, generator: Generator, score: Score, wplus: Tensor) -> None:
        self.generator, self.score, self.styles = generator, score, generator.styles(wplus)
        self.heads = load_heads(generator.device)
        self.before = self._look(self.styles)[1]

    def _look(self, styles: Tensor) -> tuple[Tensor, Tensor]:
        looked = in_lanes(partial(look, self.generator, self.score), self.generator.batches(styles))
        scores, logits = zip(*looked, strict=True)
        return torch.cat(scores), torch.cat(logits)

    def __call__(self, direction: Tensor) -> tuple[Tensor, bool]:
        """The faces' scores after the edit, and whether they are still whole and the same people."""
        scores, after = self._look(moved(self.generator, self.styles, direction))
        change = drift(self.heads, self.before, after)
        damage = change[:, self.heads.names.index("artifact")].mean()
        whole = (
            change.abs().mean() <= MAX_DRIFT and damage <= MAX_DAMAGE and direction.abs().max() <= MAX_CHANNEL_SIGMAS
        )
        return scores, bool(whole)


def calibrate(trial: Trial, direction: Tensor) -> Tensor:
    """The least length at which the median face clearly has the attribute, or else the most that is safe."""
    low, high = 0, len(LENGTHS) - 1
    while low < high:
        middle = (low + high) // 2
        scores, whole = trial(direction * LENGTHS[middle])
        if not whole:
            high = max(middle - 1, low)
        elif scores.median() >= CLEAR:
            high = middle
        else:
            low = middle + 1
    return direction * LENGTHS[low]


def safe_reverse(trial: Trial, direction: Tensor) -> float:
    """How much of an edit can be taken from faces that already lack the attribute, at the slider's end."""
    return next((amount for amount in (1, 0.7, 0.5) if trial(-MAX_STRENGTH * amount * direction)[1]), 0.3)
