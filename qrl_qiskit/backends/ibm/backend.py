"""Rounds on an IBM device. Every shot is stored under its round and seed, so a resume replays instead of paying."""

import itertools
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from qiskit.transpiler import Target

from qrl_qiskit.automaton import Ints, decode_actions
from qrl_qiskit.backends.circuit import CircuitBackend, Shots
from qrl_qiskit.backends.ibm import costs
from qrl_qiskit.backends.ibm.account import Account, check_quota
from qrl_qiskit.backends.ibm.batch import first_batch
from qrl_qiskit.backends.ibm.calibration import fetch_calibration
from qrl_qiskit.backends.ibm.failures import retrying, tell
from qrl_qiskit.backends.ibm.ledger import Job, Ledger, Submission
from qrl_qiskit.backends.ibm.sender import Sender
from qrl_qiskit.backends.ibm.sessions import Sessions
from qrl_qiskit.backends.ibm.tracker import Tracker
from qrl_qiskit.compiler.program import Compiler
from qrl_qiskit.devices.noise import DeviceNoise
from qrl_qiskit.errors import Paused, QrlError
from qrl_qiskit.rounds import Round, RoundForm

CONFIRM_WAITS = (1, 4, 10, 15)  # seconds between the look-ups that must all find nothing before a job is sent again


class IbmBackend(CircuitBackend):
    """Use it in a `with` block, which closes any session. `measure` raises `Paused` when the run has to stop."""

    name = "ibm"

    def __init__(
        self,
        compiler: Compiler,
        target: Target,
        folder: Path,
        *,
        form: RoundForm,
        device: str,
        max_qpu_seconds: float,
        instance: str | None = None,
        session: bool = False,
        dynamical_decoupling: bool = False,
        twirling: bool = False,
        wait: bool = True,
    ) -> None:
        super().__init__(compiler, form, DeviceNoise(target))
        self._device, self._instance, self._twirling = device, instance, twirling
        self._cap, self._wait, self._in_session = max_qpu_seconds, wait, session
        self._calibration = fetch_calibration(device, instance, folder)
        self.lookahead = costs.lookahead(self._calibration.rep_delay)
        self._account, self._ledger = Account(), Ledger(folder)
        self._tracker, self._sessions = Tracker(self._account, self._ledger), Sessions(self._account, self._ledger)
        sessions = self._sessions if session else None
        self._sender = Sender(self._ledger, max_qpu_seconds, sessions, dynamical_decoupling, twirling)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._account.connected or self._ledger.reserved():
            try:
                self._sessions.close_all()
                self._tracker.settle()
            except QrlError as failure:
                tell(f"The run's jobs and sessions could not be checked at its end: {failure}")

    def measure(self, shots: Shots) -> dict[Round, Ints]:
        seeds = {round_: values.tolist() for round_, values in shots.items()}
        while True:
            by_key = self._ledger.shots(round_.key for round_ in seeds)
            stored = {round_: by_key[round_.key] for round_ in seeds}
            missing = {r: new for r in seeds if (new := [seed for seed in seeds[r] if seed not in stored[r]])}
            if not missing:
                return {r: _actions([stored[r][seed] for seed in seeds[r]], r.policy.bits) for r in seeds}
            if pending := self._ledger.pending():
                self._collect(pending[0])
            else:
                retrying(partial(self._send, missing))

    def usage(self) -> dict[str, Any]:
        """The run's device cost over all its resumes. `shots` includes those drawn in advance and not needed."""
        submissions, jobs = self._ledger.submissions(), self._ledger.jobs()
        stored = [submission for submission in submissions if submission.state == "stored"]
        return {
            "device": self._device,
            "calibration_date": self._calibration.date,
            "jobs": len(jobs),
            "job_ids": [job.id for job in jobs],
            "duplicates": [job.id for job in jobs if job.duplicate],
            "shots": sum(submission.shots for submission in stored),
            "qpu_seconds": self._ledger.charged(),
            "reserved_seconds": self._ledger.reserved(),
            "estimated_seconds": sum(submission.estimated for submission in stored),
            "max_qpu_seconds": self._cap,
        }

    def _send(self, missing: Mapping[Round, Sequence[int]]) -> None:
        self._tracker.settle()
        if not self._in_session:
            self._sessions.close_all()
        if self._ledger.pending():
            return
        device = self._account.device(self._device, self._instance)
        batch = first_batch(missing, self.compiler, device.target, self._calibration.rep_delay, self._twirling)
        try:
            self._sender.send(batch, device)
        except QrlError:
            if not any(self._follow(submission) for submission in self._ledger.pending()):
                raise

    def _follow(self, submission: Submission) -> Job | None:
        """The submission's job as it stands, or None where IBM lists none."""
        for seconds in (0, *CONFIRM_WAITS):
            time.sleep(seconds)
            if job := retrying(partial(self._tracker.advance, submission)):
                return job
        self._ledger.mark(submission.tag, "state", "unconfirmed")
        return None

    def _collect(self, submission: Submission) -> None:
        shown = ""
        for polls in itertools.count():
            retrying(self._tracker.cancel_latecomers)
            job = self._follow(submission)
            if job is None or job.status == "DONE":
                return
            if job.ended:
                self._ledger.mark(submission.tag, "state", "failed")
                fate = f"failed ({job.reason})" if job.status == "ERROR" else f"was {job.status.lower()}"
                raise Paused(f"IBM job {job.id} {fate}. Earlier shots are kept, and the same command sends a new job")
            state = f"IBM job {job.id} is {job.status.lower()}"
            if not self._wait:
                raise Paused(f"{state}. Run the same command later to pick it up")
            if job.status == "QUEUED" and polls % 10 == 9:
                retrying(partial(check_quota, self._account.service(submission.instance), submission.estimated))
            if polls >= 5 and state != shown:
                tell(f"{state}. Ctrl-C is safe: the same command picks it up")
                shown = state
            time.sleep(min(1 if submission.session else 30, 0.25 * (1 + polls)))  # a session is billed meanwhile


def _actions(shots: Sequence[str], bits: int) -> Ints:
    measured = np.frombuffer("".join(shots).encode(), np.uint8).reshape(len(shots), -1) == ord("1")
    return decode_actions(measured, bits)
