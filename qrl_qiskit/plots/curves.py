"""Learning curves with their bands."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qrl_qiskit.storage import whole_file

Curves = Mapping[str, tuple[np.ndarray, ...]]
DASHES = {"hybrid": "-", "classical": "--", "basic": "-.", "early-stop": ":", "unrestricted": (0, (5, 1, 1, 1, 1, 1))}
POINTS = 120


def plot_curves(arms: Mapping[str, Mapping[str, Any]], curves: Curves, ax: Axes | None = None) -> Axes:
    """In a sweep the colour is the setting and the dashes are the arm. Neighbouring epochs are averaged."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots()[1]
    for index, (label, (epochs, reward, sem)) in enumerate(curves.items()):
        arm = arms[label]
        style = {"color": f"C{arm['setting'] if arm['values'] else index}"}
        widths = np.diff(epochs, prepend=0)
        starts = np.unique(np.searchsorted(epochs, np.arange(0, epochs[-1], -(-epochs[-1] // POINTS)), "right"))
        middles = epochs - (widths - 1) / 2
        x, y, error = (
            np.add.reduceat(v * widths, starts) / np.add.reduceat(widths, starts) for v in (middles, reward, sem)
        )
        ax.plot(x, y, linestyle=DASHES[arm["arm"]], label=label, **style)
        ax.fill_between(x, y - 1.96 * error, y + 1.96 * error, alpha=0.2, linewidth=0, **style)
    ax.set(xlabel="epoch", ylabel="mean reward per epoch", xlim=(0, None), ylim=(0, None))
    ax.legend(fontsize="small")
    return ax


def save_curves(path: Path, arms: Mapping[str, Mapping[str, Any]], curves: Curves) -> None:
    figure = Figure(figsize=(7, 4.2))
    figure.subplots_adjust(0.1, 0.12, 0.97, 0.96)
    plot_curves(arms, curves, figure.subplots())
    with whole_file(path, binary=True) as file:
        figure.savefig(file, format="png", dpi=130)
