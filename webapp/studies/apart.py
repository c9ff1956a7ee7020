"""Heavy work on a study, kept out of the processes that are saving participants' answers."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Concatenate, ParamSpec, TypeVar

from webapp.database import db
from webapp.models.study import Study

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def run_apart(
    work: Callable[Concatenate[Study, Arguments], Value],
    study: Study,
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Value:
    """Call `work(study, ...)` in a new process of low priority, and wait for its result or its error."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_run, work, study.id, args, kwargs).result()


def _run(work: Callable[..., Value], study_id: int, args: tuple, kwargs: dict) -> Value:
    os.nice(10)
    with suppress(AttributeError, OSError):  # on Linux it would inherit the web process's one core
        os.sched_setaffinity(0, range(os.cpu_count() or 1))
    from webapp.app import create_app

    with create_app().app_context():
        return work(db.session.get_one(Study, study_id), *args, **kwargs)
