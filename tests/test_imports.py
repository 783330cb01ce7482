"""The import rule of docs/contributing.md."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ROWS = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/contributing.md").read_text(encoding="utf-8"), re.MULTILINE)
LEVELS = {name: level for level, row in enumerate(ROWS) for name in re.findall(r"`(\w+)`", row)}
FILES = [
    path for path in (ROOT / "qrl_qiskit").rglob("*.py") if path.parent.name != "qrl_qiskit" or path.stem[0] != "_"
]


def imports(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        draws = isinstance(node, ast.FunctionDef) and node.name in ("plot", "_repr_png_")
        if draws or (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            node.body = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_up_the_list():
    wrong = []
    for path in FILES:
        place = path.relative_to(ROOT / "qrl_qiskit").with_suffix("").parts
        strangers = {"agents": ["environments"], "environments": ["agents"], "compiler": ["agents", "evaluation"]}
        for names in imports(path):
            if names[0] == "qrl_qiskit":
                allowed = LEVELS[names[1]] <= LEVELS[place[0]] and names[1] not in strangers.get(place[0], [])
            elif names[0] == "qiskit_ibm_runtime":
                allowed = place[:2] == ("backends", "ibm") or names[1] == "fake_provider"
            else:
                allowed = not names[0].startswith("qiskit") or LEVELS[place[0]] >= LEVELS["simulation"]
            wrong += [f"{'.'.join(place)} imports {'.'.join(names)}"] * (not allowed)
    assert wrong == []


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pydantic"}),
        (["run", "configs/tree.toml", "--set", "backend.kind=exact", "--out"], {"qiskit", "pandas"}),
    ],
)
def test_heavy_libraries_stay_off_the_paths_that_do_not_need_them(arguments, unwanted, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "qrl_qiskit", *arguments, tmp_path]
    loaded = set(
        re.findall(
            r"\| +(\w+)$", subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr, re.M
        )
    )
    assert "click" in loaded
    assert not loaded & unwanted
