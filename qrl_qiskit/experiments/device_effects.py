"""What noise did to a run: to the success of its rounds, and to what its agents learned from."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtr

from qrl_qiskit.automaton import Automaton, Floats
from qrl_qiskit.config.experiment import ConfigLike, as_config
from qrl_qiskit.experiments.history import policy_after
from qrl_qiskit.experiments.task import Task

MEASURES = ("surprisal", "reward")
FIRST_WINS = 50  # of each agent: a win's policy is learned anew from all the earlier ones
POLICIES = 4096  # that are kept


def success_by_k(rounds: pd.DataFrame) -> pd.DataFrame:
    """For each k: the share of rounds that won, its 95% Clopper-Pearson interval, and the mean ideal success and Q."""
    groups = rounds.assign(won=rounds["reward"] > 0).groupby("k", as_index=False)
    table = groups.agg(rounds=("won", "size"), wins=("won", "sum"), ideal=("ideal", "mean"), q=("q", "mean"))
    wins, losses = table["wins"].to_numpy(float), (table["rounds"] - table["wins"]).to_numpy(float)
    table["observed"] = wins / (wins + losses)
    table["low"] = np.where(wins > 0, betaincinv(np.maximum(wins, 1), losses + 1, 0.025), 0.0)
    table["high"] = np.where(losses > 0, betaincinv(wins + 1, np.maximum(losses, 1), 0.975), 1.0)
    return table[["k", "rounds", "wins", "observed", "low", "high", "ideal", "q"]]


def history_shift(config: ConfigLike, rounds: pd.DataFrame) -> dict[str, Any]:
    """How far the hybrid arm's rewarded histories are from a classical agent's, which Theorem 1 says they equal.

    By the theorem, an amplified round that wins draws its sequence a with probability Π(a)/Q, under the policy of
    that moment. Two measures of each such win are held against their exact mean and variance under that law: its
    surprisal −log₂ Π(a), up to the rewarded step, and its reward. Each difference has mean 0 whatever came before, so
    z = Σ(observed − expected) / √Σ variance is standard normal in the limit. `p_value` is for either measure moving.
    Only each agent's `FIRST_WINS` count.
    """
    config = as_config(config)
    if config.learner.learn_from == "all" or config.search.lengths != "fixed":
        return {"applies": False}
    task = Task(config)
    environment = task.environment.unroll().merged()

    @lru_cache(POLICIES)
    def outlook(history: tuple[tuple[int, ...], ...]) -> tuple[Automaton, Floats]:
        policy = policy_after(task, history).automaton
        return policy, _moments_of_a_win(policy, environment)

    totals, count = np.zeros((3, len(MEASURES))), 0  # observed, expected, variance
    wins = rounds[(rounds["arm"] == "hybrid") & (rounds["reward"] > 0)].sort_values(["agent", "round"])
    for _, own in wins.groupby("agent").head(FIRST_WINS).groupby("agent"):
        history = tuple(tuple(map(int, actions.split(","))) for actions in own["actions"])
        for index in np.flatnonzero(own["k"] > 0):
            policy, moments = outlook(history[:index])
            totals += np.vstack([[_surprisal(policy, history[index]), own["reward"].iloc[index]], moments])
            count += 1
    if not count:
        return {"applies": True, "wins": 0}
    measures = {name: _compared(count, *column) for name, column in zip(MEASURES, totals.T.tolist(), strict=True)}
    tested = [abs(measure["z"]) for measure in measures.values() if measure["z"] is not None]
    p_value = min(1.0, len(tested) * 2 * float(ndtr(-max(tested)))) if tested else None
    return {"applies": True, "wins": count, **measures, "p_value": p_value}


def _compared(count: int, observed: float, expected: float, variance: float) -> dict[str, float | None]:
    """A measure that is the same for every winner has no z."""
    z = (observed - expected) / math.sqrt(variance) if variance > 0 else None
    return {"observed": observed / count, "expected": expected / count, "sem": math.sqrt(variance) / count, "z": z}


def _bits(probabilities: Floats) -> Floats:
    """Noise can produce an action that the policy never takes. It counts as 64 bits."""
    return -np.log2(np.maximum(probabilities, 2.0**-64))


def _surprisal(policy: Automaton, actions: tuple[int, ...]) -> float:
    padded = np.array([[*actions, *[0] * (policy.length - len(actions))]])
    return float(_bits(policy.weights_along(padded)[0, : len(actions)]).sum())


def _moments_of_a_win(policy: Automaton, environment: Automaton) -> Floats:
    """The means of the measures, then their variances, over the policy's winning sequences."""
    # By policy node and environment node: the expectations of 1, s, r, s² and r² over the onward paths that win.
    sums = np.zeros((5, policy.successors[-1].max() + 1, environment.successors[-1].max() + 1))
    for t in reversed(range(policy.length)):
        chance, reward = policy.weights[t][:, None], environment.weights[t][None]
        onward = sums[:, policy.successors[t][:, None], environment.successors[t][None]]
        at_reward = np.stack([np.ones_like(reward), 0 * reward, reward, 0 * reward, reward**2])
        one, s, r, ss, rr = np.where(reward > 0, at_reward, onward)
        bits = _bits(chance)
        sums = (chance * np.stack([one, s + bits * one, r, ss + 2 * bits * s + bits**2 * one, rr])).sum(-1)
    mean, square = (sums[1:, 0, 0] / (sums[0, 0, 0] or 1)).reshape(2, 2)
    variance = square - mean**2
    return np.stack([mean, np.where(variance > 1e-12 * square, variance, 0)])
