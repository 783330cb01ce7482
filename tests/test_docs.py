"""Runs the manual. A block whose first line names a file is saved under that name, as a reader would save it."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import loopback_guard
import pytest
from click.testing import CliRunner

from qrl_qiskit import Config, run
from qrl_qiskit.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *ROOT.glob("[a-z]*/README.md"), *sorted(ROOT.glob("docs/*.md"))]
NEEDS_AN_ACCOUNT = ROOT / "docs/ibm.md"
FEW_AGENTS = ["--set", "agents=3", "--set", "run.workers=1"]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def save_files(page):
    """Returns the other blocks."""
    others = []
    for language, text in blocks(page):
        if named := re.match(r"# (\w+\.(py|toml))\n", text):
            Path(named[1]).write_text(text, encoding="utf-8")
        else:
            others.append((language, text))
    return others


@pytest.fixture
def reader(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loopback_guard, "allowed_port", 0)  # no example may reach anything


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != NEEDS_AN_ACCOUNT and blocks(page)], ids=lambda p: p.stem
)
def test_the_examples_run(page, reader):
    namespace = {}
    for language, text in save_files(page):
        if language == "python":
            exec(text, namespace)
        elif language == "toml":
            assert tomllib.loads(text)
        for command in re.findall(r"(?:^|\.venv/bin/)qrl (.*)", text, re.MULTILINE) if language == "sh" else ():
            words = shlex.split(command, comments=True)
            result = CliRunner().invoke(main, words + FEW_AGENTS * (words[0] == "run"), catch_exceptions=False)
            assert result.exit_code == 0, f"qrl {command}: {result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_names_every_key():
    reference = (ROOT / "docs/config.md").read_text(encoding="utf-8")
    for path in ROOT.glob("configs/*.toml"):
        tables = [value for value in vars(Config.load(path)).values() if hasattr(value, "model_dump")]
        assert [key for table in tables for key in type(table).model_fields if f"`{key}`" not in reference] == []


@pytest.mark.parametrize("kind", ["exact", "aer", "sparse"])
def test_a_users_own_classes_learn_on_every_backend(kind, reader):
    save_files(ROOT / "docs/extending.md")
    results = run(Config.load("lock.toml", {"backend.kind": kind, "run.log_rounds": True, "agents": 40}))
    # Each of three steps has the chance (1 + 2n) / (3 + 2n) after n rewards, which first reaches 0.25 in all at n = 2.
    assert (results.agents.rewards == 2).all()
    assert sorted(set(results.rounds.q.round(9))) == pytest.approx([1 / 27, 0.6**3])
    assert results.table.speed_up["hybrid"] > 1.1
