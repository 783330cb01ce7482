"""Whole experiments on the `ibm` backend, against the loopback server."""

# ruff: noqa: F811 (fixtures are imported)

import json
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from loopback import TOKEN
from loopback_client import clock, server  # noqa: F401

from qrl_qiskit import Config, Paused, Results, example, plan, run
from qrl_qiskit.backends.ibm import fetch_target
from qrl_qiskit.cli import main
from qrl_qiskit.experiments import circuits, forecast, noisy_success
from qrl_qiskit.experiments.task import Task

SMALL = {
    "agents": 6,
    "arms": ["hybrid"],
    "environment.layers": 3,
    "environment.reward_exponent": 0,
    "search.schedule": "bbht",
    "search.k_max": 2,
    "stop.rewards": 2,
    "backend.device": "ibm_manila",
}
SETTINGS = [f"--set={key}={json.dumps(value)}" for key, value in SMALL.items()]


@pytest.fixture(autouse=True)
def plans_by_formula(monkeypatch):
    monkeypatch.setattr(noisy_success, "MOST_WORK", 0)


def test_100_agents_learn_the_8_layer_tree_in_15_jobs_and_a_minute(server, tmp_path, monkeypatch):
    server.device.error = 0.004  # about what Boston's gates and idle time add up to
    config = Config.load(example("ibm"), {"run.workers": 1})
    compiler = circuits.compiler_for(Task(config), fetch_target("ibm_boston"))
    for module in (circuits, forecast):  # one search for a layout serves the plan and the run
        monkeypatch.setattr(module, "compiler_for", lambda task, target: compiler)
    expected = plan(config).devices.iloc[0]
    assert "POST /jobs" not in server.requests
    summary = run(config, tmp_path).summary
    hybrid, usage = summary["arms"]["hybrid"], summary["ibm"]
    assert (hybrid["agents"], hybrid["unfinished"]) == (100, 0)
    assert hybrid["speed_up"]["epochs"]["ratio"] > 2
    assert usage["jobs"] == len(server.jobs) <= 15
    assert usage["qpu_seconds"] == pytest.approx(server.charged)
    assert max(server.charged, usage["estimated_seconds"]) <= 60
    assert expected.jobs == pytest.approx(len(server.jobs), rel=0.35)
    assert expected.qpu_seconds == pytest.approx(server.charged, rel=0.35)


def test_a_run_in_many_sittings_ends_as_an_unbroken_one(server, tmp_path):
    config = Config.load(example("ibm"), SMALL)
    unbroken = run(config, tmp_path / "unbroken")
    jobs = len(server.jobs)
    server.reset()
    with pytest.raises(Paused, match="max_qpu_seconds = 6"):
        run(config.with_values({"backend.max_qpu_seconds": 6}), tmp_path / "broken")
    so_far = Results(tmp_path / "broken").summary["arms"]["hybrid"]
    assert so_far["unfinished"] and so_far["rewards"]["mean"] > 0
    with pytest.raises(Paused, match="is queued"):
        run(config.with_values({"backend.wait": False}), tmp_path / "broken")
    assert run(config, tmp_path / "broken").rounds.equals(unbroken.rounds)
    assert len(server.jobs) == jobs
    topped_up = run(config.with_values({"agents": 8}), tmp_path / "broken").rounds
    assert topped_up[topped_up["agent"] < 6].equals(unbroken.rounds)


def test_a_real_devices_calibration_serves_a_simulation_and_sends_no_job(server, tmp_path):
    def misread_half(properties):
        for value in (value for qubit in properties["qubits"] for value in qubit):
            if value["name"] in ("readout_error", "prob_meas0_prep1", "prob_meas1_prep0"):
                value["value"] = 0.5

    server.edit_properties = misread_half
    changes = {"agents": 30, "backend.kind": "aer", "search.k_max": 1, "run.workers": 1}
    rounds = run(Config.load(example("ibm"), SMALL | changes), tmp_path).rounds.query("k == 1")
    assert (rounds["reward"] > 0).mean() < 0.25 < 0.75 < rounds["ideal"].mean()
    assert "POST /jobs" not in server.requests


def test_the_commands_submit_show_and_cancel(server, tmp_path):
    server.queueing = True
    command = ["-m", "qrl_qiskit", "run", example("ibm"), "--out", tmp_path, *SETTINGS, "--set=backend.wait=false"]
    left = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert left.returncode == 1
    assert "job0 is queued" in left.stderr
    assert not any(word in left.stdout + left.stderr for word in ("Traceback", "Warning", "WARNING", TOKEN))
    assert not any(TOKEN.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert "QUEUED" in CliRunner().invoke(main, ["jobs", str(tmp_path)]).output
    assert "CANCELLED" in CliRunner().invoke(main, ["jobs", str(tmp_path), "--cancel"]).output
    assert server.jobs["job0"]["state"]["status"] == "Cancelled"


def test_the_manuals_commands_and_query(server, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[1] / "docs" / "ibm.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for line in re.findall(r"^qrl (.*)", manual, re.MULTILINE):
        words = shlex.split(line.replace("boston", "manila").replace("fez", "lima"), comments=True)
        result = CliRunner().invoke(main, words + SETTINGS * (words[0] in ("run", "plan")))
        assert result.exit_code == 0, (line, result.output)
    (query,) = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    with closing(sqlite3.connect(tmp_path / "runs/ibm/ibm/ledger.sqlite")) as ledger:
        assert [row[-1] for row in ledger.execute(query)] == server.device.shots
