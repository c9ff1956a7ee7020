"""Rendering and measuring the frames of morphs and edits alike."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image

from stimuli.build.faces import ready_faces
from stimuli.distances import feature_distances, latent_distances, pixel_distances
from stimuli.errors import StimulusError
from stimuli.generators import load_generator
from stimuli.generators.base import Generator
from stimuli.progress import Progress
from stimuli.rendering import encode, in_lanes, map_in_lanes
from stimuli.sets.building import begin, building, check_generator, save_latents, started_before
from stimuli.sets.faces import FaceSet
from stimuli.sets.folder import SetInfo, set_folder, write_atomically, write_info
from stimuli.sets.sequences import SequenceSet, frame_latents, open_sequences
from stimuli.sets.settings import SequenceSettings


@dataclass(frozen=True)
class Route:
    """A sequence before it is rendered: a straight line in w+, or for an edit in style space."""

    faces: tuple[str, ...]
    start: np.ndarray
    travel: np.ndarray


Planner = Callable[[FaceSet, Generator], list[Route]]


def build_sequences(
    folder: Path, kind: str, settings: SequenceSettings, plan: Planner, progress: Progress, **recorded: object
) -> SequenceSet:
    """Plan once and store the plan; then render whatever is missing. The face set is a sibling of `folder`."""
    stored = settings.model_dump(mode="json") | recorded
    with building(folder):
        info = started_before(folder, kind, stored)
        if info is None:
            faces, generator = ready_faces(set_folder(folder.parent, settings.faces), progress)
            info = faces.info.model_copy(update={"kind": kind, "settings": stored, "complete": False})
            info = _store_plan(folder, info, settings, faces, generator, plan(faces, generator))
        if not info.complete:
            _render(folder, info, progress)
    return open_sequences(folder)


def _store_plan(
    folder: Path, info: SetInfo, settings: SequenceSettings, faces: FaceSet, generator: Generator, routes: list[Route]
) -> SetInfo:
    """From here on the set needs nothing of the face set, which may be reviewed again or deleted."""
    routes, fractions = _place_frames(routes, settings, generator)
    steps = fractions.shape[1] - 1
    info = info.model_copy(
        update={"faces": tuple(faces.accepted), "sequences": tuple(route.faces for route in routes), "steps": steps}
    )
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for face in info.faces:
        write_atomically(folder / info.face_file(face), faces.image_path(face).read_bytes())
    save_latents(
        folder / "latents.npz",
        faces.accepted,
        info.generator_hash,
        w=faces.latents(faces.accepted),
        start=np.stack([route.start for route in routes]),
        travel=np.stack([route.travel for route in routes]),
        fractions=fractions.astype(np.float32),
    )
    begin(folder, info)
    return info


def _place_frames(
    routes: list[Route], settings: SequenceSettings, generator: Generator
) -> tuple[list[Route], np.ndarray]:
    """The routes to use, and how far along each its frames lie: [routes, frames]."""
    lengths = [float(np.linalg.norm(latent_distances(generator, route.travel[None]))) for route in routes]
    farthest = max(settings.distances, default=0)
    usable = [n for n, length in enumerate(lengths) if length > 0 and length >= farthest]
    if len(usable) < (settings.count or 1):
        raise StimulusError(
            f"Only {len(usable)} of {len(routes)} sequences from these faces "
            f"{f'reach a distance of {farthest:.1f}' if farthest else 'change anything'}. Ask for less, or add faces."
        )
    usable = usable[: settings.count]
    if settings.distances:
        fractions = np.array([0, *settings.distances]) / np.array(lengths)[usable, None]
    else:
        fractions = np.tile(np.arange(settings.steps + 1) / settings.steps, (len(usable), 1))
    return [routes[n] for n in usable], fractions


def _render(folder: Path, info: SetInfo, progress: Progress) -> None:
    generator = load_generator(info.generator)
    check_generator(folder, info, generator.digest)
    with np.load(folder / "latents.npz") as stored:
        start, travel, fractions = stored["start"], stored["travel"], stored["fractions"]
        faces = dict(zip(stored["names"].tolist(), stored["w"], strict=True))

    def draw(frame: tuple[int, int]) -> None:
        sequence, step = frame
        latent = torch.from_numpy(frame_latents(start[sequence], travel[sequence], fractions[sequence, [step]]))
        end = info.sequences[sequence][-1]
        if info.kind == "morphs" and np.allclose(latent[0], faces[end], atol=1e-5):
            content = (folder / info.face_file(end)).read_bytes()
        else:
            styles = latent if info.kind == "edits" else generator.styles(latent)
            content = encode(generator.render(styles[0], info.size, info.bfloat16), info.image_format)
        write_atomically(folder / info.frame_file(sequence, step), content)

    def measure(sequence: int) -> pd.DataFrame:
        latents = frame_latents(start[sequence], travel[sequence], fractions[sequence])
        return _manifest_rows(folder, info, generator, sequence, latents)

    sequences = range(len(info.sequences))
    frames = [(sequence, step) for sequence in sequences for step in range(1, info.steps + 1)]
    missing = [frame for frame in frames if not (folder / info.frame_file(*frame)).exists()]
    with closing(in_lanes(draw, missing)) as drawn:
        for done, _ in enumerate(drawn, len(frames) - len(missing) + 1):
            progress("Rendering frames", done, len(frames))
    manifest = pd.concat(map_in_lanes(measure, sequences, "Measuring distances", progress))
    write_atomically(folder / "manifest.csv", manifest.to_csv(index=False).encode())
    write_info(folder, info.model_copy(update={"complete": True}))


def _manifest_rows(
    folder: Path, info: SetInfo, generator: Generator, sequence: int, latents: np.ndarray
) -> pd.DataFrame:
    """Image distances are measured on the files, which are what participants see."""
    files = [info.frame_file(sequence, step) for step in range(info.steps + 1)]
    images = [Image.open(folder / file).convert("RGB") for file in files]
    rows = latent_distances(generator, latents.astype(np.float64) - latents[0])
    start_face, *end_face = info.sequences[sequence]
    return pd.DataFrame(
        {
            "sequence": sequence,
            "step": range(len(files)),
            "file": files,
            "start_face": start_face,
            "end_face": "".join(end_face),
            info.distance_name: np.linalg.norm(rows, axis=1),
            **{f"{info.distance_name}_{row}": column for row, column in enumerate(rows.T, 1)},
            "pixel_distance": pixel_distances(images),
            "feature_distance": feature_distances(images, generator.device)
            if info.settings["feature_distance"]
            else np.nan,
        }
    )
