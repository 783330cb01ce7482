"""The [sweep] table. Each key is an axis, and a list of tables changes several values together."""

import itertools
import math
from collections import Counter
from collections.abc import Container
from typing import Any

from qrl_qiskit import limits
from qrl_qiskit.config.files import flattened
from qrl_qiskit.errors import InputError


def _points(key: str, values: Any) -> list[dict[str, Any]]:
    if not isinstance(values, list) or not values:
        raise InputError(f"sweep.{key} = {values!r} is not allowed: give a list of the values to try")
    limits.check(f"the number of values in sweep.{key}", len(values), limits.SETTINGS)
    return [flattened({key: value}) for value in values]


def grid(sweep: dict[str, Any]) -> list[dict[str, Any]]:
    """Every combination of the swept values, by dotted key."""
    axes = {key: _points(key, values) for key, values in flattened(sweep).items()}
    limits.check("the number of settings in the sweep", math.prod(map(len, axes.values())), limits.SETTINGS)
    for key, points in axes.items():
        if any(point in points[:index] for index, point in enumerate(points)):
            raise InputError(f"sweep.{key} has the same value twice: name each once")
    for key, count in Counter(key for points in axes.values() for key in set().union(*points)).items():
        if count > 1:
            raise InputError(f"the sweep sets {key} in two lists: keep one")
        if key.split(".")[0] in ("agents", "arms", "run", "sweep") or key == "backend.max_qpu_seconds":
            raise InputError(f"sweep.{key} is not allowed: {key} holds for the whole experiment")
    return [dict(item for point in points for item in point.items()) for points in itertools.product(*axes.values())]


def without(sweep: dict[str, Any], fixed: Container[str]) -> dict[str, Any]:
    """The sweep with some dotted keys taken out of it."""
    kept: dict[str, list] = {}
    for key, values in flattened(sweep).items():
        if not any(name in fixed for point in _points(key, values) for name in point):
            kept[key] = values
        elif key not in fixed:
            tables = [
                {name: v for name, v in flattened(table).items() if f"{key}.{name}" not in fixed} for table in values
            ]
            if any(tables):
                kept[key] = [table for index, table in enumerate(tables) if table not in tables[:index]]
    return kept
