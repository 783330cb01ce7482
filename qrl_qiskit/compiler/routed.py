"""Compiles rounds into the native gates of one device."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qrl_qiskit.automaton import Automaton, EpochAutomaton
from qrl_qiskit.compiler.logic import Gate, conjugated, inverse
from qrl_qiskit.compiler.logical import CACHED_BLOCKS, LogicalCompiler, check_round
from qrl_qiskit.compiler.placement.conjunction import Conjunction
from qrl_qiskit.compiler.placement.graph import device_graph
from qrl_qiskit.compiler.placement.native import Lowering
from qrl_qiskit.compiler.placement.route import Layout, Route, Shape, Wiring
from qrl_qiskit.compiler.placement.sites import Site, SiteSearch, route_zero, wide, zero_shapes
from qrl_qiskit.compiler.placement.skeleton import gates_of
from qrl_qiskit.compiler.placement.width import fits, oracle_too_wide, policy_too_wide
from qrl_qiskit.compiler.policy import prepare_policy
from qrl_qiskit.compiler.program import OracleForm, Program, Step
from qrl_qiskit.devices.fidelity import block_fidelity, readout_errors
from qrl_qiskit.rounds import Round

STAIRCASE = 6.0  # two gates a coupler, in the preparation and twice in a reflection
CLOSE = 1.03  # candidates within this factor of the cheapest are told apart by their predicted fidelity


class _Agent(NamedTuple):
    """A policy on the device. `undo` takes its state to |0…0⟩, where `zero` then finds the actions."""

    entangled: bool
    undo: list[Gate]
    zero: Route
    prepare: QuantumCircuit


class DeviceCompiler:
    """Every block starts and ends with the actions on `Program.measured`, so one iteration is routed and repeated.

    There are two such layouts for each length, both chosen from the environment alone: one for policies that need no
    two-qubit gates, and one for all others.
    """

    def __init__(self, epoch: EpochAutomaton, form: OracleForm, target: Target) -> None:
        self.epoch, self.form, self.target = epoch, form, target
        self.logical, self._graph, self._lower = LogicalCompiler(epoch, form), device_graph(target), Lowering(target)
        self._site = cache(self._choose_site)
        self._route = lru_cache(CACHED_BLOCKS)(self._route_widely)
        self._zero = lru_cache(CACHED_BLOCKS)(self._route_zero)
        self._agent = lru_cache(CACHED_BLOCKS)(self._place_policy)
        self._oracle = lru_cache(CACHED_BLOCKS)(self._lower_oracle)
        self._reflection = lru_cache(CACHED_BLOCKS)(self._lower_reflection)

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.epoch, self.form, self.target)

    def program(self, round_: Round) -> Program:
        """Native gates on all the device's qubits, not yet scheduled. The same input gives the same circuit."""
        check_round(round_, self.epoch)
        policy = round_.policy
        agent = self._agent(policy)
        place = policy.length, agent.entangled
        steps = (
            Step(self._oracle(place, length, oracle_phase), self._reflection(policy, reflection_phase))
            for length, oracle_phase, reflection_phase in round_.iterations()
        )
        return Program(agent.prepare, tuple(steps), self._site(*place).layout)

    def _oracle_shapes(self, length: int, phase: float, actions: int) -> list[Shape]:
        oracles = self.logical.oracles(length)
        shapes: list[Shape] = [Wiring.of(gates_of(c, actions), actions) for c in oracles.candidates(phase)]
        if oracles.cube:
            shapes.append(Conjunction(tuple(sorted(oracles.cube.items())), phase))
        return list(dict.fromkeys(shapes))

    def _choose_site(self, length: int, entangled: bool) -> Site:
        actions = length * self.epoch.bits
        if not fits(self.logical, self._graph, length):
            raise oracle_too_wide(self.logical, self._graph, length)
        shapes = self._oracle_shapes(length, math.pi, actions)
        sites = SiteSearch(self._graph, shapes, actions, STAIRCASE * entangled).finalists()
        return max((site for site in sites if site.cost <= CLOSE * sites[0].cost), key=self._site_fidelity)

    def _site_fidelity(self, site: Site) -> float:
        blocks = site.route.gates(), site.zero.gates()
        read = math.prod(1 - error for error in readout_errors(self.target, site.layout))
        return read * math.prod(block_fidelity(self._lower("", gates), self.target, site.layout) for gates in blocks)

    def _route_widely(self, shape: Shape, layout: Layout, rented: frozenset[int]) -> Route:
        return shape.route(self._graph, layout, wide(shape), rented)

    def _route_zero(self, layout: Layout, rented: frozenset[int]) -> Route:
        return route_zero(self._graph, layout, rented)

    def _lower_oracle(self, place: tuple[int, bool], length: int, phase: float) -> QuantumCircuit:
        site = self._site(*place)
        shapes = self._oracle_shapes(length, phase, len(site.layout))
        route = site.route
        if route.shape not in shapes:
            route = min((self._route(shape, site.layout, route.touched) for shape in shapes), key=lambda r: r.cost)
        if route.cost == math.inf:
            raise oracle_too_wide(self.logical, self._graph, place[0], phase)
        return self._lower("oracle", route.gates(shapes))

    def _place_policy(self, policy: Automaton) -> _Agent:
        """Routes the preparation backwards from the site. Wherever the actions end up, they start there in |0⟩."""
        actions = policy.length * policy.bits
        wiring = Wiring.of(inverse(gates_of(prepare_policy(policy, line=True), actions)), actions, closed=False)
        entangled = bool(wiring.block.links)
        site = self._site(policy.length, entangled)
        route = self._route(wiring, site.layout, site.route.touched | site.zero.touched)
        if route.cost == math.inf:
            raise policy_too_wide(len(wiring.block.trailing), actions, self._graph)
        undo, origin = wiring.walk(route)
        zero = site.zero if set(origin) == set(site.layout) else self._zero(origin, site.route.touched | route.touched)
        return _Agent(entangled, undo, zero, self._lower("prepare", inverse(undo)))

    def _lower_reflection(self, policy: Automaton, phase: float) -> QuantumCircuit:
        _, undo, zero, _ = self._agent(policy)
        return self._lower("reflection", conjugated(undo, zero.gates(zero_shapes(len(zero.layout), phase))))
