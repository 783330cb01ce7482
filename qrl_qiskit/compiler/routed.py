"""Compiles rounds into the native gates of one device."""

from functools import cache, lru_cache

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qrl_qiskit.automaton import Automaton, EpochAutomaton
from qrl_qiskit.compiler.logic import Gate, inverse
from qrl_qiskit.compiler.logical import CACHED_BLOCKS, LogicalCompiler, check_round
from qrl_qiskit.compiler.placement.graph import device_graph
from qrl_qiskit.compiler.placement.native import Lowering
from qrl_qiskit.compiler.placement.route import FREE, Layout, find_route, follow
from qrl_qiskit.compiler.placement.skeleton import block_of, gates_of
from qrl_qiskit.compiler.policy import prepare_policy
from qrl_qiskit.compiler.program import OracleForm, Program, Step
from qrl_qiskit.compiler.reflection import zero_phase
from qrl_qiskit.errors import InputError
from qrl_qiskit.rounds import Round


class DeviceCompiler:
    def __init__(self, epoch: EpochAutomaton, form: OracleForm, target: Target) -> None:
        self.epoch, self.form, self.target = epoch, form, target
        self.logical, self.graph, self.lower = LogicalCompiler(epoch, form), device_graph(target), Lowering(target)
        self._layout = cache(self._choose_layout)
        self._oracle = lru_cache(CACHED_BLOCKS)(self._route_oracle)
        self._agent = lru_cache(CACHED_BLOCKS)(self._route_agent)

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.epoch, self.form, self.target)

    def program(self, round_: Round) -> Program:
        check_round(round_, self.epoch)
        policy, layout = round_.policy, self._layout(round_.policy.length)
        steps = [
            Step(self._oracle(layout, length, oracle), self._agent(policy, reflection)[1])
            for length, oracle, reflection in round_.iterations()
        ]
        return Program(self._agent(policy, 3.141592653589793)[0], tuple(steps), layout)

    def _choose_layout(self, length: int) -> Layout:
        actions, graph = length * self.epoch.bits, self.graph
        oracle = self.logical.oracles(length).oracle()
        if oracle.num_qubits + 1 > len(graph.usable):
            raise InputError(f"the circuit needs {oracle.num_qubits + 1} qubits; the device has {len(graph.usable)}")
        anchor = int(graph.usable[graph.distance[graph.usable][:, graph.usable].sum(1).argmin()])
        block = block_of(gates_of(oracle, actions), actions, True)
        layout = find_route(block.skeleton, graph, (FREE,) * actions, 32, anchor=anchor).layout
        rest = (int(q) for q in graph.distance[max(layout[0], 0)].argsort() if q not in layout)
        return tuple(next(rest) if q == FREE else q for q in layout)

    def _routed(self, gates: list[Gate], layout: Layout, closed: bool) -> tuple[list[Gate], Layout]:
        block = block_of(gates, len(layout), closed)
        return follow(block, find_route(block.skeleton, self.graph, layout, 32))

    def _route_oracle(self, layout: Layout, length: int, phase: float) -> QuantumCircuit:
        gates = gates_of(self.logical.oracles(length).oracle(phase), len(layout))
        return self.lower("oracle", self._routed(gates, layout, True)[0])

    def _route_agent(self, policy: Automaton, phase: float) -> tuple[QuantumCircuit, QuantumCircuit]:
        layout = self._layout(policy.length)
        undo, origin = self._routed(inverse(gates_of(prepare_policy(policy, True), len(layout))), layout, False)
        middle = self._routed(zero_phase(len(layout), phase), origin, True)[0]
        return self.lower("prepare", inverse(undo)), self.lower("reflection", [*undo, *middle, *inverse(undo)])
