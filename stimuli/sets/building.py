"""What all builds share: one builder at a time, resuming, and deleting."""

import io
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from stimuli.errors import StimulusError
from stimuli.sets.folder import SetInfo, read_info, write_atomically, write_info


@contextmanager
def building(folder: Path) -> Iterator[None]:
    """Hold a set's lock. The system releases it if the process is killed."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.with_name(f".{folder.name}.lock")).acquire(timeout=10)  # a killed build may be dying
    except Timeout:
        raise StimulusError(f"The set {folder.name!r} is being built. Wait for that to end, or cancel it.") from None
    with lock:
        for leftover in folder.glob("**/.*.partial"):
            leftover.unlink()
        yield


def started_before(folder: Path, kind: str, settings: dict[str, Any], free: tuple[str, ...] = ()) -> SetInfo | None:
    """The set to resume, if there is one. Settings other than the `free` ones must be what they were."""
    if not (folder / "set.json").exists():
        return None
    info = read_info(folder)
    changed = [key for key, value in settings.items() if key not in free and info.settings.get(key) != value]
    if info.kind != kind or changed:
        difference = f"another {changed[0]}" if info.kind == kind else f"{info.kind} in it"
        raise StimulusError(f"There is already a set named {folder.name!r}, with {difference}. Choose another name.")
    return info


def check_generator(folder: Path, info: SetInfo, digest: str) -> None:
    if info.generator_hash != digest:
        raise StimulusError(f"The set {folder.name!r} was made with other weights than {info.generator!r} now has.")


def begin(folder: Path, info: SetInfo) -> None:
    (folder / "images").mkdir(parents=True, exist_ok=True)
    write_info(folder, info)


def save_arrays(path: Path, **arrays: Any) -> None:
    file = io.BytesIO()
    np.savez(file, **arrays)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, file.getvalue())


def save_latents(path: Path, names: Sequence[str], generator_hash: str, **arrays: np.ndarray) -> None:
    """The file that `latent_files.read_latents` reads. With `w` among the arrays, NVIDIA's scripts read it too."""
    save_arrays(path, names=np.array(names, str), generator_hash=generator_hash, **arrays)


def delete_set(folder: Path) -> None:
    """The caller checks that no study uses the set."""
    read_info(folder)
    with building(folder):
        shutil.rmtree(folder.rename(folder.with_name(f".{uuid.uuid4().hex}.deleted")))
