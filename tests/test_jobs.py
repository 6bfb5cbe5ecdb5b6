import os
import time
from functools import partial
from pathlib import Path

import pytest

from tracemend.errors import Cancelled, SettingsError
from tracemend.jobs.pool import Pool
from tracemend.progress import Progress


def stamp(report, size=0):
    print("noise on standard output")
    return os.getpid(), time.monotonic_ns(), bytes(size)


def wait_for(path, report, polite=True):
    report(Progress("Waiting", 0.5, loss=1.0))
    while not path.exists():
        time.sleep(0.01)
        if polite:
            report(Progress("Waiting", 0.5))
    return "released"


def refuse(report):
    raise SettingsError("No.")


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    pool = Pool(cache_bytes=10_000)
    yield pool
    pool.close()


def ended(job):
    assert job.finished.wait(60)
    return job


def running(job):
    while job.progress.stage != "Waiting":
        assert not job.finished.wait(0.01)
    return job


def test_the_same_request_runs_once_and_the_worker_stays_warm(pool):
    first, again, other = (ended(pool.submit(key, stamp, "me")).result for key in "aab")
    assert first == again != other
    assert first[0] == other[0] != os.getpid()


def test_the_cache_is_bounded(pool):
    first, _, again = (ended(pool.submit(key, partial(stamp, size=6_000), "me")).result for key in "aba")
    assert first != again


def test_cancelling_stops_a_job_and_keeps_the_worker(pool, tmp_path):
    worker = ended(pool.submit("before", stamp, "me")).result[0]
    job = running(pool.submit("long", partial(wait_for, tmp_path / "never"), "me"))
    queued = pool.submit("queued", stamp, "me")
    assert pool.place(queued) == 1
    assert job.losses[0][:2] == (0.5, 1.0)
    for each in (queued, job):
        pool.cancel(each, "me")
        assert isinstance(ended(each).error, Cancelled)
    assert ended(pool.submit("queued", stamp, "me")).result[0] == worker


def test_a_job_that_will_not_stop_is_ended(pool, tmp_path):
    job = running(pool.submit("long", partial(wait_for, tmp_path / "never", polite=False), "me"))
    pool.cancel(job, "me")
    assert isinstance(ended(job).error, Cancelled)
    assert ended(pool.submit("next", stamp, "me")).result


def test_one_users_cancel_does_not_stop_anothers_job(pool, tmp_path):
    mine, yours = (pool.submit("shared", partial(wait_for, tmp_path / "go"), owner) for owner in ("me", "you"))
    pool.cancel(running(mine), "me")
    assert not yours.finished.wait(0.3)
    (tmp_path / "go").touch()
    assert ended(yours).result == "released"


def test_a_killed_worker_fails_only_its_own_job(pool, tmp_path):
    job = running(pool.submit("long", partial(wait_for, tmp_path / "never"), "me"))
    following = pool.submit("next", stamp, "you")
    pool.workers[0].process.kill()
    assert "worker process ended" in str(ended(job).error)
    assert ended(following).result


def test_an_error_reaches_the_caller_and_is_not_cached(pool):
    assert str(ended(pool.submit("a", refuse, "me")).error) == "No."
    assert ended(pool.submit("a", stamp, "me")).result


def test_owners_take_turns(pool, tmp_path):
    running(pool.submit("long", partial(wait_for, tmp_path / "go"), "me"))
    jobs = [pool.submit(key, stamp, owner) for key, owner in enumerate(["me", "me", "you"])]
    (tmp_path / "go").touch()
    first, second, yours = (ended(job).result[1] for job in jobs)
    assert first < second > yours


def test_a_worker_that_has_grown_too_large_is_replaced(pool, monkeypatch):
    monkeypatch.setattr("tracemend.jobs.pool.WORKER_BYTES", 1)
    first, second = (ended(pool.submit(key, stamp, "me")).result[0] for key in "ab")
    assert first != second


def test_work_that_cannot_be_sent_fails_alone(pool):
    assert "could not be handed" in str(ended(pool.submit("a", lambda report: None, "me")).error)
    assert ended(pool.submit("b", stamp, "me")).result
