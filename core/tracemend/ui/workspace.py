"""One visitor's log and what they have done with it. Pages call this, and hold no logic themselves."""

import threading
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

from cachetools import cached

from tracemend.damage import Damage, Masking, damage_log
from tracemend.edits import merge_activities
from tracemend.errors import LogError
from tracemend.experiments.comparison import Comparison
from tracemend.experiments.trials import Grid, Trial, run_trial
from tracemend.jobs.pool import Job, Pool
from tracemend.logs.columns import Columns, guess_columns
from tracemend.logs.event_log import EventLog
from tracemend.logs.files import own_suffix, read_log, read_source
from tracemend.logs.quality import Quality, inspect_log
from tracemend.logs.source import Source
from tracemend.methods import find_method
from tracemend.models.assessment import assess
from tracemend.review.commands import repeat_commands
from tracemend.review.decisions import SavedReview
from tracemend.samples import SAMPLES
from tracemend.settings import Mining, Settings
from tracemend.suggestions import suggest
from tracemend.ui.run import Run

ABANDONED_SECONDS = 120
DECISIONS_FILE = "decisions.json"
_DEMO = Masking(0.3)
PAGE_MINING = Mining("inductive")
"""Its models are always sound, so a first look always has scores."""


@cached({}, condition=threading.Condition())
def _sample(name: str) -> EventLog:
    """Read once for everyone, even if all ask at once: a log is never changed in place."""
    return read_log(SAMPLES[name].path)


@cached({}, condition=threading.Condition())
def _demo_damage() -> Damage:
    return damage_log(_sample("orders"), _DEMO)


class Pools(NamedTuple):
    training: Pool
    models: Pool

    def close(self) -> None:
        for pool in self:
            pool.close()


@dataclass(eq=False)
class Workspace:
    pools: Pools
    name: str = ""
    version: int = 0
    """Rises whenever the log changes, so that widgets that list its contents start afresh."""
    source: Source | None = None
    guessed: Columns = field(default_factory=Columns)
    columns: Columns = field(default_factory=Columns)
    opened: EventLog | None = None
    merges: dict[str, str] = field(default_factory=dict)
    log: EventLog | None = None
    """The opened log with its merges."""
    problem: str = ""
    """Why there is no log."""
    trusted: tuple[str, EventLog] | None = None
    run: Run | None = None
    mining: Mining = PAGE_MINING
    trials: list[tuple[Trial, Job]] = field(default_factory=list)
    trial_notes: list[str] = field(default_factory=list)
    widgets: dict[Any, Any] = field(default_factory=dict)
    _quality: Quality | None = None
    _waited_for: dict[str, tuple[Pool, list[Job]]] = field(default_factory=dict)
    _tabs: int = 0
    _countdown: threading.Timer | None = None

    def arrive(self) -> None:
        self._tabs += 1
        if self._countdown:
            self._countdown.cancel()

    def leave(self) -> None:
        """When the last tab has been gone for longer than a refresh takes, unfinished work is stopped."""
        self._tabs -= 1
        if not self._tabs:
            self._countdown = threading.Timer(ABANDONED_SECONDS, self._abandon)
            self._countdown.daemon = True
            self._countdown.start()

    def _abandon(self) -> None:
        self.stop_comparing()
        if self.run and not self.run.job.finished.is_set():
            self.cancel()
        for purpose, (pool, _) in list(self._waited_for.items()):
            if purpose != "repair":
                self.wait_for(purpose, pool, {})

    @property
    def size(self) -> int:
        """Roughly the bytes held. Beside a table there are its arrays, and its damaged and repaired copies."""
        sources = [source for source in (self.source, self.trusted and self.trusted[1].source) if source]
        return 1024**2 + sum(3 * source.size for source in sources) + (self.run.job.size if self.run else 0)

    @property
    def stem(self) -> str:
        return PurePath(self.name.removesuffix(".gz")).stem

    @property
    def quality(self) -> Quality:
        assert self.log is not None
        self._quality = self._quality or inspect_log(self.log)
        return self._quality

    def open(self, name: str, data: bytes) -> None:
        """Read a file. One that can't be read raises `LogError`, and leaves the work so far as it is."""
        self.source = read_source(data)
        self.name, self.trusted, self.guessed = name, None, guess_columns(self.source.table, Columns())
        self.read_as(self.guessed)

    def open_sample(self, name: str) -> None:
        log = _sample(name)
        self.name, self.source, self.trusted, self.problem = SAMPLES[name].path.name, log.source, None, ""
        self.guessed = self.columns = log.columns
        self.opened = log
        self.merge({})

    def read_as(self, columns: Columns) -> None:
        assert self.source
        self.columns, self.opened, self.problem = columns, None, ""
        try:
            self.opened = EventLog.of(self.source, columns)
        except LogError as error:
            self.problem = str(error)
        self.merge({})

    def merge(self, merges: dict[str, str]) -> None:
        """Use these merges in place of the earlier ones. What was worked out from the log no longer holds."""
        self.log = None if self.opened is None else merge_activities(self.opened, merges)
        self.merges, self.version, self._quality = merges, self.version + 1, None
        self.run = None
        self.cancel()
        self.stop_comparing()
        self.trials = []

    def wait_for(self, purpose: str, pool: Pool, requests: dict[Any, Any]) -> list[Job]:
        """Submit work by key, and stop waiting for whatever else was asked for this purpose."""
        owner, (_, earlier) = (id(self), purpose), self._waited_for.get(purpose, (pool, []))
        # A job that is already held is kept even if it failed, or a page would start it again on every rerun.
        held = {job.key: job for job in earlier}
        jobs = [held.get(key) or pool.submit(key, work, owner) for key, work in requests.items()]
        for job in set(earlier) - set(jobs):
            pool.cancel(job, owner)
        self._waited_for[purpose] = pool, jobs
        return jobs

    def suggest(self, purpose: str, log: EventLog, settings: Settings, trusted: EventLog | None = None) -> Job:
        find_method(settings)
        work = partial(suggest, log.detached(), settings, trusted and trusted.detached())
        return self.wait_for(
            purpose, self.pools.training, {(log.fingerprint, settings, trusted and trusted.fingerprint): work}
        )[0]

    def start(self, settings: Settings, masking: Masking | None, damage: Damage | None = None) -> None:
        """Ask for a repair. Asking for the current one again keeps its review."""
        assert self.log is not None
        damage = damage or (damage_log(self.log, masking) if masking else None)
        log = damage.log if damage else self.log
        if self.run and self.run.job.error:
            self.cancel()
        job = self.suggest("repair", log, settings, self.trusted and self.trusted[1])
        if not self.run or self.run.job is not job:
            earlier = self.run and (self.run if self.run.repair else self.run.earlier)
            self.run = Run(log, damage, masking, settings, self.trusted and self.trusted[0], job, earlier)

    def start_demo(self) -> None:
        self.open_sample("orders")
        self.start(Settings(), _DEMO, _demo_damage())

    def resume(self, content: bytes) -> None:
        """Repeat the run behind a saved review, and apply its decisions once that is done."""
        assert self.opened is not None
        saved = SavedReview.from_json(content)
        saved.require_log(self.opened, saved.opened_log)
        if saved.merges != self.merges:
            self.merge(saved.merges)
        self.start(saved.settings, saved.masking)
        assert self.run
        self.run.restore(saved)

    def cancel(self) -> None:
        """Give up a repair that is under way or has failed. The one before it comes back with its review."""
        if self.run and self.run.repair:
            return
        self.wait_for("repair", self.pools.training, {})
        self.wait_for("models", self.pools.models, {})
        self.run = self.run and self.run.earlier

    def models(self) -> dict[str, Job]:
        """The model of each version of the log, following the decisions so far."""
        assert self.run
        reference, versions = self.run.reference, self.run.versions
        keys = {name: (traces.fingerprint, self.run.reference_key, self.mining) for name, traces in versions.items()}
        requests = {keys[name]: partial(assess, traces, reference, self.mining) for name, traces in versions.items()}
        jobs = dict(zip(requests, self.wait_for("models", self.pools.models, requests), strict=True))
        return {name: jobs[key] for name, key in keys.items()}

    def compare(self, grid: Grid) -> None:
        assert self.log is not None
        (trials, self.trial_notes), log = grid.trials(self.log), self.log.detached()
        self.stop_comparing()
        requests = {(self.log.fingerprint, trial): partial(run_trial, log, trial) for trial in trials}
        self.trials = list(zip(trials, self.wait_for("compare", self.pools.training, requests), strict=True))

    def stop_comparing(self) -> None:
        """The runs that have ended are kept."""
        self.trials = [(trial, job) for trial, job in self.trials if job.finished.is_set()]
        self.wait_for("compare", self.pools.training, {})

    @property
    def comparison(self) -> Comparison:
        ended = ((self.name, trial, job.error or job.result) for trial, job in self.trials if job.finished.is_set())
        return Comparison.of(ended, self.trial_notes)

    def saved_review(self) -> SavedReview:
        assert self.run and self.run.repair and self.opened is not None
        return SavedReview.of(self.run.repair, self.opened, self.merges, self.run.masking)

    def commands(self) -> str:
        assert self.run and self.run.repair
        run, repair = self.run, self.run.repair
        extra = {
            "min-confidence": repair.min_confidence,
            "train-on": run.trusted,
            "decisions": DECISIONS_FILE if repair.decisions else None,
        }
        columns = (self.columns, self.guessed if self.columns == self.guessed else Columns())
        return repeat_commands(self.name, own_suffix(run.log), columns, self.merges, run.masking, run.settings, extra)
