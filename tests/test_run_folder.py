import errno
import json
import os
import signal
import subprocess
import sys
import time

import pytest
from filelock import FileLock
from twin import GRID, config_of

from qrl_qiskit import InputError, QrlError, Results, example, run

OUTPUTS = ("summary.json", "agents.csv", "curve.csv")


def contents(folder, names=None):
    files = [folder / name for name in names] if names else [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("qrl_qiskit.experiments.blocks.BLOCK", 16)
    monkeypatch.setattr("qrl_qiskit.experiments.blocks.SIMULATED_BLOCK", 16)


def test_the_folder_holds_the_documented_files(tmp_path):
    results = run(config_of(agents=3), tmp_path)
    assert (tmp_path / "agents.csv").read_text().splitlines()[0] == "arm,agent,epochs,steps,rewards,finished"
    assert (tmp_path / "agents.csv").read_text().splitlines()[1].endswith(",3,true")
    assert list(results.curve) == ["arm", "epoch", "reward", "sem"]
    assert results.summary["arms"]["hybrid"]["epochs"]["sem"] == pytest.approx(results.agents.epochs[:3].sem())
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert results.manifest["format"] == 1
    assert "qiskit" in results.manifest["versions"][0]
    assert results.configs[0].learner.beta == 0.1


@pytest.mark.parametrize("kind", ["exact", "sparse"])
def test_raising_the_agents_tops_a_run_up(kind, tmp_path, small_blocks):
    config = config_of(backend={"kind": kind}, stop={"rewards": 1})
    run(config | {"agents": 20}, tmp_path / "grown")
    written = (tmp_path / "grown/blocks/0_hybrid_0_16.npz").stat().st_mtime_ns
    run(config | {"agents": 40}, tmp_path / "grown")
    run(config | {"agents": 40}, tmp_path / "whole")
    assert contents(tmp_path / "grown", OUTPUTS) == contents(tmp_path / "whole", OUTPUTS)
    assert (tmp_path / "grown/blocks/0_hybrid_0_16.npz").stat().st_mtime_ns == written


@pytest.mark.parametrize("interruption", [signal.SIGKILL, signal.SIGINT])
def test_the_same_command_resumes_an_interrupted_run(interruption, tmp_path):
    overrides = ["agents=6000", "backend.kind=exact", "search.schedule=bbht", "stop={epochs=150}", "run.workers=1"]
    command = [
        sys.executable,
        "-m",
        "qrl_qiskit",
        "run",
        example("tree"),
        *(f"--set={text}" for text in overrides),
        "--out",
    ]
    subprocess.run([*command, tmp_path / "whole"], check=True, capture_output=True)
    with subprocess.Popen([*command, tmp_path / "broken"], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(tmp_path.glob("broken/blocks/*.npz")):
            time.sleep(0.005)
        process.send_signal(interruption)
        assert "Traceback" not in process.stderr.read()
    assert not (tmp_path / "broken/summary.json").exists()
    subprocess.run([*command, tmp_path / "broken"], check=True, capture_output=True)
    assert contents(tmp_path / "broken", OUTPUTS) == contents(tmp_path / "whole", OUTPUTS)


@pytest.mark.parametrize("files_that_fit", [0, 2, 5, 8])
def test_a_run_resumes_after_a_full_disk(files_that_fit, tmp_path, monkeypatch, small_blocks):
    room = iter(range(files_that_fit))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(QrlError, match="No space left"):
            run(config_of(agents=20), tmp_path / "broken")
    run(config_of(agents=20), tmp_path / "broken")
    run(config_of(agents=20), tmp_path / "whole")
    assert contents(tmp_path / "broken", OUTPUTS) == contents(tmp_path / "whole", OUTPUTS)


def test_a_damaged_block_is_trained_again(tmp_path):
    run(config_of(), tmp_path)
    before, block = contents(tmp_path, OUTPUTS), tmp_path / "blocks/0_hybrid_0_100.npz"
    block.write_bytes(block.read_bytes()[:500])
    run(config_of(), tmp_path)
    assert contents(tmp_path, OUTPUTS) == before


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (config_of(seed=1), "seed is 0 there and 1 here"),
        (config_of(learner={"beta": 0.2}), "learner.beta is 0.1 there and 0.2 here"),
        (config_of(GRID), "environment.kind"),
        (config_of(sweep={"seed": [0, 1]}), "1 settings"),
    ],
)
def test_a_different_experiment_is_refused_and_touches_nothing(other, words, tmp_path):
    run(config_of(), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=words):
        run(other, tmp_path)
    assert contents(tmp_path) == before


def test_a_second_process_is_refused_and_touches_nothing(tmp_path):
    run(config_of(), tmp_path)
    with FileLock(tmp_path / ".lock"):
        before = contents(tmp_path)
        with pytest.raises(QrlError, match="another process"):
            run(config_of(agents=200), tmp_path)
        assert contents(tmp_path) == before


def test_someone_elses_files_are_never_replaced(tmp_path):
    (tmp_path / "agents.csv").write_text("mine")
    with pytest.raises(InputError, match=r"would replace its agents\.csv"):
        run(config_of(), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_later_format_is_refused(tmp_path):
    manifest = run(config_of(), tmp_path).manifest
    (tmp_path / "run.json").write_text(json.dumps(manifest | {"format": 99}))
    with pytest.raises(InputError, match="format 99"):
        Results(tmp_path)
