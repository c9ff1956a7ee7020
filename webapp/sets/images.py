"""Loose images of seeds, a set's faces or a file's latents, for `deltaw render` and `deltaw edit`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from stimuli.build.faces import ready_faces
from stimuli.generators import load_generator
from stimuli.generators.base import Generator
from stimuli.latent_files import read_latents
from stimuli.progress import Progress
from stimuli.rendering import encode, has_fast_bfloat16, map_in_lanes
from stimuli.sets.folder import ImageFormat
from webapp.errors import UserError
from webapp.sets.catalogue import folder_of


@dataclass(frozen=True)
class Sitters:
    """Faces to render. Their latents are made one at a time, so that memory does not grow with their number."""

    generator: Generator
    names: Sequence[str]
    latent: Callable[[int], Tensor]
    """The w+ [rows, w_dim] of the nth name."""


def of_seeds(generator: str, seeds: Sequence[int], psi: float) -> Sitters:
    model = load_generator(generator)
    return Sitters(model, [f"seed{seed:04d}" for seed in seeds], lambda n: model.latents([seeds[n]], psi)[0])


def of_set(name: str, progress: Progress) -> Sitters:
    faces, model = ready_faces(folder_of(name), progress)
    names = faces.accepted
    return Sitters(model, names, lambda n: torch.from_numpy(faces.latents([names[n]])[0]))


def of_file(generator: str, file: Path, space: str | None, trust: bool) -> Sitters:
    model = load_generator(generator)
    w = read_latents(file, model, space, trust).w
    return Sitters(model, [f"{file.stem}_{n}" for n in range(len(w))] if len(w) > 1 else [file.stem], w.__getitem__)


def write_images(
    sitters: Sitters,
    out: Path,
    progress: Progress,
    *,
    size: int | None,
    image_format: ImageFormat,
    float32: bool,
    edit: Callable[[Tensor], Tensor] = lambda styles: styles,
) -> None:
    """Write each face's image, after `edit` has changed its styles [channels]."""
    generator = sitters.generator
    if size and size > generator.resolution:
        raise UserError(f"{generator.name} makes images of up to {generator.resolution} px, not {size}.")
    bfloat16 = not float32 and has_fast_bfloat16(generator)
    out.mkdir(parents=True, exist_ok=True)

    def write(n: int) -> None:
        image = generator.render(edit(generator.styles(sitters.latent(n)[None])[0]), size, bfloat16)
        (out / f"{sitters.names[n]}.{image_format}").write_bytes(encode(image, image_format))

    map_in_lanes(write, range(len(sitters.names)), "Rendering", progress)
