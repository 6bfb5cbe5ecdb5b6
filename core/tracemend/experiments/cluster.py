"""Sending the runs of a comparison to a Ray cluster. Ray places them, and repeats those whose worker is lost."""

import logging
import os
import socket
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from tracemend.errors import SettingsError, TracemendError
from tracemend.experiments.trials import Outcome, Trial, attempt
from tracemend.logs.event_log import EventLog
from tracemend.progress import Progress, Report

# Under `uv run`, Ray would upload the working directory, with any logs in it, and reinstall the project on each node.
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")

try:
    import ray
except ImportError as error:
    raise SettingsError("Running on a cluster needs Ray. Install Tracemend with its cluster extra.") from error

_RETRIES = 5
_CORES, _GPU_SHARE = 2, 0.25
"""What a network keeps busy."""


def run_on_cluster(address: str, runs: Sequence[tuple[EventLog, Trial]], report: Report) -> list[Outcome]:
    report(Progress("Joining the cluster", 0))
    with _joined(address):
        nodes = _nodes()
        if any(trial.needs_gpu for _, trial in runs) and not _most(nodes, "GPU"):
            raise SettingsError("A GPU was asked for, but no node of the cluster has one.")
        stored = {log: ray.put(log.detached()) for log in {log for log, _ in runs}}
        outcomes: dict[int, Outcome] = {}
        pending: dict[Any, tuple[int, dict[str, float]]] = {}

        def submit(at: int) -> None:
            log, trial = runs[at]
            needs = _needs(trial, nodes)
            task = ray.remote(num_cpus=needs["CPU"], num_gpus=needs["GPU"], max_retries=_RETRIES)(attempt)
            pending[task.remote(stored[log], trial)] = at, needs

        for at in range(len(runs)):
            submit(at)
        while pending:
            stage = f"{len(outcomes)} of {len(runs)} runs done, on {len(nodes)} node{'s' * (len(nodes) > 1)}"
            report(Progress(stage, len(outcomes) / len(runs)))
            for ended in ray.wait(list(pending), timeout=1)[0]:
                outcomes[pending.pop(ended)[0]] = _outcome(ended)
            # Ray would let a run wait for good, once the last node that fits it is gone.
            nodes = _nodes()
            for task, (at, needs) in list(pending.items()):
                if not _fits(needs, nodes) and needs != _needs(runs[at][1], nodes):
                    ray.cancel(task)
                    del pending[task]
                    submit(at)
        return [outcomes[at] for at in range(len(runs))]


def _joined(address: str) -> Any:
    try:
        if address != "auto":  # Ray itself goes on trying a wrong address for minutes
            place = urlsplit(address if "://" in address else f"//{address}")
            if not place.hostname or not place.port:
                raise ValueError("an address is HOST:PORT, ray://HOST:PORT or auto")
            socket.create_connection((place.hostname, place.port), timeout=10).close()
        return ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:
        raise SettingsError(f"Can't join a Ray cluster at {address!r}: {str(error).rstrip('.')}.") from error


def _nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _most(nodes: list[dict[str, float]], resource: str) -> float:
    return max((node.get(resource, 0) for node in nodes), default=0)


def _fits(needs: dict[str, float], nodes: list[dict[str, float]]) -> bool:
    return any(all(node.get(name, 0) >= amount for name, amount in needs.items()) for node in nodes)


def _needs(trial: Trial, nodes: list[dict[str, float]]) -> dict[str, float]:
    if not trial.trains_network:
        return {"CPU": 1, "GPU": 0}
    with_gpu = [node for node in nodes if node.get("GPU") and node.get("CPU") and trial.settings.device != "cpu"]
    return {"CPU": max(1, min(_CORES, _most(with_gpu or nodes, "CPU"))), "GPU": _GPU_SHARE if with_gpu else 0}


def _outcome(task: Any) -> Outcome:
    try:
        return ray.get(task)
    except ray.exceptions.RayError as error:
        return TracemendError(f"The cluster could not run it: {str(error).strip().splitlines()[-1]}")
