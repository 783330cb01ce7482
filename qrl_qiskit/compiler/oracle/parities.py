"""The parities of action bits that all winners share. Each costs a few CX in place, and spares the rest a qubit.

A tree's winners are fully described by them. On a grid's shortest paths, they say that every move is down or right.
"""

from typing import NamedTuple

import numpy as np

from qrl_qiskit.compiler.logic import Gate, cx, set_bits
from qrl_qiskit.compiler.oracle.layers import Bools, Decider, Layer


class Parities(NamedTuple):
    """After `gates`, a sequence wins if its qubits hold `required` and `rest` says so from the other qubits."""

    gates: list[Gate]
    required: dict[int, int]
    rest: Decider


def shared_parities(decider: Decider) -> Parities:
    """For a minimised decider that reads the qubits 0, 1, … in order."""
    if not decider.won.any():
        return Parities([], {}, decider)
    hopeful = decider.hopeful()
    winner, directions = _affine_hull(decider, hopeful)
    checks: dict[int, int] = {}
    for qubit in range(decider.layers[-1].qubits[-1] + 1):
        if qubit not in directions:
            check = sum(1 << free for free, direction in directions.items() if direction >> qubit & 1) | 1 << qubit
            checks[qubit] = _shortened(check, checks)
    gates = [cx(source, qubit) for qubit in reversed(checks) for source in set_bits(checks[qubit])[:-1]]
    required = {qubit: (check & winner).bit_count() % 2 for qubit, check in checks.items()}
    for layer in decider.layers:
        for qubit in _implied_by_validity(layer, checks, winner):
            del required[qubit]
    layers = [_without(layer, checks, onward) for layer, onward in zip(decider.layers, hopeful[1:], strict=True)]
    return Parities(gates, required, Decider(layers, decider.won).minimised())


def _affine_hull(decider: Decider, hopeful: list[Bools]) -> tuple[int, dict[int, int]]:
    """One winner, and a reduced basis of the differences between winners, each under its lowest bit.

    Two prefixes that meet in a hopeful node differ by such a difference, and these span them all.
    """
    prefixes, directions = {0: 0}, dict[int, int]()
    for layer, onward in zip(decider.layers, hopeful[1:], strict=True):
        longer: dict[int, int] = {}
        for node, column in np.argwhere(onward[layer.successors]).tolist():
            prefix = prefixes[node] | int(layer.codes[column]) << layer.qubits[0]
            difference = prefix ^ longer.setdefault(int(layer.successors[node, column]), prefix)
            while difference:
                difference ^= directions.setdefault((difference & -difference).bit_length() - 1, difference)
        prefixes = longer
    for free in sorted(directions, reverse=True):
        for later in set_bits(directions[free])[1:]:
            directions[free] ^= directions.get(later, 0)
    return prefixes.popitem()[1], directions


def _shortened(check: int, earlier: dict[int, int]) -> int:
    """Adds earlier checks while that leaves fewer qubits, or nearer ones."""
    while True:
        shorter = min([check, *(check ^ other for other in earlier.values())], key=lambda c: (c.bit_count(), -c))
        if shorter == check:
            return check
        check = shorter


def _implied_by_validity(layer: Layer, checks: dict[int, int], winner: int) -> list[int]:
    """Where all winners take one action, the bits that need no test, since their other values make no action."""
    if any(checks.get(qubit) != 1 << qubit for qubit in layer.qubits):
        return []
    tested = 2 ** len(layer.qubits) - 1
    differences = layer.codes ^ (winner >> layer.qubits[0] & tested)
    for bit in range(len(layer.qubits)):
        if np.count_nonzero(differences & tested & ~(1 << bit) == 0) == 1:
            tested &= ~(1 << bit)
    return [qubit for bit, qubit in enumerate(layer.qubits) if not tested >> bit & 1]


def _without(layer: Layer, checks: dict[int, int], hopeful: Bools) -> Layer:
    """Stops reading the checked qubits. Of the actions that differ only in them, at most one is hopeful."""
    free = [bit for bit, qubit in enumerate(layer.qubits) if qubit not in checks]
    packed = (layer.codes[:, None] >> np.array(free, np.int64) & 1) @ (1 << np.arange(len(free)))
    codes, column = np.unique(packed, return_inverse=True)
    successors = np.zeros((len(layer.successors), len(codes)), np.int64)
    successors[:, column] = layer.successors
    nodes, actions = np.nonzero(hopeful[layer.successors])
    successors[nodes, column[actions]] = layer.successors[nodes, actions]
    return Layer(tuple(layer.qubits[bit] for bit in free), codes, successors)
