"""How the `adaptive` schedule carries its belief about Q across an update of the policy.

The agent knows what became of the winners that it has found. The other winners are tracked as `rest`, their odds
against the losers. If they fill the subtree under one of the rewarded sequence's prefixes, they gain what that subtree
gained, its lift. If they lie anywhere, they gain nothing. A belief has a row for each of lift^0, lift^½ and lift^1.
"""

import numpy as np
from numba import njit

from qrl_qiskit.agents.adaptive_grid import CELLS, CELLS_PER_OCTAVE, Weights
from qrl_qiskit.automaton import Floats

KINSHIP_PRIOR = np.array([0.25, 0.4, 0.35], np.float32)  # of the three rows
KINSHIPS = len(KINSHIP_PRIOR)
KINSHIP_DRIFT = 0.02  # the chance, at each reward, that the row is drawn afresh
SURPRISE = 0.001  # the chance, at each reward, that Q goes anywhere at all
ODDS_RATIOS = 2 ** (np.arange(CELLS) / CELLS_PER_OCTAVE)
_TINY = 1e-30


@njit(cache=True, error_model="numpy", fastmath=True)
def weigh_winner(known: float, winner: float, first: bool, new: bool, likelihood: Weights, rest: Floats) -> None:
    """Fills in each cell's likelihood that a win is this one, of probability `winner`, and its `rest` without it.

    Before the `first` win, `known` is only the least that Q can be.
    """
    for i in range(len(rest)):
        ratio = ODDS_RATIOS[i]
        rest[i] = known * ratio / (1 - known) if first else known * (ratio - 1)
        found = (1 - known + known * ratio) / ratio  # the known winners' share of Q
        likelihood[i] = 1.0 if first else 1.001 - found if new else found
        if new:
            taken = winner * (1 + rest[i]) / (1.0 if first else 1 - known)
            likelihood[i] *= 1.0 if rest[i] > 0.8 * taken else 1e-3  # Q must have had room for it
            rest[i] = rest[i] - taken if rest[i] > 1.4 * taken else 0.0


@njit(cache=True, error_model="numpy", fastmath=True)
def find_lifts(before: Floats, after: Floats, rest: Floats, lifts: Floats) -> None:
    """For each of the rising `rest`, the factor on the odds of a subtree of that size round the rewarded sequence."""
    i, old, updated, lift = 0, 0.0, 0.0, 1.0
    for t in range(len(before) - 2, -1, -1):
        odds = (before[t] - before[-1]) / max(1 - before[t], _TINY)
        if odds > old + _TINY:
            lifted = max(after[t] - after[-1], 0.0) / max(1 - after[t], _TINY)
            slope = (lifted - updated) / (odds - old)
            while i < len(rest) and rest[i] < odds:
                lifts[i] = (updated + slope * (rest[i] - old)) / max(rest[i], _TINY)
                i += 1
            old, updated, lift = odds, lifted, lifted / odds
    lifts[i:] = lift


@njit(cache=True, error_model="numpy", fastmath=True)
def move(belief: Weights, likelihood: Weights, rest: Floats, lifts: Floats, known: float, moved: Weights) -> None:
    """Adds `belief` times `likelihood` to `moved`, whose cells start at the updated policy's `known`."""
    last = np.float32(moved.shape[1] - 1.001)
    for i in range(len(rest)):
        excess, step = np.float32(rest[i] / known), np.float32(np.sqrt(min(max(lifts[i], 0.0), 1 / _TINY)))
        for kinship in range(KINSHIPS):
            position = min(np.log2(np.float32(1) + excess) * np.float32(CELLS_PER_OCTAVE), last)
            cell = int(position)
            for row in range(kinship, len(belief), KINSHIPS):
                weight = belief[row, i] * likelihood[i]
                moved[row, cell] += weight * (cell + 1 - position)
                moved[row, cell + 1] += weight * (position - cell)
            excess = min(excess * step, np.float32(1e22))


@njit(cache=True, error_model="numpy", fastmath=True)
def renew(moved: Weights, flat: Weights, row_prior: Weights, belief: Weights) -> None:
    """Writes `moved` into `belief`, normalised, with a little weight given back to every hypothesis."""
    total = spread = np.float32(_TINY)
    for i in range(len(flat)):
        spread += flat[i]
        for row in range(len(moved)):
            total += moved[row, i]
    for row in range(len(moved)):
        top, kinship = row - row % KINSHIPS, row % KINSHIPS
        kept, drifted = (1 - KINSHIP_DRIFT) / total, KINSHIP_DRIFT * KINSHIP_PRIOR[kinship] / total
        surprise = SURPRISE * row_prior[row] / spread
        for i in range(len(flat)):
            together = moved[top, i] + moved[top + 1, i] + moved[top + 2, i]
            belief[row, i] = kept * moved[row, i] + drifted * together + surprise * flat[i]
