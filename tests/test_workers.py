import os
import signal
import threading
import time

import loopback_dask
import pytest
from distributed import LocalCluster
from twin import config_of

from qrl_qiskit import run


@pytest.fixture
def eager_sharing(monkeypatch):
    monkeypatch.setattr("qrl_qiskit.experiments.blocks.BLOCK", 32)
    monkeypatch.setattr("qrl_qiskit.experiments.blocks.SIMULATED_BLOCK", 32)
    monkeypatch.setattr("qrl_qiskit.experiments.workers.START_UP_SECONDS", 0)
    monkeypatch.setattr("qrl_qiskit.experiments.workers.START_UP_WITH_QISKIT", 0)


@pytest.mark.parametrize("kind", ["exact", "sparse"])
def test_results_do_not_depend_on_the_workers(kind, eager_sharing):
    config = config_of(backend={"kind": kind}, sweep={"learner.beta": [0.1, 0.5]}, stop={"rewards": 2})
    alone, shared = (run(config | {"run": {"workers": workers}}) for workers in (1, 2))
    assert shared.summary == alone.summary
    assert shared.agents.equals(alone.agents)
    assert shared.curve.equals(alone.curve)


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(eager_sharing, tmp_path):
    config = config_of(agents=480, stop={"epochs": 400})
    pages = {"dashboard_address": f"{loopback_dask.HOST}:0", "dashboard": False}
    loopback = {"host": loopback_dask.HOST, "preload": [loopback_dask.__file__], "scheduler_kwargs": pages}
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, **loopback) as cluster:
        victim, blocks_at_the_kill = cluster.workers[0].pid, []

        def kill_after_the_first_block():
            deadline = time.monotonic() + 120
            while not (blocks := list(tmp_path.glob("blocks/*.npz"))) and time.monotonic() < deadline:
                time.sleep(0.005)
            os.kill(victim, signal.SIGKILL)
            blocks_at_the_kill.extend(blocks)

        killer = threading.Thread(target=kill_after_the_first_block)
        killer.start()
        shared = run(config | {"run": {"scheduler": cluster.scheduler_address}}, tmp_path)
        killer.join()
    assert 0 < len(blocks_at_the_kill) < 30
    assert shared.summary == run(config).summary
