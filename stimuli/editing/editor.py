"""Applying edits to faces, and finding the edit for a name."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from stimuli.attributes.definitions import ATTRIBUTES, FAULTS
from stimuli.attributes.heads import load_heads
from stimuli.attributes.outside import load_classifier
from stimuli.editing.channels import Score, as_direction, moved
from stimuli.editing.choosing import drift
from stimuli.editing.detection import detect_attribute, find_examples
from stimuli.editing.library import (
    CHANNEL_PATTERN,
    MAX_SIGMAS,
    MAX_STRENGTH,
    Channel,
    Edit,
    EditInfo,
    Method,
    edit_files,
    edit_name,
    list_edits,
    read_edit,
    save_edit,
)
from stimuli.editing.presets import published_edits
from stimuli.editing.regions import detect_region
from stimuli.errors import StimulusError
from stimuli.generators.base import Generator, from_uint8
from stimuli.progress import Progress, silent
from stimuli.regions import REGIONS


class Editor:
    """The edits of one generator. `library` is the folder that keeps those found or defined on this machine."""

    def __init__(self, generator: Generator, library: Path) -> None:
        self.generator, self.library = generator, library
        self.published = published_edits() if generator.is_config_f else {}

    def known(self) -> dict[str, EditInfo]:
        """What needs no detection. Those with `moves` are the sliders."""
        return list_edits(self.library, self.generator.digest) | self.published

    def find(self, name: str, progress: Progress = silent) -> Edit:
        """An attribute's or region's channels. One that this generator does not have yet is detected and kept."""
        name, files = edit_name(name), edit_files(self.library, self.generator.digest)
        if name in self.published:
            return Edit(self.published[name], {})
        if name in files:
            return read_edit(files[name])
        if name in REGIONS:
            return self._keep(detect_region(self.generator, name, progress=progress))
        if name in ATTRIBUTES:
            heads = load_heads(self.generator.device)
            return self._detect(name, heads.score(name), ATTRIBUTES[name].description, progress)
        close = difflib.get_close_matches(name, [*files, *self.published, *REGIONS, *ATTRIBUTES], 3, 0.5)
        hint = f" Did you mean {' or '.join(dict.fromkeys(close))}?" if close else ""
        raise StimulusError(f"There is no attribute or region named {name!r}.{hint}")

    def find_with_classifier(self, classifier: str, label: str, progress: Progress = silent) -> Edit:
        """Detect a label of the user's own classifier. The result replaces any edit of that name in the library."""
        model = load_classifier(classifier)
        labels = [re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:64] for text in (label, *model.names)]
        if labels[0] not in labels[1:]:
            raise StimulusError(f"{classifier} has no label {label!r}. It has: {', '.join(labels[1:50])}.")
        column, description = labels.index(labels[0], 1) - 1, f"{label}, as {Path(classifier).name} sees it"
        return self._detect(edit_name(labels[0]), lambda images: model(images)[:, column], description, progress)

    def find_with_parser(self, parser: str, region: str, progress: Progress = silent) -> Edit:
        """Detect a region with the user's own segmentation model, replacing any edit of that name in the library."""
        return self._keep(detect_region(self.generator, edit_name(region), parser, progress))

    def moves(self, name: str, strength: float, method: Method = "auto") -> tuple[Channel, ...]:
        """The channels that one slider moves, and how far.

        A name such as `6_501` is that one channel, and its strength is in standard deviations.
        """
        channels, scale = self._slider(name, strength, method)
        return tuple(move.model_copy(update={"sigmas": move.sigmas * scale}) for move in channels)

    def direction(self, strengths: Mapping[str, float], method: Method = "auto") -> Tensor:
        """Several sliders together. Where they share a channel, it goes no further than the furthest would take it."""
        sliders = (self._slider(name, value, method) for name, value in strengths.items())
        parts = [scale * as_direction(self.generator, channels) for channels, scale in sliders]
        stacked = torch.stack([torch.zeros_like(self.generator.style_sigma), *parts])
        return stacked.amax(0) + stacked.amin(0)

    def styles(self, wplus: Tensor, strengths: Mapping[str, float], method: Method = "auto") -> Tensor:
        """The edited styles [channels] of one face's w+ [rows, w_dim]."""
        return moved(self.generator, self.generator.styles(wplus[None])[0], self.direction(strengths, method))

    def render(
        self, wplus: Tensor, strengths: Mapping[str, float], method: Method = "auto", size: int | None = None
    ) -> np.ndarray:
        """uint8 [size, size, 3]. With no strengths it is the face as it was."""
        return self.generator.render(self.styles(wplus, strengths, method), size)

    @torch.inference_mode()
    def what_moved(self, before: np.ndarray, after: np.ndarray) -> list[tuple[str, float]]:
        """Each attribute's change between two images, in standard deviations over generated faces, largest first."""
        heads = load_heads(self.generator.device)
        logits = heads(torch.stack([from_uint8(before), from_uint8(after)]).to(self.generator.device))
        changes = zip(heads.names, drift(heads, logits[0], logits[1]).tolist(), strict=True)
        return sorted((change for change in changes if change[0] not in FAULTS), key=lambda change: -abs(change[1]))

    def _slider(self, name: str, strength: float, method: Method) -> tuple[tuple[Channel, ...], float]:
        """Its moves at strength 1, and what to multiply them by."""
        if single := re.fullmatch(CHANNEL_PATTERN, name):
            _check_strength(strength, MAX_SIGMAS)
            return (Channel(layer=int(single[1]), channel=int(single[2]), sigmas=1),), strength
        _check_strength(strength, 1 if method == "single" else MAX_STRENGTH)
        if name in FAULTS:
            raise StimulusError(f"{name} is a fault that screening looks for, not an edit.")
        info = self.find(name).info
        if method not in info.moves:
            why = "is a region, with no one direction" if info.kind == "region" else "has no edit that works reliably"
            raise StimulusError(
                f"{info.name} {why}. You can move one of its channels, such as {info.candidates[0].name}."
            )
        return info.moves[method], strength * (info.reverse if strength < 0 and method != "single" else 1)

    def _detect(self, name: str, score: Score, description: str, progress: Progress) -> Edit:
        edit = detect_attribute(
            self.generator, score, find_examples(self.generator, name, score, progress), progress=progress
        )
        return self._keep(replace(edit, info=edit.info.model_copy(update={"description": description})))

    def _keep(self, edit: Edit) -> Edit:
        save_edit(self.library, self.generator.digest, edit)
        return edit


def _check_strength(strength: float, limit: float) -> None:
    if not abs(strength) <= limit:
        raise StimulusError(f"The strength must be from −{limit} to {limit}: faces break beyond that.")
