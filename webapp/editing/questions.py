"""What the editor's pages ask of the worker, and the little that they can work out for themselves."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from stimuli.editing.library import CHANNEL_PATTERN, FEWEST_EXAMPLES, MOST_EXAMPLES, EditInfo, Method, list_edits
from stimuli.generators import DEFAULT_GENERATOR, generator_names
from stimuli.sets import open_faces
from stimuli.sets.folder import Name
from stimuli.store import is_present
from webapp.config import home
from webapp.errors import UserError
from webapp.jobs.calls import ask_worker
from webapp.sets.catalogue import face_sets, folder_of
from webapp.sets.orders import Listed, checked

MAX_SEED = 2**32 - 1
MAX_SLIDERS = 100
EXAMPLE_SEEDS = range(500_000, 503_000)
"""Faces shown for clicking: far from those used as stimuli, and from those that the shipped heads learned on."""


def library() -> Path:
    """The folder of attributes that were defined or detected here."""
    return home() / "edits"


def _pairs(value: object) -> object:
    return dict(part.partition(":")[::2] for part in value.split(",") if part) if isinstance(value, str) else value


class Portrait(BaseModel):
    """One face and the sliders' positions, as the editor's address gives them."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    generator: str = DEFAULT_GENERATOR
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    set: Name | None = None
    """With `face`, in place of the generator and seed."""
    face: Name | None = None
    method: Method = "auto"
    strengths: Annotated[dict[Name, float], BeforeValidator(_pairs), Field(max_length=MAX_SLIDERS)] = {}
    """Written as smiling:1,6_501:-2."""

    @property
    def name(self) -> str:
        return self.face if self.set and self.face else f"seed{self.seed:04d}"


class Picks(BaseModel):
    picked: Annotated[frozenset[Annotated[int, Field(ge=EXAMPLE_SEEDS[0], le=EXAMPLE_SEEDS[-1])]], Listed] = frozenset()


class Known(BaseModel):
    """A generator's attributes and regions."""

    digest: str
    edits: dict[str, EditInfo]
    """Their `moves` name the methods but list no channels, which run to thousands."""
    sizes: dict[str, int]
    """How many channels each automatic edit moves."""
    undetected: list[str]

    @property
    def offered(self) -> list[EditInfo]:
        """Those that have a slider, the researcher's own first."""
        return sorted((info for info in self.edits.values() if info.moves), key=lambda info: info.source != "defined")


def is_channel(name: str) -> bool:
    return bool(re.fullmatch(CHANNEL_PATTERN, name))


def ask(function: str, **arguments: object) -> Any:
    return ask_worker(f"webapp.editing.answers:{function}", arguments)


def known(generator: str) -> Known:
    return Known.model_validate(ask("known", generator=generator))


def ready_generators() -> list[str]:
    """Those that need no long download first."""
    return [name for name in generator_names() if name == DEFAULT_GENERATOR or is_present(name)]


def offered_edits() -> list[str]:
    """The edits that work on the generator of some face set."""
    digests = {info.generator_hash for info in face_sets().values()}
    return sorted({name for digest in digests for name, info in list_edits(library(), digest).items() if info.moves})


def stepped(portrait: Portrait, by: int) -> Portrait:
    """The next or the previous seed or accepted face. A set's portrait also gets the set's generator."""
    if not portrait.set:
        return portrait.model_copy(update={"seed": min(max(portrait.seed + by, 0), MAX_SEED)})
    faces = open_faces(folder_of(portrait.set), finished=False)
    names = [
        name
        for name, face in faces.candidates.items()
        if face.projected and (faces.is_accepted(name) or name == portrait.face)
    ]
    if not names or portrait.face not in (None, *names):
        raise UserError(f"The set {portrait.set!r} has no finished face{f' {portrait.face!r}' * bool(portrait.face)}.")
    face = names[(names.index(portrait.face) + by) % len(names)] if portrait.face else names[0]
    return portrait.model_copy(update={"face": face, "generator": faces.info.generator})


def examples(picked: str) -> tuple[list[int], list[int]]:
    """The seeds that were clicked, and those passed over. Faces after the last click may not have been looked at."""
    positives = checked(Picks, {"picked": picked}).picked
    negatives = sorted(set(range(EXAMPLE_SEEDS[0], max(positives, default=0))) - positives)
    if not FEWEST_EXAMPLES <= len(positives) <= MOST_EXAMPLES or len(negatives) < FEWEST_EXAMPLES:
        raise UserError(
            f"Click {FEWEST_EXAMPLES} to {MOST_EXAMPLES} faces that have the attribute, passing over at least "
            f"{FEWEST_EXAMPLES} that lack it. You clicked {len(positives)} and passed over {len(negatives)}."
        )
    return sorted(positives), negatives
