"""A process that runs one job after another, and both ends of the pipe to it.

It is started as a module and not with multiprocessing, which would run the page's script again in the child.
What crosses the pipe is pickled; both ends are this program, and an upload is only ever data inside it.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

import psutil

from tracemend.errors import Cancelled, TracemendError
from tracemend.progress import Progress, Report

Work = Callable[..., Any]
"""A function that can be pickled, and takes a `Report` as `report`."""

_REPORT_EVERY = 0.1
_GRACE = 5.0


class WorkerLost(TracemendError):
    """The process ended in the middle of a job."""


class Worker:
    def __init__(self, preload: str) -> None:
        command = [sys.executable, "-P", "-m", __name__, preload]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._sending = threading.Lock()

    def run(self, work: Work, report: Report, stop: threading.Event) -> bytes:
        """The pickled result of the work. Setting `stop` asks it to end, and ends the process if it doesn't."""
        assert self.process.stdout
        finished = threading.Event()
        watch = threading.Thread(target=self._watch, args=(stop, finished), daemon=True)
        self._send(work)
        watch.start()
        try:
            while isinstance(message := pickle.load(self.process.stdout), Progress):
                report(message)
        except (EOFError, pickle.UnpicklingError) as error:
            self.close()
            if stop.is_set():
                raise Cancelled from error
            raise WorkerLost("The worker process ended in the middle of this job, perhaps out of memory.") from error
        finally:
            finished.set()
            watch.join()
        if isinstance(message, Exception):
            raise message
        return message

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    @property
    def memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self.process.pid).memory_info().rss
        return 0

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def _send(self, message: Work | None) -> None:
        assert self.process.stdin
        with self._sending, suppress(OSError):  # a dead worker shows when its answer is read
            pickle.dump(message, self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()

    def _watch(self, stop: threading.Event, finished: threading.Event) -> None:
        while not finished.wait(0.05):
            if stop.is_set():
                self._send(None)
                if not finished.wait(_GRACE):
                    self.close()
                return


def _serve(preload: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle; this process ends with it
    answers, sending = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # whatever a library prints must not land in the pipe
    waiting: queue.Queue[Work] = queue.Queue()
    stop, reported = threading.Event(), (0.0, "")

    def listen() -> None:
        try:
            while True:
                if (work := pickle.load(sys.stdin.buffer)) is None:
                    stop.set()
                else:
                    stop.clear()
                    waiting.put(work)
        finally:
            os._exit(0)

    def send(message: object) -> None:
        with sending:
            pickle.dump(message, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()

    def report(progress: Progress) -> None:
        nonlocal reported
        if stop.is_set():
            raise Cancelled
        if time.monotonic() - reported[0] > _REPORT_EVERY or progress.stage != reported[1]:
            reported = (time.monotonic(), progress.stage)
            send(progress)

    if hasattr(os, "nice"):
        os.nice(5)  # pages answer first
    if preload:
        resolve_name(preload)()
    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            send(pickle.dumps(waiting.get()(report=report), pickle.HIGHEST_PROTOCOL))
        except TracemendError as error:
            send(error)
        except MemoryError:
            send(TracemendError("The job ran out of memory."))
        except Exception as error:
            traceback.print_exc()
            send(TracemendError(f"The job failed unexpectedly ({type(error).__name__}). The server's log has more."))


if __name__ == "__main__":
    _serve(sys.argv[1])
