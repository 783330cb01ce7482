"""What a report is made of: the runs that it compares, and paragraphs, tables and pictures."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from qrl_qiskit.experiments.results import Results


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    names: int = 1  # columns of text, before those of numbers
    marked: Collection[int] = ()  # rows


class Picture(NamedTuple):
    name: str  # ends the name of its file
    caption: str
    figure: Figure


Parts = Iterator[str | Table | Picture]


class Comparison:
    """Runs by name. `arms` joins their summaries' arms, with labels and setting numbers that are distinct."""

    def __init__(self, runs: dict[str, Results]) -> None:
        self.runs = runs
        self.arms: dict[str, dict[str, Any]] = {}
        first = 0
        for name, results in runs.items():
            for label, arm in results.summary["arms"].items():
                self.arms[self.label(name, label)] = arm | {"setting": first + arm["setting"]}
            first += len(results.manifest["settings"])

    def label(self, run: str, label: str) -> str:
        """Adds the run's name where there are several: "hybrid (run, key=value)"."""
        if len(self.runs) == 1:
            return label
        arm, _, swept = label.partition(" (")
        return f"{arm} ({run}, {swept}" if swept else f"{arm} ({run})"

    def about(self, run: str, text: str) -> str:
        """A sentence about one of the runs."""
        return text if len(self.runs) == 1 else f"{run}: {text}"

    def file_name(self, run: str, figure: str) -> str:
        """By the run's place on the command line, since its name could be anything."""
        return figure if len(self.runs) == 1 else f"{figure}-{list(self.runs).index(run) + 1}"
