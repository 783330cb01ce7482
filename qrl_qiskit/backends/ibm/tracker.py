"""Follows each submission at IBM: finds its jobs by tag, cancels duplicates, stores shots and charges."""

import contextlib
import time

from qiskit_ibm_runtime import RuntimeJobV2
from qiskit_ibm_runtime.exceptions import RuntimeInvalidStateError, RuntimeJobNotFound

from qrl_qiskit.backends.ibm.account import Account
from qrl_qiskit.backends.ibm.failures import Unavailable, talking, tell, without_token
from qrl_qiskit.backends.ibm.ledger import WATCH_SECONDS, Job, Ledger, Submission
from qrl_qiskit.errors import InputError

COPIES = 20  # of one job, far more than retries make; the client's default would list 10


class Tracker:
    def __init__(self, account: Account, ledger: Ledger) -> None:
        self._account, self._ledger = account, ledger

    def unsettled(self) -> list[Submission]:
        """Those of which IBM may still have news."""
        unbilled = {job.tag for job in self._ledger.jobs() if job.seconds is None}
        return [s for s in self._ledger.submissions() if s.watched or s.tag in unbilled]

    def settle(self) -> None:
        for submission in self.unsettled():
            if submission.state != "open":
                self.advance(submission)

    def cancel_latecomers(self) -> None:
        """A job that is listed only after its replacement was sent is ahead of it in the queue."""
        for submission in self.unsettled():
            if submission.state == "unconfirmed":
                self.advance(submission)

    def advance(self, submission: Submission) -> Job | None:
        """Brings the ledger up to date. Returns the job whose shots count, if the submission is waiting for one."""
        tag, remote = submission.tag, self.look_up(submission)
        jobs = self._ledger.jobs(tag)
        if not jobs:
            return None
        # A job that turns up after we gave it up is still good, unless its shots have been sent again.
        if submission.given_up and tag == self._ledger.submissions()[-1].tag:
            self._ledger.mark(tag, "state", "open")
            submission = submission._replace(state="open")
        if submission.state == "open":
            kept: Job | None = min(jobs, key=_preference)
        else:
            kept = next((job for job in jobs if not job.duplicate and not submission.given_up), None)
        if extras := [job for job in jobs if job is not kept]:
            self._ledger.keep_only(tag, kept.id if kept else None)
            self._drop(extras, remote, submission)
        if kept is None or submission.state != "open":
            return None
        if kept.status == "DONE":
            self._store(remote[kept.id], submission)
        return kept

    def look_up(self, submission: Submission) -> dict[str, RuntimeJobV2]:
        """Records the status and the charge of every job with the submission's tag. Changes nothing at IBM."""
        tag, now = submission.tag, time.time()
        service, known = self._account.service(submission.instance), {job.id: job for job in self._ledger.jobs(tag)}
        with talking():
            listed = service.jobs(job_tags=[tag], limit=COPIES, descending=False)
            remote = {job.job_id(): job for job in listed if tag in (job.tags or ())}
            for job_id in [job_id for job_id in known if job_id not in remote]:
                try:
                    remote[job_id] = service.job(job_id)
                except RuntimeJobNotFound:
                    if now < submission.sent + WATCH_SECONDS:
                        raise Unavailable(f"it does not know job {job_id} yet") from None
                    seconds = known[job_id].seconds
                    self._ledger.record(
                        Job(job_id, tag, "DELETED", submission.reserved if seconds is None else seconds)
                    )
            for job_id, job in remote.items():
                if job_id not in known or known[job_id].seconds is None:
                    self._ledger.record(_observed(job, tag))
        self._ledger.mark(tag, "checked", now)
        return remote

    def cancel(self, job: RuntimeJobV2) -> bool:
        """False if it had already ended."""
        with talking(), contextlib.suppress(RuntimeInvalidStateError):
            job.cancel()
            return True
        return False

    def _drop(self, extras: list[Job], remote: dict[str, RuntimeJobV2], submission: Submission) -> None:
        for job in extras:
            cancelled = not job.ended and self.cancel(remote[job.id])
            if not job.duplicate:
                fate = "It has been cancelled" if cancelled else "It had already ended"
                tell(f"IBM job {job.id} is a duplicate. {fate}, and what it used counts against the cap")
        if not all(job.ended for job in extras):
            self.look_up(submission)

    def _store(self, job: RuntimeJobV2, submission: Submission) -> None:
        try:
            with talking():
                result = job.result() or ()
        except InputError:
            raise
        except (TypeError, ValueError):  # from the client's decoders
            raise Unavailable(f"the results of job {job.job_id()} could not be read") from None
        rows = (row for pub in result for row in pub.data.actions.get_bitstrings())
        shots = [row[::-1] for row in rows]
        if len(shots) != submission.shots:
            raise Unavailable(f"job {job.job_id()} gave {len(shots)} of its {submission.shots} shots")
        self._ledger.store(submission.tag, shots)


def _preference(job: Job) -> tuple[bool, ...]:
    """A finished copy, else a live one. A duplicate comes after those, as its cancellation may be under way."""
    return job.status != "DONE", job.ended, job.duplicate, job.status != "RUNNING"


def _observed(remote: RuntimeJobV2, tag: str) -> Job:
    job = Job(remote.job_id(), tag, remote.status())
    if not job.ended:
        return job
    usage = remote.metrics().get("usage") or {}  # `remote.usage()` says 0 until the accounting is final
    seconds = None if usage.get("status", "pending") == "pending" else usage.get("qpu_charge_time_seconds")
    reason = " ".join((remote.error_message() or "").split())
    return job._replace(seconds=seconds, reason=reason and without_token(reason)[:500])
