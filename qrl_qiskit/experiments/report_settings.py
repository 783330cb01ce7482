"""A report's sections on how its runs were made."""

import json
import re
from typing import Any

from qrl_qiskit.config.agents import DEFAULT_EPOCHS
from qrl_qiskit.config.environments import KINDS
from qrl_qiskit.config.files import flattened
from qrl_qiskit.experiments.report_parts import Comparison, Parts, Picture, Table
from qrl_qiskit.experiments.results import Results
from qrl_qiskit.experiments.text import value_text
from qrl_qiskit.plots.figures import drawn

PRIVATE = ("backend.instance", "run.")  # they change no result, and a page is for sharing
PLUGINS = ("environment.kind", "learner.kind", "search.schedule")
DRAWN_KINDS = ("tree", "grid", "table")  # building any other would run code that the folder names
VALUE_LENGTH = 400


def settings(comparison: Comparison) -> Parts:
    yield from _environments(comparison)
    columns = [_values(results) for results in comparison.runs.values()]
    keys = list(dict.fromkeys(key for column in columns for key in column))
    tables = [key.rpartition(".")[0].partition(".")[0] for key in keys]
    keys = [key for table in dict.fromkeys(tables) for key, own in zip(keys, tables, strict=True) if own == table]
    cells = [[column.get(key, []) for column in columns] for key in keys]
    varied = [index for index, row in enumerate(cells) if any(len(cell) > 1 or cell != row[0] for cell in row)]
    if varied:
        yield "Settings that differ between runs, or within a sweep, are shaded."
    rows = [(key, *(_shortened("; ".join(cell)) for cell in row)) for key, row in zip(keys, cells, strict=True)]
    yield Table(("", *comparison.runs), rows, 1 + len(columns), varied)


def software(comparison: Comparison) -> Parts:
    """A run that was resumed after an upgrade has several versions."""
    histories = [results.manifest["versions"] for results in comparison.runs.values()]
    rows = [
        (
            name,
            *(", then ".join(dict.fromkeys(used[name] for used in history if name in used)) for history in histories),
        )
        for name in dict.fromkeys(name for history in histories for used in history for name in used)
    ]
    yield Table(("", *comparison.runs), rows, 1 + len(histories))


def _environments(comparison: Comparison) -> Parts:
    """Each distinct environment once, leaving out those that a sweep varies."""
    users: dict[str, list[str]] = {}
    for name, results in comparison.runs.items():
        first, *others = (setting["config"]["environment"] for setting in results.manifest["settings"])
        if first["kind"] in DRAWN_KINDS and all(other == first for other in others):
            users.setdefault(json.dumps(first), []).append(name)
    for text, names in users.items():
        table = json.loads(text)
        figure = drawn(KINDS[table["kind"]].parse(table, "environment").build().plot, (5, 3.2))
        yield Picture(comparison.file_name(names[0], "environment"), f"The environment of {', '.join(names)}.", figure)


def _values(results: Results) -> dict[str, list[str]]:
    """By dotted key, the distinct values among a run's settings."""
    values: dict[str, dict[str, None]] = {}
    for setting in results.manifest["settings"]:
        for key, value in flattened(_with_epoch_limit(setting["config"])).items():
            if not key.startswith(PRIVATE):
                values.setdefault(key, {})[_text(key, value)] = None
    return {key: list(texts) for key, texts in values.items()}


def _with_epoch_limit(config: dict[str, Any]) -> dict[str, Any]:
    return config | {"stop": {"epochs": DEFAULT_EPOCHS} | config["stop"]}


def _text(key: str, value: Any) -> str:
    if key in PLUGINS:
        return re.split(r"[/\\]", value)[-1]  # without the author's folders
    return value_text(value)


def _shortened(text: str) -> str:
    return text if len(text) <= VALUE_LENGTH else f"{text[:VALUE_LENGTH]}… (the rest is in run.json)"
