"""The tutorials as they are stored. Running them is nbmake's job."""

import json
import re
from pathlib import Path

import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


@pytest.fixture(params=NOTEBOOKS, ids=lambda path: path.stem)
def cells(request):
    return nbformat.read(request.param, as_version=4).cells


def test_outputs_are_stored_from_one_clean_run(cells):
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert not [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert not any(cell.metadata for cell in cells)
    without_pictures = re.sub(r"iVBORw0KGgo[A-Za-z0-9+/=]+", "", json.dumps(outputs))
    assert not re.search(r" at 0x|site-packages|(?<![\w<:/])/\w+/\w+", without_pictures)


def test_links_lead_somewhere(cells):
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    targets = re.findall(r"\]\((?!https:)([^)#]+)", text)
    assert targets and [target for target in targets if not (NOTEBOOKS[0].parent / target).exists()] == []
