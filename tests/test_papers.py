"""The shipped experiments with fewer agents, and controls that show that each theorem's test can fail."""

import numpy as np
import pytest
from strategies import winners
from twin import agrees, logged

from qrl_qiskit import Config, example, run, theory
from qrl_qiskit.agents.schedules import BbhtSchedule, KnownSchedule
from qrl_qiskit.automaton import Automaton
from qrl_qiskit.compiler import logical
from qrl_qiskit.environments.grid import grid


def shipped(name, agents, changes=None):
    return run(Config.load(example(name), {"agents": agents, "run.workers": 1} | (changes or {})))


def arms_of(results, name="hybrid"):
    return [arm for arm in results.summary["arms"].values() if arm["arm"] == name]


def steps_of(results, *keys):
    return results.table.set_index(["arm", *keys]).steps.sort_index()


def test_fig_3_exploring_is_slower_and_better_and_both_arms_end_level():
    results = shipped("fig3", 300)
    exploiting, exploring = arms_of(results)
    assert exploring["final_reward"]["mean"] > 2 * exploiting["final_reward"]["mean"]
    assert all(agrees(arm["lead"]["final_reward"], 0) for arm in (exploiting, exploring))
    hybrid, classical, hybrid_exploring, classical_exploring = (
        y[50:100].mean() for _, y, _ in results.curves().values()
    )
    assert hybrid > 2 * max(classical, hybrid_exploring)
    assert hybrid_exploring > 2 * classical_exploring


def test_saggios_curves_follow_the_chain_of_reward_counts():
    curves = list(shipped("saggio", 1000).curves().values())
    q = (1 + 2 * np.arange(1001)) / (100 + 2 * np.arange(1001))
    for (_, reward, _), amplifying in zip(curves[:2], (q < 0.3964, q < 0), strict=True):
        success = np.where(amplifying, q * (3 - 4 * q) ** 2, q)
        starting, measuring, expected = np.eye(1001)[0], np.zeros(1001), []
        for _ in range(1000):
            testing = measuring + starting * ~amplifying
            measuring, wins = starting * amplifying, testing * success
            starting = testing - wins + np.roll(wins, 1)
            expected.append(wins.sum())
        assert reward.reshape(-1, 50).mean(1) == pytest.approx(np.reshape(expected, (-1, 50)).mean(1), abs=0.025)


@pytest.mark.parametrize("kind", ["exact", "aer"])
def test_theorem_1_holds(kind):
    results = shipped("theorem1", 1000, {"backend.kind": kind})
    (hybrid,) = arms_of(results)
    assert len(hybrid["history_test"]["hybrid"]) > 30
    assert hybrid["history_shift"]["wins"] > 2500
    assert "hybrid show no departure from Theorem 1" in repr(results)


def test_theorem_1_holds_in_a_grid_with_its_percept_registers():
    world = {"kind": "grid", "map": "S.. ..G", "length": 3}
    results = logged(world, agents=600, learner={"beta": 0.2}, search={"schedule": "known"}, backend={"kind": "sparse"})
    assert len(arms_of(results)[0]["history_test"]["hybrid"]) > 15
    assert "hybrid show no departure from Theorem 1" in repr(results)


def test_theorem_1_fails_where_circuits_ignore_what_was_learned(monkeypatch):
    def untrained(policy, *arguments, prepare=logical.prepare_policy, **options):
        weights = (np.full_like(weight, 0.5) for weight in policy.weights)
        return prepare(Automaton(policy.successors, tuple(weights)), *arguments, **options)

    monkeypatch.setattr(logical, "prepare_policy", untrained)
    results = shipped("theorem1", 1000, {"backend.kind": "sparse"})
    (hybrid,) = arms_of(results)
    assert max(hybrid["history_test"]["p_value"], hybrid["history_shift"]["p_value"]) < 1e-3
    assert "hybrid depart from Theorem 1" in repr(results)


def test_theorem_2_holds_with_a_square_root():
    results = shipped("theorem2", 150, {"sweep.environment.layers": [10, 13, 16]})
    for hybrid, classical in zip(arms_of(results), arms_of(results, "classical"), strict=True):
        bound = 9 / 4 * np.sqrt(classical["epochs"]["mean"] * classical["rewards"]["mean"])
        assert hybrid["epochs"]["interval"][1] < hybrid["bounds"]["theorem_2"]["epochs"] == pytest.approx(bound)
    assert results.summary["scaling"]["hybrid"]["mean"] == pytest.approx(0.5, abs=0.06)
    assert "Theorem 2 holds:" in repr(results)


def test_theorem_2_fails_without_amplification(monkeypatch):
    monkeypatch.setattr(BbhtSchedule, "choose", lambda self, requests: None)
    results = shipped("theorem2", 150, {"sweep.environment.layers": [10, 13, 16]})
    assert agrees(results.summary["scaling"]["hybrid"], 1)
    assert "Theorem 2 is exceeded" in repr(results)


def test_theorem_2_is_not_claimed_for_the_adaptive_schedule():
    easy = {"environment.reward_exponent": 10, "backend.kind": "exact"}
    assert "not proved for `adaptive`" in (printed := repr(shipped("tree", 100, easy)))
    assert "exceeded" not in printed


def test_theorem_3_holds_and_equation_27_predicts_the_time():
    results = shipped("theorem3", 300, {"environment.layers": 16, "sweep.search.k_max": [2, 8, 35]})
    *limited, unlimited = arms_of(results)
    for arm in limited:
        assert arm["epochs"]["interval"][1] < arm["bounds"]["theorem_3"]["epochs"]
        assert arm["epochs"]["mean"] == pytest.approx(arm["bounds"]["equation_27"]["epochs"], rel=0.25)
    assert theory.q_k_max(35) < 0.0005 and not unlimited["bounds"]
    assert "Theorem 3 holds: " in repr(results)


def test_theorem_3_fails_with_a_third_of_the_iterations(monkeypatch):
    monkeypatch.setattr(KnownSchedule, "iterations", lambda self, index: self.hints.k_max[index] // 3)
    assert "Theorem 3 is exceeded" in repr(shipped("theorem3", 300, {"environment.layers": 16, "search.k_max": 15}))


def test_theorem_3_is_not_claimed_for_a_capped_random_k_which_breaks_it():
    changes = {"environment.layers": 12, "search.k_max": 8, "stop.win_probability": 0.008, "search.schedule": "bbht"}
    (hybrid,) = arms_of(shipped("theorem3", 500, changes))
    assert hybrid["epochs"]["interval"][0] > theory.theorem_3_bound(128, 8, 1)
    assert not hybrid["bounds"]


@pytest.mark.parametrize(
    "changes",
    [
        {"stop.win_probability": 0.4},
        {"stop.win_probability": 0.001},  # met from the start
        {"stop.epochs": 30},
        {"stop.consecutive_rewards": 2},
        {"search.k_max": 2},
        {"search.classical_after_rewards": 1},
        {"search.schedule": "fixed-point"},
        {"search.lengths": "stochastic"},
        {"learner.learn_from": "all"},
        {"agents": 1},
    ],
    ids=str,
)
def test_no_bound_is_claimed_outside_its_conditions(changes):
    results = shipped("theorem2", 20, {"environment.layers": 10} | changes)
    assert not arms_of(results)[0].get("bounds")
    assert "Theorem 2" not in repr(results)


def test_each_of_the_three_phases_takes_the_sum_of_its_waits():
    world = {"kind": "table", "length": 1, "alpha_o": 1, "transitions": [[0] * 49], "rewards": [[1] + [0] * 48]}
    search = {"schedule": "known", "k_max": 2}
    tables = {"learner": {"rule": "linear"}, "stop": {"rewards": 45}, "agents": 1100}  # two blocks
    (hybrid,) = arms_of(logged(world, search=search, **tables))
    q = (1 + np.arange(45)) / (49 + np.arange(45))
    waits = np.min([(k + 1) / theory.amplified(q, k) for k in range(3)], axis=0)
    phase_of = np.digitize(q, [np.sin(np.pi / 10) ** 2, 0.39645])
    for index, phase in enumerate(hybrid["phases"].values()):
        assert agrees(phase["epochs"], waits[phase_of == index].sum())
        assert agrees(phase["classical_epochs"], (1 / q[phase_of == index]).sum())
    bounds = [list(phase["bounds"]) for phase in hybrid["phases"].values()]
    assert bounds == [["theorem_3", "equation_27"], ["theorem_2"], []]
    assert all(agrees(wait, 1 / wait["q"]) for wait in hybrid["waits"]["classical"])


def test_the_walled_grid_has_two_shortest_paths_and_a_one_way_door():
    table = Config.load(example("walls")).environment
    walled = table.build()
    assert walled.shortest == 5
    assert grid(table.map, 5).shortest == 3
    assert winners(walled.unroll()).sum() == 2
    assert (walled.transitions[8, 1], walled.transitions[12, 3]) == (12, 12)
    for name in ("lengths", "walk", "doubling"):
        assert np.array_equal(Config.load(example(name)).environment.build().transitions, walled.transitions)


def test_question_1_a_somewhat_longer_fixed_length_is_best():
    results = shipped("lengths", 400, {"sweep.environment.length": [5, 8, 32]})
    steps = steps_of(results, "search.lengths", "environment.length")
    assert steps["hybrid", "fixed", 8] < 0.9 * min(steps["hybrid", "fixed", 5], steps["hybrid", "stochastic", 8])
    assert steps["hybrid", "fixed", 8] < 0.9 * steps["classical"].min()
    assert steps["classical", "fixed", 32] < steps["hybrid", "fixed", 32]


def test_question_2_the_walk_wins_only_in_the_small_room():
    results = shipped("walk", 300)
    small, *larger = (arm["speed_up_over"]["unrestricted"]["interval"] for arm in arms_of(results))
    assert small[1] < 1 < min(low for low, _ in larger)
    assert "Fewest steps at environment.map_file=walk.4x4.map: unrestricted. Next is hybrid" in repr(results)


def test_question_3_doubling_does_not_pay_for_a_loose_upper_bound():
    results = shipped("doubling", 300, {"sweep.environment.length": [8, 32, 128]})
    steps = steps_of(results, "search.lengths", "environment.length")["hybrid"]
    assert steps["doubling", 128] == pytest.approx(steps["doubling", 32], rel=0.15)
    assert steps["doubling", 128] < 0.7 * steps["fixed", 128] < steps["stochastic", 128]
    assert steps["fixed", 8] < steps["doubling", 8]
