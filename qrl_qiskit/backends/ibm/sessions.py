"""Runtime sessions. IBM bills one by wall time, so its lifetime is what the cap has to bound."""

from qiskit_ibm_runtime import IBMBackend, Session

from qrl_qiskit.backends.ibm.account import Account
from qrl_qiskit.backends.ibm.failures import Unavailable, talking
from qrl_qiskit.backends.ibm.ledger import Ledger
from qrl_qiskit.errors import InputError, Paused


class Sessions:
    """A session is recorded before its first job, which is what starts its clock."""

    def __init__(self, account: Account, ledger: Ledger) -> None:
        self._account, self._ledger = account, ledger
        self._current: Session | None = None

    def with_room_for(self, seconds: int) -> Session | None:
        """The open session, if it will last that long. Otherwise it is closed."""
        if self._current:
            with talking():
                details = self._current.details()
            left = details["max_time"] - (details["usage_time"] or 0)
            if details["accepting_jobs"] and details["state"] != "closed" and left >= seconds:
                return self._current
        self.close_all()
        return None

    def open(self, device: IBMBackend, lifetime: int) -> Session:
        try:
            with talking():
                self._current = Session(device, max_time=lifetime)
        except Unavailable:
            raise
        except Paused as refusal:
            raise InputError(f"{refusal}. The Open Plan has no sessions: set [backend] session = false") from None
        self._ledger.add_session(self._current.session_id, device.service.active_instance(), lifetime)
        return self._current

    def close_all(self) -> None:
        """Closes those of interrupted runs too. Their pending jobs still run, and only then are they billed."""
        self._current = None
        for session_id, instance in self._ledger.unbilled_sessions():
            with talking():
                session = Session.from_id(session_id, self._account.service(instance))
                session.close()
                details = session.details()
            if details["state"] == "closed":
                self._ledger.bill_session(session_id, details["usage_time"] or 0)
