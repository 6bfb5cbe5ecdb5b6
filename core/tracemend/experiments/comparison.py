"""Running a grid of trials on some logs, and summing it up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tracemend.experiments.trials import Grid, Outcome, Trial, attempt
from tracemend.logs.files import LogLike, read_log
from tracemend.progress import Report, ignore, part_of

_KEYS = ["log", "method", "rate"]


@dataclass(frozen=True, eq=False)
class Comparison:
    runs: pd.DataFrame
    """A row per run: `log`, `method`, `rate`, `seed`, `error`, and a column per metric."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, outcomes: Iterable[tuple[str, Trial, Outcome]], notes: Iterable[str] = ()) -> Comparison:
        rows = [
            {
                "log": name,
                "method": trial.settings.method,
                "rate": trial.masking.nominal_rate,
                "seed": trial.masking.seed,
            }
            | (
                {"error": str(outcome) or "It was stopped."}
                if isinstance(outcome, Exception)
                else {"error": "", **outcome}
            )
            for name, trial, outcome in outcomes
        ]
        return cls(pd.DataFrame(rows, columns=None if rows else [*_KEYS, "seed", "error"]), tuple(notes))

    @property
    def table(self) -> pd.DataFrame:
        """A row per log, method, rate and metric: its `mean`, its standard deviation as `spread`, and its `runs`."""
        values = (
            self.runs.drop(columns=["seed", "error"]).melt(_KEYS, var_name="metric").dropna().astype({"value": float})
        )
        table = values.groupby([*_KEYS, "metric"], sort=False)["value"].agg(mean="mean", spread="std", runs="size")
        return table.reset_index().sort_values(["log", "rate", "method"], kind="stable", ignore_index=True)

    @property
    def failures(self) -> list[str]:
        failed = self.runs[self.runs["error"] != ""].itertuples()
        return [f"{run.method} failed on {run.log} at {run.rate:.0%}, seed {run.seed}: {run.error}" for run in failed]

    def summary(self) -> dict[str, Any]:
        table = self.table.astype(object)
        return {
            "results": table.where(table.notna(), None).to_dict("records"),
            "notes": self.notes,
            "failures": self.failures,
        }


def compare(
    logs: LogLike | Sequence[LogLike] | Mapping[str, LogLike],
    grid: Grid | None = None,
    *,
    cluster: str | None = None,
    report: Report = ignore,
) -> Comparison:
    """Damage clean logs and have each method repair them. A run that fails is recorded, and the others go on.

    The runs are made here, one after another, unless `cluster` is the address of a Ray cluster.
    """
    if not isinstance(logs, Mapping):
        listed = logs if isinstance(logs, list | tuple) else [logs]
        logs = {
            str(log) if isinstance(log, str) or hasattr(log, "__fspath__") else f"log {at + 1}": log
            for at, log in enumerate(listed)
        }
    names, runs, notes = [], [], []
    for name, given in logs.items():
        log = read_log(given)
        trials, found = (grid or Grid()).trials(log)
        names += [name] * len(trials)
        runs += [(log, trial) for trial in trials]
        notes += [f"{name}: {note}" for note in found]

    if cluster is None:
        if any(trial.needs_gpu for _, trial in runs):
            from tracemend.methods.backend import require_device  # imports TensorFlow

            require_device("gpu")
        outcomes = [attempt(*run, part_of(report, at / len(runs), (at + 1) / len(runs))) for at, run in enumerate(runs)]
    else:
        from tracemend.experiments.cluster import run_on_cluster  # Ray is optional

        outcomes = run_on_cluster(cluster, runs, report)
    return Comparison.of(zip(names, (trial for _, trial in runs), outcomes, strict=True), notes)
