"""Carrying out an order, in a job or in a command."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter

from stimuli.build.edits import build_edits
from stimuli.build.faces import build_faces
from stimuli.build.morphs import build_morphs
from stimuli.errors import StimulusError
from stimuli.generators import load_generator
from stimuli.generators.base import Generator
from stimuli.latent_files import read_direction, read_latents, write_latents
from stimuli.photos import align_photo, project
from stimuli.progress import Progress, track
from stimuli.sets import open_faces
from webapp.editing.questions import library
from webapp.sets.catalogue import folder_of
from webapp.sets.orders import AnyOrder, FaceOrder, MorphOrder
from webapp.sets.uploads import discard_uploads


def run_job(order: dict[str, Any], progress: Progress) -> None:
    build(TypeAdapter(AnyOrder).validate_python(order), progress)


def build(order: AnyOrder, progress: Progress) -> None:
    if order.kind == "faces":
        _build_faces(order, progress)
    elif order.kind == "morphs":
        _build_morphs(order, progress)
    else:
        build_edits(folder_of(order.name), order.settings, library(), progress)
    discard_uploads(order.name)


def _build_faces(order: FaceOrder, progress: Progress) -> None:
    folder = folder_of(order.name)
    if not (order.latents or order.photos):
        build_faces(folder, order.settings, progress)
        return
    generator = load_generator(order.settings.generator)
    files = [*map(Path, order.latents), *_project_photos([*map(Path, order.photos)], generator, progress)]
    read = [read_latents(file, generator, order.space, order.trust) for file in files]
    names = [name for latents in read for name in latents.names]
    settings = order.settings.model_copy(update={"count": len(names)})
    build_faces(folder, settings, progress, torch.cat([latents.w for latents in read]).numpy(), names)


def _project_photos(photos: Sequence[Path], generator: Generator, progress: Progress) -> list[Path]:
    """Each upload's latent is kept beside it, so that a job that is resumed does not project it again."""
    results = {photo: photo.with_name(f"{photo.name}.npz") for photo in photos}
    if waiting := [photo for photo in photos if not results[photo].exists()]:
        _check_photos(waiting, progress)
        for photo in track(waiting, "Projecting photos", progress):
            write_latents(results[photo], project(align_photo(photo), generator).w[None], [photo.stem], generator)
    return list(results.values())


def _check_photos(photos: Sequence[Path], progress: Progress) -> None:
    """Name every unusable photo before the slow part begins."""
    problems = []
    for photo in track(photos, "Finding faces", progress):
        try:
            align_photo(photo)
        except StimulusError as error:
            problems.append(str(error))
    if problems:
        raise StimulusError("\n".join(problems))


def _build_morphs(order: MorphOrder, progress: Progress) -> None:
    direction = None
    if order.direction:
        generator = load_generator(open_faces(folder_of(order.settings.faces)).info.generator)
        direction = read_direction(Path(order.direction), generator, order.trust).numpy()
    build_morphs(folder_of(order.name), order.settings, progress, direction)
