"""An epoch as layers that read action qubits, and the smallest such automaton that tells winners from losers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.automaton import EpochAutomaton, Ints

Bools = NDArray[np.bool_]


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
    """Layers that lead from node 0 to a last node that has `won` or not.

    A cut is a place between layers. The methods' lists run from the cut before the first to the one after the last.
    """

    layers: list[Layer]
    won: Bools

    def hopeful(self) -> list[Bools]:
        """The nodes that can still win."""
        cuts = [self.won]
        for layer in self.layers[::-1]:
            cuts.append(cuts[-1][layer.successors].sum(1) > 0)
        return cuts[::-1]

    def classes(self) -> list[Ints]:
        """One number for the nodes that win on the same continuations. It rises with the share of those that win."""
        cuts = [np.unique(self.won, return_inverse=True)[1]]
        share = self.won.astype(np.float64)
        for layer in self.layers[::-1]:
            share = share[layer.successors].mean(1)
            rows = list(map(tuple, np.column_stack([share, cuts[-1][layer.successors]]).tolist()))
            numbers = {row: number for number, row in enumerate(sorted(set(rows)))}
            cuts.append(np.array([numbers[row] for row in rows]))
        return cuts[::-1]

    def minimised(self) -> "Decider":
        """Has a node for each class that can be reached."""
        layers, nodes, classes = [], np.zeros(1, np.int64), self.classes()
        for layer, after in zip(self.layers, classes[1:], strict=True):
            onward = layer.successors[nodes]
            _, first, renumbered = np.unique(after[onward].ravel(), return_index=True, return_inverse=True)
            layers.append(layer._replace(successors=renumbered.reshape(onward.shape)))
            nodes = onward.ravel()[first]
        return Decider(layers, self.won[nodes])


def decider_of(epoch: EpochAutomaton) -> Decider:
    layers = [
        Layer(tuple(range(t * epoch.bits, (t + 1) * epoch.bits)), np.arange(epoch.actions), successors)
        for t, successors in enumerate(epoch.successors)
    ]
    return Decider(layers, epoch.won[-1])
