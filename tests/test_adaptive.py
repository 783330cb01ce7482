from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from twin import GRID, config_of, logged

from qrl_qiskit import limits, run
from qrl_qiskit.agents.adaptive import AdaptiveSchedule
from qrl_qiskit.agents.adaptive_update import lift
from qrl_qiskit.agents.schedules import Hints, Wins
from qrl_qiskit.rounds import Requests

DEEP_TREE = {"kind": "tree", "layers": 14, "reward_exponent": 4}
MAZE = {"kind": "grid", "map": "S.#.. .##.# ..... #.#H. ....G", "length": 11}
RING = {  # three actions; only five steps forward in a row, and then a sixth, are rewarded
    "kind": "table",
    "transitions": [[(state + 1) % 6, 0, state] for state in range(6)],
    "rewards": [[int(state == 5), 0, 0] for state in range(6)],
    "length": 7,
}


def success(q, k):
    return np.sin((2 * k + 1) * np.arcsin(np.sqrt(q))) ** 2


def least_epochs(q, alpha_o):
    k = np.arange(int(q**-0.5) + 1)
    return np.min((alpha_o * k + 1) / success(q, k))


def schedule_for(length, agents=1, alpha_o=1, k_max=limits.K, fidelity=(1.0, 1.0)):
    values = (2.0**-length, k_max, *fidelity, np.nan)
    return AdaptiveSchedule(Hints(2, alpha_o, *(np.full((agents, 2), value) for value in values)))


def draw(schedule, length, rounds=1, agents=(0,), short=0):
    first, total = np.arange(len(agents)) * rounds, len(agents) * rounds
    columns = np.zeros(total, np.uint64), np.full(total, length), np.full(total, short, np.int8), np.full(total, -1)
    requests = Requests(np.array(agents), first, first + rounds, *columns)
    schedule.choose(requests)
    return requests


def tell(schedule, played, winners=()):
    """The policy stays uniform, and each winner is a new one."""
    agents, length = np.array(winners, np.int64), played.length[0]
    prefixes = np.tile(0.5 ** np.arange(1, length + 1), (len(agents), 1))
    known = schedule.hints.q_min[agents, 0]  # without the first winner, which is next to nothing
    sizes, new = np.full(len(agents), length), np.ones(len(agents), np.bool_)
    schedule.observe(played, Wins(agents, sizes, new, 0 * sizes, prefixes, prefixes, known, known + 0.5**length))
    schedule.hints.q_min[agents] += 0.5**length


def epochs_per_win(chance, wins, agents=200, length=24, **hints):
    """[agent, win], where a round of k iterations wins with `chance(k)`."""
    schedule, rng = schedule_for(length, agents, **hints), np.random.default_rng(1)
    epochs, found = np.zeros((agents, wins)), np.zeros(agents, np.int64)
    while len(searching := np.flatnonzero(found < wins)):
        played = draw(schedule, length, agents=searching)
        epochs[searching, found[searching]] += schedule.hints.epochs_per_iteration * played.k + 1
        winners = searching[rng.random(len(searching)) < chance(played.k)]
        tell(schedule, played, winners)
        found[winners] += 1
    return epochs


def mean_cost(environment, schedule, search=(), **tables):
    search = {"schedule": schedule, **dict(search)}
    config = config_of(environment, arms=["hybrid"], agents=600, search=search, **tables)
    return run(config).agents["steps"].mean()


@pytest.mark.parametrize("alpha_o", [1, 2])
@pytest.mark.parametrize("length", [6, 20, 200])
def test_first_reward_costs_under_twice_the_least_at_every_small_q(length, alpha_o):
    k = draw(schedule_for(length, alpha_o=alpha_o), length, 150).k
    for q in np.geomspace(0.1, max(2.0**-length, 1e-10), 60):
        failing = np.cumprod(1 - success(q, k))
        assert failing[-1] < 1e-6
        assert (alpha_o * k + 1) @ np.append(1, failing[:-1]) < 2 * least_epochs(q, alpha_o)


@pytest.mark.parametrize("q", [0.17, 0.37])  # k = 2 and k = 4 overshoot these
def test_an_easy_first_reward_in_a_long_maze_comes_quickly(q):
    assert epochs_per_win(lambda k: success(q, k), 1, agents=2000, length=64, alpha_o=2).mean() < 12


@pytest.mark.parametrize("alpha_o", [1, 2])
@pytest.mark.parametrize(("q", "excess"), [(1e-4, 0.1), (0.003, 0.1), (0.08, 0.1), (0.15, 0.35)])
def test_it_learns_a_steady_q(q, excess, alpha_o):
    epochs = epochs_per_win(lambda k: success(q, k), 30, alpha_o=alpha_o)
    assert epochs[:, 15:].mean() == pytest.approx(least_epochs(q, alpha_o), rel=excess)


@pytest.mark.parametrize("alpha_o", [1, 2])
@pytest.mark.parametrize("q", [0.5, 0.65, 0.75, 1.0])  # amplified rounds cannot tell these from a small Q
def test_it_comes_to_play_classically_at_high_q(q, alpha_o):
    epochs = epochs_per_win(lambda k: success(q, k), 250, alpha_o=alpha_o)
    assert epochs[:, 100:].mean() < 1.03 / q


def test_it_escapes_a_cap_at_which_no_round_can_win():
    epochs = epochs_per_win(lambda k: success(0.75, k), 20, k_max=1)  # G(3/4, 1) = 0
    assert epochs.sum(1).max() < 1000


@given(st.integers(0, 2**32))
def test_k_does_not_depend_on_how_many_rounds_are_drawn_at_once(seed):
    rng = np.random.default_rng(seed)
    length, k_max = int(rng.integers(8, 40)), int(rng.choice([1, 3, 50, limits.K]))
    fidelity = (0.95, rng.uniform(0.7, 1)) if rng.random() < 0.5 else (1.0, 1.0)
    ahead, singly = (schedule_for(length, k_max=k_max, fidelity=fidelity) for _ in range(2))
    for rounds in rng.integers(1, 40, 4):
        batch = draw(ahead, length, rounds + 5)
        for index in range(rounds):
            played = draw(singly, length)
            assert played.k[0] == batch.k[index] <= k_max
            tell(singly, played, [0] * int(index == rounds - 1))
        tell(ahead, batch._replace(stop=np.array([rounds])), [0])


@pytest.mark.parametrize("k_max", [0, 1, 31, 1000, limits.K])
def test_failures_drive_k_up_to_the_cap_and_no_further(k_max):
    k = draw(schedule_for(1000, k_max=k_max), 1000, 3000).k
    assert k.min() >= 0
    assert k.max() == k_max
    assert k[-1000:].mean() >= k_max / 5  # every other round may be a classical check


def test_each_length_has_its_own_belief_and_a_restart_forgets_it():
    schedule = schedule_for(20)
    opening = draw(schedule, 20, 8)
    tell(schedule, opening)
    assert draw(schedule, 20, 8).k.max() > 4 * opening.k.max()
    assert (draw(schedule, 20, 8, short=1).k == opening.k).all()
    schedule.restart(np.array([0]))
    assert (draw(schedule, 20, 8).k == opening.k).all()


@given(st.integers(0, 2**32))
def test_the_lift_is_exact_where_the_winners_fill_a_subtree(seed):
    rng = np.random.default_rng(seed)
    before, after = np.cumprod(rng.uniform(0.1, 0.9, (2, 7)), axis=1)
    rest, expected = (((p[:-1] - p[-1]) / (1 - p[:-1]))[::-1].copy() for p in (before, after))
    lifted = np.empty(6)
    lift(before, after, rest, lifted)
    assert lifted == pytest.approx(expected)


@given(st.integers(0, 2**32))
def test_it_is_told_the_prefix_that_all_its_winners_share(seed):
    told, observe = [], AdaptiveSchedule.observe

    def listen(self, played, wins):
        told.extend(wins.shared.tolist())
        observe(self, played, wins)

    with mock.patch.object(AdaptiveSchedule, "observe", listen):
        rounds = logged(DEEP_TREE, seed=seed, arms=["hybrid"], agents=1, search={}, stop={"rewards": 3}).rounds
    winners = np.array([actions.split(",") for actions in rounds.query("reward > 0")["actions"]])
    shared = np.minimum.accumulate((winners == winners[0]).cumprod(1).sum(1))
    assert told and told == shared[: len(told)].tolist()


def noisy(q, base, per_iteration):
    return lambda k: np.where(k > 0, base * per_iteration**k * success(q, k), q)


def test_under_noise_it_nears_the_best_k_for_the_device():
    chance, k = noisy(0.004, 0.9, 0.7), np.arange(20)
    epochs = epochs_per_win(chance, 10, fidelity=(0.9, 0.7))
    assert epochs.mean() == pytest.approx(np.min((k + 1) / chance(k)), rel=0.08)


def test_it_never_amplifies_where_the_predicted_noise_would_lose():
    assert not draw(schedule_for(12, alpha_o=2, fidelity=(0.9, 0.05)), 12, 500).k.any()


def test_its_own_outcomes_correct_a_device_that_is_worse_than_predicted():
    epochs = epochs_per_win(noisy(0.05, 0.0, 0.0), 40, length=12, fidelity=(0.95, 0.8), k_max=4)
    assert epochs[:, 20:].mean() < 1.1 / 0.05


@pytest.mark.parametrize(
    ("environment", "learner", "search", "gain"),
    [
        (DEEP_TREE, {"beta": 0.05}, {}, 1.6),
        (DEEP_TREE, {"glow": 0.2}, {}, 1.6),
        (DEEP_TREE, {}, {"k_max": 6}, 1.5),
        (RING, {"rule": "linear"}, {}, 1.15),
        (MAZE, {"beta": 0.2}, {}, 1.25),
        (MAZE, {"beta": 0.2, "forgetting": 0.3}, {}, 1.25),
        (MAZE, {"kind": "sarsa", "epsilon": 0}, {}, 1.1),  # its update cuts loops out of the rewarded path
        (MAZE, {"beta": 0.2}, {"lengths": "stochastic"}, 1.25),
        (MAZE, {"beta": 0.2}, {"lengths": "alternating"}, 1.2),
        (MAZE, {"beta": 0.2}, {"lengths": "doubling", "shortest": 3}, 1.1),
    ],
)
def test_it_beats_the_papers_schedule(environment, learner, search, gain):
    ours, theirs = (
        mean_cost(environment, name, search, learner=learner, stop={"rewards": 5}) for name in ("adaptive", "bbht")
    )
    assert ours * gain < theirs


def test_until_a_reward_it_cannot_tell_one_environment_from_another():
    openings = []
    for exponent in (0, 3):
        tree = DEEP_TREE | {"reward_exponent": exponent}
        rounds = logged(tree, arms=["hybrid"], agents=20, search={}, stop={"rewards": 1}).rounds
        openings.append(max((agent["k"].tolist() for _, agent in rounds.groupby("agent")), key=len))
    assert len(openings[1]) > 5
    assert openings[0][: len(openings[1])] == openings[1]


@pytest.mark.parametrize("environment", [GRID | {"length": 12}, DEEP_TREE | {"reward_exponent": 13}])
def test_a_run_on_an_easy_task_is_within_three_percent_of_classical_play(environment):
    config = config_of(environment, agents=200, search={}, stop={"rewards": 600})
    epochs = run(config).agents.groupby("arm")["epochs"].mean()
    assert epochs["hybrid"] < 1.03 * epochs["classical"]
