"""Rank the requests that are waiting together, since one call for many rows is far cheaper."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Batcher(Generic[T, R]):
    """One thread calls `work`. It never waits for company, so a lone request loses no time."""

    def __init__(self, work: Callable[[list[T]], list[R]], size: int) -> None:
        self.size = size
        self._work = work
        self._waiting: SimpleQueue[tuple[list[T], Future[list[R]]]] = SimpleQueue()
        threading.Thread(target=self._run, daemon=True).start()

    def submit(self, items: list[T]) -> Future[list[R]]:
        future: Future[list[R]] = Future()
        self._waiting.put((items, future))
        return future

    def _run(self) -> None:
        while True:
            jobs = [self._waiting.get()]
            while not self._waiting.empty() and sum(len(items) for items, _ in jobs) < self.size:
                jobs.append(self._waiting.get())
            if jobs := [job for job in jobs if job[1].set_running_or_notify_cancel()]:
                self._answer(jobs)

    def _answer(self, jobs: list[tuple[list[T], Future[list[R]]]]) -> None:
        try:
            results = iter(self._work([item for items, _ in jobs for item in items]))
        except Exception as error:  # Each caller gets it, and the thread goes on.
            for _, future in jobs:
                future.set_exception(error)
        else:
            for items, future in jobs:
                future.set_result([next(results) for _ in items])
