"""The `adaptive` schedule: a Bayesian belief about Q, and the k with the best expected wins per epoch under it."""

from functools import cached_property

import numpy as np

from qrl_qiskit.agents.adaptive_belief import (
    DRAFT,
    KINSHIPS,
    Beliefs,
    Situation,
    begin_round,
    coasting,
    copy_to_draft,
    mixture,
    no_beliefs,
    weigh_round,
)
from qrl_qiskit.agents.adaptive_grid import HIGH_CELL, Grid, Weights, grid, vector_helper, vector_kernel
from qrl_qiskit.agents.adaptive_update import Scratch, follow_update, scratch_for
from qrl_qiskit.agents.schedules import Hints, Schedule, Wins
from qrl_qiskit.automaton import Ints
from qrl_qiskit.rounds import Requests

# Standard deviations added to E[success] once there has been a reward. Without them an agent can keep to a k that wins
# often but overshoots, since its outcomes fit a smaller Q just as well.
OPTIMISM = 0.35
MOST_UNCHECKED = 50  # epochs without a classical round, whatever the belief says: it costs at most 2%


class AdaptiveSchedule(Schedule):
    """Takes the k that maximises E[success] / (α_o·k + 1). It learns Q from its own rounds, and is never told it."""

    def __init__(self, hints: Hints) -> None:
        super().__init__(hints)
        self._table = grid(hints.epochs_per_iteration)

    @cached_property
    def _beliefs(self) -> Beliefs:
        """Made at the first round, when the hints show whether there is noise."""
        return no_beliefs(self.hints)

    def choose(self, requests: Requests) -> None:
        _choose(
            requests, self.hints, self._beliefs, self._table, np.empty_like(self._beliefs.weights[0, 0, ::KINSHIPS])
        )

    def observe(self, played: Requests, wins: Wins) -> None:
        win_of = np.full(len(self.hints.q_min), -1)
        win_of[wins.agents] = np.arange(len(wins.agents))
        _observe(played, wins, win_of, self.hints, self._beliefs, self._table, scratch_for(self._beliefs))

    def restart(self, agents: Ints) -> None:
        self._beliefs.cells[agents] = 0


@vector_kernel
def _choose(requests: Requests, hints: Hints, beliefs: Beliefs, table: Grid, marginal: Weights) -> None:
    for i in range(len(requests.agents)):
        agent = requests.agents[i]
        optimism = OPTIMISM if beliefs.shortest[agent] else 0.0
        copy_to_draft(beliefs, agent)
        for r in range(requests.first[i], requests.stop[i]):
            at = begin_round(beliefs, table, hints, agent, DRAFT, requests.short[r], requests.length[r])
            requests.k[r] = at.k_max if coasting(beliefs, at) else _best_k(beliefs, table, at, optimism, marginal)
            if r + 1 < requests.stop[i]:
                weigh_round(beliefs, table, at, requests.k[r], False)


@vector_kernel
def _observe(
    played: Requests, wins: Wins, win_of: Ints, hints: Hints, beliefs: Beliefs, table: Grid, scratch: Scratch
) -> None:
    for i in range(len(played.agents)):
        agent = played.agents[i]
        for r in range(played.first[i], played.stop[i]):
            at = begin_round(beliefs, table, hints, agent, agent, played.short[r], played.length[r])
            weigh_round(beliefs, table, at, played.k[r], win_of[agent] >= 0 and r + 1 == played.stop[i])
        if win_of[agent] >= 0:
            follow_update(beliefs, table, hints, wins, win_of[agent], scratch)


@vector_helper
def _best_k(beliefs: Beliefs, table: Grid, at: Situation, optimism: float, marginal: Weights) -> int:
    """The k with the best score per epoch among those expected to beat classical play, or 0 for a check."""
    if beliefs.unchecked[at.slot, at.short] > MOST_UNCHECKED:
        return 0
    cells, weights = beliefs.cells[at.slot, at.short], beliefs.weights[at.slot, at.short]
    q, total, classical = table.success[0, at.shift, at.low :], np.float32(0), np.float32(0)
    for severity in range(len(marginal)):
        row, summed = severity * KINSHIPS, marginal[severity]
        none, half, full = weights[row], weights[row + 1], weights[row + 2]
        for i in range(cells):
            summed[i] = none[i] + half[i] + full[i]
            total += summed[i]
            classical += summed[i] * q[i]
    best, best_rate, best_score = 0, float(classical), float(classical)
    for candidate in range(1, len(table.k)):
        k = min(table.k[candidate], at.k_max)
        epochs = at.epochs_per_iteration * k + 1
        if table.k[candidate - 1] >= at.k_max or best_score * epochs >= total * (1 + optimism**2 / 4):
            break  # no belief could score more at this cost
        success, wins, squares = table.success[candidate, at.shift, at.low :], np.float32(0), np.float32(0)
        for severity in range(len(marginal)):
            summed, (a, b) = marginal[severity], mixture(at, k, severity)
            for i in range(cells):
                chance = a * success[i] + b * q[i]
                wins += summed[i] * chance
                squares += summed[i] * chance * chance
        score = (wins + optimism * np.sqrt(abs(squares * total - wins * wins))) / epochs
        if score > best_score and wins > classical * epochs:
            best, best_rate, best_score = candidate, float(wins / epochs), score
    k = min(table.k[best], at.k_max)
    if k and _worth_checking(beliefs, table, at, marginal, best, float(total * (1 - classical / best_rate))):
        return 0
    return k


@vector_helper
def _worth_checking(beliefs: Beliefs, table: Grid, at: Situation, marginal: Weights, best: int, price: float) -> bool:
    """Whether to spend a classical round, which wastes `price` epochs, on finding out that Q is high.

    G is periodic, so amplified rounds may never tell: G(3/4, 2) = G(0.043, 2). The round is worth the chance that it
    wins under a high Q, times the epochs that amplification will then have wasted since the last one. The factor
    2.5·α_o for the epochs still to come is empirical.
    """
    epochs = at.epochs_per_iteration * min(table.k[best], at.k_max) + 1
    q, success, waste = table.success[0, at.shift, at.low :], table.success[best, at.shift, at.low :], 0.0
    for severity in range(len(marginal)):
        for i in range(max(HIGH_CELL - at.low, 0), beliefs.cells[at.slot, at.short]):
            waste += marginal[severity, i] * max(q[i] - success[i] / epochs, 0.0)
    unchecked = beliefs.unchecked[at.slot, at.short]
    return waste * (unchecked + epochs) * 2.5 * at.epochs_per_iteration > price
