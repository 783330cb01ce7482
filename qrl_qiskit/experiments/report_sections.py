"""A report's sections, in order. One that yields nothing is left out."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

from qrl_qiskit.experiments import report_devices, report_settings
from qrl_qiskit.experiments.bounds import NAMES
from qrl_qiskit.experiments.report_parts import Comparison, Parts, Picture, Table
from qrl_qiskit.experiments.text import number, speed_up_text, with_interval
from qrl_qiskit.plots.curves import plot_curves
from qrl_qiskit.plots.figures import drawn
from qrl_qiskit.plots.studies import studies
from qrl_qiskit.plots.times import plot_times, size_for

BARS = 30  # past which the table is easier to read
CAPTIONS = {
    "sweep": "The sweep, with 95% intervals.",
    "histories": "How often each arm met each rewarded history (Theorem 1).",
    "phases": "The phases of learning with a limited k.",
}


def overview(comparison: Comparison) -> Parts:
    """What a notebook shows."""
    yield from _learning_times(comparison)
    yield from _findings(comparison)
    yield from _figures(comparison, ["sweep"])
    yield from report_devices.success(comparison)
    yield from report_devices.usage(comparison)


def _results(comparison: Comparison) -> Parts:
    yield from _learning_times(comparison)
    if len(comparison.arms) <= BARS and any(arm["timed"] for arm in comparison.arms.values()):
        for cost in dict.fromkeys(results.summary["cost"] for results in comparison.runs.values()):
            figure = drawn(partial(plot_times, comparison.arms, cost=cost), size_for(len(comparison.arms)))
            yield Picture(cost, f"The cost of learning, in {cost}.", figure)


def _learning_times(comparison: Comparison) -> Parts:
    for name, results in comparison.runs.items():
        if "paused" in results.summary:
            yield comparison.about(
                name, f"The run is paused, and these are its results so far: {results.summary['paused']}"
            )
    rows = [
        [label, arm["backend"], f"{arm['agents']:,}", f"{arm['unfinished']:,}"]
        + [with_interval(arm[name], arm["unfinished"] > 0) for name in ("epochs", "steps", "rewards")]
        + [with_interval(arm["final_reward"])]
        for label, arm in comparison.arms.items()
    ]
    unfinished = [index for index, arm in enumerate(comparison.arms.values()) if arm["unfinished"]]
    header = ("arm", "backend", "agents", "unfinished", "epochs", "steps", "rewards", "final reward")
    yield Table(header, rows, 2, unfinished)
    yield "Means over all agents, with 95% intervals." + bool(unfinished) * (
        " An unfinished agent was stopped before it met the stop rule. It counts with what it had spent,"
        " so its arm's costs are lower bounds (≥)."
    )
    speed_ups = [(label, *row) for label, arm in comparison.arms.items() for row in _speed_ups(arm)]
    if speed_ups:
        yield Table(("arm", "over", "speed-up in epochs", "in steps"), speed_ups, 2)


def _speed_ups(arm: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Epochs are left out where they differ in length."""
    if "speed_up" in arm:
        epochs, steps = (speed_up_text(arm["speed_up"][cost]) for cost in ("epochs", "steps"))
        yield "classical", "" if arm["arm"] == "unrestricted" else epochs, steps
    for rival, factor in arm.get("speed_up_over", {}).items():
        yield rival, "", speed_up_text(factor)


def _curves(comparison: Comparison) -> Picture:
    curves = {
        comparison.label(name, label): curve
        for name, results in comparison.runs.items()
        for label, curve in results.curves().items()
    }
    caption = (
        "Mean reward per epoch, with 95% bands. Quantum epochs pay nothing, "
        "and an agent that has stopped goes on with its final policy's expected reward."
    )
    return Picture("curves", caption, drawn(partial(plot_curves, comparison.arms, curves)))


def _figures(comparison: Comparison, kinds: Collection[str] = CAPTIONS) -> Parts:
    yield _curves(comparison)
    for name, results in comparison.runs.items():
        for kind, plot in studies(results.summary).items():
            if kind in kinds:
                caption = comparison.about(name, CAPTIONS[kind])
                yield Picture(comparison.file_name(name, kind), caption, drawn(partial(plot, results.summary)))


def _theory(comparison: Comparison) -> Parts:
    rows = [
        (label, NAMES[name], with_interval(arm["epochs"], arm["unfinished"] > 0), number(bound["epochs"]))
        for label, arm in comparison.arms.items()
        for name, bound in arm.get("bounds", {}).items()
    ]
    if rows:
        yield Table(("arm", "Hamann and Wölk", "measured epochs", "by the formula"), rows, 2)
    yield from _findings(comparison)


def _findings(comparison: Comparison) -> Parts:
    for name, results in comparison.runs.items():
        yield from (comparison.about(name, sentence) for sentence in results.summary["findings"])
    outside: dict[str, dict[str, None]] = {}
    for name, results in comparison.runs.items():
        for arm in results.summary["arms"].values():
            for reason in arm["outside_the_theorems"]:
                outside.setdefault(reason, {})[comparison.label(name, arm["arm"])] = None
    for reason, labels in outside.items():
        yield f"The theorems do not apply to {' or '.join(labels)} where {reason}."


SECTIONS: dict[str, Callable[[Comparison], Parts]] = {
    "Learning times": _results,
    "Figures": _figures,
    "Theorems and findings": _theory,
    "Circuits": report_devices.circuits,
    "Success against k": report_devices.success,
    "Device usage": report_devices.usage,
    "Settings": report_settings.settings,
    "Software": report_settings.software,
}
