"""Storing answers: durably before they are confirmed, and once however often they are sent."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

import pydantic
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from webapp.database import db, hurry_to_write
from webapp.errors import UserError
from webapp.models.base import now
from webapp.models.run import Run, RunStatus, Trial
from webapp.runs.admission import reclaim
from webapp.runs.batching import Batcher
from webapp.runs.script import RunEndedError, remembered_script
from webapp.tasks import TASKS

MAX_ANSWERS = 500

TaskAnswer = TypeVar("TaskAnswer")


class Upload(pydantic.BaseModel, Generic[TaskAnswer]):
    answers: list[TaskAnswer] = pydantic.Field(max_length=MAX_ANSWERS)


_UPLOADS = {name: Upload[task.Answer] for name, task in TASKS.items()}  # type: ignore[name-defined]

_runs, _trials = Run.__table__, Trial.__table__

# Touching the runs locks them, so that a withdrawal comes wholly before or wholly after a save.
_TOUCH = (
    sa.update(_runs)  # type: ignore[arg-type]
    .where(_runs.c.token.in_(sa.bindparam("tokens")), _runs.c.status != RunStatus.WITHDRAWN)
    .values(last_seen_at=sa.bindparam("now"))
    .returning(_runs.c.token, _runs.c.id, _runs.c.status, _runs.c.visits)
)


@dataclass(frozen=True)
class Receipt:
    saved: int
    status: str
    visit: int
    """The run's latest visit. A page with an earlier one has been taken over by another."""


def save_answers(token: str, upload: bytes) -> Receipt:
    """Score and store the JSON {"answers": [...]}, all or nothing."""
    script = remembered_script(token)
    answers = parse(_UPLOADS[script.settings.task], upload).answers
    run = _store((token, [script.row(answer) for answer in answers]))
    if run is None:
        raise RunEndedError
    regained = run.status == RunStatus.ABANDONED and reclaim(db.session.get_one(Run, run.id))
    return Receipt(len(answers), RunStatus.ACTIVE if regained else run.status, run.visits)


def parse(model: type[pydantic.BaseModel], text: bytes) -> Any:
    """Validate what a browser sent, or raise a `UserError` that names the first fault."""
    try:
        return model.model_validate_json(text)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"{'.'.join(map(str, fault['loc'])) or 'The body'}: {fault['msg']}") from None


def _write(uploads: list[tuple[str, list[dict[str, Any]]]]) -> list[Any]:
    """One transaction for many uploads. Returns each one's run, or None where that has gone."""
    time = now()
    with db.engine.begin() as connection:
        hurry_to_write(connection)
        touched = connection.execute(_TOUCH, {"tokens": [token for token, _ in uploads], "now": time})
        runs = {run.token: run for run in touched}
        rows = [
            {**row, "run_id": runs[token].id, "saved_at": time}
            for token, upload in uploads
            if token in runs
            for row in upload
        ]
        if rows:
            connection.execute(_insert_once(connection.dialect.name), rows)
    return [runs.get(token) for token, _ in uploads]


_store = Batcher(_write)


@cache
def _insert_once(dialect: str) -> sa.Executable:
    """The first answer to a trial stands. A resend changes nothing; an answer from another visit marks the trial."""
    insert = {"sqlite": sqlite, "postgresql": postgresql}[dialect].insert(_trials)
    flags = _trials.c.flags
    return insert.on_conflict_do_update(
        index_elements=["run_id", "index"],
        set_={"flags": sa.case((flags == "", "shown_twice"), else_=flags + ";shown_twice")},
        where=(_trials.c.visit != insert.excluded.visit) & ~flags.contains("shown_twice"),
    )
