"""Who gets a run: one for each person, none past the cap, and none for someone who took a sibling study.

Every change to who holds a place is made under the study's lock.
"""

import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import sqlalchemy as sa

from stimuli.sets import SequenceSet, SetInfo, open_sequences, set_folder
from webapp.config import sets_dir
from webapp.database import db, lock
from webapp.errors import UserError
from webapp.models.base import now
from webapp.models.run import HOLDS_A_PLACE, Run, RunKind, RunStatus
from webapp.models.study import Study, StudyStatus

PREVIEW_LIFETIME = timedelta(days=1)

Reason = Literal["not_open", "paused", "closed", "full", "sibling"]


class NotAdmittedError(UserError):
    def __init__(self, reason: Reason) -> None:
        super().__init__(f"The study cannot admit this person ({reason}).")
        self.reason = reason


@dataclass(frozen=True)
class Arrival:
    """The ids that someone brings to a study's link."""

    person: str
    submission: str | None = None


def stimuli_of(study: Study) -> SequenceSet:
    return open_sequences(set_folder(sets_dir(), study.settings.stimulus_set))


def find_run(study: Study, person: str) -> Run | None:
    return db.session.scalar(sa.select(Run).filter_by(study_id=study.id, person=person))


def check_admission(study: Study, person: str) -> None:
    """Raise `NotAdmittedError` if a newcomer would be turned away now."""
    if _is_full(study):
        release_abandoned(study)
    _check(study, _siblings(study), person)


def admit(study: Study, arrival: Arrival) -> Run:
    """The person's run, made now if they have none. Saves wait for the lock, so the slow steps come before it."""
    release_abandoned(study)
    settings, siblings = study.settings, _siblings(study)
    draft = new_run(study, stimuli_of(study).info, RunKind.REAL, _free_slot(study))
    try:
        # Siblings are locked too, always in the same order, so that nobody enters two of them at once.
        for member in sorted([study, *siblings], key=lambda member: member.id):
            lock(member)
        run = find_run(study, arrival.person)
        if run is None:
            _check(study, siblings, arrival.person)
            slot = _free_slot(study)
            unchanged = (slot, study.settings) == (draft.slot, settings)
            run = draft if unchanged else new_run(study, stimuli_of(study).info, RunKind.REAL, slot)
            run.person, run.submission = arrival.person, arrival.submission
            db.session.add(run)
    except UserError:
        db.session.rollback()
        raise
    db.session.commit()
    return run


def reclaim(run: Run) -> bool:
    """Give a place back to a run that gave it up, if one is free. Returns whether the run holds one."""
    lock(run.study)
    lock(run)
    if run.status in (RunStatus.ABANDONED, RunStatus.INCOMPATIBLE):
        _release_silent(run.study)
        if run.study.status != StudyStatus.CLOSED and not _is_full(run.study):
            run.status, run.last_seen_at = RunStatus.ACTIVE, now()
    db.session.commit()
    return run.status in HOLDS_A_PLACE


def come_back(run: Run, arrival: Arrival) -> None:
    """Someone has opened the link again before finishing, perhaps on a better device or under a new submission."""
    if arrival.submission and arrival.submission != run.submission:
        run.submission = arrival.submission
        db.session.commit()
    if run.status == RunStatus.INCOMPATIBLE:
        reclaim(run)


def release_abandoned(study: Study) -> None:
    """Mark the runs that have been silent too long, which frees their places."""
    if db.session.scalar(sa.select(sa.exists().where(_real(study), _silent(study)))):
        lock(study)
        _release_silent(study)
        db.session.commit()


def count_departure(study: Study, status: RunStatus) -> None:
    """Count someone who left at the consent page. They have agreed to nothing, so no id is kept."""
    if study.status == StudyStatus.OPEN and not study.simulated:
        db.session.add(Run(study_id=study.id, status=status))
        db.session.commit()


def start_preview(study: Study) -> Run:
    """A run that takes no place, affects no balance and is in no export. It is deleted after a day."""
    run = new_run(study, stimuli_of(study).info, RunKind.PREVIEW, slot=secrets.randbelow(1000))
    old = Run.last_seen_at < now() - PREVIEW_LIFETIME
    db.session.execute(sa.delete(Run).where(Run.study_id == study.id, Run.kind == RunKind.PREVIEW, old))
    db.session.add(run)
    db.session.commit()
    return run


def new_run(study: Study, info: SetInfo, kind: RunKind, slot: int, seed: int | None = None) -> Run:
    seed = secrets.randbits(62) if seed is None else seed
    plan = [trial.to_json() for trial in study.settings.plan(info, seed, slot)]
    return Run(study_id=study.id, kind=kind, status=RunStatus.ACTIVE, seed=seed, slot=slot, plan=plan)


def _check(study: Study, siblings: list[Study], person: str) -> None:
    if study.simulated or study.status == StudyStatus.DRAFT:
        raise NotAdmittedError("not_open")
    if study.status != StudyStatus.OPEN:
        raise NotAdmittedError("paused" if study.status == StudyStatus.PAUSED else "closed")
    others = [sibling.id for sibling in siblings]
    if others and db.session.scalar(sa.select(sa.exists().where(Run.study_id.in_(others), Run.person == person))):
        raise NotAdmittedError("sibling")
    if _is_full(study):
        raise NotAdmittedError("full")


def _siblings(study: Study) -> list[Study]:
    """The bar works both ways, whichever of the two studies names the other."""
    others = db.session.scalars(sa.select(Study).where(Study.id != study.id, ~Study.simulated))
    return [other for other in others if other.name in study.settings.siblings or study.name in other.settings.siblings]


def _real(study: Study) -> sa.ColumnElement[bool]:
    return sa.and_(Run.study_id == study.id, Run.kind == RunKind.REAL)


def _silent(study: Study) -> sa.ColumnElement[bool]:
    cutoff = now() - timedelta(minutes=study.settings.abandon_minutes)
    return sa.and_(Run.status == RunStatus.ACTIVE, Run.last_seen_at < cutoff)


def _release_silent(study: Study) -> None:
    release = sa.update(Run).where(_real(study), _silent(study)).values(status=RunStatus.ABANDONED)
    db.session.execute(release, execution_options={"synchronize_session": False})


def _holding(study: Study) -> sa.ColumnElement[bool]:
    return sa.and_(_real(study), Run.status.in_(HOLDS_A_PLACE))


def _is_full(study: Study) -> bool:
    places, holders = study.settings.places, sa.select(sa.func.count()).where(_holding(study))
    return places is not None and db.session.scalars(holders).one() >= places


def _free_slot(study: Study) -> int:
    """The lowest slot that nobody holds. Usually those held have no gap, and there is no need to list them."""
    summary = sa.select(sa.func.count(Run.slot.distinct()), sa.func.max(Run.slot)).where(_holding(study))
    count, highest = db.session.execute(summary).one()
    if highest is None or highest == count - 1:
        return count
    return min(set(range(highest)) - set(db.session.scalars(sa.select(Run.slot).where(_holding(study)))))
