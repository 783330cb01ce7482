"""U_Env and the oracles of one environment."""

import math
from functools import cached_property

from qiskit import QuantumCircuit, QuantumRegister

from qrl_qiskit.automaton import EpochAutomaton
from qrl_qiskit.compiler.logic import Gate, append_gates, conjugated, inverse, multi_controlled_phase, x
from qrl_qiskit.compiler.oracle.plans import Computation, Plan, compact_plans, percept_plans
from qrl_qiskit.compiler.program import OracleForm

ROOM = 52  # qubits in all that leave space for routing in a 64-bit basis state
QUBIT_COST = 3  # the two-qubit gates that one more qubit must save


class Oracles:
    """Synthesises an environment's circuits, each at most once. They are exact wherever every code is an action."""

    def __init__(self, epoch: EpochAutomaton, form: OracleForm) -> None:
        self._epoch, self._form = epoch, form
        self._actions = epoch.bits * epoch.length

    def environment(self) -> QuantumCircuit:
        """U_Env: |a⟩|0⟩|r⟩ → exp(iφ(a))|a⟩|percepts of a⟩|r ⊕ won⟩."""
        plan = self._epoch_plans[0]
        return self._circuit(self._first_epoch(plan, self._with_reward(plan), "narrow"), plan.percepts, 1)

    def oracle(self, phase: float = math.pi) -> QuantumCircuit:
        """Multiplies the winning sequences by exp(i·phase), and leaves every other register clean."""
        return self._oracle(self._plans[0], phase, "narrow")

    def candidates(self, phase: float = math.pi) -> list[QuantumCircuit]:
        """`oracle(phase)` first, then equivalent circuits that are narrower or may route better."""
        circuits = [self._oracle(self._plans[0], phase, shape) for shape in ("narrow", "ladder", "tree")]
        circuits += [self._oracle(plan, phase, "narrow") for plan in self._plans[1:]]
        return [circuit for index, circuit in enumerate(circuits) if circuit not in circuits[:index]]

    @property
    def cube(self) -> dict[int, int] | None:
        """The action qubits' values, if the compact oracle only tests each of some qubits for one value."""
        if self._form != "compact":
            return None
        blocks, winning, _ = self._plans[0].computation(self._actions, self._actions + self._plans[0].percepts)
        return winning if winning and not any(block.gates for block in blocks) and self._epoch.won[-1].any() else None

    @cached_property
    def _epoch_plans(self) -> list[Plan]:
        return self._chosen((percept_plans if self._epoch.percepts_depend_on_actions else compact_plans)(self._epoch))

    @cached_property
    def _plans(self) -> list[Plan]:
        if self._form == "epochs":
            return self._epoch_plans
        plans = self._chosen(compact_plans(self._epoch))
        return plans if self._fits(plans[0]) else self._chosen(plans + self._epoch_plans)

    def _fits(self, plan: Plan) -> bool:
        return self._actions + plan.width <= ROOM

    def _chosen(self, plans: list[Plan]) -> list[Plan]:
        """The cheapest plan, and the narrowest if that is another."""
        best = min(plans, key=lambda plan: (not self._fits(plan), plan.cost + QUBIT_COST * plan.width))
        narrowest = min(plans, key=lambda plan: (plan.width, plan.cost))
        return [best, narrowest] if narrowest.width < best.width else [best]

    def _with_reward(self, plan: Plan) -> Computation:
        return plan.computation(self._actions, self._actions + plan.percepts + 1)

    def _oracle(self, plan: Plan, phase: float, shape: str) -> QuantumCircuit:
        if self._form == "compact":
            blocks, winning, spare = plan.computation(self._actions, self._actions + plan.percepts)
            compute = [gate for block in blocks for gate in block.gates]
            circuit = self._circuit(conjugated(compute, _mark(winning, spare, phase, shape)))
            circuit.global_phase = 0 if winning else phase
            return circuit
        computation, reward = self._with_reward(plan), self._actions + plan.percepts
        forward = self._first_epoch(plan, computation, shape)
        if phase == math.pi:
            first, second = conjugated([x(reward), Gate("h", (reward,))], forward), _second_epoch(computation)
        else:
            first, second = [*forward, Gate("p", (reward,), phase)], inverse(forward)
        circuit = self._circuit(first, plan.percepts, 1)
        circuit.barrier()
        return append_gates(circuit, second)

    def _first_epoch(self, plan: Plan, computation: Computation, shape: str) -> list[Gate]:
        (blocks, winning, spare), reward = computation, self._actions + plan.percepts
        flip = conjugated([Gate("h", (reward,))], _mark(winning | {reward: 1}, spare, math.pi, shape))
        hidden = [gate for block in blocks if not block.shown for gate in block.gates]
        return [*(gate for block in blocks for gate in block.gates), *flip, *inverse(hidden)]

    def _circuit(self, gates: list[Gate], percept: int = 0, reward: int = 0) -> QuantumCircuit:
        sizes = {"action": self._actions, "percept": percept, "reward": reward}
        sizes["work"] = max((max(gate.qubits) + 1 for gate in gates), default=0) - sum(sizes.values())
        registers = (QuantumRegister(size, name) for name, size in sizes.items() if size > 0)
        return append_gates(QuantumCircuit(*registers), gates)


def _mark(values: dict[int, int], spare: int, phase: float, shape: str) -> list[Gate]:
    work = range(spare, spare + (len(values) - 2) // (2 if shape == "narrow" else 1))
    zeros = [x(qubit) for qubit, value in values.items() if not value]
    return conjugated(zeros, multi_controlled_phase(list(values), work, phase, shape != "tree"))


def _second_epoch(computation: Computation) -> list[Gate]:
    """The percepts' look-ups backwards, after recomputing what they read of the hidden state."""
    needed, read = [], set[int]()
    for block in reversed(computation.blocks):
        if block.shown or block.writes & read:
            needed.append(block)
            read.update(qubit for gate in block.gates for qubit in gate.qubits)
    hidden = [gate for block in reversed(needed) if not block.shown for gate in block.gates]
    return hidden + [gate for block in needed for gate in inverse(block.gates)]
