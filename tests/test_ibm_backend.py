"""The `ibm` backend on the real client, against the loopback server, when nothing goes wrong."""

# ruff: noqa: F811 (fixtures are imported)

import json
import logging
import socket
import subprocess
import sys
from pathlib import Path

import loopback
import loopback_guard
import pytest
from loopback import FREE, PAID, TOKEN
from loopback_client import Labeller, backend, clock, measure, request, server, usage  # noqa: F401
from qiskit import QuantumCircuit
from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qrl_qiskit.backends.ibm import cancel_jobs, costs, fetch_target, list_jobs
from qrl_qiskit.compiler.program import Program
from qrl_qiskit.errors import InputError, Paused, QrlError


def test_the_guard_refuses_another_port_here_and_in_subprocesses(server):
    with loopback.Loopback() as other:
        with pytest.raises(loopback_guard.Refused), socket.socket() as probe:
            probe.connect(other.server_address)
        code = f"import socket; socket.create_connection({other.server_address})"
        assert "Refused" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    socket.create_connection(server.server_address).close()


def test_one_job_gives_each_seed_its_own_shot_of_its_own_circuit(server, tmp_path):
    shots = measure(tmp_path)
    assert shots == server.device.shots
    assert [shot[:2] for shot in shots] == ["10"] * 5 + ["01"] + ["11"] * 3
    (job,) = server.jobs.values()
    assert (len(job["program"].items), job["executions"]) == (3, 9)
    assert not job.get("private") and not server.sessions


def test_a_resume_replays_in_any_order_without_the_network(server, tmp_path):
    with backend(tmp_path) as first:
        answer = first.measure(request(0))
    server.requests.clear()
    with backend(tmp_path) as second:
        again = second.measure({round_: seeds[::-1] for round_, seeds in reversed(request(0).items())})
    assert all((again[round_][::-1] == rows).all() for round_, rows in answer.items())
    assert not server.requests


def test_more_agents_pay_only_for_the_new_shots(server, tmp_path):
    measure(tmp_path)
    with backend(tmp_path) as opened:
        opened.measure(request(0, (7, 1, 3)))
    assert [job["executions"] for job in server.jobs.values()] == [9, 2]


def test_the_calibration_is_stored_once(server, tmp_path):
    def worsen(properties):
        for gate in properties["gates"]:
            gate["parameters"][0]["value"] *= 2

    def error(target):
        return target["cx"][0, 1].error

    original = error(FakeManilaV2().target)
    assert error(fetch_target("ibm_manila", None, tmp_path)) == original
    server.edit_properties = worsen
    assert error(fetch_target("ibm_manila", None, tmp_path)) == original
    assert error(fetch_target("ibm_manila", None, None)) == 2 * original
    with pytest.raises(InputError, match="holds a run on ibm_manila"):
        fetch_target("ibm_boston", None, tmp_path)


@pytest.mark.parametrize("text", ["{", "[]", '{"configuration": {}, "properties": {}}'])
def test_a_damaged_calibration_is_named(server, tmp_path, text):
    (tmp_path / "ibm").mkdir()
    (tmp_path / "ibm" / "calibration.json").write_text(text)
    with pytest.raises(QrlError, match=r"calibration\.json is damaged"):
        measure(tmp_path)


def test_usage_and_the_list_of_jobs_match_the_service(server, tmp_path):
    measure(tmp_path, 2)
    used = json.loads(json.dumps(usage(tmp_path)))
    assert (used["jobs"], used["job_ids"], used["shots"], used["duplicates"]) == (2, ["job0", "job1"], 18, [])
    assert used["qpu_seconds"] == pytest.approx(server.charged)
    assert used["estimated_seconds"] == pytest.approx(server.charged, rel=0.01)
    assert used["calibration_date"][:7] == FakeManilaV2().properties().last_update_date.isoformat()[:7]
    jobs = list_jobs(tmp_path)
    assert jobs.status.tolist() == ["DONE"] * 2
    assert jobs.reserved.tolist() == [job["cost"] for job in server.jobs.values()]
    with pytest.raises(InputError, match="holds no IBM jobs"):
        list_jobs(tmp_path / "ibm")


def test_the_token_is_neither_stored_nor_logged(server, tmp_path, caplog, capfd):
    server.fates = [{"status": "Failed", "reason": f"the service quotes {TOKEN}"}]
    caplog.set_level(logging.DEBUG, "qiskit_ibm_runtime")
    caplog.set_level(logging.INFO)
    with pytest.raises(Paused) as failure:
        measure(tmp_path)
    measure(tmp_path)
    files = [path.read_text("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == 2 and caplog.text
    assert all(TOKEN not in text for text in [*files, caplog.text, str(failure.value), *capfd.readouterr()])


def test_twirling_and_decoupling_keep_the_shots_and_spare_idle_qubits(server, tmp_path):
    class Idling:
        def program(self, round_):
            circuit = QuantumCircuit(5)
            circuit.x([0, 1])
            circuit.cx(0, 1)
            for _ in range(3):
                circuit.cx(1, 2)
            return Program(circuit, (), (0, 1, 2))

    with backend(tmp_path, Idling(), twirling=True, dynamical_decoupling=True) as opened:
        answer = opened.measure(request(0))
    assert [row for rows in answer.values() for row in rows.tolist()] == [[1, 0, 0]] * 9
    assert set(server.device.shots) != {"100"}  # the device saw flipped measurements
    (job,) = server.jobs.values()
    assert job["executions"] == 9
    circuit = job["program"].items[0].circuit
    assert {circuit.find_bit(item.qubits[0]).index for item in circuit.get_instructions("x")} <= {0, 1, 2}
    assert circuit.get_instructions("x")  # twirled gates are written with sx, so these are the decoupling's


@pytest.mark.parametrize("gate, qubits", [("cx", (0, 4)), ("h", (0,))])
def test_a_circuit_that_does_not_fit_the_device_is_not_sent(server, tmp_path, gate, qubits):
    class Wrong(Labeller):
        def program(self, round_):
            program = super().program(round_)
            getattr(program.prepare, gate)(*qubits)
            return program

    with pytest.raises(Paused, match=f"needs {gate} on qubits"):
        measure(tmp_path, compiler=Wrong())
    assert not server.jobs


def test_a_coupler_that_died_since_the_run_began_is_not_used(server, tmp_path):
    def kill_couplers(properties):
        for gate in properties["gates"]:
            if gate["gate"] == "cx":
                gate["parameters"][0]["value"] = 1

    measure(tmp_path)
    server.edit_properties = kill_couplers
    with pytest.raises(Paused, match=r"cx on qubits \(2, 3\)"):
        measure(tmp_path, 2)
    assert len(server.jobs) == 1


@pytest.mark.parametrize(
    "limit, value, sizes", [("MAX_EXECUTIONS", 4, [4, 4, 1]), ("max_operations", lambda twirling: 20, [6, 3])]
)
def test_a_request_past_a_jobs_limits_is_split(server, tmp_path, monkeypatch, limit, value, sizes):
    monkeypatch.setattr(costs, limit, value)
    assert measure(tmp_path) == server.device.shots
    assert [job["executions"] for job in server.jobs.values()] == sizes


def test_at_most_five_jobs_a_minute_across_resumes(server, tmp_path, clock):
    measure(tmp_path, 5)
    assert clock.slept < 10
    measure(tmp_path, 6)
    sent = list_jobs(tmp_path).sent
    assert 59 <= (sent[5] - sent[0]).total_seconds() < 70


def test_the_cap_holds_over_resumes_and_the_run_goes_on_when_it_is_raised(server, tmp_path):
    for _ in range(2):
        with pytest.raises(Paused, match="max_qpu_seconds at 10 or more"):
            measure(tmp_path, 3, max_qpu_seconds=9)
        assert len(server.jobs) == 2
    assert measure(tmp_path, 3, max_qpu_seconds=10) == server.device.shots
    assert [job["cost"] for job in server.jobs.values()] == [5] * 3


def test_a_job_counts_at_its_reservation_until_its_accounting_is_final(server, tmp_path):
    server.accounting = False
    with pytest.raises(Paused, match="5 s are held"):
        measure(tmp_path, 2, max_qpu_seconds=9)
    assert (usage(tmp_path)["qpu_seconds"], usage(tmp_path)["reserved_seconds"]) == (0, 5)
    server.accounting = True
    assert measure(tmp_path, 2, max_qpu_seconds=9) == server.device.shots


def test_submit_and_leave(server, tmp_path):
    server.queueing = True
    for _ in range(2):
        with pytest.raises(Paused, match="job0 is queued"):
            measure(tmp_path, wait=False)
    assert list_jobs(tmp_path).status.tolist() == ["QUEUED"]
    server.queueing = False
    assert measure(tmp_path, wait=False) == server.device.shots
    assert len(server.jobs) == 1


def test_cancelling_frees_the_reservation_and_a_resume_sends_the_shots_again(server, tmp_path):
    measure(tmp_path)
    server.queueing = True
    with pytest.raises(Paused):
        measure(tmp_path, 2, wait=False)
    assert cancel_jobs(tmp_path) == ["job1"]
    assert cancel_jobs(tmp_path) == []
    assert list_jobs(tmp_path).status.tolist() == ["DONE", "CANCELLED"]
    assert usage(tmp_path)["reserved_seconds"] == 0
    server.queueing = False
    assert measure(tmp_path, 2) == server.device.shots


def test_a_session_lives_no_longer_than_the_cap_allows_and_is_billed_by_wall_time(server, tmp_path):
    options = {"session": True, "instance": "my-paygo"}
    measure(tmp_path, 2, max_qpu_seconds=20, **options)
    with pytest.raises(Paused, match="max_qpu_seconds = 20"):
        measure(tmp_path, 9, max_qpu_seconds=20, **options)
    first, second = server.sessions.values()
    assert (first["max_ttl"], second["max_ttl"]) == (20, int(20 - first["elapsed_time"]))
    assert not first["accepting_jobs"] and not second["accepting_jobs"]
    assert all(job["session_id"] for job in server.jobs.values())
    assert server.charged < usage(tmp_path)["qpu_seconds"] == first["elapsed_time"] + second["elapsed_time"] <= 20


def test_a_session_on_the_open_plan_names_the_fix(server, tmp_path):
    with pytest.raises(InputError, match="session = false"):
        measure(tmp_path, session=True)
    assert not server.jobs


def test_only_a_free_instance_is_picked_unasked(server, tmp_path, monkeypatch):
    monkeypatch.delenv("QISKIT_IBM_INSTANCE")
    measure(tmp_path / "free")
    del server.instances[FREE]
    with pytest.raises(InputError, match=r"no free instance.*my-paygo \(paygo\)"):
        measure(tmp_path / "paid")
    measure(tmp_path / "paid", instance="my-paygo")
    assert [job["instance"] for job in server.jobs.values()] == [FREE, PAID]


def test_a_pending_job_is_found_after_a_change_of_instance(server, tmp_path):
    server.queueing = True
    with pytest.raises(Paused):
        measure(tmp_path, wait=False)
    server.queueing = False
    assert measure(tmp_path, 2, instance=PAID) == server.device.shots
    assert [job["instance"] for job in server.jobs.values()] == [FREE, PAID]


def test_a_damaged_saved_account_is_named(server, tmp_path, monkeypatch):
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    (Path.home() / ".qiskit").mkdir(exist_ok=True)
    (Path.home() / ".qiskit" / "qiskit-ibm.json").write_text(f'{{"default": {{"token": "{TOKEN}')
    with pytest.raises(InputError, match=r"qiskit-ibm\.json, is damaged") as failure:
        measure(tmp_path)
    assert TOKEN not in str(failure.value)


def test_an_account_of_the_retired_platform_is_named(server, tmp_path, monkeypatch):
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    url = f"http://127.0.0.1:{server.port}/experimental"
    account = {"channel": "ibm_quantum", "token": TOKEN, "url": url, "is_default_account": True}
    (Path.home() / ".qiskit").mkdir(exist_ok=True)
    (Path.home() / ".qiskit" / "qiskit-ibm.json").write_text(json.dumps({"mine": account}))
    with pytest.raises(InputError, match=r"channel.*save_account"):
        measure(tmp_path)


def test_a_key_in_quotes_is_bad_input(server, tmp_path, monkeypatch):
    monkeypatch.setenv("QISKIT_IBM_TOKEN", f'"{TOKEN}"')
    with pytest.raises(InputError, match="quotes") as failure:
        measure(tmp_path)
    assert TOKEN not in str(failure.value)


def test_a_saved_account_serves_as_well_as_the_environment(server, tmp_path, monkeypatch):
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    with pytest.raises(InputError, match="no IBM Quantum account"):
        measure(tmp_path)
    QiskitRuntimeService.save_account(token=TOKEN, url=f"http://127.0.0.1:{server.port}/experimental")
    assert measure(tmp_path) == server.device.shots


@pytest.mark.parametrize("options, words", [({"device": "ibm_bostn"}, "ibm_boston"), ({"instance": "mine"}, "mine")])
def test_a_wrong_name_is_bad_input(server, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        measure(tmp_path, **options)
