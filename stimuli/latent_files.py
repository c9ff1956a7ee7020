"""Researchers' own latents and W directions, from .npy, .npz and .pt files.

Shapes come from the generator. The space comes from the file or from the researcher; the numbers themselves are
used only to refuse a file, never to choose how it is read.
"""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stimuli.errors import StimulusError
from stimuli.generators import DEFAULT_GENERATOR
from stimuli.generators.base import Generator
from stimuli.generators.w_space import w_space
from stimuli.pickles import load_torch, reading
from stimuli.sets.building import save_latents

SUFFIXES = (".npy", ".npz", ".pt", ".pth")
SPACES = ("z", "w", "w+")
KEYS = {"w": "w", "ws": "w", "dlatents": "w", "z": "z"}
"""The names of arrays that say which space they are in."""
MAX_BYTES = 2**30
MAX_LATENTS = 25_000
MIXED_FACES = 3
"""Style mixing gives a w+ with up to this many different rows; an inversion has more."""


class OtherGeneratorError(StimulusError):
    """A file seems to belong to another generator. Reading it with `trust=True` overrules that."""


@dataclass(frozen=True)
class Latents:
    w: Tensor
    """[count, rows, w_dim]."""
    names: tuple[str, ...]


@dataclass(frozen=True)
class Contents:
    """A file's array, and whatever else it says about it."""

    values: Tensor
    space: str | None = None
    names: tuple[str, ...] = ()
    generator_hash: str | None = None


def read_latents(path: Path, generator: Generator, space: str | None = None, trust: bool = False) -> Latents:
    """The w+ latents in a file. `space` is needed for bare vectors, which could be z or w. z is not truncated."""
    contents = read_contents(path, generator)
    values, space = contents.values.float(), settled_space(path, contents, generator, space)
    if space == "z":
        z = as_rows(path, values, generator.z_dim, space, generator)[:, 0]
        if not trust and generator.z_dim == generator.w_dim and w_space(generator).resembles(z):
            raise OtherGeneratorError(f"{path.name} was to be read as z, but its numbers are those of w.")
        w = generator.map(z).cpu()[:, None]
    else:
        w = as_rows(path, values, generator.w_dim, space, generator)
        if not trust and contents.generator_hash is None:
            require_own(path, w, generator)
    numbered = tuple(f"{path.stem}_{i}" for i in range(len(w))) if len(w) > 1 else (path.stem,)
    return Latents(w.expand(-1, generator.rows, -1).clone(), contents.names[: len(w)] or numbered)


def read_direction(path: Path, generator: Generator, trust: bool = False) -> Tensor:
    """One direction in W or w+, as [rows, w_dim], with the length that the file gives it."""
    contents = read_contents(path, generator)
    values = contents.values
    if contents.space == "z":
        raise StimulusError(f"{path.name} holds a direction in Z. Only W directions can be used.")
    if not trust and is_interfacegan(path, values):
        raise OtherGeneratorError(
            f"{path.name} looks like one of InterFaceGAN's boundaries. Those belong to StyleGAN1 or ProGAN, "
            f"and mean nothing to {generator.name}."
        )
    space = "w+" if values.shape[-2:] == (generator.rows, generator.w_dim) or values.ndim > 2 else "w"
    directions = as_rows(path, values.float(), generator.w_dim, space, generator)
    if len(directions) > 1:
        raise StimulusError(
            f"{path.name} has shape {list(values.shape)}. One direction for {generator.name} has shape "
            f"[{generator.w_dim}] or [{generator.rows}, {generator.w_dim}]."
        )
    if not directions.any():
        raise StimulusError(f"{path.name} is all zeros, so it points nowhere.")
    return directions[0].expand(generator.rows, -1).clone()


def write_latents(path: Path, w: Tensor, names: Sequence[str], generator: Generator) -> None:
    """Save w+ [count, rows, w_dim] as an .npz."""
    save_latents(path, names, generator.digest, w=w.detach().cpu().numpy())


def read_contents(path: Path, generator: Generator) -> Contents:
    if path.suffix.lower() not in SUFFIXES:
        raise StimulusError(f"{path.name} is not a .npy, .npz or .pt file.")
    with reading(path, "latents"):
        if unpacked_size(path) > MAX_BYTES:
            raise StimulusError(f"it holds more than {MAX_BYTES >> 30} GB.")
        if path.suffix.lower().startswith(".pt"):
            contents = understood(load_torch(path))
        else:
            with path.open("rb") as file:
                data = np.load(file)
                contents = understood(data if isinstance(data, np.ndarray) else dict(data))
        if not contents.values.numel() or not contents.values.float().isfinite().all():
            raise StimulusError("it is empty, or has values that are not finite.")
    if contents.generator_hash not in (None, generator.digest):
        raise StimulusError(
            f"{path.name} belongs to another generator (hash {contents.generator_hash[:12]}), "
            f"not to {generator.name} ({generator.digest[:12]}). Choose the generator that made it."
        )
    return contents


def unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def understood(data: Any) -> Contents:
    """Find the latents in what the common projectors and encoders write."""
    if not isinstance(data, dict):
        return Contents(as_tensor(data))
    if data and all(isinstance(entry, dict) and "latent" in entry for entry in data.values()):  # rosinality
        names = tuple(Path(str(name)).stem for name in data)
        values = as_tensor([entry["latent"] for entry in data.values()])
        return Contents(values, "w", names)
    arrays = {str(key).lower(): value for key, value in data.items()}
    labels, digest = arrays.pop("names", []), arrays.pop("generator_hash", None)
    if "styles" in arrays:
        raise StimulusError("it holds an edit's styles, which have no w+. Use the latents of its faces.")
    key = next((key for key in KEYS if key in arrays), None)
    if key is None and len(arrays) != 1:
        raise StimulusError(f"none of its arrays ({', '.join(list(arrays)[:8])}) is called w, dlatents or z.")
    values = as_tensor(arrays[key or next(iter(arrays))])
    if len(labels) not in (0, len(values)):
        raise StimulusError(f"it has {len(labels)} names for {len(values)} latents.")
    return Contents(values, KEYS.get(key or ""), tuple(map(str, labels)), None if digest is None else str(digest))


def as_tensor(values: Any) -> Tensor:
    if isinstance(values, list | tuple):
        return torch.stack([as_tensor(value).squeeze() for value in values])
    if isinstance(values, np.ndarray):
        values = torch.from_numpy(values.astype(values.dtype.newbyteorder("=")))
    if not values.is_floating_point():
        raise StimulusError(f"it holds {str(values.dtype).removeprefix('torch.')} values, not real numbers.")
    return values.detach()


def settled_space(path: Path, contents: Contents, generator: Generator, asked: str | None) -> str:
    """z, w or w+: from the array's name, a shape that only w+ has, or the researcher's word."""
    if asked not in (None, *SPACES):
        raise StimulusError(f"The space is one of {', '.join(SPACES)}, not {asked!r}.")
    shape = contents.values.shape
    has_rows = len(shape) > 2 and shape[-2] > 1
    stated = "w+" if has_rows else contents.space
    if asked and stated and (asked == "z") != (stated == "z"):
        raise StimulusError(f"{path.name} holds {stated}, so it cannot be read as {asked}.")
    if has_rows:
        return "w+"
    if asked or stated == "z":
        return asked or "z"
    if shape == (generator.rows, generator.w_dim) and not contents.names:
        return "w+"
    if stated is None:
        raise StimulusError(f"{path.name} has shape {list(shape)}, which could be z or w. Say which space it is in.")
    return stated


def as_rows(path: Path, values: Tensor, width: int, space: str, generator: Generator) -> Tensor:
    """[count, 1 or rows, width]."""
    rows = values.shape[-2] if space == "w+" and values.ndim > 1 else 1
    if values.shape[-1:] != (width,) or rows not in (1, generator.rows):
        expected = f"{generator.rows} rows of {width}" if space == "w+" else f"{width} numbers"
        raise StimulusError(
            f"{path.name} has shape {list(values.shape)}, but a {space} of {generator.name} has {expected}. "
            "It belongs to another generator."
        )
    if values.numel() > MAX_LATENTS * rows * width:
        raise StimulusError(f"{path.name} holds more than {MAX_LATENTS:,} latents.")
    return values.reshape(-1, rows, width)


def require_own(path: Path, w: Tensor, generator: Generator) -> None:
    """Refuse latents that carry no generator's hash and would not render as faces here."""
    space, centres = w_space(generator), w.mean(1)
    if foreign := int(space.is_foreign(centres).sum()):
        raise OtherGeneratorError(
            f"{path.name}: {foreign} of {len(w)} latents lie outside the W space of {generator.name}. "
            "They belong to another generator, or are z vectors or directions."
        )
    different_rows = 1 + (w.diff(dim=1).norm(dim=2) > 1e-3).sum(1)
    inverted = different_rows.max() > MIXED_FACES or space.strangeness(centres).max() > 2
    if inverted and generator.name == DEFAULT_GENERATOR:
        raise OtherGeneratorError(
            f"{path.name} holds inversions made for another generator, probably StyleGAN2 config-f. "
            f"{generator.name} shares its W space but renders its inversions as smears. "
            "Use the stylegan2-ffhq generator, or project the photos again."
        )


def is_interfacegan(path: Path, values: Tensor) -> bool:
    """By the name that it publishes its boundaries under, or by their form: one float64 row of unit length."""
    named = re.match(r"(stylegan|pggan)_.*boundary", path.stem, re.IGNORECASE)
    unit_row = values.shape == (1, 512) and values.dtype == torch.float64 and abs(values.norm() - 1) < 1e-6
    return bool(named or (unit_row and path.suffix.lower() == ".npy"))
