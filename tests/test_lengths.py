import math

import numpy as np
import pytest
from twin import GRID, agrees, config_of, logged

from qrl_qiskit import run


def test_stochastic_rounds_take_either_length_and_pay_for_it():
    results = logged(GRID, search={"schedule": "bbht", "lengths": "stochastic"}, agents=300)
    rounds = results.rounds
    assert set(rounds.length) == {3, 5}
    assert (rounds.length == 3).mean() == pytest.approx(0.5, abs=0.02)
    assert rounds.query("round == 1 and length == 3").q.to_numpy() == pytest.approx(3 / 64)
    steps = rounds.assign(steps=(2 * rounds.k + 1) * rounds.length).groupby(["arm", "agent"], sort=False).steps.sum()
    assert np.array_equal(steps, results.agents.steps)


def test_alternating_pays_the_short_length_for_half_of_the_iterations():
    results = logged(GRID, search={"schedule": "bbht", "lengths": "alternating"}, arms=["hybrid"])
    k = results.rounds.k
    steps = (2 * (k // 2) * 3 + (2 * (k - k // 2) + 1) * 5).groupby(results.rounds.agent).sum()
    assert k.max() > 2
    assert np.array_equal(steps, results.agents.steps)


@pytest.mark.parametrize("arm", ["hybrid", "classical"])
def test_doubling_leaves_a_hopeless_length_after_the_expected_rounds(arm):
    far = {"kind": "grid", "map": "S....G", "length": 12}
    search = {"schedule": "bbht", "lengths": "doubling", "shortest": 2}
    rounds = logged(far, search=search, stop={"rewards": 1}, agents=1000, arms=[arm]).rounds
    assert set(rounds.length) == {2, 4, 8, 12}
    assert (rounds.groupby("agent").length.diff().dropna() >= 0).all()
    assert (rounds.groupby(["agent", "length"]).k.first() == 0).all()  # the schedule starts afresh
    stays = np.cumprod(np.maximum(0, 1 - 2 * np.arange(100) * math.log(1.2) / (4 * math.log(4))))
    counts = rounds.query("length == 4").groupby("agent").size()
    assert agrees({"mean": counts.mean(), "sem": counts.sem()}, stays.sum())


def test_results_do_not_depend_on_how_far_rounds_are_drawn_ahead(monkeypatch):
    for lengths in ("fixed", "stochastic", "alternating", "doubling"):
        for schedule in ("adaptive", "bbht"):
            config = config_of(GRID, search={"schedule": schedule, "lengths": lengths}, stop={"consecutive_rewards": 3})
            ahead = run(config).agents
            with monkeypatch.context() as patch:
                patch.setattr("qrl_qiskit.experiments.task.STEPS_AHEAD", 5)
                assert run(config).agents.equals(ahead), (lengths, schedule)
