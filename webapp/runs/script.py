"""A run's plan with its study's settings: what is shown, and how an answer becomes a row."""

import json
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from cachetools import LRUCache, cached

from stimuli.sets import set_folder
from webapp.config import sets_dir
from webapp.database import db
from webapp.errors import UserError
from webapp.models.run import Run
from webapp.models.study import Study, parse_settings
from webapp.studies.settings import StudySettings
from webapp.tasks import TASKS
from webapp.tasks.base import PRACTICE_MISTAKES, Answer, PlannedTrial

PACK_SIZE = 24
"""Images to a request."""
CACHED_IMAGE_BYTES = 96 << 20

_BY_TOKEN = (
    sa.select(Study.__table__.c.settings_json, Run.__table__.c.plan)
    .join_from(Run.__table__, Study.__table__)
    .where(Run.__table__.c.token == sa.bindparam("token"))
)

_HAS_PLAN = sa.select(Run.__table__.c.plan.is_not(None)).where(Run.__table__.c.token == sa.bindparam("token"))


class RunEndedError(UserError):
    def __init__(self) -> None:
        super().__init__("This run has ended, or was erased.")


class PackedPlan:
    """A plan as one JSON text for each trial: a third of the memory, and nothing for the garbage collector to walk."""

    def __init__(self, plan: list[dict[str, Any]]) -> None:
        self._trials = tuple(map(json.dumps, plan))

    def __len__(self) -> int:
        return len(self._trials)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return json.loads(self._trials[index])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(json.loads, self._trials)


@dataclass(frozen=True)
class Script:
    settings: StudySettings
    plan: list[dict[str, Any]] | PackedPlan

    @cached_property
    def trials(self) -> list[PlannedTrial]:
        return [PlannedTrial(**trial) for trial in self.plan]

    @cached_property
    def practice_length(self) -> int:
        return next(index for index, trial in enumerate(self.plan) if "practice" not in trial)

    @cached_property
    def images(self) -> tuple[str, ...]:
        return tuple(sys.intern(file) for trial in self.plan for file in trial["images"])

    def for_browser(self) -> list[dict[str, Any]]:
        """Images are numbered in the order of showing, repeats afresh, so that their numbers reveal nothing."""
        task = TASKS[self.settings.task]
        described, first = [], 0
        for index, trial in enumerate(self.trials):
            numbers = list(range(first, first + len(trial.images)))
            described.append({"index": index, "practice": trial.practice, "images": numbers, **task.for_browser(trial)})
            first += len(numbers)
        return described

    def pack(self, number: int) -> bytes:
        """Consecutive images, each preceded by its length. Empty past the last."""
        folder = set_folder(sets_dir(), self.settings.stimulus_set)
        made = (folder / "set.json").stat().st_mtime_ns
        wanted = self.images[number * PACK_SIZE : (number + 1) * PACK_SIZE]
        return b"".join(_framed_image(str(folder), file, made) for file in wanted)

    def row(self, answer: Answer[Any]) -> dict[str, Any]:
        """Score an answer. What was shown comes from the plan, never from the browser."""
        if answer.index >= len(self.plan):
            raise UserError(f"This run has no trial {answer.index}.")
        trial = PlannedTrial(**self.plan[answer.index])
        score = TASKS[self.settings.task].score(self.settings.task_settings, trial, answer)
        return {
            **vars(trial),
            "index": answer.index,
            "trial": None if trial.practice else answer.index - self.practice_length + 1,
            "images": ";".join(trial.images),
            "answer": answer.key,
            "response": score.response,
            "correct": int(score.correct),
            "rt": answer.rt,
            "flags": ";".join(score.flags),
            "measures": answer.measures.model_dump(),
            "visit": answer.visit,
        }

    def practice_passed(self, correct: dict[int, bool]) -> bool | None:
        """Given which answered trials were right. None while a round is still to be answered."""
        for attempt in range(1, self.settings.task_settings.practice_rounds + 1):
            results = [correct.get(index) for index, trial in enumerate(self.trials) if trial.practice == attempt]
            if None in results:
                return None
            if results.count(False) <= PRACTICE_MISTAKES:
                return True
        return self.practice_length == 0

    def all_answered(self, correct: dict[int, bool]) -> bool:
        return all(index in correct for index in range(self.practice_length, len(self.plan)))


@cached(LRUCache(CACHED_IMAGE_BYTES, getsizeof=len), lock=threading.Lock())
def _framed_image(folder: str, file: str, made: int) -> bytes:
    """Runs share most of their images. `made` tells a set from an earlier one of the same name."""
    image = Path(folder, file).read_bytes()
    return len(image).to_bytes(4, "big") + image


def script_for(token: str) -> Script:
    return Script(*_read(db.session.connection(), token))


def image_pack(token: str, number: int) -> bytes:
    with db.engine.connect() as connection:
        if not connection.scalar(_HAS_PLAN, {"token": token}):
            raise RunEndedError
    return remembered_script(token).pack(number)


@lru_cache(maxsize=4096)
def remembered_script(token: str) -> Script:
    """For saves and images. A run's plan never changes, but the run may since have been withdrawn or erased."""
    with db.engine.connect() as connection:
        settings, plan = _read(connection, token)
    return Script(settings, PackedPlan(plan))


def _read(connection: sa.Connection, token: str) -> tuple[StudySettings, list[dict[str, Any]]]:
    found = connection.execute(_BY_TOKEN, {"token": token}).first()
    if found is None or found.plan is None:
        raise RunEndedError
    return parse_settings(found.settings_json), found.plan
