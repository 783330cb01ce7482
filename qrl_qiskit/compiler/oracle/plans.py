"""The competing ways to find out whether a sequence wins, and their gates."""

from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import EpochAutomaton
from qrl_qiskit.compiler.logic import Gate, conjugated, x
from qrl_qiskit.compiler.oracle.codes import Code, class_codes, distinct, percept_codes
from qrl_qiskit.compiler.oracle.layers import Bools, Decider, Layer, decider_of
from qrl_qiskit.compiler.oracle.lookup import Lookup
from qrl_qiskit.compiler.oracle.parities import shared_parities
from qrl_qiskit.compiler.oracle.sweep import QUBIT, Sweep, best_sweeps

DECISIVE = 0.25  # the share of the action qubits that parities must settle for the plain sweep not to be tried


class Wire(NamedTuple):
    qubit: int
    negated: bool = False


class Block(NamedTuple):
    """Gates that write a percept qubit or, with `shown` false, something that U_Env must clean up."""

    gates: list[Gate]
    shown: bool
    writes: set[int]


class Computation(NamedTuple):
    """After `blocks`, a sequence has won if its qubits hold `required`, and `verdict` gives 1 for `inputs`.

    Qubits from `spare` on are still clean.
    """

    blocks: list[Block]
    required: dict[int, int]
    verdict: Lookup
    inputs: list[Wire]
    spare: int

    def gates(self, hidden_only: bool = False) -> list[Gate]:
        return [gate for block in self.blocks if not (hidden_only and block.shown) for gate in block.gates]


@dataclass(frozen=True)
class Plan:
    """A sequence wins if it holds `required` after `parities`, and the sweep's verdict is 1."""

    sweep: Sweep
    parities: list[Gate] = field(default_factory=list)
    required: dict[int, int] = field(default_factory=dict)

    @property
    def cost(self) -> int:
        """About the two-qubit gates of one epoch, or half an oracle call."""
        return self.sweep.cost + len(self.parities) + 3 * len(self.required)

    @property
    def score(self) -> float:
        return self.cost + QUBIT * self.sweep.width

    @property
    def percepts(self) -> int:
        return sum(output.shown for step in self.sweep.steps for output in step.outputs)

    def computation(self, first_percept: int, first_work: int, shuffler: Random | None = None) -> Computation:
        percept, work = count(first_percept), count(first_work)
        blocks = [Block(self.parities, False, {gate.qubits[1] for gate in self.parities})]
        *steps, last = self.sweep.steps
        state: list[Wire] = []
        for step in steps:
            wires = [*map(Wire, step.qubits), *state]
            for output in step.outputs:
                lookup = output.refined
                inputs = [wires[bit] for bit in lookup.bits]
                if len(inputs) == 1 and not output.shown:  # an input already holds it
                    wires.append(Wire(inputs[0].qubit, inputs[0].negated != (0 in lookup.ones)))
                else:
                    target = next(percept if output.shown else work)
                    blocks.append(Block(lookup_gates(lookup, inputs, target, shuffler), output.shown, {target}))
                    wires.append(Wire(target))
            state = wires[len(step.qubits) + len(state) :]
        wires, verdict = [*map(Wire, last.qubits), *state], last.outputs[0].refined
        return Computation(blocks, self.required, verdict, [wires[bit] for bit in verdict.bits], next(work))


def lookup_gates(lookup: Lookup, inputs: list[Wire], target: int, shuffler: Random | None) -> list[Gate]:
    negations = [x(wire.qubit) for wire in inputs if wire.negated]
    return conjugated(negations, lookup.circuit.gates([wire.qubit for wire in inputs], target, shuffler))


def percept_plans(epoch: EpochAutomaton) -> list[Plan]:
    """Those that write each step's percept."""
    return [Plan(sweep) for sweep in best_sweeps(_read_off(*decider_of(epoch)), percept_codes(epoch), join=False)]


def compact_plans(epoch: EpochAutomaton) -> list[Plan]:
    """Those that need only decide the reward."""
    decider, plans = decider_of(epoch), []
    gates, required, rest = shared_parities(decider.minimised())
    if len(rest.won) == 1:  # all of the rest win, or none
        return [Plan(sweep, gates, required) for sweep in best_sweeps(_read_off([], rest.won), [], join=False)]
    if required:
        codes = [class_codes(classes) for classes in rest.classes()[1:-1]]
        plans = [Plan(sweep, gates, required) for sweep in best_sweeps(rest, codes, join=True)]
        if len(required) >= DECISIVE * epoch.bits * epoch.length:
            return plans
    # While most states can still win, their coordinates are cheaper to follow than their classes.
    codes = [
        distinct([*class_codes(classes), *(Code(code.bits) for code in shown[1:])])
        for classes, shown in zip(decider.classes()[1:-1], percept_codes(epoch), strict=False)
    ]
    return plans + [Plan(sweep) for sweep in best_sweeps(decider, codes, join=True)]


def _read_off(layers: list[Layer], won: Bools) -> Decider:
    """With one more layer that reads no qubit, so that the verdict comes from the last code alone."""
    return Decider([*layers, Layer((), np.zeros(1, np.int64), np.arange(len(won))[:, None])], won)
