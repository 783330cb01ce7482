"""One self-contained HTML page about some runs.

It reads their folders and nothing else: it compiles nothing, asks IBM nothing, and loads no class that a run names.
"""

import base64
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from qrl_qiskit.errors import InputError
from qrl_qiskit.experiments.report_parts import Comparison, Picture
from qrl_qiskit.experiments.report_sections import SECTIONS, overview
from qrl_qiskit.experiments.results import Results
from qrl_qiskit.plots.figures import image
from qrl_qiskit.storage import whole_file

Source = str | os.PathLike[str] | Results

FIGURE_KINDS = ("pdf", "png")
PRINT_DPI = 300
_TEMPLATES = Environment(
    loader=PackageLoader("qrl_qiskit.experiments", "report_templates"), autoescape=True, trim_blocks=True
)


def report(folders: Source | Iterable[Source], output: str | Path | None = None, figures: str | None = None) -> Path:
    """Writes the page, by default as report.html in the first folder, and returns its path.

    With `figures`, "pdf" or "png", each figure is also saved beside it, as report-curves.pdf and so on.
    """
    if figures is not None and figures not in FIGURE_KINDS:
        raise InputError(f"figures = {figures!r} is not allowed: use {' or '.join(FIGURE_KINDS)}")
    runs = _named([folders] if isinstance(folders, str | os.PathLike | Results) else folders)
    path = next(iter(runs.values())).path / "report.html" if output is None else Path(output)
    if path.suffix.lower() not in (".html", ".htm"):  # which also keeps it off the run's own files
        raise InputError(f"cannot write the report as {path}: give a file name that ends in .html")
    with _readable(runs):
        comparison = Comparison(runs)
        sections = {heading: parts for heading, section in SECTIONS.items() if (parts := list(section(comparison)))}
        page = _rendered("page.html", "svg", title=f"Report on {', '.join(runs)}", sections=sections)
    with whole_file(path) as file:
        file.write(page)
    pictures = [part for parts in sections.values() for part in parts if isinstance(part, Picture)]
    for picture in pictures if figures else ():
        with whole_file(path.with_name(f"{path.stem}-{picture.name}.{figures}"), binary=True) as file:
            file.write(image(picture.figure, str(figures), PRINT_DPI))
    return path


def notebook_view(results: Results) -> str:
    return _rendered("parts.html", "png", parts=list(overview(Comparison({"": results}))))


def _rendered(template: str, kind: str, **values: Any) -> str:
    media = {"svg": "image/svg+xml", "png": "image/png"}[kind]

    def address(picture: Picture) -> str:
        return f"data:{media};base64,{base64.b64encode(image(picture.figure, kind)).decode()}"

    return _TEMPLATES.get_template(template).render(address=address, **values)


def _named(sources: Iterable[Source]) -> dict[str, Results]:
    """Each run once, under the shortest end of its path that tells the runs apart."""
    opened = (source if isinstance(source, Results) else Results(Path(source)) for source in sources)
    runs = {results.path.resolve(): results for results in opened}
    if not runs:
        raise InputError("a report needs at least one run folder")
    depth = 1
    while len({path.parts[-depth:] for path in runs}) < len(runs):
        depth += 1
    names = (os.fsencode(Path(*path.parts[-depth:])).decode(errors="backslashreplace") for path in runs)
    return dict(zip(names, runs.values(), strict=True))


@contextmanager
def _readable(runs: dict[str, Results]) -> Iterator[None]:
    """A folder may come from anywhere, or have been edited by hand."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(
            f"the results in {' or '.join(str(run.path) for run in runs.values())} are damaged ({error!r}): "
            "the run's command restores them"
        ) from error
