"""What all figures share: axes, colours, labels and image files."""

import io
import warnings
from collections.abc import Callable
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Size = tuple[float, float]
Drawing = Callable[[Axes], object]

SIZE = (6.4, 3.8)
LABEL_LENGTH = 60
ARM_COLOURS = {"hybrid": "C0", "classical": "C1", "basic": "C2", "early-stop": "C3", "unrestricted": "C4"}
DASHES: dict[str, Any] = {
    "hybrid": "-",
    "classical": "--",
    "basic": "-.",
    "early-stop": ":",
    "unrestricted": (0, (5, 1, 1, 1, 1, 1)),
}
INK, FAINT, POLICY, REWARD = "#22272e", "#c9ced6", "#1f77b4", "#d99a00"
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def axes_or_new(ax: Axes | None, size: Size = SIZE) -> Axes:
    """The caller's axes, or those of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    return ax


def plain(text: object) -> str:
    """A user's text as a label: on one line, of bounded length, and never read as mathematics."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in str(text)).split())
    if len(line) > LABEL_LENGTH:
        line = f"{line[: LABEL_LENGTH // 2]}…{line[1 - LABEL_LENGTH // 2 :]}"
    return line.replace("$", r"\$")


def drawn(draw: Drawing, size: Size = SIZE) -> Figure:
    """A figure that pyplot does not know of, so it opens no window and needs no closing."""
    figure = Figure(figsize=size)
    draw(figure.subplots())
    return figure


def image(figure: Figure, kind: str = "png", dpi: int = 100) -> bytes:
    """The same figure gives the same bytes. SVG keeps its text as text, and PDF embeds TrueType, as journals ask."""
    file = io.BytesIO()
    with rc_context({"svg.hashsalt": "qrl", "svg.fonttype": "none", "pdf.fonttype": 42}), warnings.catch_warnings():
        if kind == "svg":  # the browser sets the text, in its own fonts
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(file, format=kind, dpi=dpi, bbox_inches="tight", metadata=_UNDATED.get(kind))
    return file.getvalue()


def png(draw: Drawing, size: Size = SIZE) -> bytes:
    """The picture that a notebook shows."""
    return image(drawn(draw, size))
