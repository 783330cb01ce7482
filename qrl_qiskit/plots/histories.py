"""Theorem 1: how many agents of each arm had each rewarded history."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from qrl_qiskit.errors import InputError
from qrl_qiskit.plots.figures import FAINT, INK, axes_or_new, plain


def plot_histories(summary: dict[str, Any], ax: Axes | None = None) -> Axes:
    """A point is a class of histories. The band holds 95% of the points where the theorem is true."""
    tests = {label: arm["history_test"] for label, arm in summary["arms"].items() if "history_test" in arm}
    if not tests:
        raise InputError("this run compared no histories: it needs both arms, run.log_rounds = true and enough agents")
    ax = axes_or_new(ax)
    most = 1.1 * max(max(test["hybrid"] + test["classical"]) for test in tests.values())
    middle = np.linspace(0, 1.2 * most, 400)
    margin = 1.96 * np.sqrt(middle / 2)  # two counts that add up to n differ by about √n
    low, high = middle - margin, middle + margin
    ax.fill(
        np.append(low, high[::-1]),
        np.append(high, low[::-1]),
        color=FAINT,
        alpha=0.6,
        linewidth=0,
        label="Theorem 1, with its 95% band",
    )
    ax.axline((0, 0), slope=1, color=INK, linewidth=0.8)
    for label, test in list(tests.items())[:8]:
        ax.scatter(test["classical"], test["hybrid"], 14, label=f"{plain(label)}: p = {test['p_value']:.2g}", zorder=3)
    ax.set(xlabel="classical agents with a rewarded history", ylabel="hybrid agents with the same history")
    ax.set(xlim=(0, most), ylim=(0, most))
    ax.legend(fontsize="small", loc="upper left")
    return ax
