"""A run's summary in words."""

from collections.abc import Sequence
from typing import Any

BOUND_SIGNS = {"exact": "", "lower": "at least ", "upper": "at most "}


def columns(rows: Sequence[Sequence[object]], names: int = 1) -> str:
    """A plain table whose first `names` columns are aligned left, and the others right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligned = ([f"{cell:{'<' if i < names else '>'}{widths[i]}}" for i, cell in enumerate(row)] for row in cells)
    return "\n".join("  ".join(row).rstrip() for row in aligned)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def with_interval(measure: dict[str, Any], lower_bound: bool = False) -> str:
    text = "≥ " * lower_bound + number(measure["mean"])
    margin = measure["interval"][1] - measure["mean"] if measure["interval"] else 0
    return f"{text} ± {number(float(f'{margin:.2g}'))}" if margin else text


def speed_up_text(speed_up: dict[str, Any] | None) -> str:
    if speed_up is None or speed_up["bound"] == "none":
        return "unknown"
    interval = " ({:.2f} to {:.2f})".format(*speed_up["interval"]) if speed_up["interval"] else ""
    return f"{BOUND_SIGNS[speed_up['bound']]}{speed_up['ratio']:.2f}x{interval}"


def describe(summary: dict[str, Any]) -> str:
    arms = summary["arms"]
    rows: list[list[object]] = [["arm", "backend", "agents", "epochs", "steps", "rewards", "final reward"]]
    for label, arm in arms.items():
        costs = (with_interval(arm[name], arm["unfinished"] > 0) for name in ("epochs", "steps", "rewards"))
        rows.append([label, arm["backend"], arm["agents"], *costs, with_interval(arm["final_reward"])])
    lines = [columns(rows, names=2), "Means over agents, with 95% intervals."]
    for label, arm in arms.items():
        if "speed_up" in arm:
            epochs, steps = (speed_up_text(arm["speed_up"][cost]) for cost in ("epochs", "steps"))
            lines.append(
                f"Speed-up of {label} over classical: {epochs} in epochs" + f", {steps} in steps" * (steps != epochs)
            )
        if arm["unfinished"]:
            lines.append(f"{arm['unfinished']} agents of {label} are unfinished, so its means are lower bounds.")
    if reasons := dict.fromkeys(reason for arm in arms.values() for reason in arm["outside_the_theorems"]):
        lines.append(f"The paper's theorems do not apply where {', or where '.join(reasons)}.")
    for label, arm in arms.items():
        lines += _noise_lines(label, arm)
    if "ibm" in summary:
        lines.append(
            "IBM usage: " + ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in summary["ibm"].items())
        )
    return "\n".join(lines)


def _noise_lines(label: str, arm: dict[str, Any]) -> list[str]:
    if not arm.get("success_by_k"):
        return []
    rows = [
        [number(value) if isinstance(value, float) else value for value in row.values()] for row in arm["success_by_k"]
    ]
    return ["", f"Success of {label} by k:", columns([list(arm["success_by_k"][0]), *rows], names=0)]
