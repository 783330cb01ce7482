"""Runs the tutorials and stores their outputs in place: python notebooks/refresh.py [NOTEBOOK]..."""

import base64
import io
import re
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

PICTURE = re.compile(r"iVBORw0KGgo[A-Za-z0-9+/]+=*")  # a PNG file in base 64
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def refresh(path: Path) -> None:
    """A notebook that fails is left as it was."""
    notebook = nbformat.read(path, as_version=4)
    folder = {"metadata": {"path": path.parent}}
    NotebookClient(
        notebook, kernel_name="python3", resources=folder, record_timing=False, coalesce_streams=True
    ).execute()
    notebook.metadata = METADATA
    path.write_text(PICTURE.sub(_smaller, nbformat.writes(notebook)) + "\n", encoding="utf-8", newline="\n")


def _smaller(picture: re.Match[str]) -> str:
    """A palette takes a third of the bytes, and these files live in Git."""
    file, image = io.BytesIO(), Image.open(io.BytesIO(base64.b64decode(picture[0])))
    image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(file, "png", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


if __name__ == "__main__":
    for notebook in [*map(Path, sys.argv[1:])] or sorted(Path(__file__).parent.glob("*.ipynb")):
        print(notebook.name, flush=True)
        refresh(notebook)
