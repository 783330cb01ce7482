"""An epoch as layers that read action qubits, and the smallest such automaton that tells winners from losers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import EpochAutomaton, Ints
from qrl_qiskit.compiler.oracle.lookup import Bools


class Layer(NamedTuple):
    """Where `qubits` hold `codes[i]`, `node` goes to `successors[node, i]`. Other values of the qubits never matter."""

    qubits: tuple[int, ...]
    codes: Ints
    successors: Ints

    def then(self, later: "Layer") -> "Layer":
        """Two layers as one."""
        codes = (self.codes[:, None] | later.codes << len(self.qubits)).ravel()
        return Layer(self.qubits + later.qubits, codes, later.successors[self.successors].reshape(-1, len(codes)))


class Decider(NamedTuple):
    """Layers that lead from node 0 to a last node that has `won` or not."""

    layers: list[Layer]
    won: Bools

    def hopeful(self) -> list[Bools]:
        """For each cut, from before the first layer to after the last, the nodes that can still win."""
        cuts = [self.won]
        for layer in self.layers[::-1]:
            cuts.append(cuts[-1][layer.successors].any(1))
        return cuts[::-1]

    def minimised(self) -> "Decider":
        """Merges the nodes that win on the same continuations, and drops those that nothing reaches."""
        reached = [np.zeros(1, np.int64)]
        for layer in self.layers:
            reached.append(np.unique(layer.successors[reached[-1]]))
        won = np.unique(self.won[reached[-1]])
        classes, merged = np.searchsorted(won, self.won), []
        for layer, nodes in zip(self.layers[::-1], reached[-2::-1], strict=True):
            rows, inverse = np.unique(classes[layer.successors[nodes]], axis=0, return_inverse=True)
            classes = np.zeros(len(layer.successors), np.int64)
            classes[nodes] = inverse.ravel()
            merged.append(layer._replace(successors=rows))
        return Decider(merged[::-1], won)


def decider_of(epoch: EpochAutomaton) -> Decider:
    qubits: Sequence[int] = range(epoch.bits * epoch.length)
    layers = [
        Layer(tuple(qubits[t * epoch.bits : (t + 1) * epoch.bits]), np.arange(epoch.actions), successors)
        for t, successors in enumerate(epoch.successors)
    ]
    return Decider(layers, epoch.won[-1])
