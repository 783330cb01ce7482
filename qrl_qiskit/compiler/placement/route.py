"""Routes a block, and writes out its gates on physical qubits."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import numpy as np

from qrl_qiskit.compiler.logic import Gate, cx
from qrl_qiskit.compiler.placement import beam
from qrl_qiskit.compiler.placement.graph import Graph
from qrl_qiskit.compiler.placement.skeleton import BARRIER, Block, Skeleton, block_of

Layout = tuple[int, ...]  # the physical qubit of each action bit
Step = tuple[int, ...]

FREE = -1  # in a layout, an action bit whose place the router may choose
GATE_AND_SWAP = -1
LINKS = (beam.GATE, beam.BRIDGE, beam.CLEAN_BRIDGE, GATE_AND_SWAP)


class Route(NamedTuple):
    """The way out of a block. `cost` is for both ways, and infinite where no route was found."""

    shape: "Shape"
    layout: Layout
    steps: list[Step]
    cost: float
    touched: frozenset[int] = frozenset()

    def gates(self, shapes: Sequence["Shape"] = ()) -> list[Gate]:
        """Of its own shape, or of the one among `shapes` that differs from it only in its angles."""
        return next((shape for shape in shapes if shape == self.shape), self.shape).follow(self)


class Shape(Protocol):
    """Something to lay on a device. Equal shapes can follow the same route."""

    @property
    def work(self) -> float:
        """Roughly the microseconds of a search, for each unit of its width."""

    def route(self, graph: Graph, layout: Layout, width: int, rented: Collection[int] = ()) -> Route:
        """The best route that a beam of this width finds. `rented` qubits are in use anyway."""

    def follow(self, route: Route) -> list[Gate]:
        """The gates on physical qubits."""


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
    def work(self) -> float:
        return 20 + 0.8 * len(self.skeleton.pairs)

    def route(
        self, graph: Graph, layout: Layout, width: int, rented: Collection[int] = (), anchor: int = FREE
    ) -> Route:
        """Where the layout is FREE, the route chooses it, starting near `anchor`."""
        skeleton = self.skeleton
        if len(skeleton.last_use) > len(graph.usable):
            return Route(self, layout, [], math.inf)
        start = np.full((4, len(graph.rent)), -1, np.int32)
        start[beam.HOLDS], start[beam.TIME] = beam.UNTOUCHED, 0
        start[beam.HOLDS, list(rented)] = beam.CLEAN
        for logical, physical in enumerate(layout):
            if physical != FREE:
                start[beam.HOLDS, physical], start[beam.POSITION, logical] = logical, physical
        rows, cost = beam.search(
            *(skeleton.pairs, skeleton.mirrored, skeleton.steady, skeleton.last_use, skeleton.actions),
            *(start, layout[0] if anchor == FREE else anchor, len(graph.usable) - len(skeleton.last_use)),
            *(graph.neighbours, graph.cost, graph.distance, graph.rent, graph.hold, width),
        )
        steps: list[Step] = []
        latest, places, cost = {}, list(layout), 2 * cost
        for kind, first, second in rows[rows[:, 0] != beam.STAY].tolist():
            if kind == beam.GATE:
                latest[first] = latest[second] = len(steps)
            if kind == beam.FUSED:
                steps[latest[first]] = (GATE_AND_SWAP, first, second)
            elif kind == beam.PLACE and first < len(layout):
                places[first], cost = second, cost - graph.hold[second]
            else:
                steps.append((kind, first, second))
        return Route(self, tuple(places), steps, cost, frozenset({*places, *(step[2] for step in steps)} - {FREE}))

    def follow(self, route: Route) -> list[Gate]:
        return self.walk(route)[0]

    def walk(self, route: Route) -> tuple[list[Gate], Layout]:
        """The gates on physical qubits, and where the actions are after them."""
        walk = _Walk(self.block, route.layout)
        for step in route.steps:
            walk.take(*step, back=False)
        if self.block.closed:
            repeated = self.skeleton.mirrored.tolist()
            for step in reversed(route.steps):
                if step[0] not in LINKS or repeated.pop():
                    walk.take(*step, back=True)
        for logical in walk.position:
            walk.flush(self.block.trailing[logical], logical)
        return walk.gates, tuple(walk.position[logical] for logical in range(len(route.layout)))


class _Walk:
    """One-qubit gates wait for their qubit's next link, so they never meet the garbage that lies on it meanwhile."""

    def __init__(self, block: Block, layout: Layout) -> None:
        self.block, self.link = block, 0
        self.gates: list[Gate] = []
        self.position, self.holds = dict(enumerate(layout)), {p: logical for logical, p in enumerate(layout)}
        self.flushed: set[tuple[int, int]] = set()

    def take(self, kind: int, first: int, second: int, back: bool) -> None:
        if kind == beam.PLACE and back:
            self.flush(self.block.trailing[first], first)
            del self.holds[self.position.pop(first)]
        elif kind == beam.PLACE:
            self.position[first], self.holds[second] = second, first
        elif kind < beam.SWAP:
            self._link(kind, first)
        else:
            if kind >= beam.PUSH and not back:
                self._lead_up(self.holds[first])
            there, home = cx(first, second), cx(second, first)
            moves = {beam.SWAP: [there, home, there], beam.SHIFT: [there, home], beam.PUSH: [home, there]}
            self.gates += moves.get(kind, [there])[:: -1 if back else 1]
            self._exchange(first, second)

    def flush(self, gates: Sequence[Gate], logical: int) -> None:
        on = (self.position[logical],)
        self.gates += [Gate(name, on, angle) for name, _, angle in gates]

    def _lead_up(self, logical: int) -> None:
        """The gates on one qubit before the next link."""
        link = self.block.links[self.link]
        if (self.link, logical) not in self.flushed:
            self.flushed.add((self.link, logical))
            self.flush(link.leading[link.gate.qubits.index(logical)], logical)

    def _link(self, kind: int, middle: int) -> None:
        (name, qubits, _), _, after_barrier = self.block.links[self.link]
        self.gates += [BARRIER] * after_barrier
        for logical in qubits:
            self._lead_up(logical)
        self.link += 1
        a, b = (self.position[logical] for logical in qubits)
        if kind == GATE_AND_SWAP:
            turn = name == "cz"
            self.gates += [*[Gate("h", (b,))] * turn, cx(b, a), cx(a, b), *[Gate("h", (a,))] * turn]
            self._exchange(a, b)
        elif kind == beam.GATE:
            self.gates.append(Gate(name, (a, b)))
        else:
            self.gates += ([cx(a, middle), Gate(name, (middle, b))] * 2)[: beam.GATES_OF[kind]]

    def _exchange(self, first: int, second: int) -> None:
        moved = {second: self.holds.pop(first, None), first: self.holds.pop(second, None)}
        for physical, logical in moved.items():
            if logical is not None:
                self.holds[physical], self.position[logical] = logical, physical
