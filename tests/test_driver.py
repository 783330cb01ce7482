import numpy as np
import pytest
from strategies import all_sequences, distribution, winners
from twin import GRID, TREE, agrees, config_of, logged

from qrl_qiskit import Config, run
from qrl_qiskit.experiments.task import Task


def test_the_learning_times_on_the_papers_tree():
    tree = {"kind": "tree", "layers": 12, "reward_exponent": 5}
    arms = run(config_of(tree, stop={"win_probability": 0.3}, agents=4000)).summary["arms"]
    assert agrees(arms["classical"]["epochs"], 202.8)
    assert agrees(arms["hybrid"]["epochs"], 39.6)
    low, high = arms["hybrid"]["speed_up"]["epochs"]["interval"]
    assert 4.8 < low < arms["classical"]["epochs"]["mean"] / arms["hybrid"]["epochs"]["mean"] < high < 5.5


def test_the_totals_are_those_of_the_rounds():
    results = logged(GRID)
    rounds = results.rounds.assign(cost=lambda frame: 2 * frame.k + 1).groupby(["arm", "agent"], sort=False)
    assert np.array_equal(rounds.cost.sum(), results.agents.epochs)
    assert np.array_equal(rounds.cost.cumsum(), results.rounds.epoch)
    assert np.array_equal(rounds.cumcount() + 1, results.rounds["round"])
    assert np.array_equal(5 * results.agents.epochs, results.agents.steps)
    assert (rounds.reward.sum() == 3).all()


def test_logging_changes_no_result():
    tables = {"arms": ["hybrid", "classical", "early-stop", "unrestricted"]}
    assert logged(GRID, **tables).agents.equals(run(config_of(GRID, **tables)).agents)


@pytest.mark.parametrize("lengths", ["fixed", "stochastic", "doubling"])
def test_habits_that_are_multiplied_out_give_the_results_of_playing_them(lengths):
    tables = {
        "arms": ["hybrid", "classical", "basic", "early-stop", "unrestricted"],
        "search": {"schedule": "bbht", "lengths": lengths, "budget": 20},
        "learner": {"beta": 2},
        "stop": {"epochs": 90},
        "agents": 20,
    }
    played, multiplied = logged(GRID, **tables), run(config_of(GRID, **tables))
    assert played.agents.equals(multiplied.agents)
    np.testing.assert_allclose(played.curve.reward, multiplied.curve.reward, atol=1e-12)


def test_a_habit_is_not_played_epoch_by_epoch():
    agents = run(config_of(stop={"epochs": 10**12}, learner={"beta": 1}, agents=5)).agents
    assert (agents.steps == 6 * 10**12).all()
    assert agents.rewards.between(10**12 - 500, 10**12).all()


def test_an_agent_stops_at_the_first_update_that_reaches_the_win_probability():
    results = logged(stop={"win_probability": 0.3})
    assert results.rounds.q.max() < 0.3 <= results.summary["arms"]["hybrid"]["final_win_probability"]["mean"]
    assert (results.rounds.groupby(["arm", "agent"]).reward.last() > 0).all()


def test_a_rule_that_holds_from_the_start_gives_no_learning_time():
    results = run(config_of(stop={"win_probability": 1 / 16}))
    assert (results.agents.epochs == 0).all()
    assert results.agents.finished.all()


def test_consecutive_rewards_are_confirmed_classically():
    rounds = logged(search={"schedule": "fixed", "k": 1}, stop={"consecutive_rewards": 3}, arms=["hybrid"]).rounds
    for _, own in rounds.groupby("agent"):
        won = own.reward > 0
        assert (own.k[won.shift(fill_value=False)] == 0).all()
        assert (won.rolling(3).sum() == 3).tolist() == [False] * (len(own) - 1) + [True]


def test_a_round_that_would_cross_the_epochs_is_cut_off_and_wins_nothing():
    tables = {"search": {"schedule": "fixed", "k": 2}, "arms": ["hybrid"]}
    alone = run(config_of(stop={"epochs": 2}, **tables)).agents
    assert alone[["epochs", "steps", "rewards", "finished"]].drop_duplicates().to_numpy().tolist() == [[2, 12, 0, True]]
    beside = run(config_of(stop={"epochs": 4, "rewards": 1}, **tables))
    assert set(map(tuple, beside.agents[["epochs", "finished"]].to_numpy().tolist())) == {(3, True), (4, False)}
    assert "lower bounds" in str(beside)


@pytest.mark.parametrize(("environment", "rewards"), [(TREE, 4), (TREE | {"layers": 14, "path": "0" * 14}, 3)])
def test_the_curve_averages_the_rewards_and_then_each_final_policy(environment, rewards):
    results = logged(environment, stop={"rewards": rewards}, agents=12, arms=["classical"], learner={"beta": 0.01})
    epoch, times = results.configs[0].environment.build().unroll(), results.agents.epochs.to_numpy()
    pay, ends = epoch.weights_along(all_sequences(epoch)).sum(1), results.curve.epoch.to_numpy()
    table = np.zeros((12, times.max()))
    for agent, time in enumerate(times):
        table[agent, time:] = distribution(results.policy("classical", agent).automaton) @ pay
    table[results.rounds.agent, results.rounds.epoch - 1] = results.rounds.reward
    means = np.add.reduceat(table, np.append(0, ends[:-1]), axis=1) / np.diff(ends, prepend=0)
    assert ends[-1] == times.max()
    assert (len(ends) < ends[-1]) == (environment["layers"] == 14)  # the longer run is binned
    np.testing.assert_allclose(results.curve.reward[:-1], means.mean(0)[:-1], atol=1e-12)
    np.testing.assert_allclose(results.curve["sem"][:-1], means.std(0, ddof=1)[:-1] / np.sqrt(12), atol=1e-7)


def test_a_code_that_is_no_action_is_an_unrewarded_epoch():
    class Broken:
        lookahead = None

        def sample(self, requests, maps, sequences):
            sequences[:] = [1, 3]

    table = {"kind": "table", "transitions": [[0, 1, 1], [1, 1, 1]], "rewards": [[0, 1, 0], [0, 0, 0]], "length": 2}
    config = config_of(table | {"length": 2}, search={"schedule": "fixed-point"}, stop={"epochs": 50})
    population = Task(Config.from_dict(config)).population("hybrid", np.arange(4, dtype=np.uint64), Broken())
    population.train(lambda stopped: None)
    assert not population.ledger.rewards.any()


@pytest.mark.parametrize("kind", ["exact", "aer", "sparse"])
def test_the_seed_decides_the_results_and_agents_are_independent(kind):
    tables = {"backend": {"kind": kind}, "search": {"schedule": "fixed", "k": 1}, "stop": {"rewards": 1}}
    first, again, other = (
        run(config_of(agents=600, arms=["hybrid"], seed=seed, **tables)).agents.epochs for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert max(abs(first.corr(other)), abs(first.autocorr()), abs(first.autocorr(256))) < 0.18
    success = np.sin(3 * np.arcsin(1 / 4)) ** 2
    assert agrees({"mean": first.mean(), "sem": first.sem()}, 2 / success)
    assert first.std() == pytest.approx(2 * np.sqrt(1 - success) / success, rel=0.2)


def test_a_stopped_agent_goes_on_as_it_played():
    tables = {"learner": {"beta": 0}, "stop": {"rewards": 1}, "search": {"lengths": "stochastic"}}
    arms = run(config_of(GRID | {"length": 4}, arms=["classical", "unrestricted"], **tables)).summary["arms"]
    won = winners(Config.from_dict(config_of(GRID | {"length": 4})).environment.build().unroll())
    assert arms["classical"]["final_reward"]["mean"] == pytest.approx((3 / 64 + won.mean()) / 2)
    assert arms["unrestricted"]["final_reward"]["mean"] == 1
