"""Timing a call or a whole process."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

TRACEMEND = str(Path(sys.executable).with_name("tracemend"))


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def process(*words: object) -> tuple[float, float]:
    """The seconds that a command takes, and its peak memory in GB. On Linux that is at least this process's own."""
    began = time.perf_counter()
    child = subprocess.Popen([str(word) for word in words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This failed: {child.args!r}")
    return time.perf_counter() - began, usage.ru_maxrss / 1e6
