"""Learning curves with their bands. Every run saves them, so this loads neither pandas nor pyplot."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from qrl_qiskit.plots.figures import ARM_COLOURS, DASHES, INK, axes_or_new, plain
from qrl_qiskit.storage import whole_file

Arms = Mapping[str, Mapping[str, Any]]
Curves = Mapping[str, tuple[np.ndarray, ...]]
POINTS = 120
SETTINGS = 8  # that one plot can tell apart
NAMED_CURVES = 5  # in a legend inside the plot
LOGARITHMIC_FROM = 30  # the longest curve over the shortest


def plot_curves(arms: Arms, curves: Curves, ax: Axes | None = None) -> Axes:
    """With several settings, the colour is the setting and the dashes are the arm. Neighbouring epochs are averaged."""
    ax = axes_or_new(ax)
    settings = list(dict.fromkeys(arms[label]["setting"] for label in curves))
    shown = [settings[round(i)] for i in np.linspace(0, len(settings) - 1, min(len(settings), SETTINGS))]
    curves = {label: curve for label, curve in curves.items() if arms[label]["setting"] in shown}
    ends = [epochs[-1] for epochs, *_ in curves.values()]
    logarithmic = max(ends) > LOGARITHMIC_FROM * min(ends)
    for label, curve in curves.items():
        arm = arms[label]
        colour = f"C{shown.index(arm['setting'])}" if len(shown) > 1 else ARM_COLOURS[arm["arm"]]
        x, y, sem = _averaged(curve, logarithmic)
        marker = "o" if len(x) == 1 else ""
        ax.plot(x, y, linestyle=DASHES[arm["arm"]], marker=marker, color=colour, label=plain(label))
        ax.fill_between(x, y - 1.96 * sem, y + 1.96 * sem, color=colour, alpha=0.2, linewidth=0)
    ax.set(xlabel="epoch", ylabel="mean reward per epoch", xscale="log" if logarithmic else "linear")
    ax.set(xlim=(1 if logarithmic else 0, None), ylim=(0, None))
    if len(curves) <= NAMED_CURVES:
        ax.legend(fontsize="small")
    else:
        _legend_beside(ax, {label: arms[label] for label in curves}, len(settings))
    return ax


def _legend_beside(ax: Axes, arms: Arms, settings: int) -> None:
    """One key for each setting's colour, and one for each arm's dashes."""
    names = {arm["setting"]: label.removeprefix(arm["arm"])[2:-1] for label, arm in arms.items()}
    kinds = list(dict.fromkeys(arm["arm"] for arm in arms.values()))
    keys = [Line2D([], [], color=f"C{index}", linewidth=4) for index in range(len(names))]
    keys += [Line2D([], [], color=INK, linestyle=DASHES[kind]) for kind in kinds]
    title = f"{len(names)} of {settings} settings" if len(names) < settings else None
    labels = [*map(plain, names.values()), *kinds]
    ax.legend(keys, labels, fontsize="small", title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _averaged(curve: tuple[np.ndarray, ...], logarithmic: bool) -> list[np.ndarray]:
    """Up to `POINTS` epochs, with Gaussian means of the rewards and errors about them.

    Agents that begin with the same k test in the same epochs and earn nothing in between, so a mean spans about a
    round: the wait until the first pay. The mean of the errors is an upper bound on the error of that mean.
    """
    epochs, reward, sem = curve
    end, widths = epochs[-1], np.diff(epochs, prepend=0)
    least = min(0.6 * epochs[(reward > 0).argmax()], end / 20)
    x = np.unique((np.geomspace if logarithmic else np.linspace)(max(1, least), end, POINTS).round())
    spread = np.maximum(np.diff(x, prepend=0) / 2, least)
    distances = (x[:, None] - (epochs - (widths - 1) / 2)) / spread[:, None]
    weights = widths * np.exp(-np.minimum(distances**2, 200) / 2)
    return [x, *((weights * values).sum(1) / weights.sum(1) for values in (reward, sem))]


def save_curves(path: Path, arms: Arms, curves: Curves) -> None:
    figure = Figure(figsize=(7, 4.2))
    figure.subplots_adjust(0.1, 0.12, 0.97, 0.96)  # fixed margins, since measuring the labels takes a second pass
    plot_curves(arms, curves, figure.subplots())
    with whole_file(path, binary=True) as file:
        figure.savefig(file, format="png", dpi=130, bbox_inches="tight" if len(curves) > NAMED_CURVES else None)
