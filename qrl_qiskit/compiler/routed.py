"""Compiles rounds into the native gates of one device."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import TypeVar

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qrl_qiskit.automaton import Automaton, EpochAutomaton
from qrl_qiskit.compiler.logic import Gate, conjugated, inverse
from qrl_qiskit.compiler.logical import CACHED_BLOCKS, LogicalCompiler, check_round
from qrl_qiskit.compiler.placement.conjunction import Conjunction
from qrl_qiskit.compiler.placement.graph import device_graph
from qrl_qiskit.compiler.placement.native import Lowering
from qrl_qiskit.compiler.placement.route import Layout, Route, Shape
from qrl_qiskit.compiler.placement.sites import Site, SiteSearch, route_zero, wide, zero_shapes
from qrl_qiskit.compiler.placement.skeleton import gates_of
from qrl_qiskit.compiler.placement.width import fits, oracle_too_wide, policy_too_wide
from qrl_qiskit.compiler.placement.wiring import Wiring
from qrl_qiskit.compiler.policy import prepare_policy
from qrl_qiskit.compiler.program import OracleForm, Program, Step
from qrl_qiskit.devices.fidelity import predicted_fidelity
from qrl_qiskit.rounds import Iteration, Round

STAIRCASE = 8.0  # the gates of a typical policy on each coupler: once to prepare, and twice in a reflection
CLOSE = 1.03  # candidates within this factor of the cheapest are told apart by their predicted fidelity


@dataclass(frozen=True, eq=False)
class _Placement:
    """A policy at a site. `undo` takes its state to |0…0⟩, and leaves the actions where `zero` expects them."""

    site: Site
    undo: list[Gate]
    zero: Route
    cost: float


Candidate = TypeVar("Candidate", Site, _Placement)


class DeviceCompiler:
    """Every block starts and ends with the actions on `Program.measured`, so one iteration is routed and repeated.

    The layouts, and the oracle on each, are chosen from the environment alone: one for policies that need no two-qubit
    gates, and up to two for the others. Each policy takes the one that suits it best.
    """

    def __init__(self, epoch: EpochAutomaton, form: OracleForm, target: Target) -> None:
        self.epoch, self.form, self.target = epoch, form, target
        self.logical, self._graph, self._lower = LogicalCompiler(epoch, form), device_graph(target), Lowering(target)
        self._fits = cache(partial(fits, self.logical, self._graph))
        self._sites = cache(self._search_sites)
        self._shapes = lru_cache(CACHED_BLOCKS)(self._oracle_shapes)
        self._route = lru_cache(CACHED_BLOCKS)(self._route_widely)
        self._zero = lru_cache(CACHED_BLOCKS)(partial(route_zero, self._graph))
        self._placement = lru_cache(CACHED_BLOCKS)(self._place_policy)
        self._prepare = lru_cache(CACHED_BLOCKS)(self._lower_preparation)
        self._oracle = lru_cache(CACHED_BLOCKS)(self._lower_oracle)
        self._reflection = lru_cache(CACHED_BLOCKS)(self._lower_reflection)

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.epoch, self.form, self.target)

    def program(self, round_: Round) -> Program:
        """Native gates on all the device's qubits, not yet scheduled. The same input gives the same circuit."""
        check_round(round_, self.epoch)
        return self._program(self._placement(round_.policy), round_.iterations())

    def _program(self, placement: _Placement, iterations: Iterable[Iteration]) -> Program:
        steps = tuple(
            Step(self._oracle(placement.site, length, oracle_phase), self._reflection(placement, reflection_phase))
            for length, oracle_phase, reflection_phase in iterations
        )
        return Program(self._prepare(placement), steps, placement.site.layout)

    def _search_sites(self, length: int, entangled: bool) -> list[Site]:
        actions = length * self.epoch.bits
        search = SiteSearch(self._graph, self._shapes(length, math.pi, actions), actions, STAIRCASE * entangled)

        def success(site: Site) -> float:
            bare = _Placement(site, [], site.zero, site.cost)
            return self._fidelity(bare) * math.exp(-self._graph.unit * site.staircase)

        best = _best(search.finalists(), success)
        is_row = all(map(math.isfinite, self._graph.cost[best.layout[:-1], best.layout[1:]]))
        return [best, search.best_row] if entangled and not is_row else [best]

    def _place_policy(self, policy: Automaton) -> _Placement:
        actions = policy.length * policy.bits
        if not self._fits(policy.length):
            raise oracle_too_wide(self.logical, self._graph, policy.length)
        preparations = (gates_of(prepare_policy(policy, line), actions) for line in (True, False))
        wirings = [*dict.fromkeys(Wiring.of(inverse(gates), actions, closed=False) for gates in preparations)]
        needed = min(wiring.qubits for wiring in wirings)
        if needed > len(self._graph.usable):
            raise policy_too_wide(needed, actions, self._graph)
        sites = self._sites(policy.length, bool(wirings[0].block.links))
        fitting = (wiring for wiring in wirings if wiring.qubits <= len(self._graph.usable))
        return _best([self._place(wiring, site) for wiring in fitting for site in sites], self._fidelity)

    def _place(self, wiring: Wiring, site: Site) -> _Placement:
        """Routes the preparation backwards from the site. Wherever that leaves the actions, they start there in |0⟩."""
        route = self._route(wiring, site.layout, site.oracle.touched | site.zero.touched)
        undo, origin = wiring.walk(route)
        zero = site.zero if {*origin} == {*site.layout} else self._zero(origin, site.oracle.touched | route.touched)
        thrice = 1.5 * route.cost  # a route's cost is for two ways
        return _Placement(site, undo, zero, site.oracle.cost + site.holding + zero.cost + thrice)

    def _fidelity(self, placement: _Placement) -> float:
        iteration = Iteration(len(placement.site.layout) // self.epoch.bits)
        return math.prod(predicted_fidelity(self._program(placement, [iteration]), self.target))

    def _oracle_shapes(self, length: int, phase: float, actions: int) -> list[Shape]:
        oracles = self.logical.oracles(length)
        shapes: list[Shape] = [Wiring.of(gates_of(oracle, actions), actions) for oracle in oracles.candidates(phase)]
        if cube := oracles.cube:
            conjunction = Conjunction(tuple(sorted(cube.items())), phase)
            shapes += [conjunction, conjunction.ladder(actions)]
        return list(dict.fromkeys(shapes))

    def _route_widely(self, shape: Shape, layout: Layout, rented: frozenset[int]) -> Route:
        return shape.route(self._graph, layout, wide(shape), rented)

    def _lower_preparation(self, placement: _Placement) -> QuantumCircuit:
        return self._lower("prepare", inverse(placement.undo))

    def _lower_oracle(self, site: Site, length: int, phase: float) -> QuantumCircuit:
        shapes, route = self._shapes(length, phase, len(site.layout)), site.oracle
        if route.shape not in shapes:
            route = min((self._route(shape, site.layout, route.touched) for shape in shapes), key=lambda r: r.cost)
        if route.cost == math.inf:
            raise oracle_too_wide(self.logical, self._graph, len(site.layout) // self.epoch.bits, phase)
        return self._lower("oracle", route.gates(shapes))

    def _lower_reflection(self, placement: _Placement, phase: float) -> QuantumCircuit:
        zero = placement.zero.gates(zero_shapes(len(placement.zero.layout), phase))
        return self._lower("reflection", conjugated(placement.undo, zero))


def _best(candidates: list[Candidate], success: Callable[[Candidate], float]) -> Candidate:
    """The searches' costs pick out the cheapest few, and the fidelity model, which counts idle time, decides."""
    cheapest = min(candidate.cost for candidate in candidates)
    close = [candidate for candidate in candidates if candidate.cost <= CLOSE * cheapest]
    return max(close, key=success) if len(close) > 1 else close[0]
