import pytest
from hypothesis import settings

import tracemend
from tracemend.cli import run
from tracemend.samples import SAMPLES

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def orders():
    return tracemend.read_log(SAMPLES["orders"].path)


@pytest.fixture(scope="session")
def airport():
    return tracemend.read_log(SAMPLES["airport"].path)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder. Gives its status, its output and its errors."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        status = run([str(word) for word in words])
        return status, *capsys.readouterr()

    return call
