"""The report is read back as a browser would parse it."""

# ruff: noqa: F811 (fixtures are imported)

import base64
import json
import math
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from loopback import TOKEN
from loopback_client import clock, server  # noqa: F401
from twin import TREE, config_of

from qrl_qiskit import CompiledRound, InputError, Paused, QrlError, Results, report, run
from qrl_qiskit.cli import main

SMALL = {"kind": "tree", "layers": 3, "reward_exponent": 0}
PLUGINS = """
from pathlib import Path

Path(__file__).with_name("loaded").touch()


class Corridor:
    actions, start = 2, 0

    def step(self, state, action):
        return min(state + action, 3), float(state + action == 3)


class Once:
    def choose(self, situation):
        return 1

    def observe(self, k, won):
        pass
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.rows, self.marked, self.links, self.text = (
            path.read_text("utf-8"),
            set(),
            [],
            [],
            [],
            "",
        )
        self._in_cell = False
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        if tag == "tr":
            self.rows.append([])
            self.marked += [self.rows[-1]] * (("class", "marked") in attributes)
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell = False

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data

    def row(self, *start):
        return next(row[len(start) :] for row in self.rows if row[: len(start)] == list(start))

    def labels(self):
        """All the text in the figures."""
        files = (base64.b64decode(link.partition(",")[2]) for link in self.links if link.startswith("data:"))
        return [text.strip() for file in files for text in ElementTree.fromstring(file).itertext()]


def value(cell):
    return float(cell.replace(",", "").removeprefix("≥ ").split()[0].removesuffix("x"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "first"
    run(config_of(agents=200, stop={"win_probability": 0.3}), path)
    return path


def test_the_page_has_the_times_the_speed_up_and_the_bound(folder):
    answer = CliRunner().invoke(main, ["report", str(folder)])
    assert answer.exit_code == 0 and str(folder / "report.html") in answer.output
    page, agents = Page(folder / "report.html"), Results(folder).agents.groupby("arm")
    times, errors = agents["epochs"].mean(), agents["epochs"].sem()
    for arm in ("hybrid", "classical"):
        count, unfinished, epochs, *_ = page.row(arm, "exact")
        assert (count, unfinished) == ("200", "0")
        assert [*map(value, epochs.split("±"))] == pytest.approx([times[arm], 1.972 * errors[arm]], rel=0.05)
    assert value(page.row("hybrid", "classical")[0]) == pytest.approx(times["classical"] / times["hybrid"], abs=0.006)
    bound = 9 / 4 * math.sqrt(times["classical"] * agents["rewards"].mean()["classical"])
    assert value(page.row("hybrid", "Theorem 2")[1]) == pytest.approx(bound, rel=1e-3)
    assert page.row("environment.path") == [TREE["path"]]
    assert {"mean reward per epoch", "correct path"} <= set(page.labels())
    assert all(link.startswith(("data:", "#")) for link in page.links) and not {"script", "link"} & page.tags


def test_runs_stand_side_by_side_and_unfinished_agents_are_marked(folder, tmp_path):
    cut = run(config_of(agents=20, stop={"win_probability": 0.3, "epochs": 25}), tmp_path / "cut" / "first")
    page = Page(report([folder, cut, folder], tmp_path / "both.html"))
    one, two = f"{folder.parent.name}/first", "cut/first"
    row = page.row(f"classical ({two})", "exact")
    assert int(row[1]) == (~cut.agents.query("arm == 'classical'")["finished"]).sum() > 0
    assert row[2].startswith("≥") and not page.row(f"classical ({one})", "exact")[2].startswith("≥")
    assert [row for row in page.marked if len(row) == 3] == [["agents", "200", "20"], ["stop.epochs", "10000000", "25"]]
    assert [row[0] for row in page.rows if "Theorem 2" in row] == [f"hybrid ({one})"]
    assert {f"hybrid ({one})", f"hybrid ({two})"} <= set(page.labels())


@pytest.mark.parametrize(("kind", "magic"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_a_sweep_has_its_own_figure_and_figures_can_be_saved(tmp_path, kind, magic):
    results = run(config_of(agents=5, sweep={"learner.beta": [0.1, 0.5]}))
    page = Page(report(results, tmp_path / "paper.html", kind))
    assert ["learner.beta", "0.1; 0.5"] in page.marked
    assert page.row("hybrid (learner.beta=0.5)", "exact")[0] == "5"
    files = sorted(tmp_path.glob(f"*.{kind}"))
    assert [file.stem for file in files] == ["paper-curves", "paper-environment", "paper-epochs", "paper-sweep"]
    assert all(file.read_bytes().startswith(magic) for file in files)


@pytest.mark.filterwarnings("error")
def test_a_users_text_stays_text(folder, tmp_path):
    name = '<i onclick="x">$\\frac{$ {{7*7}} & 木'
    page = Page(report([folder, shutil.copytree(folder, tmp_path / name)], tmp_path / "page.html"))
    assert "i" not in page.tags and page.row(f"hybrid ({name})", "exact")
    assert f"hybrid ({name})" in page.labels()


def test_a_noisy_run_has_its_circuits_and_its_success(tmp_path):
    config = config_of(SMALL, agents=20, backend={"error_rate": 0.01}, search={"schedule": "fixed", "k": 1})
    results = run(config | {"stop": {"rewards": 1}})
    page = Page(report(results, tmp_path / "page.html"))
    gates = sum(len(item.qubits) == 2 for item in CompiledRound(config).circuit().data if item.name != "barrier")
    assert int(page.row("hybrid", "all-to-all", "full")[1]) == gates
    rounds, observed, *_, ideal, q = map(value, page.row("hybrid", "1"))
    assert (observed, ideal, q) == pytest.approx((20 / rounds, 25 / 32, 1 / 8), rel=1e-3)
    assert "do not apply to hybrid where the circuits are noisy" in page.text


def test_a_paused_ibm_run_shows_its_usage_with_no_request_and_no_secret(server, tmp_path):
    backend = {"kind": "ibm", "device": "ibm_manila", "max_qpu_seconds": 6}
    with pytest.raises(Paused):
        run(config_of(SMALL, agents=6, backend=backend, search={"schedule": "bbht", "k_max": 2}), tmp_path)
    manifest = json.loads((tmp_path / "run.json").read_text("utf-8"))
    manifest["settings"][0]["config"]["backend"]["instance"] = "my-instance"
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    requests, page = len(server.requests), Page(report(tmp_path))
    assert len(server.requests) == requests
    assert int(page.row("jobs")[0]) == len(server.jobs) > 0
    assert value(page.row("QPU seconds charged")[0]) == pytest.approx(server.charged, rel=1e-3)
    assert page.row("hybrid", "routed", "full") and "The run is paused" in page.text
    assert TOKEN not in page.source and "my-instance" not in page.source


def test_the_report_loads_no_plugin_and_no_quantum_library(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGINS)
    environment = {"kind": f"{tmp_path}/mine.py:Corridor", "length": 3}
    run(config_of(environment, agents=3, search={"schedule": f"{tmp_path}/mine.py:Once"}), tmp_path / "run")
    (tmp_path / "loaded").unlink()
    code = "import sys, qrl_qiskit; qrl_qiskit.report('run'); print({'qiskit', 'gymnasium'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "set()\n"
    assert not (tmp_path / "loaded").exists()
    page = Page(tmp_path / "run" / "report.html")
    assert page.row("environment.kind") == ["mine.py:Corridor"] and str(tmp_path) not in page.source


def test_one_agent_that_had_nothing_to_learn(tmp_path):
    page = Page(report(run(config_of(agents=1, stop={"win_probability": 0.01})), tmp_path / "page.html"))
    assert page.row("hybrid", "exact")[2] == "0" and page.row("hybrid", "classical")[0] == "unknown"


def test_text_in_place_of_a_number_gets_a_message(folder, tmp_path):
    summary = shutil.copytree(folder, tmp_path / "copy") / "summary.json"
    summary.write_text(summary.read_text("utf-8").replace('"agents": 200', '"agents": "many"'), "utf-8")
    with pytest.raises(InputError, match="damaged"):
        report(summary.parent)


def test_bad_input_is_refused_and_harms_nothing(folder, tmp_path):
    summary = (folder / "summary.json").read_bytes()
    for arguments, message in [
        (([],), "at least one"),
        ((tmp_path,), "not a run folder"),
        ((folder, folder / "summary.json"), r"ends in \.html"),
        ((folder, None, "gif"), "pdf or png"),
    ]:
        with pytest.raises(InputError, match=message):
            report(*arguments)
    with pytest.raises(QrlError, match="cannot write"):
        report(folder, folder / "summary.json" / "page.html")
    assert (folder / "summary.json").read_bytes() == summary


@pytest.mark.parametrize(
    ("name", "text"), [("summary.json", "[]"), ("summary.json", '{"arms": {}}'), ("curve.csv", "a\nb")]
)
def test_a_damaged_folder_gets_a_message(folder, tmp_path, name, text):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).write_text(text)
    with pytest.raises(InputError, match="damaged"):
        report(copy)
