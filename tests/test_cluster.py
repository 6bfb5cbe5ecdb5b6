"""Against a real Ray cluster of two nodes, both on loopback."""

import json
import os
import secrets
import shutil
import socket
import tempfile
import time
from dataclasses import replace
from importlib import import_module

import pandas as pd
import pytest

from tracemend import Grid, Settings, TracemendError, compare
from tracemend.samples import SAMPLES

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # the second means loopback
import_module("tracemend.experiments.cluster")  # configures Ray, so it has to be the first to import it

import ray  # noqa: E402
from ray.cluster_utils import Cluster  # noqa: E402

GRID = Grid(("two-sided", "frequency"), repeats=1)


@pytest.fixture(scope="module")
def cluster():
    folder = tempfile.mkdtemp()  # the paths of Ray's sockets must be short
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        patch.setenv("RAY_TMPDIR", folder)
        # With usage reporting off, Ray's dashboard process still looks for a cloud, and reports that it is off.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
        started = Cluster(initialize_head=True, head_node_args={"include_dashboard": False, "_system_config": quick})
        yield started
        started.shutdown()
    shutil.rmtree(folder)


@pytest.fixture
def second_node(cluster):
    """Starts a node with the given resources."""
    yield cluster.add_node
    for node in list(cluster.worker_nodes):
        cluster.remove_node(node, allow_graceful=False)
    # Ray lists a killed node as alive for some seconds more, and the next test would count it.
    with ray.init(cluster.address):
        deadline = time.monotonic() + 60
        while sum(node["Alive"] for node in ray.nodes()) > 1:
            assert time.monotonic() < deadline
            time.sleep(0.1)


def scores(result):
    return result.runs.drop(columns="seconds")


def test_the_command_gives_the_local_results(cluster, second_node, cli):
    second_node()
    words = ["compare", SAMPLES["airport"].path, SAMPLES["hospital"].path, "--methods", "frequency", "--json"]
    here, there = (json.loads(cli(*words, *more)[1]) for more in ([], ["--cluster", cluster.address]))
    tables = [pd.DataFrame(found["results"]).query("metric != 'seconds'") for found in (here, there)]
    assert len(tables[0]) == 10
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_losing_the_node_of_a_running_network_loses_no_result(cluster, second_node, airport):
    node, stages = second_node(num_gpus=1), []  # a GPU in name only, which is enough to draw the network there

    def report(progress):
        stages.append(progress.stage)
        if progress.stage.startswith("1 of 2") and node in cluster.worker_nodes:
            assert ray.available_resources()["GPU"] < 1
            cluster.remove_node(node, allow_graceful=False)

    found = compare(airport, GRID, cluster=cluster.address, report=report)
    assert {"0 of 2 runs done, on 2 nodes", "1 of 2 runs done, on 1 node"} <= set(stages)
    assert not found.failures
    pd.testing.assert_frame_equal(scores(found), scores(compare(airport, GRID)), check_exact=True)


def test_a_run_that_fails_there_is_listed_as_it_is_here(cluster, airport):
    one_case, grid = airport.table[airport.table["Case ID"] == airport.case_ids[0]], replace(GRID, protocol="split")
    failures = compare(one_case, grid, cluster=cluster.address).failures
    assert len(failures) == 2
    assert failures == compare(one_case, grid).failures


def test_a_gpu_that_no_node_has_is_refused(cluster, airport):
    with pytest.raises(TracemendError, match="no node of the cluster has one"):
        compare(airport, replace(GRID, settings=Settings(device="gpu")), cluster=cluster.address)


def test_a_wrong_address_is_refused(airport):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        for address, cause in (
            (f"127.0.0.1:{unanswered.getsockname()[1]}", "refused"),
            ("local", "HOST:PORT"),
            ("", "HOST:PORT"),
        ):
            with pytest.raises(TracemendError, match=cause):
                compare(airport, GRID, cluster=address)
