"""What an `adaptive` agent believes about Q and about its device, and what a round's outcome does to that."""

from typing import NamedTuple

import numpy as np

from qrl_qiskit.agents.adaptive_grid import CELLS, Grid, Weights, candidate_of, place, vector_helper
from qrl_qiskit.agents.schedules import Hints
from qrl_qiskit.automaton import Floats, Ints, bits_for

# An update lifts the winners not yet found by the power 0, ½ or 1 of what it gives the rewarded sequence's relatives.
KINSHIP_PRIOR = np.array([0.1, 0.45, 0.45], np.float32)
KINSHIPS = len(KINSHIP_PRIOR)
# The device's true fidelity is the predicted one to one of these powers. The last is a device that does not work.
SEVERITIES = np.array([1.0, 0.7, 1.7, 1e6])
SEVERITY_PRIOR = np.array([0.6, 0.2, 0.17, 0.03], np.float32)
SOLE_WINNER = 4  # the prior of "no other winner", in cells: the whole numbers from 1 up, spread over log Q
LITTLE_NEWS = 0.9  # failures that were this likely may be weighed together
DRAFT = -1  # the slot in which rounds are drawn in advance


class Beliefs(NamedTuple):
    """Indexed by a slot, which is an agent or `DRAFT`, and then by `Requests.short`: each length has its own Q."""

    weights: Weights  # [slot, short, severity·KINSHIPS + kinship, cell], in proportion to probability
    cells: Ints  # [slot, short]: those in use; 0 until a round has been played
    length: Ints  # [slot, short]
    unchecked: Floats  # [slot, short]: amplified epochs since a classical round failed, fading with learning
    stride: Ints  # [slot, short]: how many failures at `k_max` may wait to be weighed
    coasted: Ints  # [slot, short]: how many are waiting
    shortest: Ints  # [slot]: the shortest rewarded prefix so far; 0 before the first
    scrambled: Floats  # [slot]: how often random bits spell a known winner, against how often the policy does
    row_prior: Weights  # [severity·KINSHIPS + kinship]
    code_chance: float  # that random bits spell one given action


class Situation(NamedTuple):
    """What decides an agent's next round, beside its belief."""

    slot: int
    short: int
    shift: int
    low: int
    base: float
    per_iteration: float
    scrambled: float
    epochs_per_iteration: int
    k_max: int


def no_beliefs(hints: Hints) -> Beliefs:
    noisy = (hints.base * hints.per_iteration < 1).any()
    row_prior = np.outer(SEVERITY_PRIOR if noisy else np.float32(1), KINSHIP_PRIOR).ravel()
    slots = len(hints.q_min) + 1
    return Beliefs(
        weights=np.empty((slots, 2, len(row_prior), CELLS), np.float32),
        cells=np.zeros((slots, 2), np.int64),
        length=np.zeros((slots, 2), np.int64),
        unchecked=np.zeros((slots, 2)),
        stride=np.zeros((slots, 2), np.int64),
        coasted=np.zeros((slots, 2), np.int64),
        shortest=np.zeros(slots, np.int64),
        scrambled=np.zeros(slots),
        row_prior=row_prior,
        code_chance=2.0 ** -bits_for(hints.actions),
    )


@vector_helper
def copy_to_draft(beliefs: Beliefs, agent: int) -> None:
    for short in range(2):
        beliefs.cells[DRAFT, short] = beliefs.cells[agent, short]
        beliefs.unchecked[DRAFT, short] = beliefs.unchecked[agent, short]
        beliefs.stride[DRAFT, short] = beliefs.stride[agent, short]
        beliefs.coasted[DRAFT, short] = beliefs.coasted[agent, short]
        for row in range(len(beliefs.row_prior)):
            source, target = beliefs.weights[agent, short, row], beliefs.weights[DRAFT, short, row]
            for i in range(beliefs.cells[agent, short]):
                target[i] = source[i]


@vector_helper
def begin_round(
    beliefs: Beliefs, table: Grid, hints: Hints, agent: int, slot: int, short: int, length: int
) -> Situation:
    """Fits the belief in `slot` to the agent's Q_min. A belief that has seen no round becomes the prior."""
    shift, low = place(hints.q_min[agent, short])
    if not beliefs.cells[slot, short]:
        beliefs.cells[slot, short], beliefs.length[slot, short], beliefs.unchecked[slot, short] = CELLS, length, 0
        beliefs.stride[slot, short] = beliefs.coasted[slot, short] = 0
        prior = table.prior[shift, low:]
        for row in range(len(beliefs.row_prior)):
            weights = beliefs.weights[slot, short, row]
            for i in range(len(prior)):
                weights[i] = beliefs.row_prior[row] * prior[i]
            weights[0] *= SOLE_WINNER
    beliefs.cells[slot, short] = min(beliefs.cells[slot, short], CELLS - low)
    scrambled = beliefs.scrambled[agent]
    if not beliefs.shortest[agent]:
        scrambled = (hints.actions * beliefs.code_chance) ** length
    base, per_iteration, k_max = hints.base[agent, short], hints.per_iteration[agent, short], hints.k_max[agent, short]
    return Situation(slot, short, shift, low, base, per_iteration, scrambled, hints.epochs_per_iteration, k_max)


@vector_helper
def mixture(at: Situation, k: int, severity: int) -> tuple[np.float32, np.float32]:
    """(a, b) such that a round wins with a·G(Q, k) + b·Q. A round that noise harms gives random bits."""
    if k == 0 or at.base * at.per_iteration >= 1:
        return np.float32(1), np.float32(0)
    unharmed = (at.base * at.per_iteration ** float(k)) ** SEVERITIES[severity]
    return np.float32(unharmed), np.float32((1 - unharmed) * at.scrambled)


@vector_helper
def coasting(beliefs: Beliefs, at: Situation) -> bool:
    """Whether rounds at a low `k_max` say so little that the next is neither chosen nor weighed on its own."""
    return beliefs.coasted[at.slot, at.short] < beliefs.stride[at.slot, at.short]


@vector_helper
def weigh_round(beliefs: Beliefs, table: Grid, at: Situation, k: int, won: bool) -> None:
    """Bayes' rule for the outcome of a round."""
    slot, short, failed_at_cap = at.slot, at.short, k == at.k_max and not won
    if k:
        beliefs.unchecked[slot, short] += at.epochs_per_iteration * k + 1
    elif not won:  # a check that wins is repeated
        beliefs.unchecked[slot, short] = 0
    if failed_at_cap and coasting(beliefs, at):
        beliefs.coasted[slot, short] += 1
        return
    success, q = table.success[candidate_of(table, k), at.shift, at.low :], table.success[0, at.shift, at.low :]
    offset, sign = (np.float32(0), np.float32(1)) if won else (np.float32(1), np.float32(-1))
    cells, coasted = beliefs.cells[slot, short], np.float32(beliefs.coasted[slot, short])
    before = total = np.float32(1e-36)
    for row in range(len(beliefs.row_prior)):
        weights = beliefs.weights[slot, short, row]
        a, b = mixture(at, k, row // KINSHIPS)
        for i in range(cells):
            chance = a * success[i] + b * q[i]
            before += weights[i]
            weights[i] *= (offset + sign * chance) / (np.float32(1) + coasted * chance)  # ≈ (1 − chance)^coasted
            total += weights[i]
    for row in range(len(beliefs.row_prior)):
        weights = beliefs.weights[slot, short, row]
        for i in range(cells):
            weights[i] = weights[i] / total + np.float32(1e-24)  # nothing is ruled out, and no float is subnormal
    stride = beliefs.stride[slot, short] if failed_at_cap else 0
    beliefs.stride[slot, short] = 2 * stride + 1 if failed_at_cap and total > LITTLE_NEWS * before else stride // 2
    beliefs.coasted[slot, short] = 0
