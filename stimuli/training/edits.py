"""Detect the default generator's edits: `python -m stimuli.training.edits --cache DIR`, after the heads."""

import argparse
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from stimuli.attributes.definitions import ATTRIBUTES, FAULTS
from stimuli.attributes.heads import load_heads
from stimuli.build.faces import build_faces
from stimuli.editing.channels import as_channels, as_direction, moved
from stimuli.editing.choosing import Examples
from stimuli.editing.detection import FIRST_SEED, attribute_edit, detect_gradient
from stimuli.editing.library import SHIPPED, Edit, save_edit
from stimuli.editing.regions import detect_region
from stimuli.generators import load_generator
from stimuli.generators.base import Generator
from stimuli.regions import REGIONS
from stimuli.sets import FaceSettings
from stimuli.training.background import keep_grey, mean_error
from stimuli.training.heads import load_features, read_labels, training_latents

POSITIVES, GREY_FACES = 12, 48
TOLERATED = 1.5
"""The edited faces' mean background error, in levels, past which an edit is corrected."""
WITHHELD = {
    "bags_under_eyes",
    "bald",
    "blond_hair",
    "brown_hair",
    "child",
    "curly_hair",
    "double_chin",
    "frowning",
    "gray_hair",
    "heavy_makeup",
    "high_cheekbones",
    "long_hair",
    "pointy_nose",
    "receding_hairline",
    "red_hair",
    "straight_hair",
    "wearing_earrings",
    "wearing_hat",
    "wearing_necklace",
}
"""Their head's AUC is under 0.9, or on contact sheets their edit showed on fewer than 8 of 10 unseen faces."""


def pool_logits(cache: Path) -> Tensor:
    heads = load_heads(torch.device("cpu"))
    return heads.logits((load_features(read_labels().index.tolist(), cache, heads.backbone) - heads.mean) / heads.scale)


def pool_examples(generator: Generator, logits: Tensor) -> dict[str, Examples]:
    """For each attribute, the faces that are labelled or that its head is sure about. Negatives have no faults."""
    labels, heads = read_labels(), load_heads(torch.device("cpu"))
    seeds = labels.index.tolist()
    unfit = [n for n, name in enumerate(heads.names) if name in (*FAULTS, "wearing_hat", "child")]
    fit = logits[:, unfit].amax(1) < 0
    wplus, examples = training_latents(generator, seeds), {}
    for name, own in zip(heads.names, logits.T, strict=True):
        given = torch.tensor(labels[name].to_numpy())
        truth = torch.where(given.isnan(), own > 0, given == 1)
        sure = (~given.isnan() | (own.abs() > 1.5)) & (truth | fit)
        kept = torch.cat([(sure & (truth == label)).nonzero()[:400, 0] for label in (True, False)])
        examples[name] = Examples(name, *(part[kept].to(generator.device) for part in (wplus.cpu(), truth, logits)))
    return examples


def shipped(edit: Edit) -> Edit:
    name = edit.info.name
    update: dict[str, object] = {"source": "shipped"}
    if name in ATTRIBUTES:
        update |= {"description": ATTRIBUTES[name].description, "auc": load_heads(torch.device("cpu")).auc[name]}
    return replace(edit, info=edit.info.model_copy(update=update | ({"moves": {}} if name in WITHHELD else {})))


def ship_attributes(generator: Generator, edits: Iterable[Edit]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        made = build_faces(Path(scratch, "faces"), FaceSettings(count=GREY_FACES, first_seed=FIRST_SEED))
        faces = generator.styles(torch.from_numpy(made.latents(made.accepted)))
    for edit in map(shipped, edits):
        if moves := edit.info.moves:
            direction = as_direction(generator, moves["auto"])
            if (error := mean_error(generator, moved(generator, faces, direction))) > TOLERATED:
                corrected = keep_grey(generator, faces, direction, edit.info.reverse)
                if mean_error(generator, moved(generator, faces, corrected)) < error:
                    direction = corrected
            moves = moves | {"auto": as_channels(generator, direction)}
        info = edit.info.model_copy(update={"moves": moves})
        save_edit(SHIPPED, generator.digest, replace(edit, info=info))
        print(info.name, *(channel.name for channel in info.candidates[:3]), flush=True)


def main(cache: Path) -> None:
    generator = load_generator()
    heads, examples = load_heads(generator.device), pool_examples(generator, pool_logits(cache))
    names = [name for name in ATTRIBUTES if name not in FAULTS]
    gradients = {
        name: detect_gradient(generator, heads.score(name), examples[name].draw(True, POSITIVES)) for name in names
    }
    for region in REGIONS:
        edit = detect_region(generator, region)
        gradients[region] = torch.from_numpy(edit.arrays["gradient"]).to(generator.device)
        save_edit(SHIPPED, generator.digest, shipped(edit))
    edits = (attribute_edit(generator, heads.score(name), examples[name], gradients[name], gradients) for name in names)
    ship_attributes(generator, edits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="the same folder as for the heads")
    main(parser.parse_args().cache)
