"""Sets out to other tools, and in from another machine."""

import csv
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from stimuli.errors import StimulusError
from stimuli.sets.building import building, save_latents
from stimuli.sets.faces import FaceSet, open_faces
from stimuli.sets.folder import SetInfo, read_finished
from stimuli.sets.sequences import frame_latents, open_sequences


def export_set(folder: Path, out: Path) -> None:
    """Write `images/`, `manifest.csv`, `latents.npz` and `set.json`; for sequences also every frame's latent."""
    info = read_finished(folder)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise StimulusError(f"{out} is not an empty folder. Export to a new one, so that two sets cannot mix.")
    if info.kind == "faces":
        _export_faces(open_faces(folder), out)
        return
    _copy(_sequence_files(info), folder, out)
    stored = dict(np.load(folder / "latents.npz"))
    for sequence in range(len(info.sequences)):
        frames = frame_latents(stored["start"][sequence], stored["travel"][sequence], stored["fractions"][sequence])
        names = [f"frame-{sequence:04d}-{step:02d}" for step in range(info.steps + 1)]
        arrays = {"styles" if info.kind == "edits" else "w": frames}
        save_latents(out / "latents" / f"sequence-{sequence:04d}.npz", names, info.generator_hash, **arrays)


def import_set(source: Path, folder: Path) -> SetInfo:
    """Take in an exported set of morphs or edits. It appears whole or not at all, and needs no model."""
    if not (source / "set.json").is_file():
        raise StimulusError(f"{source} has no set.json. Give the folder that `deltaw export` wrote.")
    exported = open_sequences(source)
    info = exported.info
    if missing := [file for file in _sequence_files(info) if not (source / file).is_file()]:
        raise StimulusError(f"The export is incomplete: it lacks {len(missing)} file(s), such as {missing[0]}.")
    exported.check_manifest()
    with building(folder), tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        if folder.exists():
            raise StimulusError(f"There is already a set named {folder.name!r}. Choose another name.")
        _copy(_sequence_files(info), source, Path(scratch, "set"))
        Path(scratch, "set").rename(folder)
    return info


def _sequence_files(info: SetInfo) -> list[str]:
    frames = (info.frame_file(n, step) for n in range(len(info.sequences)) for step in range(1, info.steps + 1))
    return [*map(info.face_file, info.faces), *frames, "manifest.csv", "latents.npz", "set.json"]


def _copy(files: Iterable[str], source: Path, target: Path) -> None:
    (target / "images").mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(source / file, target / file)


def _export_faces(faces: FaceSet, out: Path) -> None:
    """The manifest lists the rejects too, so that a paper can say what was left out."""
    if faces.pending or not faces.accepted:
        raise StimulusError(f"The set {faces.folder.name!r} has no faces, or some await projection. Resume its build.")
    accepted, info = faces.accepted, faces.info
    _copy([*map(info.face_file, accepted), "set.json"], faces.folder, out)
    save_latents(out / "latents.npz", accepted, info.generator_hash, w=faces.latents(accepted))
    with (out / "manifest.csv").open("w", newline="") as file:
        manifest = csv.writer(file)
        manifest.writerow(["face", "seed", "file", "accepted", "overruled", "reasons", "grey_error"])
        for name, face in faces.candidates.items():
            kept = faces.is_accepted(name)
            image, overruled = info.face_file(name) if kept else "", kept == bool(face.reasons)
            manifest.writerow(
                [name, face.seed, image, int(kept), int(overruled), ";".join(face.reasons), face.grey_error]
            )
