"""A run's jobs, for `qrl jobs`. Both functions may be called while the run is waiting in another process."""

from pathlib import Path

import pandas as pd

from qrl_qiskit.backends.ibm.account import Account
from qrl_qiskit.backends.ibm.failures import tell
from qrl_qiskit.backends.ibm.ledger import Job, Ledger
from qrl_qiskit.backends.ibm.sessions import Sessions
from qrl_qiskit.backends.ibm.tracker import Tracker
from qrl_qiskit.errors import InputError, QrlError

COLUMNS = ["job", "sent", "status", "circuits", "shots", "estimated", "reserved", "charged", "duplicate", "reason"]


def list_jobs(folder: Path | str) -> pd.DataFrame:
    """One row per job, with QPU seconds estimated, reserved and charged. Without IBM, it shows what is stored."""
    ledger = _ledger(folder)
    tracker = Tracker(Account(), ledger)
    try:
        for submission in tracker.unsettled():
            tracker.look_up(submission)
    except QrlError as failure:
        tell(f"Showing the stored statuses, as they could not be updated: {failure}")
    rows = []
    for s in ledger.submissions():
        sent = pd.Timestamp(round(s.sent), unit="s", tz="UTC")
        size = (s.circuits, s.shots, round(s.estimated, 1), s.reserved)
        unconfirmed = [Job("", s.tag, "UNCONFIRMED")] if s.watched and s.state != "refused" else []
        for job in ledger.jobs(s.tag) or unconfirmed:
            rows.append((job.id, sent, job.status, *size, job.seconds, bool(job.duplicate), job.reason))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"charged": float})


def cancel_jobs(folder: Path | str) -> list[str]:
    """Cancels the jobs that have not ended and closes any session. A resume sends their shots again."""
    ledger, account = _ledger(folder), Account()
    tracker, cancelled = Tracker(account, ledger), []
    for submission in tracker.unsettled():
        remote = tracker.look_up(submission)
        live = [job for job in ledger.jobs(submission.tag) if not job.ended]
        cancelled += [job.id for job in live if tracker.cancel(remote[job.id])]
        if live:
            tracker.look_up(submission)
            if submission.state == "open" and all(job.status == "CANCELLED" for job in ledger.jobs(submission.tag)):
                ledger.mark(submission.tag, "state", "failed")
    Sessions(account, ledger).close_all()
    return cancelled


def _ledger(folder: Path | str) -> Ledger:
    if not Ledger.path_in(Path(folder)).exists():
        raise InputError(f'{folder} holds no IBM jobs: give the --out folder of a run with [backend] kind = "ibm"')
    return Ledger(Path(folder))
