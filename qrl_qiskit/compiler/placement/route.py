"""What the two searches have in common: a shape is laid on a device along a route."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from qrl_qiskit.compiler.logic import Gate
from qrl_qiskit.compiler.placement.graph import Graph

Layout = tuple[int, ...]  # the physical qubit of each action bit
Step = tuple[int, ...]

FREE = -1  # in a layout, an action bit whose place the router may choose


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

    def __hash__(self) -> int: ...

    @property
    def work(self) -> float:
        """Roughly the microseconds of a search, for each unit of its width."""

    def route(self, graph: Graph, layout: Layout, width: int, rented: Collection[int] = ()) -> Route:
        """The best route that a beam of this width finds. `rented` qubits are in use anyway."""

    def follow(self, route: Route) -> list[Gate]:
        """The gates on physical qubits."""
