"""Run folders of each released format open whole. Those in data/ are kept as written, less their pictures."""

# ruff: noqa: F811 (fixtures are imported)

import shutil
from pathlib import Path

import numpy as np
import pytest
from loopback_client import clock, server  # noqa: F401

from qrl_qiskit import Results, report, run
from qrl_qiskit.backends.ibm import list_jobs


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "data/format-1", tmp_path / "stored")


def test_a_noisy_sweep_of_format_1_opens(stored):
    results = Results(stored / "sweep")
    assert results.table["epochs"].tolist() == [7, 10.5, 8.25, 19.25]
    assert results.agents["epochs"].tolist()[-4:] == [2, 36, 29, 10]
    assert results.curve["epoch"].max() >= 36
    assert [config.learner.beta for config in results.configs] == [0.1, 0.3]
    assert results.rounds[["k", "actions"]].to_numpy().tolist()[:3] == [[1, "1,2"], [0, "2,3"], [1, "1,2"]]
    np.testing.assert_allclose(results.policy().probabilities[0], np.exp([0, 0.4, 0, 0]) / (3 + np.exp(0.4)))
    assert len(results.circuit_costs()) == 2


def test_a_device_run_of_format_1_opens(stored, server):
    assert list_jobs(stored / "ibm")[["job", "shots"]].to_numpy().tolist() == [["job0", 96], ["job1", 64]]
    report([stored / "sweep", stored / "ibm"], stored / "report.html")
    assert "ibm_manila" in (stored / "report.html").read_text(encoding="utf-8")


def test_its_command_finds_nothing_left_to_do(stored, server):
    before = Results(stored / "ibm")
    agents = before.agents
    assert run(before.configs[0], stored / "ibm").agents.equals(agents)
    assert not server.jobs
