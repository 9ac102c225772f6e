"""Where ticks run. On a robot that is a thread, so that a slow or hung tick never delays the gate."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue

from runtime.episodes.records import Tick

Job = Callable[[], Tick]
Worker = Callable[[Job], Future[Tick]]

_PATIENCE_S = 0.005  # Most ticks end within this, and then their command need not wait for the next packet.


def _settle(job: Job, future: Future[Tick]) -> Future[Tick]:
    try:
        future.set_result(job())
    except Exception as error:
        future.set_exception(error)
    return future


def inline(job: Job) -> Future[Tick]:
    """For a simulated clock, on which a tick takes no time."""
    return _settle(job, Future())


class ThreadWorker:
    """A daemon thread: Python would wait at exit for an executor's, even if hung."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Job, Future[Tick]]] = SimpleQueue()
        threading.Thread(target=self._serve, name="tick", daemon=True).start()

    def __call__(self, job: Job) -> Future[Tick]:
        future: Future[Tick] = Future()
        self._jobs.put((job, future))
        wait([future], _PATIENCE_S)
        return future

    def _serve(self) -> None:
        while True:
            _settle(*self._jobs.get())
