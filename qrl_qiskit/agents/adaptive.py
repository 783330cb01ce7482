"""The `adaptive` schedule: a Bayesian belief about Q, and the k with the best expected wins per epoch."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from qrl_qiskit.agents.adaptive_grid import CELLS, Grid, Weights, bounded, grid, place
from qrl_qiskit.agents.adaptive_update import KINSHIP_PRIOR, KINSHIPS, find_lifts, move, renew, weigh_winner
from qrl_qiskit.agents.schedules import Hints, Schedule, Wins
from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.rounds import Requests

# The device's true fidelity is the predicted one to one of these powers. The last is a device that does not work.
SEVERITIES = np.array([1.0, 0.6, 2.0, 1e6])
SEVERITY_PRIOR = np.array([0.55, 0.25, 0.17, 0.03], np.float32)
SOLE_WINNER = 4  # the prior of "no other winner", in cells


class Beliefs(NamedTuple):
    """Indexed by [agent, `Requests.short`], since each length has its own Q."""

    weights: Weights  # then by [severity·KINSHIPS + kinship, cell]
    cells: Ints  # in use; 0 until a round has been played
    length: Ints
    scrambled: Floats  # the chance that random bits spell a winner found so far
    row_prior: Weights  # the same for all agents


class AdaptiveSchedule(Schedule):
    """Takes the k that maximises E[success] / (α_o·k + 1) under its belief. It is never told Q."""

    @cached_property
    def _beliefs(self) -> Beliefs:
        """Made at the first round, when the hints show whether there is noise."""
        shape, noisy = self.hints.q_min.shape, (self.hints.base * self.hints.per_iteration < 1).any()
        row_prior = np.outer(SEVERITY_PRIOR if noisy else np.float32(1), KINSHIP_PRIOR).ravel()
        weights = np.empty((*shape, len(row_prior), CELLS), np.float32)
        return Beliefs(weights, np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.zeros(shape), row_prior)

    def choose(self, requests: Requests) -> None:
        _choose(requests, self.hints, self._beliefs, grid())

    def observe(self, played: Requests, wins: Wins) -> None:
        win_of = np.full(len(self.hints.q_min), -1)
        win_of[wins.agents] = np.arange(len(wins.agents))
        _observe(played, wins, win_of, self.hints, self._beliefs, grid())

    def restart(self, agents: Ints) -> None:
        self._beliefs.cells[agents] = 0


@njit(cache=True, error_model="numpy", fastmath=True)
def _start(beliefs: Beliefs, table: Grid, agent: int, short: int, shift: int, low: int) -> int:
    """The number of the belief's cells on the ladder. Writes the prior into a belief that has seen no round."""
    if beliefs.cells[agent, short]:
        return min(beliefs.cells[agent, short], CELLS - low)
    for row, share in enumerate(beliefs.row_prior):
        for i in range(CELLS - low):
            beliefs.weights[agent, short, row, i] = share * table.prior[shift, low + i]
        beliefs.weights[agent, short, row, 0] *= SOLE_WINNER
    return CELLS - low


@njit(cache=True, error_model="numpy", fastmath=True)
def _mixture(hints: Hints, beliefs: Beliefs, agent: int, short: int, length: int, k: int, severity: int) -> tuple:
    """A round succeeds with a·G(Q, k) + b·Q. Noise leaves random bits, which win as much less often as known winners."""
    fidelity = hints.base[agent, short] * hints.per_iteration[agent, short] ** k
    if k == 0 or fidelity >= 1:
        return np.float32(1), np.float32(0)
    unharmed, scrambled = fidelity ** SEVERITIES[severity], beliefs.scrambled[agent, short]
    scrambled = scrambled or _codes(hints.actions) ** -length
    return np.float32(unharmed), np.float32((1 - unharmed) * min(scrambled / bounded(hints.q_min[agent, short]), 1))


@njit(cache=True)
def _codes(actions: int) -> float:
    return 2 ** np.ceil(np.log2(actions))


@njit(cache=True, error_model="numpy", fastmath=True)
def _weigh(weights: Weights, success: Weights, q: Weights, a: float, b: float, won: bool) -> float:
    """Multiplies by the likelihood of a round's outcome, and returns the sum."""
    total = np.float32(0)
    for i in range(len(weights)):
        chance = a * success[i] + b * q[i]
        weights[i] *= chance if won else np.float32(1) - chance
        total += weights[i]
    return total


@njit(cache=True, error_model="numpy", fastmath=True)
def _dot(weights: Weights, values: Weights) -> float:
    total = np.float32(0)
    for i in range(len(weights)):
        total += weights[i] * values[i]
    return total


@njit(cache=True, error_model="numpy", fastmath=True)
def _weigh_round(
    weights: Weights,
    hints: Hints,
    beliefs: Beliefs,
    table: Grid,
    requests: Requests,
    agent: int,
    r: int,
    n: int,
    won: bool,
) -> None:
    short = requests.short[r]
    shift, low = place(hints.q_min[agent, short])
    success, q = table.success[np.searchsorted(table.k, requests.k[r]), shift, low:], table.success[0, shift, low:]
    total = np.float32(1e-36)
    for row in range(len(weights)):
        a, b = _mixture(hints, beliefs, agent, short, requests.length[r], requests.k[r], row // KINSHIPS)
        total += _weigh(weights[row, :n], success, q, a, b, won)
    for row in range(len(weights)):
        for i in range(n):
            weights[row, i] = weights[row, i] / total + np.float32(1e-15)  # smaller floats are slow


@njit(cache=True, error_model="numpy", fastmath=True)
def _choose(requests: Requests, hints: Hints, beliefs: Beliefs, table: Grid) -> None:
    rows = len(beliefs.row_prior)
    drafts, marginal = np.empty((2, rows, CELLS), np.float32), np.empty((rows // KINSHIPS, CELLS), np.float32)
    cells = np.zeros(2, np.int64)
    for index, agent in enumerate(requests.agents):
        cells[:] = 0
        for r in range(requests.first[index], requests.stop[index]):
            short = requests.short[r]
            shift, low = place(hints.q_min[agent, short])
            if not cells[short]:
                cells[short] = _start(beliefs, table, agent, short, shift, low)
                for row in range(rows):
                    for i in range(cells[short]):
                        drafts[short, row, i] = beliefs.weights[agent, short, row, i]
            n, draft, total = cells[short], drafts[short], np.float32(0)
            for severity in range(len(marginal)):
                top = severity * KINSHIPS
                for i in range(n):
                    marginal[severity, i] = draft[top, i] + draft[top + 1, i] + draft[top + 2, i]
                    total += marginal[severity, i]
            best, best_k, k_max = -1.0, 0, hints.k_max[agent, short]
            for j in range(len(table.k)):
                k = min(table.k[j], k_max)
                epochs, wins = hints.epochs_per_iteration * k + 1, 0.0
                if best * epochs > total:  # not even certain success would do better
                    break
                for severity in range(len(marginal)):
                    a, b = _mixture(hints, beliefs, agent, short, requests.length[r], k, severity)
                    wins += a * _dot(marginal[severity, :n], table.success[j, shift, low:])
                    if b:
                        wins += b * _dot(marginal[severity, :n], table.success[0, shift, low:])
                if wins > best * epochs:
                    best, best_k = wins / epochs, k
                if k == k_max:
                    break
            requests.k[r] = best_k
            if r + 1 < requests.stop[index]:
                _weigh_round(draft, hints, beliefs, table, requests, agent, r, n, False)


@njit(cache=True, error_model="numpy", fastmath=True)
def _observe(played: Requests, wins: Wins, win_of: Ints, hints: Hints, beliefs: Beliefs, table: Grid) -> None:
    likelihood, rest, lifts = np.empty(CELLS, np.float32), np.empty(CELLS), np.empty(CELLS)
    moved = np.empty((len(beliefs.row_prior), CELLS), np.float32)
    for index, agent in enumerate(played.agents):
        w, last = win_of[agent], played.stop[index] - 1
        for r in range(played.first[index], last + 1):
            short = played.short[r]
            shift, low = place(hints.q_min[agent, short])
            n = beliefs.cells[agent, short] = _start(beliefs, table, agent, short, shift, low)
            beliefs.length[agent, short] = played.length[r]
            _weigh_round(
                beliefs.weights[agent, short], hints, beliefs, table, played, agent, r, n, w >= 0 and r == last
            )
        if w < 0:
            continue
        size = wins.size[w]
        before, after = wins.before[w, :size], wins.after[w, :size]
        for short in range(2):
            n, known = beliefs.cells[agent, short], hints.q_min[agent, short]
            if not n:
                continue
            first = beliefs.scrambled[agent, short] == 0
            new = wins.new[w] and size <= beliefs.length[agent, short]
            if not short:
                updated = wins.known_after[w]
            elif first:
                updated = after[-1] if new else known
            else:  # the short winners are taken to gain as all the known ones do
                gain = wins.known_after[w] / max(wins.known_before[w] + wins.new[w] * before[-1], 1e-300)
                updated = (known + new * before[-1]) * gain
            if new:
                beliefs.scrambled[agent, short] += max(_codes(hints.actions) ** -size, 1e-300)
            weigh_winner(bounded(known), before[-1], first and new, new, likelihood[:n], rest[:n])
            if size > beliefs.length[agent, short]:
                likelihood[:n] = 1
            find_lifts(before, after, rest[:n], lifts[:n])
            shift, low = place(updated)
            beliefs.cells[agent, short] = CELLS - low
            moved[:, : CELLS - low] = 0
            belief = beliefs.weights[agent, short]
            move(belief, likelihood, rest[:n], lifts, bounded(updated), moved[:, : CELLS - low])
            renew(moved, table.flat[shift, low:], beliefs.row_prior, belief)
