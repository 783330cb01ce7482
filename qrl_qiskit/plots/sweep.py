"""Learning time against a swept value, with intervals and the theorems' bounds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, NullLocator

from qrl_qiskit.errors import InputError
from qrl_qiskit.experiments.bounds import NAMES
from qrl_qiskit.experiments.sweeps import Sweep, sweep_of
from qrl_qiskit.experiments.text import label_of, number
from qrl_qiskit.plots.figures import ARM_COLOURS, DASHES, INK, axes_or_new, plain

BOUND_DASHES = {"theorem_2": "-.", "theorem_3": (0, (6, 3)), "equation_27": ":"}
LOGARITHMIC_FROM = 8  # the largest value over the smallest
TICKS, LINES = 12, 12


def error_bars(measures: list[dict[str, Any]]) -> tuple[list[float], list[float]]:
    """The means, and the half widths of their intervals."""
    return [m["mean"] for m in measures], [m["interval"][1] - m["mean"] if m["interval"] else 0 for m in measures]


def plot_sweep(summary: dict[str, Any], ax: Axes | None = None) -> Axes:
    """With other swept keys, the colour is their values and the dashes are the arm. A triangle is a lower bound."""
    if not (sweep := sweep_of(summary["arms"])):
        raise InputError("this run has no learning times to sweep over: give it a [sweep], and a stop rule but epochs")
    ax, cost, lines = axes_or_new(ax), summary["cost"], sweep.lines[:LINES]
    position = _draw_axis(sweep, ax)
    variants = list(dict.fromkeys(label_of("", line.values) for line in lines))
    handles = {}
    for line in lines:
        colour = f"C{variants.index(label_of('', line.values))}" if len(variants) > 1 else ARM_COLOURS[line.arm]
        places = sorted(line.points, key=position.__getitem__)
        x, arms = np.array([position[place] for place in places]), [line.points[place] for place in places]
        y, margin = map(np.array, error_bars([arm[cost] for arm in arms]))
        style: dict[str, Any] = {"color": colour, "linestyle": DASHES[line.arm], "markersize": 3, "capsize": 2}
        handles[plain(line.label)] = ax.errorbar(x, y, margin, marker="o", **style)
        if (unfinished := np.array([arm["unfinished"] > 0 for arm in arms])).any():
            ax.plot(x[unfinished], y[unfinished], "^", color=colour, markersize=8)
        for name, title in NAMES.items():
            bound = np.array([arm.get("bounds", {}).get(name, {}).get("epochs", np.nan) for arm in arms])
            if cost == "epochs" and np.isfinite(bound).any():
                style |= {"color": colour if len(variants) > 1 else INK, "linestyle": BOUND_DASHES[name]}
                handles[title] = ax.errorbar(x, bound, marker="_", linewidth=1, **style)
    means = [arm[cost]["mean"] for line in lines for arm in line.points.values()]
    ax.set(ylabel=f"{cost} to learn", yscale="log" if _spread(means) else "linear")
    if _spread(means):
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(means) < 300 * min(means) else (1,)))
        ax.yaxis.set_major_formatter(lambda value, _: number(value))
        ax.yaxis.set_minor_formatter(NullFormatter())
    else:
        ax.set_ylim(0)
    note = f"{len(lines)} of {len(sweep.lines)} lines" if lines != sweep.lines else None
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(handles) > 4 else {}
    ax.legend(handles.values(), handles, fontsize="small", title=note, handlelength=3, **place)
    return ax


def _spread(values: list[float]) -> bool:
    return 0 < LOGARITHMIC_FROM * min(values) <= max(values)


def _draw_axis(sweep: Sweep, ax: Axes) -> dict[str, float]:
    """Returns where each value lies. Values that are not numbers stand evenly, in their order."""
    numeric = all(type(value) in (int, float) for value in sweep.axis.values())
    position: dict[str, Any] = sweep.axis if numeric else {place: index for index, place in enumerate(sweep.axis)}
    ax.set(xlabel=plain(sweep.key), xscale="log" if _spread(list(position.values())) else "linear")
    if len(position) <= TICKS or not numeric:
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, position)) > 60 else {}
        ax.set_xticks(list(position.values()), map(plain, position), **slant)
        ax.xaxis.set_minor_locator(NullLocator())
    return position
