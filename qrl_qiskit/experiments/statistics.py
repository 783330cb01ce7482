"""Means over whole agents, with 95% intervals."""

import math
from typing import Any

import numpy as np
from scipy.special import stdtrit


def estimate(values: np.ndarray) -> dict[str, Any]:
    """The mean, its standard error and Student's interval. One agent has neither."""
    mean = float(values.mean())
    if len(values) < 2:
        return {"mean": mean, "sem": None, "interval": None}
    sem = float(values.std(ddof=1)) / math.sqrt(len(values))
    margin = float(stdtrit(len(values) - 1, 0.975)) * sem
    return {"mean": mean, "sem": sem, "interval": [mean - margin, mean + margin]}


def speed_up(classical: dict[str, Any], other: dict[str, Any], cost: str) -> dict[str, Any] | None:
    """The ratio of two arms' mean costs. Its interval is Student's on the logarithm, the arms being independent.

    `bound` says what unfinished agents make of it: "lower", "upper", or "none" where both arms have some.
    """
    slow, fast = classical[cost], other[cost]
    if not slow["mean"] or not fast["mean"]:
        return None
    ratio, interval = slow["mean"] / fast["mean"], None
    if slow["sem"] is not None:
        spread = math.hypot(slow["sem"] / slow["mean"], fast["sem"] / fast["mean"])
        factor = math.exp(stdtrit(other["agents"] - 1, 0.975) * spread)
        interval = [ratio / factor, ratio * factor]
    bound = [["exact", "upper"], ["lower", "none"]][classical["unfinished"] > 0][other["unfinished"] > 0]
    return {"ratio": ratio, "interval": interval, "bound": bound}
