"""The process in which one job runs, on whatever processor time participants leave free.

It reports through a pipe and never to the database, where a process of such low priority could
hold a lock while saves wait.
"""

import json
import os
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from webapp.jobs.outcome import Outcome, call_by_name

NICENESS = 15


def work(function: str, arguments: dict[str, Any], pipe: Connection) -> None:
    """Send each report as (stage, done, total), and then an `Outcome`."""
    os.nice(NICENESS)
    with suppress(AttributeError, OSError):  # Linux only. A merely nice process would finish its time slice first.
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # torch's threads share the cores, so must not spin
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # lets the job clear up

    def progress(stage: str, done: int, total: int) -> None:
        try:
            pipe.send((stage, int(done), int(total)))
        except BrokenPipeError:
            sys.exit(1)

    value, error = call_by_name(function, {**arguments, "progress": progress})
    pipe.send(Outcome(json.loads(json.dumps(value, default=str)), error))
