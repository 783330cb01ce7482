"""Rewrites the tables of docs/benchmarks.md, each of which stands between two comments that name it."""

import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import psutil

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


def markdown_row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def stored_rows(name: str) -> dict[str, str]:
    """The lines of a table, by their first cell."""
    lines = _between(name).search(PAGE.read_text(encoding="utf-8"))[2].splitlines()
    return {line.split(" | ")[0].removeprefix("| "): line for line in lines if line.startswith("| ")}


def write_table(name: str, header: Sequence[str], lines: Sequence[str], caption: str) -> None:
    table = "\n".join([markdown_row(header), "|---" + "|--:" * (len(header) - 1) + "|", *lines])
    text = _between(name).sub(lambda old: f"{old[1]}{table}\n\n{caption}\n{old[3]}", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")


def _between(name: str) -> re.Pattern[str]:
    return re.compile(f"(<!-- {name} -->\n)(.*?)(<!-- end of {name} -->)", re.DOTALL)


def versions(*libraries: str) -> str:
    return ", ".join(f"{library} {version(library)}" for library in libraries)


def machine() -> str:
    about = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", about.read_text()) if about.exists() else []
    processor = models[0] if models else platform.processor() or platform.machine()
    return (
        f"{processor}, {psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )
