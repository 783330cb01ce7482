"""Chooses where the action register lives between blocks, so that the oracle and the reflection are both cheap."""

import math
import random
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from qrl_qiskit.compiler.placement.conjunction import Conjunction
from qrl_qiskit.compiler.placement.graph import Graph
from qrl_qiskit.compiler.placement.lines import good_lines
from qrl_qiskit.compiler.placement.route import FREE, Layout, Route, Shape, Wiring
from qrl_qiskit.compiler.reflection import zero_phase

# Effort is counted in the shapes' `work` and never in time, so that every machine finds the same circuits.
STAGE_WORK = 250_000
WIDE_WORK = 60_000
NARROW, WIDEST = 8, 128
FINALISTS = 4
TEMPERATURE = 0.01  # of the cost


class Site(NamedTuple):
    """A layout, with the oracle that suits it best. `cost` counts one iteration and the measurement."""

    cost: float
    route: Route  # of the oracle
    zero: Route  # of the reflection's phase on |0…0⟩

    @property
    def layout(self) -> Layout:
        return self.route.layout


def wide(shape: Shape) -> int:
    """The beam's width for a route that will be used."""
    return int(min(max(WIDE_WORK / shape.work, NARROW), WIDEST))


@lru_cache
def zero_shapes(actions: int, phase: float = math.pi) -> tuple[Shape, Shape]:
    """The phase on |0…0⟩ grown on the graph, and the fixed ladder for where so few qubits are spare that this fails."""
    return Conjunction(tuple((bit, 0) for bit in range(actions)), phase), Wiring.of(zero_phase(actions, phase), actions)


def route_zero(graph: Graph, layout: Layout, rented: Collection[int], narrow: bool = False) -> Route:
    for shape in zero_shapes(len(layout)):
        route = shape.route(graph, layout, NARROW if narrow else wide(shape), rented)
        if route.cost < math.inf:
            break
    return route


class SiteSearch:
    """`pull` is the cost of each coupler between consecutive action bits, which a policy's staircase pays."""

    def __init__(self, graph: Graph, oracles: Sequence[Shape], actions: int, pull: float) -> None:
        self.graph, self.oracles, self.actions, self.pull = graph, oracles, actions, pull
        self.random = random.Random(0)

    def finalists(self) -> list[Site]:
        """The cheapest first. Starts from good rows and from the router's own placements, and anneals the best."""
        lines = good_lines(self.graph, self.actions)
        anchors = list(dict.fromkeys(line[len(line) // 2] for line in lines))
        sites = [self._at(oracle, line) for oracle in self.oracles for line in lines[:2]]
        best = min(sites, key=_cost).route.shape
        sites += [self._at(best, line) for line in lines[2 : self._tries(best, NARROW)]]
        wirings = [oracle for oracle in self.oracles if isinstance(oracle, Wiring)]
        grown = [self._grown(oracle, anchor) for oracle in wirings for anchor in anchors[:2]]
        if grown and isinstance(best := min(grown, key=_cost).route.shape, Wiring):
            grown += [self._grown(best, anchor) for anchor in anchors[2 : self._tries(best, 4 * NARROW)]]
        for start in (sites, grown):
            sites += self._annealed(min(start, key=_cost)) if start else []
        distinct = {site.layout: site for site in sorted(sites + grown, key=_cost, reverse=True)}
        return sorted(map(self._polished, sorted(distinct.values(), key=_cost)[:FINALISTS]), key=_cost)

    def _tries(self, oracle: Shape, width: int) -> int:
        return int(STAGE_WORK / (width * oracle.work + NARROW * zero_shapes(self.actions)[0].work))

    def _site(self, route: Route, narrow: bool = True) -> Site:
        if route.cost == math.inf:
            return Site(math.inf, route, route)
        graph, layout = self.graph, route.layout
        zero = route_zero(graph, layout, route.touched, narrow)
        staircase = self.pull * sum(graph.distance[pair] for pair in pairwise(layout))
        return Site(route.cost + zero.cost + staircase + graph.hold[list(layout)].sum(), route, zero)

    def _at(self, oracle: Shape, layout: Layout) -> Site:
        return self._site(oracle.route(self.graph, layout, NARROW))

    def _grown(self, oracle: Wiring, anchor: int) -> Site:
        """The router places each action as it meets it. Those that the oracle ignores follow their neighbours."""
        route = oracle.route(self.graph, (FREE,) * self.actions, 4 * NARROW, anchor=anchor)
        layout, free = list(route.layout), [q for q in self.graph.usable.tolist() if q not in route.touched]
        if len(free) < layout.count(FREE):
            return Site(math.inf, route, route)
        for bit, qubit in enumerate(layout):
            if qubit == FREE:
                apart = 4 * self.graph.distance[layout[bit - 1] if bit else anchor] + self.graph.hold
                layout[bit] = min(free, key=apart.__getitem__)
                free.remove(layout[bit])
        return self._site(route._replace(layout=tuple(layout), touched=route.touched.union(layout)))

    def _annealed(self, site: Site) -> list[Site]:
        visited: dict[Layout, Site] = {}
        for _ in range(min(self._tries(site.route.shape, NARROW), 4 * self.actions**2) * (site.cost < math.inf)):
            layout = self._nudged(site.layout)
            if layout not in visited:
                visited[layout] = self._at(site.route.shape, layout)
            if visited[layout].cost < site.cost * (1 + TEMPERATURE * self.random.expovariate(1)):
                site = visited[layout]
        return list(visited.values())

    def _nudged(self, layout: Layout) -> Layout:
        """One action goes a step or two from its place, or from another's. Whatever lay there takes its place."""
        old = self.random.choice(layout)
        new = self.random.choice([old, self.random.choice(layout)])
        for _ in range(self.random.randint(1, 2)):
            new = self.random.choice(self.graph.around(new) or [new])
        return tuple(new if qubit == old else old if qubit == new else qubit for qubit in layout)

    def _polished(self, site: Site) -> Site:
        if site.cost == math.inf:
            return site
        route = min(site.route, site.route.shape.route(self.graph, site.layout, wide(site.route.shape)), key=_cost)
        return min(site, self._site(route, narrow=False), key=_cost)


def _cost(item: Site | Route) -> float:
    return item.cost
