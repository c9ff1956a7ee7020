"""The channels of a region of the face: the editing paper's section 2.1, with a check that they stay inside it."""

from contextlib import closing
from functools import partial
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional as F

from stimuli.editing import channels
from stimuli.editing.channels import as_channels, moved, seen
from stimuli.editing.detection import FIRST_SEED
from stimuli.editing.library import MAX_SIGMAS, Edit, EditInfo
from stimuli.errors import StimulusError
from stimuli.generators.base import Generator, resized
from stimuli.progress import Progress, silent
from stimuli.regions import REGIONS
from stimuli.regions.parser import parse
from stimuli.rendering import in_lanes, map_in_lanes

FACES, CHECKED_FACES = 16, 12
STRONGEST, SHORTLIST, KEPT = 500, 16, 8
SMALLEST = 0.002
"""The share of the image that a region must cover for a face to count."""
WITHIN_SKIN = ("brows", "eyes", "nose", "lips", "mouth")


def region_examples(
    generator: Generator, region: str, parser: str | None, count: int, first_seed: int = FIRST_SEED
) -> tuple[Tensor, ...]:
    """Of the first faces in which a region shows: styles [faces, channels], and `mask_and_bounds` [faces, H, W]."""
    if region not in REGIONS:
        raise StimulusError(f"There is no region named {region!r}. There are: {', '.join(REGIONS)}.")

    def masked(styles: Tensor) -> tuple[Tensor, ...]:
        labels = torch.from_numpy(parse(generator.render(styles, min(512, generator.resolution)), parser))
        return styles, *mask_and_bounds(labels.to(generator.device), region)

    tried = generator.styles(generator.latents(range(first_seed, first_seed + 5 * count)))
    with closing(in_lanes(masked, tried)) as faces:
        found = list(islice((face for face in faces if face[1].mean() >= SMALLEST), count))
    if not found:
        raise StimulusError(f"The parser found no {region} in this generator's images.")
    return tuple(map(torch.stack, zip(*found, strict=True)))


def mask_and_bounds(labels: Tensor, region: str) -> tuple[Tensor, Tensor]:
    """A region's mask, and the pixels that count as inside it, from a parser's labels.

    A region that grows changes the pixels just outside it, so the bounds add a margin of 2% of the image's width.
    The skin's margin leaves out the features, which it would otherwise swallow.
    """

    def mask_of(*regions: str) -> Tensor:
        chosen = torch.isin(labels, labels.new_tensor([REGIONS.index(name) for name in regions]))
        return resized(chosen.float()[None, None], min(channels.SIZE, len(labels)))[0]

    mask = mask_of(region)
    margin = mask.shape[-1] // 50
    bounds = F.max_pool2d((mask > 0.5).float(), 2 * margin + 1, 1, margin)
    if region == "skin":
        bounds *= mask_of(*WITHIN_SKIN) <= 0.5
    return mask[0], bounds[0]


@torch.no_grad()
def share_inside(generator: Generator, styles: Tensor, before: Tensor, bounds: Tensor, direction: Tensor) -> float:
    """The share of an edit's squared pixel change that falls inside the bounds, averaged over faces."""
    after = torch.cat([seen(generator, batch) for batch in generator.batches(moved(generator, styles, direction))])
    change = (after.clamp(-1, 1) - before.clamp(-1, 1)).square().sum(1)
    return float(((change * bounds).sum((1, 2)) / change.sum((1, 2)).clamp(min=1e-9)).mean())


def probe(generator: Generator, styles: Tensor, mask: Tensor, bounds: Tensor, seed: int) -> Tensor:
    """One face's equation 1, and each channel's squared pixel change inside and outside the region: [3, channels].

    With random signs on the pixels, a channel's squared gradient is on average the sum of its squared pixel changes.
    """
    signs = torch.randn((3, *mask.shape), generator=torch.Generator().manual_seed(seed)).sign().to(mask.device)
    sides = [signs * bounds, signs * (1 - bounds)]
    gradient, *signed = channels.region_gradients(generator, styles, [mask, *sides])
    changes = ((mean * side.abs().sum()).square() for mean, side in zip(signed, sides, strict=True))
    return torch.stack([gradient, *changes])


def shortlist(generator: Generator, gradient: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    """Of the strongest channels, those whose changes [faces, channels] seem to stay inside, in each face and in all.

    Equation 1 sees only a region's brightness. A channel that reshapes it is strong by its squared change instead.
    """
    editable = channels.editable(generator).nonzero()[:, 0]
    strengths = (channels.intensities(generator, size)[editable] for size in (gradient, inside.mean(0).sqrt()))
    strongest = editable[torch.cat([each.argsort(descending=True)[:STRONGEST] for each in strengths]).unique()]
    whole = inside + outside + 1e-12
    share = (inside / whole).mean(0) + inside.sum(0) / whole.sum(0)
    return strongest[share[strongest].argsort(descending=True)[:SHORTLIST]]


def detect_region(generator: Generator, region: str, parser: str | None = None, progress: Progress = silent) -> Edit:
    """Equation 1 ignores what happens outside the region, so its top channels are tried and ranked by that too."""
    progress("Finding the region", 0, 1)
    styles, masks, bounds = region_examples(generator, region, parser, FACES)
    probed = map_in_lanes(
        lambda n: probe(generator, styles[n], masks[n], bounds[n], n),
        range(len(styles)),
        "Averaging gradients",
        progress,
    )
    gradients, inside, outside = torch.stack(probed, 1)
    gradient = gradients.mean(0)
    tried = shortlist(generator, gradient, inside, outside)

    styles, bounds = styles[:CHECKED_FACES], bounds[:CHECKED_FACES]
    before = torch.cat([seen(generator, batch) for batch in generator.batches(styles)])
    directions = [channels.single_channel(gradient, index) for index in tried]
    shares = map_in_lanes(
        partial(share_inside, generator, styles, before, bounds), directions, "Checking channels", progress
    )
    listed = zip(as_channels(generator, MAX_SIGMAS * gradient.sign(), tried), shares, strict=True)
    best = sorted(listed, key=lambda pair: -pair[1])[:KEPT]
    info = EditInfo(
        name=region,
        kind="region",
        source="detected",
        description=f"the {region} region",
        candidates=tuple(channel.model_copy(update={"inside": round(share, 3)}) for channel, share in best),
    )
    return Edit(info, {"gradient": gradient.cpu().numpy()})
