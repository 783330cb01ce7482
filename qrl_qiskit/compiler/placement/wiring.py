"""Routes a block of given gates, and writes them out on physical qubits."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from qrl_qiskit.compiler.logic import Gate, cx
from qrl_qiskit.compiler.placement import beam, moves
from qrl_qiskit.compiler.placement.graph import Graph
from qrl_qiskit.compiler.placement.route import FREE, Layout, Route, Step
from qrl_qiskit.compiler.placement.skeleton import BARRIER, Block, Skeleton, block_of

GATE_AND_SWAP = -1
LINKS = (moves.GATE, moves.BRIDGE, moves.CLEAN_BRIDGE, GATE_AND_SWAP)


@dataclass(frozen=True)
class Wiring:
    """A block whose gates are given, and whose qubits must be brought together for them."""

    skeleton: Skeleton
    block: Block = field(compare=False)

    @classmethod
    def of(cls, gates: Sequence[Gate], actions: int, closed: bool = True) -> Self:
        block = block_of(gates, actions, closed)
        return cls(block.skeleton, block)

    @property
    def qubits(self) -> int:
        return len(self.skeleton.steady_from)

    @property
    def work(self) -> float:
        return 20 + 1.5 * len(self.skeleton.pairs)

    def route(
        self, graph: Graph, layout: Layout, width: int, rented: Collection[int] = (), anchor: int = FREE
    ) -> Route:
        """Where the layout is FREE, the route chooses it, starting near `anchor`."""
        skeleton = self.skeleton
        if self.qubits > len(graph.usable):
            return Route(self, layout, [], math.inf)
        start = np.full((6, max(2, len(graph.rent))), moves.NONE, np.int32)
        start[moves.HOLDS], start[moves.TIME], start[moves.TOTALS] = moves.UNTOUCHED, 0, 0
        start[moves.TOTALS, moves.NEW_COPY] = self.qubits
        start[moves.HOLDS, list(rented)] = moves.CLEAN
        for logical, physical in enumerate(layout):
            if physical != FREE:
                start[moves.HOLDS, physical], start[moves.POSITION, logical] = logical, physical
        block = skeleton.actions, skeleton.pairs, skeleton.mirrored, skeleton.steady_from
        rows, cost = beam.search(block, start, layout[0] if anchor == FREE else anchor, tuple(graph), width)
        steps: list[Step] = []
        latest, places, cost = {}, list(layout), 2 * cost
        for _, kind, first, second, middle in rows[rows[:, moves.KIND] != moves.STAY].tolist():
            if kind == moves.GATE:
                latest[first] = latest[second] = len(steps)
            if kind == moves.FUSED:
                steps[latest[first]] = (GATE_AND_SWAP, *steps[latest[first]][1:])
            elif kind == moves.PLACE and first < len(layout):
                places[first], cost = second, cost - graph.hold[second]
            else:
                steps.append((kind, first, second, middle))
        return Route(self, tuple(places), steps, cost, frozenset({*places, *(step[3] for step in steps)} - {FREE}))

    def follow(self, route: Route) -> list[Gate]:
        return self.walk(route)[0]

    def walk(self, route: Route) -> tuple[list[Gate], Layout]:
        """The gates on physical qubits, and where the actions are after them."""
        walk = _Walk(self.block, route.layout)
        for step in route.steps:
            walk.take(step, back=False)
        if self.block.closed:
            repeated = self.skeleton.mirrored.tolist()
            for step in reversed(route.steps):
                if step[0] not in LINKS or repeated.pop():
                    walk.take(step, back=True)
        for logical in walk.position:
            walk.flush(self.block.trailing[logical], logical)
        return walk.gates, tuple(walk.position[logical] for logical in range(len(route.layout)))


class _Walk:
    """One-qubit gates wait for their qubit's next link, unless a move relies on the qubit's value before then."""

    def __init__(self, block: Block, layout: Layout) -> None:
        self.block, self.link = block, 0
        self.gates: list[Gate] = []
        self.position, self.holds = dict(enumerate(layout)), {p: logical for logical, p in enumerate(layout)}
        self.coming: dict[int, list[tuple[int, list[Gate]]]] = defaultdict(list)  # the next link last
        for index, link in reversed(list(enumerate(block.links))):
            for logical, leading in zip(link.gate.qubits, link.leading, strict=True):
                self.coming[logical].append((index, list(leading)))

    def take(self, step: Step, back: bool) -> None:
        kind, first, second, middle = step
        if kind == moves.PLACE and back:
            self.flush(self.block.trailing[first], first)
            del self.holds[self.position.pop(first)]
        elif kind == moves.PLACE:
            self.position[first], self.holds[second] = second, first
        elif kind in LINKS:
            self._link(kind, first, second, middle, back)
        else:
            for physical in (first, second) if kind in (moves.PASS, moves.COPY) and not back else ():
                self._settle(physical)
            there, home = cx(first, second), cx(second, first)
            gates = {moves.SWAP: [there, home, there], moves.SHIFT: [there, home], moves.COPY: [there]}
            self.gates += (gates.get(kind) or _with_swap("cz", first, second))[:: -1 if back else 1]
            if kind != moves.COPY:
                self._exchange(first, second)

    def flush(self, gates: Sequence[Gate], logical: int) -> None:
        on = (self.position[logical],)
        self.gates += [Gate(name, on, angle) for name, _, angle in gates]

    def _settle(self, physical: int) -> None:
        """Runs the gates that lead up to the qubit's next link on the way out."""
        if physical in self.holds and (coming := self.coming[self.holds[physical]]):
            index, leading = coming[-1]
            if index < len(self.block.skeleton.pairs):
                self.flush(leading, self.holds[physical])
                leading.clear()

    def _link(self, kind: int, a: int, b: int, middle: int, back: bool) -> None:
        (name, qubits, _), _, after_barrier = self.block.links[self.link]
        self.link += 1
        self.gates += [BARRIER] * after_barrier
        for logical in qubits:
            self.flush(self.coming[logical].pop()[1], logical)
        if kind == GATE_AND_SWAP:
            self.gates += _with_swap(name, b, a) if back else _with_swap(name, a, b)
            self._exchange(a, b)
        elif kind == moves.GATE:
            self.gates.append(Gate(name, (a, b)))
        else:
            self.gates += ([cx(a, middle), Gate(name, (middle, b))] * 2)[: moves.GATES_OF[kind]]

    def _exchange(self, first: int, second: int) -> None:
        moved = {second: self.holds.pop(first, None), first: self.holds.pop(second, None)}
        for physical, logical in moved.items():
            if logical is not None:
                self.holds[physical], self.position[logical] = logical, physical


def _with_swap(name: str, a: int, b: int) -> list[Gate]:
    """A CX or CZ from a to b and then their swap, in two CX."""
    both = [cx(b, a), cx(a, b)]
    return both if name == "cx" else [Gate("h", (b,)), *both, Gate("h", (a,))]
