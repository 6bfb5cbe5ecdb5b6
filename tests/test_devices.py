"""The networks on Keras's other back end, and with or without a GPU."""

import json
import os
import subprocess
import sys

import pytest

from helpers import log_of, traces
from tracemend import repair
from tracemend.methods import METHODS, backend

NETWORKS = [name for name, method in METHODS.items() if method.is_network]
LOG = log_of("A_Z", "C_Z", *["ABZ", "CDZ"] * 150)
ON_JAX = """
import sys
sys.modules["tensorflow"] = None
from tracemend.cli import run
for method in sys.argv[1:]:
    run(["repair", "log.csv", "-o", f"{method}.csv", "--method", method, "--window", "1", "--device", "cpu", "--json"])
"""


def test_every_network_learns_on_jax_without_tensorflow(tmp_path):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    environment = os.environ | {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu"}
    output = subprocess.check_output([sys.executable, "-c", ON_JAX, *NETWORKS], cwd=tmp_path, env=environment)
    summaries = [json.loads(line) for line in output.splitlines()]
    assert [(found["method"], found["device"]) for found in summaries] == [(name, "CPU") for name in NETWORKS]
    for name, summary in zip(NETWORKS, summaries, strict=True):
        rows = (tmp_path / f"{name}.csv").read_text().splitlines()
        assert [row[:11] for row in rows if "filled" in row] == ["c0,B,filled", "c1,D,filled"]
        assert summary["expected_accuracy"] > 0.8


@pytest.mark.parametrize("method", NETWORKS)
def test_a_gpu_that_is_asked_for_and_absent_is_named(cli, monkeypatch, tmp_path, method):
    monkeypatch.setattr(backend, "_gpu", lambda: "")
    LOG.to_csv("log.csv", index=False)
    status, _, errors = cli("repair", "log.csv", "-o", "out.csv", "--method", method, "--device", "gpu")
    assert status == 1
    assert "A GPU was asked for" in errors
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(("device", "named", "steps"), [("gpu", "GPU (in name only)", 32), ("cpu", "CPU", 8)])
def test_the_chosen_device_sizes_the_calls_of_every_thread(monkeypatch, device, named, steps):
    from tracemend.methods.learner import Learner

    seen, train = set(), Learner.train
    monkeypatch.setattr(backend, "_gpu", lambda: "in name only")
    monkeypatch.setattr(Learner, "train", lambda *given: seen.add(len(given[4])) or train(*given))
    result = repair(LOG, device=device)
    assert (result.summary()["device"], max(seen)) == (named, steps)
    assert [traces(result.log)[case][1] for case in ("c0", "c1")] == ["B", "D"]


def test_a_comparison_without_its_gpu_stops_before_any_run(cli, monkeypatch):
    monkeypatch.setattr(backend, "_gpu", lambda: "")
    LOG.to_csv("log.csv", index=False)
    status, output, errors = cli("compare", "log.csv", "--device", "gpu")
    assert (status, output, errors.count("A GPU was asked for")) == (1, "", 1)


def test_a_method_that_has_no_use_for_a_gpu_says_so():
    assert "runs on the CPU" in repair(LOG, "frequency", device="gpu").suggestions.notes[0]
