import math

import numpy as np
import pytest
from twin import GRID, TREE, Twin, actions_of, agrees, config_of, logged

from qrl_qiskit import Config, run
from qrl_qiskit.rounds import Fidelity
from qrl_qiskit.theory import amplified, best_k, q_max

ONE_IN_100 = {"kind": "table", "transitions": [[0] * 100], "rewards": [[0] * 99 + [1]], "length": 1, "alpha_o": 1}


def hybrid_rounds(environment=TREE, **tables):
    return logged(environment, **{"arms": ["hybrid"], "agents": 40} | tables).rounds


def test_the_learning_times_of_saggio_et_al():
    tables = {"learner": {"rule": "linear", "reward_scale": 2}, "stop": {"win_probability": 0.37}, "agents": 2000}
    arms = run(config_of(ONE_IN_100, search={"schedule": "fixed", "k": 1}, **tables)).summary["arms"]
    q = (1 + 2 * np.arange(29)) / (100 + 2 * np.arange(29))
    assert agrees(arms["classical"]["epochs"], (1 / q).sum())
    assert agrees(arms["hybrid"]["epochs"], (2 / (q * (3 - 4 * q) ** 2)).sum())
    assert arms["hybrid"]["rewards"]["mean"] == 29


@pytest.mark.parametrize("k_max", [3, 100])
def test_the_first_reward_under_bbht_takes_the_expected_epochs(k_max):
    m, still_searching, expected = 1.0, 1.0, 0.0
    for _ in range(300):
        k = np.arange(min(math.ceil(m), k_max + 1))
        expected += still_searching * (k + 1).mean()
        still_searching, m = still_searching * (1 - amplified(0.01, k).mean()), min(1.2 * m, 10)
    tables = {"search": {"schedule": "bbht", "k_max": k_max}, "stop": {"rewards": 1}, "agents": 8000}
    assert agrees(run(config_of(ONE_IN_100, arms=["hybrid"], **tables)).summary["arms"]["hybrid"]["epochs"], expected)


def test_bbht_keeps_below_the_bound_from_the_found_prefixes_and_then_turns_classical():
    config = Config.from_dict(config_of(GRID, learner={"beta": 0.15}))
    rounds, switched = hybrid_rounds(GRID, learner={"beta": 0.15}, stop={"rewards": 25}, agents=10), 0
    for _, own in rounds.groupby("agent"):
        twin, found, m, q_min, classical = Twin(config.environment.build(), config.learner), set(), 1.0, 4.0**-5, False
        for round_ in own.itertuples():
            assert round_.k < (1 if classical else m)
            m = min(1.2 * m, q_min**-0.5)
            if round_.reward:
                found.add(tuple(actions_of(round_.actions)))
                twin.learn(actions_of(round_.actions))
                m, q_min = 1.0, sum(map(twin.probability, found))
                classical |= q_min >= q_max(2)
        switched += classical
    assert switched == 10
    assert rounds.k.max() > 1


@pytest.mark.parametrize("alpha_o", [1, 2])
def test_best_k_is_the_best_of_all(alpha_o):
    q, k = np.geomspace(1e-5, 1, 400)[:, None], np.arange(400)
    assert np.array_equal(best_k(q[:, 0], alpha_o), (amplified(q, k) / (alpha_o * k + 1)).argmax(1))
    assert best_k(np.array([0, 1e-4]), alpha_o, 7).tolist() == [0, 7]


def test_known_and_fixed_follow_the_true_q():
    known = hybrid_rounds(search={"schedule": "known"}, stop={"rewards": 8})
    assert np.array_equal(known.k, best_k(known.q.to_numpy(), 1))
    fixed = hybrid_rounds(search={"schedule": "fixed", "k": 2}, stop={"rewards": 8})
    assert np.array_equal(fixed.k, 2 * (amplified(fixed.q, 2) / 3 > fixed.q))
    assert set(fixed.k) == {0, 2}


def test_fixed_point_rounds_succeed_and_cost_two_epochs_an_iteration():
    rounds = hybrid_rounds(search={"schedule": "fixed-point"})
    assert rounds.query("k > 0").ideal.min() >= 0.9 - 1e-9
    assert (rounds.query("round == 1").eval("epoch - 2 * k") == 1).all()


@pytest.mark.parametrize("schedule", ["adaptive", "bbht", "fixed", "known", "fixed-point"])
def test_k_max_caps_every_schedule(schedule):
    assert hybrid_rounds(ONE_IN_100, search={"schedule": schedule, "k": 5, "k_max": 2}).k.max() == 2


def test_the_switch_by_the_number_of_rewards():
    rounds = hybrid_rounds(ONE_IN_100, search={"schedule": "fixed", "k": 1, "classical_after_rewards": 2})
    earlier = rounds.groupby("agent").reward.cumsum() - rounds.reward
    assert np.array_equal(rounds.k, earlier < 2)


def test_the_switch_by_a_bound_on_q():
    rounds = hybrid_rounds(ONE_IN_100, search={"schedule": "known", "classical_above_bound": 0.014})
    assert np.array_equal(rounds.k > 0, rounds.q < 0.014)
    assert 0 < (rounds.k > 0).mean() < 1


def test_the_switch_by_recent_frequency():
    search = {"schedule": "fixed", "k": 1, "classical_above_frequency": 0.4, "window": 5}
    rounds = hybrid_rounds(ONE_IN_100, search=search, stop={"rewards": 6})
    for _, own in rounds.groupby("agent"):
        switched = (own.reward.rolling(5, min_periods=1).sum() >= 2).cummax().shift(fill_value=False)
        assert np.array_equal(own.k == 0, switched)
    assert 0 < rounds.k.mean() < 1


def test_the_useful_k_ends_where_noise_outweighs_the_gain():
    assert Fidelity(1.0, 0.5).useful_k(1, 100) == 1  # gains of 2.25, 2.08 and 1.53
    assert Fidelity(0.9, 0.24).useful_k(1, 100) == 0
    assert Fidelity().useful_k(1, 100) == 100


def test_bbht_is_classical_from_the_start_where_a_guess_is_enough():
    assert not hybrid_rounds(TREE | {"layers": 1, "reward_exponent": 0, "path": "1"}).k.any()


def test_a_full_collection_of_prefixes_starts_afresh_and_stays_a_lower_bound(monkeypatch):
    bounds = []

    class Watcher:
        def choose(self, situation):
            bounds.append(situation.q_min)
            return 0

        def observe(self, k, won):
            pass

    monkeypatch.setattr("qrl_qiskit.limits.FOUND_BRANCHES", 12)
    rounds = hybrid_rounds(GRID, search={"schedule": Watcher}, learner={"beta": 0}, stop={"rewards": 30}, agents=1)
    assert (np.diff(bounds) < 0).any()
    assert 4**-5 < max(bounds) <= rounds.q.max()
