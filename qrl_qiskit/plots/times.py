"""Learning times with their intervals."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes

from qrl_qiskit.plots.figures import ARM_COLOURS, Size, axes_or_new, plain


def size_for(rows: int) -> Size:
    return 6.4, 0.5 + 0.3 * rows


def plot_times(arms: Mapping[str, Mapping[str, Any]], ax: Axes | None = None, cost: str = "epochs") -> Axes:
    """A bar for each of `summary["arms"]`. It is hatched where unfinished agents make the mean a lower bound."""
    ax = axes_or_new(ax, size_for(len(arms) + 1))
    for row, arm in enumerate(arms.values()):
        mean, interval = arm[cost]["mean"], arm[cost]["interval"]
        hatch, margin = "//" if arm["unfinished"] else None, interval[1] - mean if interval else None
        ax.barh(row, mean, 0.65, xerr=margin, capsize=3, color=ARM_COLOURS[arm["arm"]], hatch=hatch, edgecolor="white")
    ax.set_yticks(range(len(arms)), map(plain, arms))
    note = "; hatched: at least" if any(arm["unfinished"] for arm in arms.values()) else ""
    ax.set(xlabel=f"mean {cost}, with 95% interval{note}", xlim=(0, None), ylim=(len(arms) - 0.4, -0.6))
    return ax
