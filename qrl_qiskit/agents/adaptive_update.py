"""How an `adaptive` agent carries its belief about Q across a reward and the update of its policy.

It knows what became of the winners that it has found. The others are tracked as `rest`, their odds against the losers.
If they fill the subtree under one of the rewarded sequence's prefixes, they gain what that subtree gained: its lift.
If they lie anywhere, they gain nothing. The three kinships of a belief stand for lift^0, lift^½ and lift^1.
Winners that fill a subtree also share its prefix, so under that kinship each new one tells how large Q is.
"""

from typing import NamedTuple

import numpy as np

from qrl_qiskit.agents.adaptive_belief import KINSHIP_PRIOR, KINSHIPS, Beliefs
from qrl_qiskit.agents.adaptive_grid import (
    CELLS,
    CELLS_PER_OCTAVE,
    Grid,
    Weights,
    bounded,
    place,
    vector_helper,
)
from qrl_qiskit.agents.schedules import Hints, Wins
from qrl_qiskit.automaton import Floats

KINSHIP_DRIFT = 0.05  # the chance, at each reward, that the kinship is drawn afresh
SURPRISE = 2.5e-3  # the least odds, at each reward, that Q goes anywhere at all
STRAY = 0.1  # the chance that a new winner lies anywhere, though the others fill a subtree
_ODDS_RATIOS = 2 ** (np.arange(CELLS + 1) / CELLS_PER_OCTAVE)
_INVERSE_GAPS = 1 / np.diff(_ODDS_RATIOS)
_TINY = 1e-30


class Scratch(NamedTuple):
    """Working space, by cell."""

    likelihood: Floats
    closeness: Floats
    rest: Floats
    lifted: Floats
    moved: Weights


def scratch_for(beliefs: Beliefs) -> Scratch:
    likelihood, closeness, rest, lifted = np.empty((4, CELLS))
    return Scratch(likelihood, closeness, rest, lifted, np.empty_like(beliefs.weights[0, 0]))


@vector_helper
def follow_update(beliefs: Beliefs, table: Grid, hints: Hints, wins: Wins, win: int, scratch: Scratch) -> None:
    """Call it once the rewarded round itself has been weighed."""
    agent, size = wins.agents[win], wins.size[win]
    before, after, shortest = wins.before[win, :size], wins.after[win, :size], beliefs.shortest[agent]
    gain = wins.known_after[win] / max(wins.known_before[win] + wins.new[win] * before[-1], 1e-300)
    for short in range(2):
        cells, known, length = beliefs.cells[agent, short], hints.q_min[agent, short], beliefs.length[agent, short]
        if not cells:
            continue
        fits, first = size <= length, not 0 < shortest <= length
        new = fits and wins.new[win]
        if not short:
            updated = wins.known_after[win]
        elif first:
            updated = after[-1] if fits else known
        else:  # the known short winners are taken to gain as all the known ones do
            updated = (known + new * before[-1]) * gain
        weights, rest = beliefs.weights[agent, short], scratch.rest[:cells]
        _weigh_winner(bounded(known), before[-1], fits, first, new, scratch.likelihood, rest)
        shared = wins.shared[win]
        subtree = before[shared - 1] if shared else 1.0
        _weigh_closeness(bounded(known), subtree, new and shared < size and not first, scratch.closeness[:cells])
        lift(before, after, rest, scratch.lifted)
        shift, low = place(updated)
        beliefs.cells[agent, short] = CELLS - low
        beliefs.stride[agent, short] = beliefs.coasted[agent, short] = 0
        beliefs.unchecked[agent, short] /= max(gain, 1.0)  # a Q that is high now was lower then
        _move(weights, scratch, cells, bounded(updated), CELLS - low)
        _renew(scratch.moved, table.flat[shift, low:], beliefs.row_prior, _surprise(before, after), weights)
    scrambled = beliefs.scrambled[agent] * wins.known_before[win] + wins.new[win] * beliefs.code_chance**size
    beliefs.scrambled[agent] = min(scrambled / max(wins.known_after[win], 1e-300), 1.0)
    beliefs.shortest[agent] = min(shortest, size) if shortest else size


@vector_helper
def _weigh_winner(
    known: float, winner: float, fits: bool, first: bool, new: bool, likelihood: Floats, rest: Floats
) -> None:
    """Each cell's likelihood that a win is this one, whose probability is `winner`, and its `rest` without it.

    Until the `first` win that `fits` the length, `known` is only the least that Q can be.
    """
    for i in range(len(rest)):
        rest[i], likelihood[i] = known * (_ODDS_RATIOS[i] - 1), 1.0
    if fits and first:
        for i in range(len(rest)):
            rest[i] = known / (1 - known) * _ODDS_RATIOS[i]
        known = 0.0
    elif fits:
        for i in range(len(rest)):
            share = known + (1 - known) / _ODDS_RATIOS[i]  # of the known winners in Q
            likelihood[i] = 1.001 - share if new else share
    if new:
        for i in range(len(rest)):
            taken = winner / (1 - known) * (1 + rest[i])
            # Winners come whole: to within a cell, the rest held this one, and then either another or none.
            likelihood[i] *= 1.0 if rest[i] > 0.8 * taken else 1e-3
            rest[i] = rest[i] - taken if rest[i] > 1.4 * taken else 0.0


@vector_helper
def _weigh_closeness(known: float, subtree: float, telling: bool, closeness: Floats) -> None:
    """How much likelier this winner is if the winners fill a subtree than if they lie anywhere.

    `subtree` is the probability of the smallest one that holds all those found, so a much smaller Q cannot fill it.
    """
    for i in range(len(closeness)):
        odds = known / (1 - known) * _ODDS_RATIOS[i]
        q = odds / (1 + odds)
        fills = min(q / (0.75 * subtree), 1.0) ** 2
        narrowing = (1 - known) / max(q - known, subtree - known, _TINY)
        closeness[i] = STRAY + (1 - STRAY) * fills * narrowing if telling else 1.0


@vector_helper
def lift(before: Floats, after: Floats, rest: Floats, lifted: Floats) -> None:
    """For each of the rising odds `rest`, the new odds of a subtree of that size round the rewarded sequence.

    `before` and `after` are the probabilities of the sequence's prefixes. The sequence itself is left out.
    """
    i, inner, inner_lifted, factor = 0, 0.0, 0.0, 1.0
    for t in range(len(before) - 2, -1, -1):
        odds = (before[t] - before[-1]) / max(1 - before[t], _TINY)
        if odds > inner + _TINY:
            odds_lifted = max((after[t] - after[-1]) / max(1 - after[t], _TINY), inner_lifted)
            slope = (odds_lifted - inner_lifted) / (odds - inner)
            while i < len(rest) and rest[i] < odds:
                lifted[i] = inner_lifted + slope * (rest[i] - inner)
                i += 1
            inner, inner_lifted, factor = odds, odds_lifted, odds_lifted / odds
    for j in range(i, len(rest)):
        lifted[j] = factor * rest[j]


@vector_helper
def _move(weights: Weights, scratch: Scratch, cells: int, known: float, new_cells: int) -> None:
    """Shares each weight, times its likelihood, between the two nearest cells above the updated policy's `known`."""
    rest, lifted, top = scratch.rest, scratch.lifted, _ODDS_RATIOS[new_cells - 1] * 0.999
    for row in range(len(weights)):
        source, moved, kinship, cell = weights[row], scratch.moved[row], row % KINSHIPS, 0
        for i in range(new_cells):
            moved[i] = 0
        for i in range(cells):
            odds = rest[i] if kinship == 0 else lifted[i] if kinship == 2 else np.sqrt(max(rest[i] * lifted[i], 0.0))
            ratio = min(1 + odds / known, top)
            while _ODDS_RATIOS[cell + 1] <= ratio:
                cell += 1
            weight = source[i] * scratch.likelihood[i] * (scratch.closeness[i] if kinship == 2 else 1.0)
            upper = weight * max(ratio - _ODDS_RATIOS[cell], 0.0) * _INVERSE_GAPS[cell]
            moved[cell] += weight - upper
            moved[cell + 1] += upper


@vector_helper
def _surprise(before: Floats, after: Floats) -> float:
    """The odds that Q has gone anywhere at all.

    A learner that makes a rewarded action less likely has seen a short cut, of which the lift knows nothing.
    """
    kept, previous = 1.0, 1.0
    for t in range(len(before)):
        if before[t] > _TINY and previous > _TINY:
            gain = after[t] / before[t]
            kept, previous = kept * min(gain / previous, 1.0), gain
    return SURPRISE + (1 - kept) ** 2


@vector_helper
def _renew(moved: Weights, flat: Weights, row_prior: Weights, surprise: float, weights: Weights) -> None:
    """Writes `moved` into `weights`, with a little given back to every hypothesis, since the lift is only a model."""
    total = spread = np.float32(1e-36)
    for i in range(len(flat)):
        spread += flat[i]
    for row in range(len(moved)):
        for i in range(len(flat)):
            total += moved[row, i]
    for row in range(len(moved)):
        kinship = row % KINSHIPS
        own, none, half, full = moved[row], moved[row - kinship], moved[row - kinship + 1], moved[row - kinship + 2]
        kept, drifted = (
            np.float32(1 - KINSHIP_DRIFT) / total,
            np.float32(KINSHIP_DRIFT) * KINSHIP_PRIOR[kinship] / total,
        )
        anywhere, renewed = np.float32(surprise) * row_prior[row] / spread, weights[row]
        for i in range(len(flat)):
            renewed[i] = kept * own[i] + drifted * (none[i] + half[i] + full[i]) + anywhere * flat[i]
