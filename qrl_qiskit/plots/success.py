"""How often rounds won, against their number of iterations."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from qrl_qiskit.plots.figures import ARM_COLOURS, INK, axes_or_new

FEW_ROUNDS = 10  # with fewer, a k's interval spans most of the plot


def plot_success(rows: Sequence[Mapping[str, Any]], ax: Axes | None = None) -> Axes:
    """Takes an arm's `success_by_k`. Each k has its own mix of policies, so the points lie on no single curve."""
    ax = axes_or_new(ax)
    least = min(FEW_ROUNDS, max((row["rounds"] for row in rows), default=0))
    shown = [row for row in rows if row["rounds"] >= least]
    k, observed, low, high, ideal, q = (
        np.array([row[name] for row in shown], float) for name in ("k", "observed", "low", "high", "ideal", "q")
    )
    ax.plot(k, ideal, "_", color=INK, markersize=14, markeredgewidth=2, label="ideal, with no noise")
    errors = np.maximum([observed - low, high - observed], 0)
    ax.errorbar(k, observed, errors, fmt="o", color=ARM_COLOURS["hybrid"], label="observed, with 95% interval")
    ax.plot(k, q, "x", color=ARM_COLOURS["classical"], label="Q, one classical epoch", clip_on=False)
    ax.set(xlabel="Grover iterations k", ylabel="share of rounds that won", ylim=(0, None))
    ax.margins(x=0.1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    title = f"only k with {least} rounds or more" if len(shown) < len(rows) else None
    ax.legend(fontsize="small", title=title, title_fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax
