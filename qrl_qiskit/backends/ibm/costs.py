"""What IBM charges for a job and what it allows, from its documentation."""

import math

JOB_SECONDS = 2.0  # charged once a job
SETUP_SECONDS = 1e-4  # an execution costs this, the device's delay between shots, and the circuit's duration
MAX_EXECUTIONS = 10_000_000
MAX_SECONDS = 3 * 3600
SUBMISSIONS_A_MINUTE = 5
MARGIN = 2  # a job that is cut off at its time limit is paid for and returns nothing


def max_operations(twirling: bool) -> int:
    """Our own limit on a job's circuits. It keeps the upload near 30 MB with twirling, and far below that without."""
    return 50_000 if twirling else 1_000_000


def execution_seconds(rep_delay: float, duration: float) -> float:
    return SETUP_SECONDS + rep_delay + duration


def reservation(estimate: float, overruns: int = 0) -> int:
    """A job's `max_execution_time`. It doubles for each earlier job that ran out of time."""
    return min(MAX_SECONDS, math.ceil(estimate * MARGIN * 2**overruns))


def lookahead(rep_delay: float) -> int:
    """Rounds that an agent draws in advance. Fewer mean more jobs, and more mean shots that are never needed.

    For 100 agents on the trees, the forecast QPU time is least near 16 on Heron, and near 8 on the slower Nighthawk.
    """
    return 16 if rep_delay < 1e-3 else 8
