"""No fault may lose a finished shot, use one twice, or make us send an accepted job again.

`measure(...) == server.device.shots` holds all three: the agents got exactly the shots that the device took, in order.
"""

# ruff: noqa: F811 (fixtures are imported)

import itertools
import shutil
import signal
import subprocess
import sys
import traceback
from contextlib import nullcontext

import loopback_killer
import pytest
from loopback import PAID, TOKEN, Fault
from loopback_client import clock, measure, server, usage  # noqa: F401

from qrl_qiskit.backends.ibm import cancel_jobs, fetch_target, ledger, list_jobs, sender
from qrl_qiskit.errors import InputError, Paused, QrlError

pytestmark = pytest.mark.filterwarnings("error")


def statuses(server):
    return [job["state"]["status"] for job in server.jobs.values()]


@pytest.mark.skipif(sys.platform != "linux", reason="forks a process that has loaded Qiskit")
def test_kill_9_at_every_point(server, tmp_path, monkeypatch, clock):
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", PAID)
    fetch_target("ibm_manila", None, tmp_path / "fresh")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, loopback_killer.__file__], **pipes) as killer:
        for mode in ("job", "504", "session"):
            for point in itertools.count():
                server.reset()
                clock.slept = 0
                if mode == "504":
                    server.faults, server.copies = [Fault("POST /jobs", 504, accepted=True)], 2
                folder = shutil.copytree(tmp_path / "fresh", tmp_path / f"{mode}{point}")
                print(point, mode, folder, file=killer.stdin, flush=True)
                code = int(killer.stdout.readline())
                shots, taken = measure(folder, session=mode == "session"), server.device.shots
                assert len(server.jobs) == 1 + (mode == "504"), (mode, point)
                assert shots in (taken[:9], taken[9:]), (mode, point)  # a duplicate may run while we are dead
                assert set(statuses(server)) <= {"Completed", "Cancelled"}, (mode, point)
                if (used := usage(folder))["reserved_seconds"]:  # for a job that was recorded and never posted
                    clock.sleep(600)
                    list_jobs(folder)
                    used = usage(folder)
                assert len(used["duplicates"]) == (mode == "504"), (mode, point)
                billed = sum(session["elapsed_time"] for session in server.sessions.values()) or server.charged
                assert (used["qpu_seconds"], used["reserved_seconds"]) == (billed, 0), (mode, point)
                if code == 0:
                    break
                assert code == -signal.SIGKILL
            assert point >= 8


def test_ctrl_c_in_the_queue_leaves_the_job_to_be_picked_up(server, tmp_path, clock):
    def interrupt():
        if clock.slept > 700:
            raise KeyboardInterrupt

    server.queueing, clock.on_sleep = True, interrupt
    with pytest.raises(KeyboardInterrupt):
        measure(tmp_path)
    server.queueing, clock.on_sleep = False, lambda: None
    assert measure(tmp_path) == server.device.shots
    assert statuses(server) == ["Completed"]


@pytest.mark.parametrize("options", [{}, {"session": True, "instance": PAID}])
def test_a_504_after_acceptance_makes_no_copy_that_could_pass_the_cap(server, tmp_path, options):
    server.faults = [Fault("POST /jobs", 504, accepted=True, times=10**6)]
    assert measure(tmp_path, max_qpu_seconds=5, **options) == server.device.shots
    assert server.requests.count("POST /jobs") == 1


@pytest.mark.parametrize("times", [1, 6])  # after six the client gives up, with six jobs made
def test_duplicates_that_the_client_posts_are_cancelled_and_reported(server, tmp_path, monkeypatch, capsys, times):
    monkeypatch.setattr(sender, "posting_once", nullcontext)
    server.faults = [Fault("POST /jobs", 504, accepted=True, times=times)]
    assert measure(tmp_path) == server.device.shots
    extras = min(times, 5)
    assert sorted(statuses(server)) == ["Cancelled"] * extras + ["Completed"]
    assert len(usage(tmp_path)["duplicates"]) == list_jobs(tmp_path).duplicate.sum() == extras
    assert capsys.readouterr().err.count("is a duplicate") == extras


def test_a_duplicate_that_ran_is_charged_to_the_cap(server, tmp_path):
    server.faults, server.copies = [Fault("GET /jobs", 503, times=10**6)], 2
    with pytest.raises(Paused, match="unavailable"):
        measure(tmp_path)
    server.faults = []
    for job in server.jobs.values():
        server.finish(job)
    with pytest.raises(Paused, match=r"4\.0 s are spent"):
        measure(tmp_path, 2, max_qpu_seconds=8)
    assert measure(tmp_path) in (server.device.shots[:9], server.device.shots[9:])
    assert usage(tmp_path)["qpu_seconds"] == server.charged
    assert len(usage(tmp_path)["duplicates"]) == 1


@pytest.mark.parametrize(
    "fault",
    [
        Fault("POST /jobs", None, accepted=True),
        Fault("POST /jobs", None),
        Fault("POST /jobs", 200, accepted=True),  # a reply that names no job
        Fault("POST /jobs", 429, times=3),
        Fault("POST /jobs", 503, times=2),
        Fault("GET /jobs", 429, times=2),
        Fault("GET /jobs", 200),
        Fault(r"GET /jobs/\w+", None, times=8),
        Fault(r"GET /jobs/\w+/results", None, accepted=True, times=8),
        Fault(r"GET /jobs/\w+/results", 200),  # a reply that is no result
        Fault(r"GET /jobs/\w+/metrics", 500, times=8),
        Fault("GET /backends", 500, times=20),
        Fault(r"GET /backends/\w+/configuration", 500, times=12),
        Fault("POST /search.*", None),
    ],
    ids=str,
)
def test_passing_faults_end_in_recovery(server, tmp_path, clock, fault):
    server.faults = [fault]
    assert measure(tmp_path, 2) == server.device.shots
    assert fault.times == 0
    assert statuses(server) == ["Completed"] * 2
    clock.sleep(600)
    assert list_jobs(tmp_path).status.tolist() == ["DONE"] * 2
    assert (usage(tmp_path)["qpu_seconds"], usage(tmp_path)["reserved_seconds"]) == (server.charged, 0)


@pytest.mark.parametrize("hidden", [3, 5])  # after five look-ups we give the job up, and look once more before sending
def test_an_accepted_job_that_is_slow_to_be_listed_is_not_sent_again(server, tmp_path, hidden):
    server.faults, server.hidden_listings = [Fault("POST /jobs", None, accepted=True)], hidden
    assert measure(tmp_path) == server.device.shots
    assert statuses(server) == ["Completed"]


def test_a_job_that_is_listed_only_after_its_replacement_is_cancelled_before_it_runs(server, tmp_path):
    server.faults, server.hidden_listings = [Fault("POST /jobs", None, accepted=True)], 6
    assert measure(tmp_path) == server.device.shots
    assert statuses(server) == ["Cancelled", "Completed"]
    assert usage(tmp_path)["duplicates"] == ["job0"]


@pytest.mark.parametrize("accepted", [True, False])
def test_an_unconfirmed_job_holds_its_reservation_for_ten_minutes(server, tmp_path, clock, accepted):
    server.faults, server.hidden_listings = [Fault("POST /jobs", 504, accepted)], 10**6
    with pytest.raises(Paused, match="5 s are held"):
        measure(tmp_path, max_qpu_seconds=9)
    assert list_jobs(tmp_path).status.tolist() == ["UNCONFIRMED"]
    assert server.requests.count("POST /jobs") == 1
    server.hidden_listings = 0
    clock.sleep(600)
    assert measure(tmp_path, max_qpu_seconds=5) == server.device.shots
    assert statuses(server) == ["Completed"]


@pytest.mark.parametrize("status, words", [(429, "unavailable: .*429"), (400, "refused .*injected fault")])
def test_a_lasting_refusal_ends_in_one_message_and_holds_nothing(server, tmp_path, status, words):
    server.faults = [Fault("POST /jobs", status, times=10**6)]
    with pytest.raises(Paused, match=words):
        measure(tmp_path)
    assert server.requests.count("POST /jobs") == (4 if status == 429 else 1)
    assert usage(tmp_path)["reserved_seconds"] == 0
    server.faults = []
    assert measure(tmp_path) == server.device.shots


@pytest.mark.parametrize(
    "state, words, next_limit",
    [
        ({"status": "Failed", "reason": "Fridge too warm", "reason_code": 9999}, "job1 failed.*Fridge too warm", 5),
        ({"status": "Cancelled"}, "job1 was cancelled", 5),
        ({"status": "Cancelled", "reason": "RAN TOO LONG", "reason_code": 1305}, "maximum execution time", 9),
    ],
)
def test_a_job_that_ends_badly_is_charged_and_stops_the_run(server, tmp_path, state, words, next_limit):
    measure(tmp_path)
    server.fates = [state]
    with pytest.raises(Paused, match=words):
        measure(tmp_path, 2)
    assert len(server.jobs) == 2
    assert measure(tmp_path, 2) == server.device.shots
    assert server.jobs["job2"]["cost"] == next_limit
    assert usage(tmp_path)["qpu_seconds"] == pytest.approx(server.charged)


def test_cancelling_from_elsewhere_stops_a_waiting_run(server, tmp_path, clock):
    server.queueing, clock.on_sleep = True, lambda: clock.slept and cancel_jobs(tmp_path)
    with pytest.raises(Paused, match="job0 was cancelled"):
        measure(tmp_path)
    assert statuses(server) == ["Cancelled"]


def test_an_unknown_state_is_waited_out(server, tmp_path, clock):
    def move_on():
        if clock.slept > 60 and statuses(server) == ["Recalibrating"]:
            server.finish(server.jobs["job0"])

    server.fates, clock.on_sleep = [{"status": "Recalibrating"}], move_on
    assert measure(tmp_path) == server.device.shots
    assert statuses(server) == ["Completed"]


@pytest.mark.parametrize("billed", [False, True])
def test_a_job_that_was_deleted_at_ibm_keeps_its_charge_or_its_reservation(server, tmp_path, clock, billed):
    server.queueing = True
    with pytest.raises(Paused):
        measure(tmp_path, wait=False)
    if billed:
        server.finish(server.jobs["job0"])
        assert list_jobs(tmp_path).status.tolist() == ["DONE"]
    clock.sleep(3600)
    server.faults, server.hidden_listings = [Fault("GET /jobs/job0", 404, times=10**6)], 10**6
    with pytest.raises(Paused, match="job0 was deleted"):
        measure(tmp_path)
    assert usage(tmp_path)["qpu_seconds"] == (server.charged if billed else 5)


def test_a_bad_token_gets_one_message_that_does_not_quote_it(server, tmp_path, monkeypatch, capfd):
    shots = measure(tmp_path)
    wrong = TOKEN[::-1]
    monkeypatch.setenv("QISKIT_IBM_TOKEN", wrong)
    with pytest.raises(InputError, match="rejected the API key") as failure:
        measure(tmp_path, 2)
    assert wrong not in "".join([*traceback.format_exception(failure.value), *capfd.readouterr()])
    assert measure(tmp_path) == shots
    assert list_jobs(tmp_path).status.tolist() == ["DONE"]


def test_a_token_that_is_revoked_in_the_queue_loses_no_job(server, tmp_path):
    server.faults = [Fault("GET /jobs.*", 401, times=10**6)]
    with pytest.raises(InputError, match="rejected the API key"):
        measure(tmp_path)
    server.faults = []
    assert measure(tmp_path) == server.device.shots
    assert statuses(server) == ["Completed"]


@pytest.mark.parametrize("quota", [2, 3])  # used up, and too little for another job
def test_an_exhausted_quota_stops_the_run_before_it_sends(server, tmp_path, quota):
    measure(tmp_path)
    server.quota = quota
    with pytest.raises(Paused, match="quota is exhausted"):
        measure(tmp_path, 2)
    assert len(server.jobs) == 1
    server.quota = 600
    assert measure(tmp_path, 2) == server.device.shots


def test_a_quota_that_runs_out_in_the_queue_is_not_waited_for(server, tmp_path, clock):
    server.queueing, clock.on_sleep = True, lambda: setattr(server, "quota", 0)
    with pytest.raises(Paused, match="quota is exhausted"):
        measure(tmp_path)
    assert statuses(server) == ["Queued"]


def test_an_accepted_job_that_cannot_be_recorded_keeps_its_reservation(server, tmp_path, monkeypatch):
    def full(*_):
        raise QrlError("the disk is full")

    server.hidden_listings = 10**6
    with monkeypatch.context() as patch, pytest.raises(QrlError, match="the disk is full"):
        patch.setattr(ledger.Ledger, "record", full)
        measure(tmp_path, max_qpu_seconds=9)
    with pytest.raises(Paused, match="5 s are held"):
        measure(tmp_path, max_qpu_seconds=9)
    assert len(server.jobs) == 1


def test_nothing_is_sent_without_a_readable_ledger(server, tmp_path):
    measure(tmp_path)
    (tmp_path / "ibm" / "ledger.sqlite").write_text("not a database")
    with pytest.raises(QrlError, match=r"ledger\.sqlite"):
        measure(tmp_path, 2)
    assert len(server.jobs) == 1
