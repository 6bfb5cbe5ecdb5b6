"""Small networks keep one core busy but not two, so several jobs run side by side."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from tracemend.errors import Cancelled
from tracemend.methods.backend import on_this_device


def together[Result](jobs: Sequence[Callable[[Callable[[], None]], Result]], threads: int) -> list[Result]:
    """Run jobs on threads. Each is given a check to call often, which ends it once another job has failed."""
    failures: list[BaseException] = []
    stopped = threading.Event()

    def check() -> None:
        if stopped.is_set():
            raise Cancelled

    def run(job: Callable[[Callable[[], None]], Result]) -> Result:
        try:
            check()
            return job(check)
        except BaseException as error:
            failures.append(error)
            stopped.set()
            raise

    with ThreadPoolExecutor(threads) as pool:
        try:
            return list(pool.map(on_this_device(run), jobs))
        except Cancelled:
            raise failures[0] from None
        finally:
            stopped.set()
