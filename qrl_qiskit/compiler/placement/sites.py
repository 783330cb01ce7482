"""Chooses where the action register lives between blocks, so that the oracle and the reflection are both cheap."""

import math
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from qrl_qiskit.compiler.placement.conjunction import Conjunction
from qrl_qiskit.compiler.placement.graph import Graph
from qrl_qiskit.compiler.placement.route import FREE, Layout, Route, Shape
from qrl_qiskit.compiler.placement.rows import good_rows
from qrl_qiskit.compiler.placement.wiring import Wiring

# Effort is counted in the shapes' `work` and never in time, so that the circuits do not depend on the machine's speed.
STAGE_WORK = 400_000
WIDE_WORK = 120_000
NARROW, MEDIUM, WIDEST = 8, 32, 256  # beams
FINALISTS = 4
TEMPERATURE = 0.01  # of the cost


@dataclass(frozen=True, eq=False)
class Site:
    """A layout, with the routes of its best oracle and of the reflection's phase on |0…0⟩."""

    oracle: Route
    zero: Route
    holding: float  # the cost of keeping and measuring the actions there
    staircase: float  # the cost that a typical policy adds

    @property
    def layout(self) -> Layout:
        return self.oracle.layout

    @property
    def cost(self) -> float:
        return self.oracle.cost + self.zero.cost + self.holding + self.staircase


def wide(shape: Shape) -> int:
    """The beam's width for a route that will be used."""
    return int(min(max(WIDE_WORK / shape.work, 2), WIDEST))


@lru_cache
def zero_shapes(actions: int, phase: float = math.pi) -> tuple[Shape, Shape]:
    """Two ways to put the reflection's phase on |0…0⟩."""
    zero = Conjunction(tuple((bit, 0) for bit in range(actions)), phase)
    return zero, zero.ladder(actions)


def route_zero(graph: Graph, layout: Layout, rented: Collection[int]) -> Route:
    return min((shape.route(graph, layout, wide(shape), rented) for shape in zero_shapes(len(layout))), key=_cost)


class SiteSearch:
    """`pull` is what a policy's staircase pays for each coupler between consecutive action bits."""

    def __init__(self, graph: Graph, oracles: Sequence[Shape], actions: int, pull: float) -> None:
        self._graph, self._oracles, self._actions, self._pull = graph, oracles, actions, pull
        self._rows, self._random = good_rows(graph, actions), random.Random(0)

    @cached_property
    def best_row(self) -> Site:
        """Here a staircase needs no routing, however many gates it has."""
        return self._polished(min(self._on_rows, key=_cost))

    def finalists(self) -> list[Site]:
        """The best of the rows, of the router's own placements, and of annealing from each. The cheapest is first."""
        found: list[Site] = []
        for starts in (self._on_rows, self._grown()):
            found += starts + self._annealed(min(starts, key=_cost)) if starts else []
        distinct = {site.layout: site for site in sorted(found, key=_cost, reverse=True)}
        best = sorted(distinct.values(), key=_cost)[:FINALISTS]
        return sorted(map(self._polished, best), key=_cost)

    @cached_property
    def _on_rows(self) -> list[Site]:
        sites = [self._at(oracle, row) for oracle in self._oracles for row in self._rows[:2]]
        best = min(sites, key=_cost).oracle.shape
        return sites + [self._at(best, row) for row in self._rows[2 : self._tries(best, NARROW)]]

    def _grown(self) -> list[Site]:
        anchors = list(dict.fromkeys(row[len(row) // 2] for row in self._rows))
        wirings = [oracle for oracle in self._oracles if isinstance(oracle, Wiring)]
        sites = [self._grown_at(oracle, anchor) for oracle in wirings for anchor in anchors[:2]]
        if sites and isinstance(best := min(sites, key=_cost).oracle.shape, Wiring):
            sites += [self._grown_at(best, anchor) for anchor in anchors[2 : self._tries(best, MEDIUM)]]
        return sites

    def _tries(self, oracle: Shape, width: int) -> int:
        return int(STAGE_WORK / (width * oracle.work + NARROW * zero_shapes(self._actions)[0].work))

    def _site(self, oracle: Route, zero: Route | None = None) -> Site:
        graph, layout = self._graph, oracle.layout
        if oracle.cost == math.inf:
            return Site(oracle, oracle, 0.0, 0.0)
        for shape in zero_shapes(self._actions):
            if zero is None or zero.cost == math.inf:
                zero = shape.route(graph, layout, min(NARROW, wide(shape)), oracle.touched)
        assert zero is not None
        staircase = self._pull * sum(graph.distance[pair] for pair in pairwise(layout))
        return Site(oracle, zero, graph.hold[list(layout)].sum(), staircase)

    def _at(self, oracle: Shape, layout: Layout) -> Site:
        return self._site(oracle.route(self._graph, layout, min(NARROW, wide(oracle))))

    def _grown_at(self, oracle: Wiring, anchor: int) -> Site:
        """The router places each action as it meets it. Those that the oracle ignores follow the one before."""
        graph = self._graph
        route = oracle.route(graph, (FREE,) * self._actions, min(MEDIUM, wide(oracle)), anchor=anchor)
        layout, free = list(route.layout), [qubit for qubit in graph.usable.tolist() if qubit not in route.touched]
        if len(free) < layout.count(FREE):
            return self._site(route._replace(cost=math.inf))
        for bit, qubit in enumerate(layout):
            if qubit == FREE:
                apart = 4 * graph.distance[layout[bit - 1] if bit else anchor] + graph.hold
                layout[bit] = min(free, key=apart.__getitem__)
                free.remove(layout[bit])
        return self._site(route._replace(layout=tuple(layout), touched=route.touched.union(layout)))

    def _annealed(self, site: Site) -> list[Site]:
        oracle, visited = site.oracle.shape, dict[Layout, Site]()
        for _ in range(min(self._tries(oracle, NARROW), 4 * self._actions**2) if site.cost < math.inf else 0):
            layout = self._nudged(site.layout)
            if layout not in visited:
                visited[layout] = self._at(oracle, layout)
            if visited[layout].cost < site.cost * (1 + TEMPERATURE * self._random.expovariate(1)):
                site = visited[layout]
        return list(visited.values())

    def _nudged(self, layout: Layout) -> Layout:
        """One action goes a step or two from its place, or from another's. Whatever lay there takes its place."""
        old = self._random.choice(layout)
        new = self._random.choice([old, self._random.choice(layout)])
        for _ in range(self._random.randint(1, 2)):
            new = self._random.choice(self._graph.around(new) or [new])
        return tuple(new if qubit == old else old if qubit == new else qubit for qubit in layout)

    def _polished(self, site: Site) -> Site:
        if site.cost == math.inf:
            return site
        shape = site.oracle.shape
        oracle = min(site.oracle, shape.route(self._graph, site.layout, wide(shape)), key=_cost)
        return min(site, self._site(oracle, route_zero(self._graph, site.layout, oracle.touched)), key=_cost)


def _cost(item: Site | Route) -> float:
    return item.cost
