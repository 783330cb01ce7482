"""U_Env and the oracles of one environment."""

import math
from functools import cached_property
from random import Random
from typing import NamedTuple

from qiskit import QuantumCircuit, QuantumRegister

from qrl_qiskit.automaton import EpochAutomaton
from qrl_qiskit.compiler.logic import Gate, append_gates, conjugated, inverse, x
from qrl_qiskit.compiler.oracle.marking import Ands, mark_winners, winning_values
from qrl_qiskit.compiler.oracle.plans import Computation, Plan, compact_plans, percept_plans
from qrl_qiskit.compiler.oracle.sweep import check_size
from qrl_qiskit.compiler.program import OracleForm

GATES = 400_000  # in one epoch: about 1 GiB while the oracle is built
ROOM = 52  # qubits in all, so that a routed circuit's basis states still fit in a 64-bit word
DEAREST = 2.5  # how many times the cheapest plan's gates a narrower one may cost
VARIED, ORDERS = 500, 8  # variants are offered up to this cost of look-ups in all of them, in at most so many orders


class _Style(NamedTuple):
    """How a plan becomes gates: the form of its multi-controlled gates, and a seed for the gates' order, or 0."""

    ands: Ands = "narrow"
    order: int = 0

    def shuffler(self) -> Random | None:
        return Random(self.order) if self.order else None


class Oracles:
    """An environment's circuits, synthesised once. They are specified wherever every code is an action."""

    def __init__(self, epoch: EpochAutomaton, form: OracleForm) -> None:
        self._epoch, self._form = epoch, form
        self._actions = epoch.bits * epoch.length

    def environment(self) -> QuantumCircuit:
        """U_Env: |a⟩|0⟩|r⟩ → exp(iφ(a))|a⟩|the percepts of a⟩|r ⊕ whether a wins⟩."""
        plan, style = self._epoch_plans[0], _Style()
        reward = self._actions + plan.percepts
        return self._circuit(_first_epoch(self._compute(plan, reward + 1, style), reward, style), plan.percepts, 1)

    def oracle(self, phase: float = math.pi) -> QuantumCircuit:
        """Multiplies the winning sequences by exp(i·phase), and leaves every other register clean."""
        return self._oracle(self._plans[0], phase, _Style())

    def candidates(self, phase: float = math.pi) -> list[QuantumCircuit]:
        """`oracle(phase)`, then equivalent circuits that may route better, and last any that needs fewer qubits."""
        best, *narrower = self._plans
        variants = VARIED // max(1, best.sweep.cost)
        styles = [_Style(), _Style("ladder"), _Style("tree")][: 3 if variants else 1]
        orders = range(1, 1 + min(ORDERS, variants) * (best.sweep.width > 0))
        styles += [_Style("ladder" if order % 2 else "narrow", order) for order in orders]
        circuits = [self._oracle(best, phase, style) for style in styles]
        circuits += [self._oracle(plan, phase, _Style()) for plan in narrower]
        wirings = [[item.qubits for item in circuit.data if len(item.qubits) == 2] for circuit in circuits]
        return [circuit for index, circuit in enumerate(circuits) if wirings.index(wirings[index]) == index]

    @cached_property
    def cube(self) -> dict[int, int] | None:
        """The value that each of some action qubits must have, if the compact oracle tests nothing else."""
        if self._form != "compact" or self._plans[0].sweep.width or self._plans[0].parities:
            return None
        values = winning_values(self._compute(self._plans[0], self._actions, _Style()))
        return values[0] if len(values) == 1 and values[0] else None

    @cached_property
    def _epoch_plans(self) -> list[Plan]:
        return self._chosen((percept_plans if self._epoch.percepts_depend_on_actions else compact_plans)(self._epoch))

    @cached_property
    def _plans(self) -> list[Plan]:
        return self._epoch_plans if self._form == "epochs" else self._chosen(compact_plans(self._epoch))

    def _chosen(self, plans: list[Plan]) -> list[Plan]:
        """The best plan, and the narrowest if that is another."""
        limit = DEAREST * min(plan.cost for plan in plans)
        plans = [plan for plan in plans if plan.cost <= limit]
        best = min(plans, key=lambda plan: (self._actions + plan.sweep.width > ROOM, plan.score))
        check_size("two-qubit gates an epoch", best.cost, GATES)
        narrowest = min(plans, key=lambda plan: (plan.sweep.width, plan.cost))
        return [best, narrowest] if narrowest.sweep.width < best.sweep.width else [best]

    def _compute(self, plan: Plan, first_work: int, style: _Style) -> Computation:
        return plan.computation(self._actions, first_work, style.shuffler())

    def _oracle(self, plan: Plan, phase: float, style: _Style) -> QuantumCircuit:
        return (self._two_epochs if self._form == "epochs" else self._compact)(plan, phase, style)

    def _compact(self, plan: Plan, phase: float, style: _Style) -> QuantumCircuit:
        computation = self._compute(plan, self._actions, style)
        mark = mark_winners(computation, phase, style.ands, style.shuffler())
        circuit = self._circuit(conjugated(computation.gates(), mark.gates))
        circuit.global_phase = mark.global_phase
        return circuit

    def _two_epochs(self, plan: Plan, phase: float, style: _Style) -> QuantumCircuit:
        """A sign kicks back from |−⟩. Any other phase needs the reward written, and undone by the second epoch."""
        reward = self._actions + plan.percepts
        computation = self._compute(plan, reward + 1, style)
        epoch = _first_epoch(computation, reward, style)
        if phase == math.pi:
            first, second = conjugated([x(reward), Gate("h", (reward,))], epoch), _second_epoch(computation)
        else:
            first, second = [*epoch, Gate("p", (reward,), phase)], inverse(epoch)
        circuit = self._circuit(first, plan.percepts, 1)
        circuit.barrier()
        return append_gates(circuit, second)

    def _circuit(self, gates: list[Gate], percept: int = 0, reward: int = 0) -> QuantumCircuit:
        sizes = {"action": self._actions, "percept": percept, "reward": reward}
        sizes["work"] = max((max(gate.qubits) + 1 for gate in gates), default=0) - sum(sizes.values())
        registers = (QuantumRegister(size, name) for name, size in sizes.items() if size > 0)
        return append_gates(QuantumCircuit(*registers), gates)


def _first_epoch(computation: Computation, reward: int, style: _Style) -> list[Gate]:
    """Between Hadamards, a sign on the winners whose reward qubit is 1 flips that qubit."""
    rewarded = computation._replace(required=computation.required | {reward: 1})
    flip = conjugated([Gate("h", (reward,))], mark_winners(rewarded, math.pi, style.ands, style.shuffler()).gates)
    return [*computation.gates(), *flip, *inverse(computation.gates(hidden_only=True))]


def _second_epoch(computation: Computation) -> list[Gate]:
    """The percepts' look-ups backwards, after recomputing what they read of the hidden state."""
    needed, read = [], set[int]()
    for block in reversed(computation.blocks):
        if block.shown or block.writes & read:
            needed.append(block)
            read.update(qubit for gate in block.gates for qubit in gate.qubits)
    kept = computation._replace(blocks=needed[::-1])
    return [*kept.gates(hidden_only=True), *inverse(kept.gates())]
