"""The three phases: the wait for a reward against Q, where k is limited."""

from typing import Any

from matplotlib.axes import Axes

from qrl_qiskit.errors import InputError
from qrl_qiskit.plots.figures import INK, axes_or_new, plain
from qrl_qiskit.plots.sweep import error_bars


def plot_phases(summary: dict[str, Any], ax: Axes | None = None) -> Axes:
    """Left of Q_kmax the hybrid wait falls as 1/Q, then as 1/√Q, and right of Q_max it is the classical one."""
    arms = {label: arm for label, arm in summary["arms"].items() if arm.get("waits", {}).get("hybrid")}
    if not arms:
        raise InputError("this run has no phases: it needs both arms, search.k_max and run.log_rounds = true")
    ax = axes_or_new(ax)
    first = next(iter(arms.values()))
    _draw(ax, first["waits"]["classical"], "classical", INK, "--")
    _mark(ax, first["phases"]["quadratic"]["q"][1], r"$Q_\mathrm{max}$", INK)
    for index, (label, arm) in enumerate(list(arms.items())[:8]):
        _draw(ax, arm["waits"]["hybrid"], plain(label), f"C{index}", "-")
        _mark(ax, arm["phases"]["linear"]["q"][1], r"$Q_{k_\mathrm{max}}$", f"C{index}")
    ax.set(xlabel="Q, the policy's probability of a reward", ylabel="epochs to the next reward")
    ax.set(xscale="log", yscale="log")
    ax.legend(fontsize="small", loc="upper right", framealpha=1)
    return ax


def _draw(ax: Axes, waits: list[dict[str, Any]], label: str, colour: str, dashes: str) -> None:
    q = [wait["q"] for wait in waits]
    ax.errorbar(q, *error_bars(waits), color=colour, linestyle=dashes, marker="o", markersize=3, capsize=2, label=label)


def _mark(ax: Axes, q: float, name: str, colour: str) -> None:
    ax.axvline(q, color=colour, linestyle=":", linewidth=1)
    ax.text(q, 1.01, name, color=colour, ha="center", va="bottom", transform=ax.get_xaxis_transform())
