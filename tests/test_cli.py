import json
import re

import pytest
from click.testing import CliRunner
from qiskit import qpy

from qrl_qiskit import CompiledRound, Config, example
from qrl_qiskit.cli import main


def qrl(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def test_run_prints_both_learning_times_and_the_speed_up(tmp_path):
    result = qrl("run", example("grid"), "--out", tmp_path, "--set", "agents=10", "--set", "search.schedule=bbht")
    arms = json.loads((tmp_path / "summary.json").read_text(encoding="utf-8"))["arms"]
    means = [arms[arm]["epochs"]["mean"] for arm in ("classical", "hybrid")]
    assert (result.exit_code, arms["hybrid"]["backend"], arms["hybrid"]["agents"]) == (0, "aer", 10)
    printed = [float(re.search(rf"^{arm} .*? (\S+) ±", result.stdout, re.M)[1]) for arm in ("classical", "hybrid")]
    assert printed == pytest.approx(means, abs=0.5)
    assert f"{means[0] / means[1]:.2f}x (" in result.stdout
    assert "20/20" in result.stderr


@pytest.mark.parametrize("part", ["full", "prepare", "environment", "oracle", "reflection"])
def test_compile_writes_the_circuit_that_it_counts(part, tmp_path):
    result = qrl("compile", example("grid"), "-k", 2, "--rewarded", "2,2,1", "--part", part, "-o", tmp_path / "c.qpy")
    with (tmp_path / "c.qpy").open("rb") as file:
        (circuit,) = qpy.load(file)
    assert circuit == CompiledRound(example("grid"), 2, [[2, 2, 1]]).circuit(part)
    assert result.stdout.split()[-4::2] == [part, str(circuit.num_nonlocal_gates())]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--rewarded", "0,0,0"], "wins nothing"),
        (["--rewarded", "left"], "action numbers"),
        (["-k", "-1"], "k = -1"),
        (["--set", "beta"], "table.key=value"),
        (["--set", "seed.x=1"], "seed is not a table"),
        (["-o", "circuit.docx"], ".qasm"),
    ],
)
def test_bad_arguments_exit_with_2(words, message):
    result = qrl("compile", example("grid"), *words)
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize("words", [("run", example("grid"), "--out"), ("compile", example("grid"), "-o")])
def test_a_path_through_a_file_exits_with_2(words, tmp_path):
    (tmp_path / "file").touch()
    result = qrl(*words, tmp_path / "file/round.qasm")
    assert (result.exit_code, "one of its folders is a file" in result.stderr) == (2, True)


def test_an_interrupt_that_numba_wraps_is_still_an_interrupt(tmp_path, monkeypatch):
    def interrupted_kernel(*_):
        inner = SystemError()
        inner.__cause__ = KeyboardInterrupt()
        raise SystemError from inner

    monkeypatch.setattr("qrl_qiskit.experiments.runner.train_blocks", interrupted_kernel)
    result = qrl("run", example("grid"), "--out", tmp_path)
    assert (result.exit_code, "The same command resumes" in result.stderr) == (1, True)


def test_the_costs_of_an_alternating_round_add_up():
    config = Config.load(example("grid"), {"environment.length": 4, "search.lengths": "alternating"})
    compiled = CompiledRound(config, k=2)
    gates = compiled.costs().set_index("block")["two_qubit_gates"]
    assert gates["full"] == gates["prepare"] + gates["short oracle"] + gates["oracle"] + 2 * gates["reflection"]
    assert {"U_Env, kickback, 3 steps", "U_Env, kickback"} <= compiled.diagram().count_ops().keys()


def test_a_device_can_be_given_by_name():
    config = Config.load(example("tree"), {"environment.layers": 3, "environment.reward_exponent": 0})
    assert CompiledRound(config, device="fake_manila").circuit().num_qubits == 5


def test_init_lists_the_examples_and_copies_one_with_its_map(tmp_path):
    assert "frozen_lake" in qrl("init").stdout
    assert qrl("init", "walls", "--to", tmp_path).exit_code == 0
    assert Config.load(tmp_path / "walls.toml") == Config.load(example("walls"))
    (tmp_path / "walls.toml").write_text("mine")
    assert qrl("init", "walls", "--to", tmp_path).exit_code == 2
    assert (tmp_path / "walls.toml").read_text() == "mine"
    assert "Did you mean tree?" in qrl("init", "tre").stderr
