"""The queue in front of the workers, and the cache behind them."""

import pickle
import threading
import time
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from tracemend.errors import Cancelled, TracemendError
from tracemend.jobs.worker import Work, Worker
from tracemend.progress import Progress

CACHE_BYTES = 512 * 1024**2
WORKER_BYTES = 3 * 1024**3
"""A worker that holds more after a job is replaced: TensorFlow never frees what it has compiled."""


@dataclass(eq=False)
class Job:
    """One run, shared by everyone who asked for the same thing."""

    key: Hashable
    work: Work | None
    owners: set[Hashable] = field(default_factory=set)
    progress: Progress = field(default_factory=lambda: Progress("Waiting for a worker", 0))
    losses: list[tuple[float, float, float]] = field(default_factory=list)
    """The share done, the loss at that point, and when that was."""
    result: Any = None
    error: TracemendError | None = None
    size: int = 0
    passed: int = 0
    """How many jobs of other owners were served since one of its own owners was."""
    stop: threading.Event = field(default_factory=threading.Event)
    finished: threading.Event = field(default_factory=threading.Event)

    def record(self, progress: Progress) -> None:
        self.progress = progress
        if progress.loss is not None:
            self.losses.append((progress.share, progress.loss, time.monotonic()))


class Pool:
    def __init__(self, workers: int = 1, preload: str = "", cache_bytes: int = CACHE_BYTES) -> None:
        """Start the workers. Each first calls the function that `preload` names as "module:name"."""
        self._preload = preload
        self._changed = threading.Condition()
        self._queue: list[Job] = []
        self._open: dict[Hashable, Job] = {}
        self._done: LRUCache[Hashable, Job] = LRUCache(cache_bytes, lambda job: job.size)
        self._closed = False
        self.workers = [Worker(preload) for _ in range(workers)]
        for number in range(workers):
            threading.Thread(target=self._serve, args=(number,), daemon=True).start()

    def submit(self, key: Hashable, work: Work, owner: Hashable) -> Job:
        """The job for `key`: a finished one, one under way, or else a new one."""
        with self._changed:
            if key in self._done:
                return self._done[key]
            if key not in self._open:
                self._open[key] = Job(key, work)
                self._queue.append(self._open[key])
                self._changed.notify()
            self._open[key].owners.add(owner)
            return self._open[key]

    def cancel(self, job: Job, owner: Hashable) -> None:
        """Stop waiting for a job. It goes on for as long as someone else is waiting."""
        with self._changed:
            job.owners.discard(owner)
            if job.owners or self._open.get(job.key) is not job:
                return
            del self._open[job.key]
            job.stop.set()
            if job in self._queue:
                self._queue.remove(job)
                job.work, job.error = None, Cancelled()
                job.finished.set()

    def place(self, job: Job) -> int:
        """A job's place in the queue from 1, or 0 once it has left it."""
        with self._changed:
            return self._in_turn().index(job) + 1 if job in self._queue else 0

    @property
    def waiting(self) -> int:
        """How many owners have unfinished jobs here."""
        with self._changed:
            return len(set().union(*(job.owners for job in self._open.values())))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            for worker in self.workers:
                worker.close()

    def _in_turn(self) -> list[Job]:
        """The queue in the order of serving. Owners take turns, so one's many jobs can't hold up another's first."""
        ahead: Counter[frozenset[Hashable]] = Counter()
        rounds = {}
        for job in self._queue:
            rounds[job] = ahead[frozenset(job.owners)]
            ahead[frozenset(job.owners)] += 1
        return sorted(self._queue, key=lambda job: (rounds[job], -job.passed))

    def _serve(self, number: int) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closed)
                if self._closed:
                    return
                job = self._in_turn()[0]
                self._queue.remove(job)
                for other in self._queue:
                    other.passed = other.passed + 1 if other.owners.isdisjoint(job.owners) else 0
                self._revive(number)
            self._run(job, self.workers[number])
            if self.workers[number].memory > WORKER_BYTES:
                self.workers[number].close()
            with self._changed:
                if self._open.get(job.key) is job:
                    del self._open[job.key]
                if job.error is None and job.size <= self._done.maxsize:
                    self._done[job.key] = job
                self._revive(number)
            job.finished.set()
            del job

    def _revive(self, number: int) -> None:
        if not self._closed and not self.workers[number].alive:
            self.workers[number] = Worker(self._preload)

    def _run(self, job: Job, worker: Worker) -> None:
        work, job.work = job.work, None
        assert work
        job.record(Progress("Starting", 0))
        try:
            answer = worker.run(work, job.record, job.stop)
            job.result, job.size = pickle.loads(answer), len(answer)
        except TracemendError as error:
            job.error = error
        except Exception as error:  # such as no memory to send the log in: the queue must go on, on a clean pipe
            worker.close()
            job.error = TracemendError(f"The job could not be handed to a worker ({type(error).__name__}).")
