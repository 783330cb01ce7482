import numpy as np
import pytest
from twin import GRID, agrees, config_of, logged

from qrl_qiskit import Config, InputError, run

OPEN = {"kind": "grid", "map": "S.... ..... ..... ..... ....G", "length": 8}


def test_an_unrestricted_walk_takes_the_hitting_time_of_the_markov_chain():
    moves = Config.from_dict(config_of(OPEN)).environment.build().transitions
    chain = np.eye(25)[moves].mean(1)[:-1, :-1]
    expected = np.linalg.solve(np.eye(24) - chain, np.ones(24))[0]
    assert expected == pytest.approx(106.8, abs=0.05)
    arm = run(config_of(OPEN, arms=["unrestricted"], stop={"rewards": 1}, agents=8000)).summary["arms"]["unrestricted"]
    assert agrees(arm["steps"], expected)
    assert arm["epochs"]["mean"] == 1


def test_a_hole_resets_an_unrestricted_walk():
    corridor = {"kind": "grid", "map": "HSG", "length": 1}
    arm = run(config_of(corridor, arms=["unrestricted"], stop={"rewards": 1}, agents=4000)).summary["arms"][
        "unrestricted"
    ]
    assert agrees(arm["epochs"], 2)
    assert agrees(arm["steps"], 4)


def test_a_walk_that_can_never_end_is_refused():
    trap = {"kind": "grid", "map": "..SG", "length": 1, "doors": [[[0, 2], [0, 1]]]}
    with pytest.raises(InputError, match="neither a reward nor a hole"):
        run(config_of(trap, arms=["unrestricted"]))


def test_early_stop_pays_only_for_the_steps_up_to_a_goal_or_a_hole():
    corridor = {"kind": "grid", "map": "HSG", "length": 3}
    arms = run(config_of(corridor, arms=["early-stop", "classical"], stop={"rewards": 1}, agents=4000)).summary["arms"]
    q, steps_an_epoch = 1 / 4 + 1 / 8 + 1 / 16, 1 + 1 / 2 + 1 / 4
    assert agrees(arms["early-stop"]["epochs"], 1 / q)
    assert agrees(arms["early-stop"]["steps"], steps_an_epoch / q)
    assert agrees(arms["classical"]["steps"], 3 / q)


def test_the_basic_agent_searches_with_its_first_policy_and_then_plays_what_it_learned():
    search = {"schedule": "bbht", "budget": 40}
    rounds = logged(GRID, arms=["basic"], search=search, stop={"epochs": 60}, learner={"beta": 0.5}).rounds
    searching, trained = rounds.query("epoch <= 40"), rounds.query("epoch > 40")
    assert searching.q.nunique() == 1
    assert searching.k.max() > 0
    assert (trained.k == 0).all()
    assert (trained.groupby("agent").size() == 20).all()
    assert trained.query("epoch == 41").q.median() > 3 * searching.q.max()
