"""The benchmarks' baselines do the same job as the product, and their commands rewrite only their own rows."""

import json
import random
import shutil

import numpy as np
import pytest
import qiskit
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from measuring import measured_distribution
from strategies import ideal_outcomes, random_environment, random_policy

from benchmarks import by_hand, clocks, gates, library, page, time_cases, times
from qrl_qiskit import Config, learned_policy, run
from qrl_qiskit.rounds import Round, RoundForm

SMALL_TREE = time_cases.TREE | time_cases.tree(4, 1) | {"learner": {"beta": 0.3}, "agents": 2000}


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.sampled_from(["epochs", "compact"]))
def test_every_library_construction_runs_the_same_round(seed, form):
    rng = np.random.default_rng(seed)
    epoch = random_environment(rng, 5).unroll()
    policy = random_policy(rng, epoch.actions, epoch.length)
    expected = ideal_outcomes(Round(policy, 1, RoundForm(2)), epoch)
    for circuit in library.constructions(policy, epoch, form):
        assert measured_distribution(circuit) == pytest.approx(expected, abs=1e-6)


def assert_same_mean(sample, mean):
    assert np.mean(sample) == pytest.approx(mean, abs=4.5 * np.std(sample) / np.sqrt(len(sample)))


def test_the_plain_agent_earns_what_the_classical_arm_does():
    rng, curve = random.Random(0), run(SMALL_TREE | {"arms": ["classical"], "stop": {"epochs": 30}}).curve
    earned = [sum(by_hand.plain_python_agent(4, 1, 0.3, 30, rng)) for _ in range(500)]
    assert_same_mean(earned, curve["reward"].sum())


def test_the_agent_with_a_job_per_round_learns_as_fast_as_the_hybrid_arm():
    rng, config = random.Random(0), Config.from_dict(SMALL_TREE)
    epochs = [by_hand.job_per_round_agent(config, rng) for _ in range(20)]
    assert_same_mean(epochs, run(config).summary["arms"]["hybrid"]["epochs"]["mean"])


def test_a_command_is_timed_on_the_same_config_as_the_call(tmp_path):
    for tables in [*time_cases.FEATURES.values(), *(tables for tables, _ in time_cases.BACKENDS.values())]:
        config = time_cases.TREE | tables
        assert Config.load(clocks.saved(config, tmp_path)) == Config.from_dict(config)


def test_the_long_trees_rewards_give_a_wide_map():
    policy = learned_policy(time_cases.LONG_TREE, time_cases.LONG_TREE_WINS).automaton
    assert max(map(len, policy.weights)) > 20


@pytest.fixture
def copied_page(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "PAGE", shutil.copy(page.PAGE, tmp_path / "page.md"))
    return page.PAGE


def test_a_named_case_rewrites_its_own_row_and_may_reuse_the_baseline(copied_page, tmp_path, monkeypatch):
    monkeypatch.setattr(gates, "STORE", tmp_path / "store.json")
    monkeypatch.setattr(library, "SEEDS", 1)
    before = page.stored_rows("gates")
    assert CliRunner().invoke(gates.main, ["tree8", "--stored-baseline"]).exit_code == 0
    store = json.loads(gates.STORE.read_text())
    store[qiskit.__version__]["tree8"][2] = 7777
    gates.STORE.write_text(json.dumps(store))
    for options, reused in [(["--stored-baseline"], True), ([], False)]:
        CliRunner().invoke(gates.main, ["tree8", *options])
        after = page.stored_rows("gates")
        assert ("7,777" in after["tree8"]) == reused
        assert after | {"tree8": ""} == before | {"tree8": ""}


def test_the_page_has_a_place_for_each_table_of_times(copied_page):
    for name in times.TABLES:
        page.write_table(name, ["", "time"], [page.markdown_row([name, "1 s"])], "Here.")
    assert all(page.stored_rows(name)[name] == f"| {name} | 1 s |" for name in times.TABLES)
