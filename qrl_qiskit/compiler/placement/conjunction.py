"""A phase on one value of some action bits, built from ANDs between a device's neighbouring qubits."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from qrl_qiskit.compiler.logic import Gate, and_into, conjugated, cx, multi_controlled_phase, ry, x
from qrl_qiskit.compiler.placement import and_tree
from qrl_qiskit.compiler.placement.and_tree import NONE
from qrl_qiskit.compiler.placement.graph import Graph
from qrl_qiskit.compiler.placement.route import Layout, Route
from qrl_qiskit.compiler.placement.wiring import Wiring
from qrl_qiskit.compiler.reflection import zero_phase

DEGREE = 5  # couplers of a qubit that are tried: the steps grow with the cube of this


@dataclass(frozen=True)
class Conjunction:
    """Multiplies by exp(i·`phase`) the states in which each (action bit, value) of `bits` holds."""

    bits: tuple[tuple[int, int], ...]
    phase: float = field(default=math.pi, compare=False)

    @property
    def work(self) -> float:
        """Roughly the microseconds of a search, for each unit of its width."""
        return 20 + len(self.bits) ** 2 * (0.8 + len(self.bits) / 40)

    def route(self, graph: Graph, layout: Layout, width: int, rented: Collection[int] = ()) -> Route:
        flags = [layout[bit] for bit, _ in self.bits]
        start = np.zeros((6, len(graph.rent)), np.int64)
        start[and_tree.PARTNER] = start[and_tree.FLAGS] = NONE
        start[and_tree.GUARDS, layout] = -1
        start[and_tree.TOUCHED, [*layout, *rented]] = 1
        start[and_tree.FLAGS, : len(flags)] = flags
        start[and_tree.NAME, flags] = 1 << np.arange(len(flags)) % 62  # shared names only make the search cautious
        limit = int(8 * len(flags) + 2 * graph.distance[flags[:-1], flags[1:]].sum())
        neighbours = np.ascontiguousarray(graph.neighbours[:, :DEGREE])
        rows, cost = and_tree.search(start, neighbours, graph.cost, graph.distance, graph.rent, width, limit)
        steps, node = [], -1
        while node and cost < math.inf:
            node, *step = rows[node, : and_tree.SIGN].tolist()
            steps.append(tuple(step))
        touched = {qubit for step in steps for qubit in step[1:]} - {NONE}
        return Route(self, layout, steps[::-1], 2 * cost, frozenset(touched.union(layout)))

    def ladder(self, actions: int) -> Wiring:
        """The same as given gates, which need one work qubit: for devices that are nearly full, or very dense."""
        on = [*(bit for bit, _ in self.bits), actions]
        gates = [g._replace(qubits=tuple(on[q] for q in g.qubits)) for g in zero_phase(len(self.bits), self.phase)]
        return Wiring.of(conjugated([x(bit) for bit, value in self.bits if value], gates), actions)

    def follow(self, route: Route) -> list[Gate]:
        gates = [x(route.layout[bit]) for bit, value in self.bits if not value]
        ones: dict[int, bool] = defaultdict(bool)  # a known qubit's value, where its guards hold
        for kind, source, target, *rest in route.steps[:-1]:
            others = [flag for flag in rest if flag != NONE]
            if kind == and_tree.FUSED:
                _fuse_swap(gates, max(i for i, gate in enumerate(gates) if {*gate.qubits} == {source, target}))
                ones[source] = ones[target]
            elif kind == and_tree.PUSH:
                gates += [cx(target, source), cx(source, target)]
                ones[source] = not ones[target]
            else:
                gates += [x(target)] * ones[target] + _join(kind, source, target, others)
                ones.update(dict.fromkeys((source, target, *others), True))
        return conjugated(gates, _phase_on_row([flag for flag in route.steps[-1][1:] if flag != NONE], self.phase))


def _join(kind: int, source: int, target: int, others: list[int]) -> list[Gate]:
    """Copies a flag, and lets one of the two copies clear the other unless the other flags are 1."""
    if kind == and_tree.AND and len(others) == 1:
        return and_into(others[0], source, target)
    result, copy = (target, source) if kind == and_tree.AND else (source, target)
    if len(others) == 2:
        return [cx(source, target), *_flip_unless_both(copy, others[0], others[1], result)]
    if others:
        outer, inner = (copy, others[0]) if kind == and_tree.FOLD_BACK else (others[0], copy)
        return [cx(source, target), *conjugated([x(others[0])], and_into(outer, inner, result))]
    return [cx(source, target)]


def _flip_unless_both(control: int, outer: int, inner: int, target: int) -> list[Gate]:
    """target ^= control·¬(outer·inner) up to a phase, in 5 CX: `inner` makes a Y an X, and `outer` that a Z."""
    to_z = conjugated([ry(math.pi / 4, target)], [cx(outer, target)])
    to_x = conjugated([Gate("p", (target,), -math.pi / 4)], [cx(inner, target)])
    return conjugated(to_z + to_x, conjugated([Gate("p", (target,), -math.pi / 2)], [cx(control, target)]))


def _fuse_swap(gates: list[Gate], index: int) -> None:
    """Follows a CX with a swap of its qubits, at the cost of one more CX, and moves the later gates along."""
    a, b = gates[index].qubits
    later = [g._replace(qubits=tuple({a: b, b: a}.get(q, q) for q in g.qubits)) for g in gates[index + 1 :]]
    gates[index:] = [cx(b, a), cx(a, b), *later]


def _phase_on_row(row: list[int], phase: float) -> list[Gate]:
    """The phase on |1…1⟩ of up to three qubits, with gates only between neighbours in the row."""
    if len(row) < 3:
        return multi_controlled_phase(row, [], phase)
    a, b, c = row

    def turn(qubit: int, sign: int) -> Gate:
        return Gate("p", (qubit,), sign * phase / 4)

    both = [cx(a, b), cx(b, c)]  # each pass shows a new parity on c: a + b + c, a + c, b + c, c
    gates = [turn(a, 1), turn(b, 1), turn(c, 1), *both, turn(b, -1), turn(c, 1)]
    return [*gates, *both, turn(c, -1), *both, turn(c, -1), *both]
