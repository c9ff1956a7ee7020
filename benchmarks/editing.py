"""Edits on faces that took no part in finding them, judged by the ResNet-50 heads.

python -m benchmarks.editing table | regions | grey | time | sheets --out DIR [NAME...]
"""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.clock import seconds
from benchmarks.sheets import save_sheet
from stimuli.attributes.heads import load_heads
from stimuli.build.faces import build_faces
from stimuli.editing import channels
from stimuli.editing.channels import as_direction, moved, seen
from stimuli.editing.detection import detect_gradient
from stimuli.editing.editor import Editor
from stimuli.editing.library import MAX_STRENGTH
from stimuli.editing.measure import Dependency, attribute_dependency, judge
from stimuli.editing.regions import region_examples, share_inside
from stimuli.generators import load_generator
from stimuli.generators.base import Generator
from stimuli.grey import background_error
from stimuli.regions import REGIONS
from stimuli.rendering import in_lanes
from stimuli.sets import FaceSettings
from stimuli.training.heads import read_labels, training_latents

UNSEEN = range(9000, 9050)
TABLE_2 = ("eyeglasses", "goatee", "smiling", "male", "black_hair")
FACIAL_HAIR = ("5_o_clock_shadow", "beard", "goatee", "mustache", "sideburns")


def lacking(name: str, logits: Tensor, count: int) -> list[int]:
    """The first unseen adults without an attribute. Facial hair is tried on men, as a study would."""
    names = load_heads(logits.device).names
    fit = (logits[:, names.index(name)] < 0) & (logits[:, names.index("child")] < 0)
    if name in FACIAL_HAIR:
        fit &= logits[:, names.index("male")] > 0
    return fit.nonzero()[:count, 0].tolist()


def labelled_positives(generator: Generator, name: str) -> Tensor:
    labels = read_labels()
    return training_latents(generator, labels.index[labels[name] == 1].tolist())


def stylespace(generator: Generator, positives: Tensor) -> Tensor:
    """StyleSpace's detection: the channel whose normalised value over the positives has the largest |mean| / SD."""
    population = generator.styles(generator.latents(range(1000)))
    normalised = (generator.styles(positives) - population.mean(0)) / generator.style_sigma
    relevance = normalised.mean(0) / normalised.std(0) * channels.editable(generator)
    return channels.single_channel(relevance, relevance.abs().argmax())


def table(editor: Editor, styles: Tensor, logits: Tensor) -> None:
    """The other methods are scaled until their AD_t is nearest to the default edit's."""
    generator, judges = editor.generator, load_heads(styles.device, "resnet-50")
    ratios: dict[str, list[float]] = {}
    for name in TABLE_2:
        faces = styles[lacking(name, logits, 8)]
        before = judge(generator, judges, faces)

        def measure(direction: Tensor, name: str = name, faces: Tensor = faces, before: Tensor = before) -> Dependency:
            return attribute_dependency(
                judges, name, before, judge(generator, judges, moved(generator, faces, direction))
            )

        results = {"default": measure(editor.direction({name: 1}))}
        others = {method: editor.direction({name: 1}, method) for method in ("single", "multi")}
        for method, direction in (
            others | {"StyleSpace": stylespace(generator, labelled_positives(generator, name))}
        ).items():
            tried, scale = [], 1.0
            for _ in range(2):
                tried.append(measure(scale * direction))
                scale = min(max(scale * results["default"].target / max(tried[-1].target, 0.01), 0.2), 4)
            results[method] = min(tried, key=lambda result: abs(result.target - results["default"].target))
        for method, result in results.items():
            ratios.setdefault(method, []).append(result.ratio)
        print(
            name, *(f"{key}: {r.target:.2f}, {r.others:.2f}, {r.ratio:.1f};" for key, r in results.items()), flush=True
        )
    print(
        {method: round(statistics.geometric_mean(max(v, 0.1) for v in values), 2) for method, values in ratios.items()}
    )


@torch.no_grad()
def regions(editor: Editor, names: list[str]) -> None:
    generator = editor.generator
    for region in names or REGIONS:
        styles, masks, bounds = region_examples(generator, region, None, 12, UNSEEN.start)
        before = torch.cat([seen(generator, batch) for batch in generator.batches(styles)])
        top = editor.find(region).info.candidates[:3]
        directions = [as_direction(generator, [channel]) for channel in top]
        shares = in_lanes(partial(share_inside, generator, styles, before, bounds), directions)
        listed = ", ".join(f"{channel.name} {share:.0%}" for channel, share in zip(top, shares, strict=True))
        print(f"| {region} | {masks.mean():.1%} | {listed} |", flush=True)


def grey(editor: Editor, names: list[str]) -> None:
    """How many levels from grey each edit leaves the backgrounds of ten screened faces, on average."""
    with tempfile.TemporaryDirectory() as scratch:
        made = build_faces(Path(scratch, "faces"), FaceSettings(count=10, first_seed=UNSEEN.start))
        faces = torch.from_numpy(made.latents(made.accepted))
    for name in ("unedited", *names):
        render = partial(editor.render, strengths={} if name == "unedited" else {name: 1}, size=256)
        errors = [background_error(image) for image in in_lanes(render, faces)]
        print(f"{name:20} {statistics.mean(errors):.1f}, worst {max(errors):.1f}", flush=True)


def detection_time(generator: Generator) -> None:
    score, positives = load_heads(generator.device).score("bangs"), labelled_positives(generator, "bangs")
    detect_gradient(generator, score, positives[:2])
    taken = seconds(lambda: channels.candidates(generator, detect_gradient(generator, score, positives[:30])))
    print(f"Detection from 30 positives: {taken:.1f} s")


def sheets(editor: Editor, styles: Tensor, logits: Tensor, names: list[str], out: Path) -> None:
    """For each attribute, ten faces: as they are, at strength 1, and at both ends of the slider."""
    generator = editor.generator
    for name in names:
        faces = styles[lacking(name, logits, 10)]
        strengths = (0, 1, MAX_STRENGTH, -MAX_STRENGTH)
        edited = torch.cat([moved(generator, faces, editor.direction({name: strength})) for strength in strengths])
        images = list(in_lanes(lambda face: generator.render(face, 256), edited))
        save_sheet(out / f"{name}.jpg", images, [""] * len(images), len(faces), 256)


def main(task: str, names: list[str], out: Path) -> None:
    generator = load_generator()
    with tempfile.TemporaryDirectory() as library:
        editor = Editor(generator, Path(library))
        if task == "time":
            return detection_time(generator)
        if task == "regions":
            return regions(editor, names)
        names = names or [name for name, info in editor.known().items() if info.moves]
        if task == "grey":
            return grey(editor, names)
        styles = generator.styles(generator.latents(UNSEEN))
        logits = judge(generator, load_heads(generator.device), styles)
        return table(editor, styles, logits) if task == "table" else sheets(editor, styles, logits, names, out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["table", "regions", "grey", "time", "sheets"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--out", type=Path, default=Path("sheets"))
    main(**vars(parser.parse_intermixed_args()))
