"""Follows an automaton with look-ups, layer by layer, and chooses where to keep its node and in which code."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import Ints
from qrl_qiskit.compiler.oracle.codes import Code
from qrl_qiskit.compiler.oracle.layers import Bools, Decider, Layer
from qrl_qiskit.compiler.oracle.lookup import Lookup, cheapest_lookup
from qrl_qiskit.errors import InputError

ROUGH, FINE = 100, 2000  # the search's effort for comparing codes, and for the gates that are kept
WORD = 62  # bits of a point
JOINED = 64  # points, up to which layers are tried as one
QUBIT = 1.5  # the gates that one more qubit must save
TRANSITIONS = 100_000  # in all layers together


@dataclass(frozen=True, eq=False)
class Output:
    """One bit of the next code. A point holds the layer's qubits, the last code, and the outputs before this one."""

    points: Ints
    values: Bools
    shown: bool
    rough: Lookup

    @cached_property
    def refined(self) -> Lookup:
        return cheapest_lookup(self.points, self.values, FINE)


class Step(NamedTuple):
    qubits: tuple[int, ...]
    outputs: list[Output]


class Sweep(NamedTuple):
    """`cost` is in two-qubit gates, and `width` counts added qubits. The last step's one output is the verdict."""

    cost: int = 0
    width: int = 0
    steps: tuple[Step, ...] = ()

    @property
    def score(self) -> float:
        return self.cost + QUBIT * self.width

    def then(self, later: "Sweep") -> "Sweep":
        return Sweep(self.cost + later.cost, self.width + later.width, self.steps + later.steps)


class _Words(NamedTuple):
    """The values that a code takes, a node with each, and for every node the one that stands for it."""

    values: Ints
    samples: Ints
    stand_ins: Ints
    bits: int


class _Origin(NamedTuple):
    """The sweeps that end in one code at an earlier cut, and all the layers since then as one."""

    layer: Layer
    words: _Words
    sweeps: list[Sweep]


def best_sweeps(decider: Decider, codes: Sequence[Sequence[Code]], join: bool) -> list[Sweep]:
    """A few sweeps, none both dearer and wider than another. Layer t, unless the last, ends in one of `codes[t]`.

    With `join`, small layers may be taken together, so that the nodes between them need no qubits.
    """
    layers = decider.layers
    check_size("transitions", sum(layer.successors.size for layer in layers), TRANSITIONS)
    origins = [_Origin(layers[0], _words(Code([]), 1), [Sweep()])]
    for cut, onward in zip(codes, layers[1:], strict=True):
        reached = [(code, _arrivals(origins, code, last=False)) for code in cut]
        nodes = len(onward.successors)
        fresh = [_Origin(onward, _words(code, nodes), sweeps) for code, sweeps in reached if sweeps]
        fresh.sort(key=lambda origin: _best_score(origin.sweeps))  # the likely winner first, to cut the others short
        origins = fresh + [
            origin._replace(layer=origin.layer.then(onward))
            for origin in origins
            if join and len(origin.words.values) * len(origin.layer.codes) * len(onward.codes) <= JOINED
        ]
    return _arrivals(origins, Code([decider.won]), last=True)


def check_size(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(
            f"compiling this environment takes {count:,} {what}, past the limit of {limit:,}: "
            'shorten the epoch, or use [backend] kind = "exact", which needs no circuits'
        )


def _arrivals(origins: list[_Origin], code: Code, last: bool) -> list[Sweep]:
    found: list[Sweep] = []
    for layer, words, sweeps in origins:
        if step := _step(layer, words, code, last, _best_score(found) - _best_score(sweeps)):
            found += [sweep.then(step) for sweep in sweeps]
    front: list[Sweep] = []
    for sweep in sorted(found, key=lambda sweep: (sweep.cost, sweep.width)):
        if not front or sweep.width < front[-1].width:
            front.append(sweep)
    return front


def _best_score(sweeps: list[Sweep]) -> float:
    return min((sweep.score for sweep in sweeps), default=math.inf)


def _words(code: Code, nodes: int) -> _Words:
    words = sum((bit << place for place, bit in enumerate(code.bits)), np.zeros(nodes, np.int64))
    values, samples, inverse = np.unique(words, return_index=True, return_inverse=True)
    return _Words(values, samples, samples[inverse], len(code.bits))


def _step(layer: Layer, before: _Words, after: Code, last: bool, allowance: float) -> Sweep | None:
    """None once the score passes `allowance`, or if the code before has forgotten what the code after needs."""
    points = (before.values[:, None] << len(layer.qubits) | layer.codes).ravel()
    outputs, cost, width = [], 0, 0
    for index, bit in enumerate(after.bits):
        table, shown = bit[layer.successors], index < after.shown
        if cost + QUBIT * width > allowance or not np.array_equal(table, table[before.stand_ins]):
            return None
        values = table[before.samples].ravel()
        lookup = cheapest_lookup(points, values, ROUGH)
        outputs.append(Output(points, values, shown, lookup))
        if last and len(lookup.ones) == 1:  # these qubits control the phase themselves
            cost += 3 * max(0, len(lookup.bits) - 1)
        elif shown or len(lookup.bits) > 1:  # on a device, each input past the second must be moved next to the target
            cost, width = cost + lookup.cost + max(0, len(lookup.bits) - 2), width + 1
        if (place := len(layer.qubits) + before.bits + index) < WORD:
            points = points | values << place
    return Sweep(cost, width, (Step(layer.qubits, outputs),))
