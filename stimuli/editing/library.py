"""The edits known for a generator: shipped, published, or found on this machine. Needs no torch.

`library` is the folder in which a user's own are kept. Both it and the shipped folder hold GENERATOR/NAME.npz.
"""

import io
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from stimuli.assets import ASSETS
from stimuli.attributes.definitions import ATTRIBUTES
from stimuli.errors import StimulusError
from stimuli.sets.building import save_arrays

Method = Literal["auto", "single", "multi"]
"""Channels and strength chosen automatically, or the paper's single-channel or multi-channel edit."""
SHIPPED = ASSETS / "edits"
NAME_PATTERN = r"[a-z0-9][a-z0-9_]{0,63}"
CHANNEL_PATTERN = r"(\d+)_(\d+)"
MAX_SIGMAS = 3
MAX_STRENGTH = 1.25
FEWEST_EXAMPLES, MOST_EXAMPLES = 20, 200


class Channel(BaseModel):
    model_config = ConfigDict(frozen=True)

    layer: int
    channel: int
    sigmas: float
    """How far it moves at strength 1, in its own standard deviations."""
    inside: float | None = None
    """For a region: the share of the channel's pixel change that falls within it."""

    @property
    def name(self) -> str:
        return f"{self.layer}_{self.channel}"


class EditInfo(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    name: str
    kind: Literal["attribute", "region"]
    source: Literal["shipped", "published", "detected", "defined"]
    description: str
    candidates: tuple[Channel, ...]
    """The top channels of the top layers, each signed so that it adds the attribute."""
    moves: dict[Method, tuple[Channel, ...]] = {}
    """What each method moves. Empty for a region, and for an attribute whose edit does not work well enough."""
    reverse: float = 1
    """How much of the automatic edit a strength of −1 takes back: more would break faces."""
    auc: float | None = None


@dataclass(frozen=True)
class Edit:
    info: EditInfo
    arrays: dict[str, np.ndarray]
    """`gradient`, the mean over positives [channels]; for a defined attribute also its head and its examples."""


def edit_name(text: str) -> str:
    """The name as it is stored: `Black Hair` and `Black_Hair` are both `black_hair`."""
    name = re.sub(r"[\s-]+", "_", text.strip().lower())
    if not re.fullmatch(NAME_PATTERN, name):
        raise StimulusError(f"{text!r} cannot name an attribute. Use up to 64 letters, digits and underscores.")
    return name


def check_new_name(text: str) -> str:
    """A name for a defined attribute, which may not pass for a built-in one or for a channel."""
    name = edit_name(text)
    if name in ATTRIBUTES or any(SHIPPED.glob(f"*/{name}.npz")) or re.fullmatch(f"{CHANNEL_PATTERN}|table1_.*", name):
        raise StimulusError(f"The name {name!r} is taken by a built-in attribute, region or channel. Choose another.")
    return name


def edit_files(library: Path, generator_hash: str) -> dict[str, Path]:
    return {
        file.stem: file for root in (SHIPPED, library) for file in sorted((root / generator_hash[:12]).glob("*.npz"))
    }


def read_edit(file: Path) -> Edit:
    return _parsed(file.read_bytes())


@lru_cache(maxsize=256)
def _parsed(content: bytes) -> Edit:
    with np.load(io.BytesIO(content)) as stored:
        arrays = dict(stored)
    return Edit(EditInfo.model_validate_json(arrays.pop("info").tobytes()), arrays)


def list_edits(library: Path, generator_hash: str) -> dict[str, EditInfo]:
    """Everything known, by name. Those with `moves` are the ones to offer as sliders."""
    return {name: read_edit(file).info for name, file in sorted(edit_files(library, generator_hash).items())}


def save_edit(library: Path, generator_hash: str, edit: Edit) -> None:
    info = np.frombuffer(edit.info.model_dump_json().encode(), np.uint8)
    save_arrays(library / generator_hash[:12] / f"{edit.info.name}.npz", info=info, **edit.arrays)


def delete_edit(library: Path, generator_hash: str, name: str) -> None:
    """Forget one of the user's own. Sets made with it keep working."""
    try:
        (library / generator_hash[:12] / f"{edit_name(name)}.npz").unlink()
    except FileNotFoundError:
        raise StimulusError(f"You have no attribute of your own named {name!r}.") from None
