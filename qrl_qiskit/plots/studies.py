"""The figures that only some runs have. Each is drawn from the run's summary."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from qrl_qiskit.experiments.sweeps import sweep_of
from qrl_qiskit.plots.figures import drawn, image
from qrl_qiskit.plots.histories import plot_histories
from qrl_qiskit.plots.phases import plot_phases
from qrl_qiskit.plots.sweep import plot_sweep
from qrl_qiskit.storage import whole_file

PLOTS: dict[str, Callable[..., Axes]] = {"sweep": plot_sweep, "histories": plot_histories, "phases": plot_phases}


def studies(summary: dict[str, Any]) -> dict[str, Callable[..., Axes]]:
    """Those that this run supports, by name. Each is called as `plot(summary, ax=None)`."""
    arms = summary["arms"]
    supported = {
        "sweep": sweep_of(arms),
        "histories": any("history_test" in arm for arm in arms.values()),
        "phases": any(arm.get("waits", {}).get("hybrid") for arm in arms.values()),
    }
    return {name: plot for name, plot in PLOTS.items() if supported[name]}


def save_studies(folder: Path, summary: dict[str, Any]) -> None:
    for name, plot in studies(summary).items():
        with whole_file(folder / f"{name}.png", binary=True) as file:
            file.write(image(drawn(partial(plot, summary)), dpi=130))
