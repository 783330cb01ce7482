"""The action sequences on which a block is tried: all of them, or samples that reach every part of an automaton."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import Automaton, EpochAutomaton, Floats, Ints
from qrl_qiskit.simulation.state import Bits

THROUGH_TRANSITIONS, NEAR_MISSES, UNIFORM = 4096, 1536, 512  # samples of each kind for an environment
RARE = 1e-200


class Samples(NamedTuple):
    """`masses[i]` is the probability of the transition that sequence i was made to take."""

    sequences: Ints
    masses: Floats


def every_sequence(codes: int, length: int) -> Ints:
    """The first action varies fastest, as in the values of the register."""
    return np.arange(codes**length)[:, None] // codes ** np.arange(length) % codes


def encoded(sequences: Ints, bits: int) -> Bits:
    return (sequences[:, :, None] >> np.arange(bits) & 1 == 1).reshape(len(sequences), -1)


def nodes_along(automaton: Automaton, sequences: Ints) -> list[Ints]:
    """The node of each sequence in each layer, from 0 to the automaton's length."""
    nodes = [np.zeros(len(sequences), np.int64)]
    for successors, actions in zip(automaton.successors, sequences.T, strict=False):
        nodes.append(successors[nodes[-1], actions])
    return nodes


def coverage(automaton: Automaton, sequences: Ints) -> str:
    steps = zip(nodes_along(automaton, sequences)[:-1], sequences.T, strict=False)
    taken = sum(len(np.unique(node * automaton.actions + action)) for node, action in steps)
    total = sum(successors.size for successors in automaton.successors)
    return f"all {total:,} transitions" if taken == total else f"{taken:,} of {total:,} transitions"


def through_transitions(policy: Automaton, count: int, rng: np.random.Generator) -> Samples:
    """Each sequence is drawn from the policy, given one transition. All that the policy can take are given in turn."""
    flows, mass = [], np.ones(1)
    for successors, weights in zip(policy.successors, policy.weights, strict=True):
        flows.append((mass[:, None] * weights).ravel())
        arriving = np.bincount(successors.ravel(), flows[-1])
        mass = np.where(arriving > 0, np.maximum(arriving, RARE), 0)
    starts, flat = np.cumsum([0, *map(len, flows)]), np.concatenate(flows)
    chosen = np.resize(rng.permutation(np.flatnonzero(flat)), count)
    layer = np.searchsorted(starts, chosen, side="right") - 1
    earlier, action = np.divmod(chosen - starts[layer], policy.actions)
    sequences, later = np.zeros((count, policy.length), np.int64), earlier.copy()
    sequences[np.arange(count), layer] = action
    for t in reversed(range(policy.length)):
        rows = layer > t
        edges = _draw(policy.successors[t].ravel(), flows[t], earlier[rows], rng)
        earlier[rows], sequences[rows, t] = np.divmod(edges, policy.actions)
    for t, weights in enumerate(policy.weights):
        rows, sources = layer < t, np.arange(weights.size) // policy.actions
        sequences[rows, t] = _draw(sources, weights.ravel(), later[rows], rng) % policy.actions
        later[layer <= t] = policy.successors[t][later[layer <= t], sequences[layer <= t, t]]
    return Samples(sequences, flat[chosen])


def _draw(groups: Ints, weights: Floats, wanted: Ints, rng: np.random.Generator) -> Ints:
    """For each wanted group, the index of one of its members, drawn by weight."""
    members = np.flatnonzero(weights)
    members = members[np.argsort(groups[members], kind="stable")]
    groups, weights = groups[members], weights[members]
    ends = np.cumsum(weights / np.bincount(groups, weights)[groups])
    first, stop = np.searchsorted(groups, wanted), np.searchsorted(groups, wanted, side="right")
    drawn = np.searchsorted(ends, ends[stop - 1] - rng.random(len(wanted)))
    return members[np.maximum(drawn, first)]


def telling_sequences(epoch: EpochAutomaton, length: int) -> Ints:
    """Through each transition and on to a win where one is left; winners with one action changed; uniform ones."""
    rng = np.random.default_rng(0)
    sequences = rng.integers(epoch.actions, size=(THROUGH_TRANSITIONS + NEAR_MISSES + UNIFORM, length))
    guided, near = sequences[:THROUGH_TRANSITIONS], sequences[THROUGH_TRANSITIONS:-UNIFORM]
    guide = Automaton(epoch.successors, tuple(_towards_a_win(epoch)))
    guided[:, : epoch.length] = through_transitions(guide, len(guided), rng).sequences
    if len(winners := guided[epoch.won[-1][nodes_along(epoch, guided)[-1]]]):
        near[:], rows = winners[rng.integers(len(winners), size=len(near))], np.arange(len(near))
        changes = rng.integers(1, max(2, epoch.actions), len(near))
        near[rows, rows % length] = (near[rows, rows % length] + changes) % epoch.actions
    return np.unique(sequences, axis=0)


def _towards_a_win(epoch: EpochAutomaton) -> Sequence[Floats]:
    hopeful, weights = epoch.won[-1], []
    for successors in epoch.successors[::-1]:
        weight = np.where(hopeful[successors], 1, 1e-9)
        weights.append(weight / weight.sum(1, keepdims=True))
        hopeful = weight.max(1) == 1
    return weights[::-1]
