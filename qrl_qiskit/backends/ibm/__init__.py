"""IBM Quantum Runtime. Nothing outside this package talks to IBM."""

from qrl_qiskit.backends.ibm.backend import IbmBackend
from qrl_qiskit.backends.ibm.calibration import fetch_calibration, fetch_target
from qrl_qiskit.backends.ibm.jobs import cancel_jobs, list_jobs

__all__ = ["IbmBackend", "cancel_jobs", "fetch_calibration", "fetch_target", "list_jobs"]
