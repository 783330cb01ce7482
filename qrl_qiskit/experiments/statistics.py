"""Means over whole agents, with 95% intervals."""

import math
from typing import Any

import numpy as np
from scipy.special import stdtrit


def estimate(values: np.ndarray) -> dict[str, Any]:
    """The mean, its standard error and Student's interval. One agent has neither."""
    sem = float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None
    return _measure(float(values.mean()), sem, len(values) - 1)


def _measure(mean: float, sem: float | None, freedom: float) -> dict[str, Any]:
    if sem is None:
        return {"mean": mean, "sem": None, "interval": None}
    margin = float(stdtrit(freedom, 0.975)) * sem
    return {"mean": mean, "sem": sem, "interval": [mean - margin, mean + margin]}


def difference(arm: dict[str, Any], other: dict[str, Any], name: str) -> dict[str, Any]:
    """One arm's mean less another's, the arms being independent and equally large."""
    sem = None if arm[name]["sem"] is None else math.hypot(arm[name]["sem"], other[name]["sem"])
    return _measure(arm[name]["mean"] - other[name]["mean"], sem, arm["agents"] - 1)


def power_law(xs: list[dict[str, Any]], ys: list[dict[str, Any]]) -> dict[str, Any]:
    """The least-squares slope of log y over log x. Its interval covers the means' noise, not a bend in the law."""
    (x, x_sem), (y, y_sem) = (np.array([[m["mean"], m["sem"]] for m in measures]).T for measures in (xs, ys))
    centred = np.log(x) - np.log(x).mean()
    weights = centred / (centred @ centred)
    slope = float(weights @ np.log(y))
    return _measure(slope, float(np.linalg.norm(weights * np.hypot(y_sem / y, slope * x_sem / x))), math.inf)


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
