"""A run's summary in words."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

BOUND_SIGNS = {"exact": "", "lower": "at least ", "upper": "at most "}
MEANS = ("epochs", "steps", "rewards", "final reward")


def columns(rows: Sequence[Sequence[object]], names: int = 1) -> str:
    """A plain table whose first `names` columns are aligned left, and the others right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligned = ([f"{cell:{'<' if i < names else '>'}{widths[i]}}" for i, cell in enumerate(row)] for row in cells)
    return "\n".join("  ".join(row).rstrip() for row in aligned)


def value_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def label_of(arm: str, values: dict[str, Any]) -> str:
    swept = ", ".join(f"{key}={value_text(value)}" for key, value in values.items())
    return f"{arm} ({swept})" if swept else arm


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def with_interval(measure: dict[str, Any], lower_bound: bool = False) -> str:
    """The margin has two digits, and the mean as many decimals. A margin that is only rounding is left out."""
    mean, sign = measure["mean"], "≥ " * lower_bound
    margin = float(f"{measure['interval'][1] - mean:.2g}") if measure["interval"] else 0
    if margin <= 1e-9 * abs(mean):
        return sign + number(mean)
    decimals = max(0, 1 - math.floor(math.log10(margin)))
    if decimals > 6 or abs(mean) >= 1e15:
        return f"{sign}{number(mean)} ± {margin:.1e}"
    return f"{sign}{mean:,.{decimals}f} ± {margin:,.{decimals}f}"


def speed_up_text(speed_up: dict[str, Any] | None) -> str:
    if speed_up is None or speed_up["bound"] == "none":
        return "unknown"
    interval = " ({:.2f} to {:.2f})".format(*speed_up["interval"]) if speed_up["interval"] else ""
    return f"{BOUND_SIGNS[speed_up['bound']]}{speed_up['ratio']:.2f}x{interval}"


def describe(summary: dict[str, Any]) -> str:
    arms = summary["arms"]
    swept = list(dict.fromkeys(key for arm in arms.values() for key in arm["values"]))
    lines = _sweep_table(arms, swept, summary["cost"]) if swept else _plain_table(arms)
    for label, arm in arms.items():
        lines += _speed_ups(label, arm, bool(swept))
        if arm["unfinished"]:
            lines.append(f"{arm['unfinished']} agents of {label} are unfinished, so its means are lower bounds.")
    lines += summary["findings"]
    if reasons := dict.fromkeys(reason for arm in arms.values() for reason in arm["outside_the_theorems"]):
        lines.append(f"The paper's theorems do not apply where {', or where '.join(reasons)}.")
    for label, arm in arms.items():
        lines += _noise_lines(label, arm)
    if "ibm" in summary:
        lines.append(_usage_line(summary["ibm"]))
    return "\n".join(lines)


def _means(arm: dict[str, Any]) -> list[str]:
    costs = (with_interval(arm[name], arm["unfinished"] > 0) for name in ("epochs", "steps", "rewards"))
    return [*costs, with_interval(arm["final_reward"])]


def _plain_table(arms: dict[str, Any]) -> list[str]:
    rows = ([label, arm["backend"], arm["agents"], *_means(arm)] for label, arm in arms.items())
    return [columns([["arm", "backend", "agents", *MEANS], *rows], names=2), "Means over agents, with 95% intervals."]


def _sweep_table(arms: dict[str, Any], swept: list[str], cost: str) -> list[str]:
    compared = any("speed_up" in arm for arm in arms.values())
    rows = [[*swept, "arm", "backend", *MEANS, f"speed-up in {cost}" * compared]]
    for arm in arms.values():
        values = (" ".join(value_text(arm["values"].get(key, "")).split()) for key in swept)
        speed_up = speed_up_text(arm["speed_up"][cost]) if "speed_up" in arm else ""
        rows.append([*values, arm["arm"], arm["backend"], *_means(arm), speed_up])
    note = f"Means over {arm['agents']:,} agents, with 95% intervals." + " Speed-ups are over classical." * compared
    return [columns(rows, names=len(swept) + 2), note]


def _speed_ups(label: str, arm: dict[str, Any], in_table: bool) -> Iterator[str]:
    if "speed_up" in arm and not in_table:
        epochs, steps = (speed_up_text(arm["speed_up"][cost]) for cost in ("epochs", "steps"))
        costs = [f"{epochs} in epochs"] * (arm["arm"] != "unrestricted")  # whose epoch is a walk of any length
        costs += [f"{steps} in steps"] * (steps != epochs or not costs)
        yield f"Speed-up of {label} over classical: {', '.join(costs)}"
    if rivals := [f"over {name}: {speed_up_text(factor)}" for name, factor in arm.get("speed_up_over", {}).items()]:
        yield f"Speed-up in steps of {label} {', and '.join(rivals)}"


def _noise_lines(label: str, arm: dict[str, Any]) -> list[str]:
    if not arm.get("success_by_k"):
        return []
    rows: list[list[object]] = [["k", "rounds", "wins", "observed", "95% interval", "ideal", "classical"]]
    for row in arm["success_by_k"]:
        observed, low, high, ideal, q = (f"{row[name]:.3g}" for name in ("observed", "low", "high", "ideal", "q"))
        rows.append([row["k"], row["rounds"], row["wins"], observed, f"{low} to {high}", ideal, q])
    return ["", f"Success of a round of {label}, by k:", columns(rows, names=0)]


def _usage_line(usage: dict[str, Any]) -> str:
    return (
        f"IBM usage on {usage['device']} (calibrated {usage['calibration_date']}): {usage['jobs']} jobs"
        + f", {len(usage['duplicates'])} of them duplicates" * bool(usage["duplicates"])
        + f", {usage['shots']:,} shots, {usage['qpu_seconds']:.1f} of {usage['max_qpu_seconds']:g} QPU seconds"
        + f", and {usage['reserved_seconds']:.1f} more reserved" * bool(usage["reserved_seconds"])
        + ". `qrl jobs` lists the jobs."
    )
