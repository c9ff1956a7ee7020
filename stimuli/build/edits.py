"""Faces → sequences of graded edit strengths, which studies take like morphs."""

import re
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from stimuli.build.morphs import pick_faces
from stimuli.build.sequences import Route, build_sequences
from stimuli.editing.editor import Editor
from stimuli.editing.library import CHANNEL_PATTERN
from stimuli.errors import StimulusError
from stimuli.generators.base import Generator
from stimuli.grey import background_error
from stimuli.progress import Progress, silent
from stimuli.rendering import in_lanes
from stimuli.sets import EditSettings, FaceSet, SequenceSet


def build_edits(folder: Path, settings: EditSettings, library: Path, progress: Progress = silent) -> SequenceSet:
    """One sequence for each of `settings.count` faces, from no edit to `settings.strength`."""

    def plan(faces: FaceSet, generator: Generator) -> list[Route]:
        editor = Editor(generator, library)
        if not re.fullmatch(CHANNEL_PATTERN, settings.attribute):
            editor.find(settings.attribute, progress)
        direction = editor.direction({settings.attribute: settings.strength}, settings.method)
        travel = (direction * generator.style_sigma).cpu().numpy()
        chosen = pick_faces(faces.accepted, 1, settings.count, np.random.default_rng(settings.seed))
        starts = generator.styles(torch.from_numpy(faces.latents([face for (face,) in chosen]))).cpu().numpy()
        routes = [Route(used, start, travel) for used, start in zip(chosen, starts, strict=True)]
        if not faces.info.settings["grey"]:
            return routes
        last = min(max(settings.distances) / float(direction.norm().clamp(min=1e-9)), 1) if settings.distances else 1
        return _staying_grey(faces, generator, routes, last, settings.count, progress)

    return build_sequences(folder, "edits", settings, plan, progress)


def _staying_grey(
    faces: FaceSet, generator: Generator, routes: list[Route], last: float, count: int | None, progress: Progress
) -> list[Route]:
    """The first routes that are still grey at `last` of the way. A returning background would give the change away."""
    tolerance, wanted = faces.info.settings["grey_tolerance"], count or len(routes)

    def error(route: Route) -> float:
        styles = torch.from_numpy(route.start + last * route.travel)
        return background_error(generator.render(styles, min(512, generator.resolution), faces.info.bfloat16))

    kept = []
    with closing(in_lanes(error, routes)) as errors:
        for tried, (route, found) in enumerate(zip(routes, errors, strict=True), 1):
            if found <= tolerance:
                kept.append(route)
            progress("Checking backgrounds", len(kept) if count else tried, wanted)
            if len(kept) == wanted:
                break
    if len(kept) < (count or 1):
        raise StimulusError(
            f"This edit leaves {len(kept)} of the {len(routes)} faces within {tolerance:g} levels of grey. "
            "Use a lower strength, more faces, or faces that keep their background."
        )
    return kept
