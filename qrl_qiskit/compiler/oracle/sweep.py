"""Follows an automaton with look-ups, layer by layer, and chooses where to keep its node and in which code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import Ints
from qrl_qiskit.compiler.oracle.codes import Code
from qrl_qiskit.compiler.oracle.layers import Layer
from qrl_qiskit.compiler.oracle.lookup import Bools, Lookup, cheapest_lookup

ROUGH, FINE = 100, 2000  # the search's effort for comparing codes, and for the gates that are kept
WORD = 62  # bits of a point
JOINED = 64  # points, up to which layers are tried as one
LAM = 1


class Output(NamedTuple):
    """One bit of the next code. A point holds the layer's qubits, the last code, and the outputs before this one."""

    points: Ints
    values: Bools
    enough: int
    shown: bool
    rough: Lookup

    def refined(self) -> Lookup:
        return cheapest_lookup(self.points, self.values, self.enough, FINE)


class Step(NamedTuple):
    qubits: tuple[int, ...]
    outputs: list[Output]


class Sweep(NamedTuple):
    """`cost` counts two-qubit gates, and `width` the qubits that are added."""

    cost: float
    width: int
    steps: tuple[Step, ...]


def best_sweeps(layers: Sequence[Layer], codes: Sequence[Sequence[Code]], join: bool) -> list[Sweep]:
    """The sweeps that none beats in both cost and width, cheapest first. Layer t ends in one of `codes[t]`.

    With `join`, small layers may be taken together, so that the nodes between them need no qubits.
    """
    options = [[Code([])], *codes]
    found: list[list[list[Sweep]]] = [[[] for _ in cut] for cut in options]
    found[0][0].append(Sweep(0, 0, ()))
    for start, layer in enumerate(layers):
        fronts = [_front(sweeps) for sweeps in found[start]]
        for end in range(start + 1, len(options)):
            for before, sweeps in zip(options[start], fronts, strict=True):
                for after, reached in zip(options[end], found[end], strict=True):
                    cost, width, step = _step(layer, before, after, end == len(layers))
                    reached += [Sweep(s.cost + cost, s.width + width, s.steps + step) for s in sweeps]
            if not join or end == len(layers) or layer.successors.size * len(layers[end].codes) > JOINED:
                break
            layer = layer.then(layers[end])
    return _front([sweep for sweeps in found[-1] for sweep in sweeps])


def _front(sweeps: list[Sweep]) -> list[Sweep]:
    front: list[Sweep] = []
    for sweep in sorted(sweeps, key=lambda sweep: sweep[:2]):
        if not front or sweep.width < front[-1].width:
            front.append(sweep)
    return front


def _step(layer: Layer, before: Code, after: Code, last: bool) -> Sweep:
    words = sum((bit << place for place, bit in enumerate(before.bits)), np.zeros(len(layer.successors), np.int64))
    points = (words[:, None] << len(layer.qubits) | layer.codes).ravel()
    enough = len(layer.qubits) + len(before.bits)
    outputs, cost, width = [], 0, 0
    for index, bit in enumerate(after.bits):
        values, shown = bit[layer.successors].ravel(), index < after.shown
        lookup = cheapest_lookup(points, values, enough, ROUGH)
        outputs.append(Output(points, values, enough, shown, lookup))
        if last and lookup.pattern is not None:
            cost += 3 * len(lookup.bits) - 3
        elif shown or len(lookup.bits) > 1:
            cost, width = cost + lookup.cost + LAM * max(0, len(lookup.bits) - 2), width + 1
        if enough + index < WORD:
            points = points | values << enough + index
    return Sweep(cost, width, (Step(layer.qubits, outputs),))
