"""Group commit: threads that want to write at the same moment share one transaction and one wait for the disk."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

BUSY_SPACING_SECONDS = 0.016


class Batcher(Generic[Job, Result]):
    """Calling it returns only once `write` has returned for a batch that held the job.

    The first thread to join a batch writes it. A lone writer never waits. While writers crowd each other, batches
    are spaced out, since a transaction costs more than all else in a save and hardly more for many than for one.
    """

    def __init__(self, write: Callable[[list[Job]], list[Result]]) -> None:
        self._write = write
        self._waiting: list[tuple[Job, Future[Result]]] = []
        self._joining = threading.Lock()
        self._turn = threading.Lock()
        self._not_before = 0.0

    def __call__(self, job: Job) -> Result:
        outcome: Future[Result] = Future()
        with self._joining:
            first = not self._waiting
            self._waiting.append((job, outcome))
        if first:
            with self._turn:
                self._write_waiting()
        return outcome.result()

    def _write_waiting(self) -> None:
        if (wait := self._not_before - time.monotonic()) > 0:
            time.sleep(wait)
        began = time.monotonic()
        with self._joining:
            batch, self._waiting = self._waiting, []
        try:
            results = list(zip(batch, self._write([job for job, _ in batch]), strict=True))
        except BaseException as error:
            for _, outcome in batch:
                outcome.set_exception(error)
        else:
            if len(batch) > 1 or self._waiting:
                self._not_before = began + BUSY_SPACING_SECONDS
            for (_, outcome), result in results:
                outcome.set_result(result)
