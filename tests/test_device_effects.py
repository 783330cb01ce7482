import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from strategies import all_sequences, distribution

from qrl_qiskit import Config, learned_policy, run
from qrl_qiskit.experiments.device_effects import history_shift, success_by_k

TREE = {"kind": "tree", "layers": 5, "reward_exponent": 2, "path": "01101"}
GRID = {"kind": "grid", "map": "SFF FFG", "length": 4}


def config_of(environment, **tables):
    common = {"arms": ["hybrid"], "learner": {"beta": 0.3}, "stop": {"rewards": 3}, "backend": {"kind": "exact"}}
    return Config.from_dict(common | {"environment": environment, "run": {"log_rounds": True, "workers": 1}} | tables)


def wins_of(histories, k=1):
    rows = [
        ("hybrid", agent, number, k, reward, ",".join(map(str, actions)))
        for agent, history in enumerate(histories)
        for number, (actions, reward) in enumerate(history)
    ]
    return pd.DataFrame(rows, columns=["arm", "agent", "round", "k", "reward", "actions"])


def test_success_by_k_counts_wins_and_gives_exact_intervals():
    rounds = pd.DataFrame({"k": [0] * 4 + [1] * 10 + [2] * 3, "reward": [0] * 11 + [1, 2, 4] + [1] * 3, "q": 0.1})
    table = success_by_k(rounds.assign(ideal=rounds.index / 100))
    assert table[["k", "rounds", "wins"]].to_numpy().tolist() == [[0, 4, 0], [1, 10, 3], [2, 3, 3]]
    assert table["observed"].tolist() == [0, 0.3, 1]
    assert table["ideal"].tolist() == pytest.approx([0.015, 0.085, 0.15])
    for row in table.itertuples():
        assert (row.low, row.high) == pytest.approx(binomtest(row.wins, row.rounds).proportion_ci())
    assert success_by_k(rounds.assign(ideal=0)[:0]).empty


@pytest.mark.parametrize(
    "environment, first, second", [(TREE, [0, 1, 1, 1, 1], [0, 1, 1, 0, 1]), (GRID, [2, 2, 1], [1, 2, 2])]
)
def test_the_expected_win_is_that_of_listing_every_sequence(environment, first, second):
    config = config_of(environment)
    rounds = wins_of([[(first, 1), (second, 1)]]).assign(k=[0, 1])
    shift, policy = history_shift(config, rounds), learned_policy(config, [first]).automaton
    sequences = all_sequences(policy)
    rewards = config.environment.build().unroll().weights_along(sequences)
    counted = rewards.cumsum(1) - rewards == 0  # the steps up to the rewarded one
    chances = distribution(policy) * rewards.any(1)
    values = {"surprisal": -(np.log2(policy.weights_along(sequences)) * counted).sum(1), "reward": rewards.sum(1)}
    for name, value in values.items():
        mean = np.average(value, weights=chances)
        assert shift[name]["expected"] == pytest.approx(mean)
        assert shift[name]["sem"] ** 2 == pytest.approx(np.average((value - mean) ** 2, weights=chances), abs=1e-12)
    seen = (sequences[:, : len(second)] == second).all(1).argmax()
    assert (shift["wins"], shift["surprisal"]["observed"]) == (1, pytest.approx(values["surprisal"][seen]))


@pytest.mark.parametrize("environment", [TREE, GRID])
def test_ideal_histories_have_not_moved(environment):
    config = config_of(environment, agents=400, search={"schedule": "known"})
    shift = history_shift(config, run(config).rounds)
    assert shift["wins"] > 400
    assert shift["p_value"] > 0.01
    json.dumps(shift, allow_nan=False)


def test_histories_of_scrambled_shots_have_moved():
    config, rng = config_of(TREE), np.random.default_rng(0)
    winners = [([0, 1, 1, 0, 1], 4), ([0, 1, 1, 0, 0], 2), ([0, 1, 1, 1, 0], 1), ([0, 1, 1, 1, 1], 1)]
    shift = history_shift(config, wins_of([[winners[i] for i in rng.integers(4, size=3)] for _ in range(100)]))
    assert shift["surprisal"]["z"] > 5
    assert shift["p_value"] < 1e-6


def test_only_an_agents_first_50_wins_count():
    assert history_shift(config_of(GRID), wins_of([[([2, 2, 1], 1)] * size for size in (60, 3)]))["wins"] == 53


def test_where_there_is_nothing_to_test():
    win = [[([2, 2, 1], 1)]]
    assert history_shift(config_of(GRID, search={"lengths": "stochastic"}), wins_of(win)) == {"applies": False}
    assert history_shift(config_of(GRID), wins_of(win, k=0)) == {"applies": True, "wins": 0}
    assert history_shift(config_of(GRID | {"length": 3}), wins_of(win))["p_value"] is None
