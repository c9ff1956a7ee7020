"""The slow parts of editing, for jobs and commands."""

from collections.abc import Sequence
from pathlib import Path

import torch

from stimuli.attributes.definitions import ATTRIBUTES, FAULTS
from stimuli.attributes.heads import Heads, load_heads
from stimuli.attributes.outside import Classifier, load_classifier
from stimuli.editing.define import define_attribute
from stimuli.editing.editor import Editor
from stimuli.editing.figures import channel_strips, gradient_figure
from stimuli.editing.library import Edit, EditInfo, check_new_name, edit_files
from stimuli.generators import load_generator
from stimuli.generators.base import Generator, from_uint8
from stimuli.photos import align_photo, read_photo
from stimuli.progress import Progress, track
from stimuli.regions import REGIONS
from stimuli.rendering import encode
from webapp.editing.questions import Known, library
from webapp.errors import UserError


def editor_for(generator: str) -> Editor:
    return Editor(load_generator(generator), library())


def known(generator: str) -> Known:
    editor = editor_for(generator)
    edits = {name: info for name, info in editor.known().items() if name not in FAULTS}
    undetected = [name for name in (*ATTRIBUTES, *REGIONS) if name not in edits and name not in FAULTS]
    sizes = {name: len(info.moves.get("auto", ())) for name, info in edits.items()}
    edits = {name: info.model_copy(update={"moves": dict.fromkeys(info.moves, ())}) for name, info in edits.items()}
    return Known(digest=editor.generator.digest, edits=edits, sizes=sizes, undetected=undetected)


def detect(generator: str, name: str, progress: Progress) -> None:
    editor_for(generator).find(name, progress)


def define(
    generator: str, name: str, positives: Sequence[int], negatives: Sequence[int], progress: Progress
) -> EditInfo:
    model = load_generator(generator)
    if check_new_name(name) in edit_files(library(), model.digest):
        raise UserError(f"There is already an attribute named {name!r}. Delete it, or choose another name.")
    return define_attribute(model, library(), name, positives, negatives, progress).info


def write_figures(generator: Generator, edit: Edit, seed: int, out: Path, progress: Progress) -> None:
    """The paper's figure 1, and a strip for each candidate channel."""
    out.mkdir(parents=True, exist_ok=True)
    if "gradient" in edit.arrays:
        (out / f"{edit.info.name}-gradients.png").write_bytes(gradient_figure(generator, edit))
    for channel in track(edit.info.candidates, "Rendering strips", progress):
        (strip,) = channel_strips(generator, generator.latents([seed])[0], (channel,))
        (out / f"{edit.info.name}-{channel.name}.png").write_bytes(encode(strip, "png"))


def classifier_for(name: str | None) -> Heads | Classifier:
    return load_classifier(name) if name else load_heads(torch.device("cpu"))


@torch.inference_mode()
def score_image(classifier: Heads | Classifier, file: Path, align: bool) -> list[float]:
    """An image that is not square cannot be an aligned face, so it is aligned in any case."""
    image = read_photo(file)
    if align or image.shape[0] != image.shape[1]:
        image = align_photo(file).image
    return classifier(from_uint8(image)[None])[0].tolist()
