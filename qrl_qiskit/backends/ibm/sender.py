"""Sends a job, within the cap, the instance's quota and IBM's rate limit."""

import copy
import math
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from qiskit_ibm_runtime import IBMBackend, QiskitRuntimeService, Session
from qiskit_ibm_runtime.executor_sampler import Sampler

from qrl_qiskit.backends.ibm import costs
from qrl_qiskit.backends.ibm.account import check_quota
from qrl_qiskit.backends.ibm.batch import Batch
from qrl_qiskit.backends.ibm.failures import is_refusal, talking, tell
from qrl_qiskit.backends.ibm.ledger import Job, Ledger, Submission
from qrl_qiskit.backends.ibm.sessions import Sessions
from qrl_qiskit.errors import Paused, QrlError

OVERRUN = ("Error code 1305", "longer than maximum execution time")  # how the client words a job that was cut off


@contextmanager
def posting_once(service: QiskitRuntimeService) -> Iterator[None]:
    """After a 5xx the client would post a job up to five more times, and each copy could run with no reservation.

    It has no option for that, so its HTTP session is given an adapter that does not repeat this one request.
    """
    http = service._get_api_client()._session
    url = f"{http.base_url}/jobs"
    adapter = copy.copy(http.get_adapter(url))
    adapter.max_retries = adapter.max_retries.new(status_forcelist=())
    http.mount(url, adapter)
    try:
        yield
    finally:
        del http.adapters[url]


class Sender:
    def __init__(
        self, ledger: Ledger, cap: float, sessions: Sessions | None, dynamical_decoupling: bool, twirling: bool
    ) -> None:
        self._ledger, self._cap, self._sessions = ledger, cap, sessions
        self._options = {
            # By default the client would pulse every idle qubit of the device, and round 1 shot up to 64.
            "dynamical_decoupling": {"enable": dynamical_decoupling, "skip_reset_qubits": True},
            "twirling": {"enable_gates": twirling, "enable_measure": twirling, "shots_per_randomization": 1},
        }

    def send(self, batch: Batch, device: IBMBackend) -> None:
        """If this fails, IBM may have accepted the job all the same. The ledger then holds an open submission."""
        overruns = sum(any(words in job.reason for words in OVERRUN) for job in self._ledger.jobs())
        reserved = costs.reservation(batch.seconds, overruns)
        check_quota(device.service, batch.seconds)
        self._keep_to_the_rate_limit()
        session = self._make_room(reserved, device)
        tag = f"qrl-{uuid.uuid4().hex}"
        options = self._options | {"max_execution_time": reserved, "environment": {"job_tags": ["qrl-qiskit", tag]}}
        submission = Submission(
            tag=tag,
            instance=device.service.active_instance(),
            session=session.session_id if session else None,
            circuits=len(batch.circuits),
            shots=len(batch.shots),
            estimated=batch.seconds,
            reserved=reserved,
            calibrated=device.properties().last_update_date.isoformat(),
            sent=time.time(),
        )
        self._ledger.add(submission, batch.shots)
        try:
            with talking(), posting_once(device.service):
                job = Sampler(session or device, options).run(batch.pubs(), shots=1)
        except QrlError as failure:
            if is_refusal(failure):
                self._ledger.mark(tag, "state", "refused")
            raise
        finally:
            self._ledger.mark(tag, "sent", time.time())
        self._ledger.record(Job(job.job_id(), tag))
        size = f"circuits: {len(batch.circuits):,}, shots: {len(batch.shots):,}, QPU seconds: about {batch.seconds:.1f}"
        tell(f"IBM job {job.job_id()} sent to {device.name} ({size})")

    def _make_room(self, reserved: int, device: IBMBackend) -> Session | None:
        """Returns the job's session, if it is to have one. A new session reserves all that the cap has left."""
        if self._sessions and (session := self._sessions.with_room_for(reserved)):
            return session
        charged, held = self._ledger.charged(), self._ledger.reserved()
        left = self._cap - charged - held
        if reserved > left:
            waiting = f", {held:g} s are held for jobs that IBM has yet to confirm or bill" if held else ""
            later = ", or as it is in some minutes" if charged + reserved <= self._cap else ""
            raise Paused(
                f"the next job could pass max_qpu_seconds = {self._cap:g}, so it was not sent: {charged:.1f} s are "
                f"spent{waiting}, and it would reserve {reserved} s. To go on, run the same command with "
                f"max_qpu_seconds at {math.ceil(charged + held + reserved)} or more{later}"
            )
        return self._sessions.open(device, math.floor(left)) if self._sessions else None

    def _keep_to_the_rate_limit(self) -> None:
        recent = self._ledger.submissions()[-costs.SUBMISSIONS_A_MINUTE :]
        posts = [s.sent for s in recent for _ in range(max(1, len(self._ledger.jobs(s.tag))))]
        if len(posts) >= costs.SUBMISSIONS_A_MINUTE:
            seconds = min(60, posts[-costs.SUBMISSIONS_A_MINUTE] + 60 - time.time())
            if seconds > 0:
                tell(f"Waiting {seconds:.0f} s: IBM takes {costs.SUBMISSIONS_A_MINUTE} jobs a minute")
                time.sleep(seconds)
