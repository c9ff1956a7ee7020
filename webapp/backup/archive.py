"""The zip file: `backup.json`, `database.sqlite`, and the data folder under `home/`."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile
from zlib import error as ZlibError

import sqlalchemy as sa
from pydantic import BaseModel, ValidationError

from stimuli.progress import Progress, silent, track
from webapp.backup.snapshot import copy_rows, count_rows, open_snapshot, take_snapshot
from webapp.config import home, sets_dir
from webapp.database import db
from webapp.errors import UserError
from webapp.models.base import now

CONTENTS, DATABASE, HOME = "backup.json", "database.sqlite", "home"
# Sets are listed apart. The rest is in the snapshot, is scratch, or is made again when it is needed.
NOT_COPIED = ("sets", "*.sqlite", "*.sqlite-*", "reports", "tmp*")
SCRATCH = (".lock", ".partial")


class Contents(BaseModel):
    format: Literal[1] = 1
    made_at: datetime
    rows: dict[str, int]
    sets: list[str]

    def __str__(self) -> str:
        counts = {"studies": self.rows["studies"], "runs": self.rows["runs"], "answers": self.rows["trials"]}
        return ", ".join(f"{name}: {count:,}" for name, count in (counts | {"sets": len(self.sets)}).items())


def back_up(file: Path, progress: Progress = silent) -> Contents:
    """Write a new file, whole or not at all, that only its owner can read."""
    if file.exists():
        raise UserError(f"{file} already exists. Choose another name, or name a folder for a dated file.")
    if file.resolve().is_relative_to(home()):
        raise UserError(f"Keep backups outside the data folder, {home()}.")
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".backup-", dir=file.parent) as scratch:
        snapshot, draft, made_at = Path(scratch, DATABASE), Path(scratch, "draft.zip"), now()
        try:
            take_snapshot(snapshot, progress)
            with open_snapshot(snapshot) as connection:
                rows = count_rows(connection)
        except sa.exc.DBAPIError as error:
            raise UserError(f"The database could not be copied: {error.orig}") from error
        draft.touch(0o600)
        with draft.open("wb") as output:
            with ZipFile(output, "w", strict_timestamps=False) as archive:
                archive.write(snapshot, DATABASE, ZIP_DEFLATED, compresslevel=1)
                contents = Contents(made_at=made_at, rows=rows, sets=_add_data_folder(archive, progress))
                archive.writestr(CONTENTS, contents.model_dump_json(indent=1))
            os.fsync(output.fileno())
        draft.rename(file)
    return contents


def restore(file: Path, progress: Progress = silent) -> Contents:
    """Fill an empty installation. It stays empty if the file turns out to be damaged."""
    if any(count_rows(db.session.connection()).values()) or any(sets_dir().glob("*/set.json")):
        raise UserError(
            "This installation already holds data, which a restore never replaces. "
            "Set DELTAW_HOME to a new folder, and DATABASE_URL, if you use it, to an empty database."
        )
    with TemporaryDirectory(dir=home()) as scratch:
        contents = _unpack(file, Path(scratch), progress)
        try:
            with open_snapshot(Path(scratch, DATABASE)) as snapshot:
                copy_rows(snapshot, db.session.connection(), progress)
            (Path(scratch, HOME) / "secret-key").chmod(0o600)
            _move_into(Path(scratch, HOME), home())
            os.sync()
            db.session.commit()
        except sa.exc.DBAPIError as error:
            db.session.rollback()
            raise UserError(f"The database could not be restored: {error.orig}") from error
    return contents


def _add_data_folder(archive: ZipFile, progress: Progress) -> list[str]:
    """Files go by their names within the data folder. With many thousands, path objects would double the time."""
    root = home()

    def add(name: str) -> None:
        with suppress(FileNotFoundError):  # a running build clears up after itself
            archive.write(f"{root}/{name}", f"{HOME}/{name}")

    # Each set.json goes first, so that a set it calls complete has all its files by the time they are listed.
    sets = {f"sets/{info.parent.name}/set.json": info.parent for info in sorted(sets_dir().glob("[!.]*/set.json"))}
    for info in sets:
        add(info)
    others = [path for path in root.iterdir() if not any(map(path.match, NOT_COPIED))]
    names = [name for path in (*sets.values(), *others) for name in _names(path, root)]
    for name in track(
        [name for name in names if name not in sets and not name.endswith(SCRATCH)], "Copying files", progress
    ):
        add(name)
    if not all((root / info).exists() for info in sets):
        raise UserError("A stimulus set was deleted during the backup. Run it again.")
    return [folder.name for folder in sets.values()]


def _names(path: Path, root: Path) -> Iterator[str]:
    """A file, or all the files below a folder."""

    def unreadable(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    if path.is_file():
        yield path.name
    elif path.is_dir():
        for parent, _, names in os.walk(path, onerror=unreadable):
            folder = Path(parent).relative_to(root)
            yield from (f"{folder}/{name}" for name in names)


def _move_into(source: Path, folder: Path) -> None:
    """Folders that are not there yet move whole."""
    for path in list(source.iterdir()):
        if (folder / path.name).is_dir():
            _move_into(path, folder / path.name)
        else:
            shutil.move(path, folder / path.name)


def _unpack(file: Path, folder: Path, progress: Progress) -> Contents:
    """Extraction checks each member's checksum, and keeps every name inside the folder."""
    try:
        with ZipFile(file) as archive:
            needed = sum(member.file_size for member in archive.infolist()) + archive.getinfo(DATABASE).file_size
            if needed > shutil.disk_usage(folder).free:
                raise UserError(f"The restore needs {needed / 1e6:,.0f} MB, which {home()} does not have free.")
            contents = Contents.model_validate_json(archive.read(CONTENTS))
            for member in track(archive.infolist(), "Unpacking files", progress):
                archive.extract(member, folder)
    except (BadZipFile, KeyError, EOFError, ZlibError) as error:
        raise UserError(f"{file} is damaged, or is not a file that `deltaw backup` wrote.") from error
    except ValidationError as error:
        raise UserError(f"A newer deltaw wrote {file}. Upgrade to restore it.") from error
    return contents
