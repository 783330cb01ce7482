"""The competing ways to find out whether a sequence wins, and their gates."""

from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import EpochAutomaton
from qrl_qiskit.compiler.logic import Gate, conjugated, x
from qrl_qiskit.compiler.oracle.codes import Code, class_codes, distinct, percept_codes
from qrl_qiskit.compiler.oracle.layers import Decider, Layer, decider_of
from qrl_qiskit.compiler.oracle.parities import shared_parities
from qrl_qiskit.compiler.oracle.sweep import QUBIT, Sweep, best_sweeps

DECISIVE = 0.25  # the share of the action qubits that parities must settle for the plain sweep not to be tried


class Block(NamedTuple):
    """Gates that write a percept qubit or, with `shown` false, something that U_Env must clean up."""

    gates: list[Gate]
    shown: bool
    writes: set[int]


class Computation(NamedTuple):
    """After `blocks`, the winners are those whose qubits hold `winning`, if any. Qubits from `spare` on are clean."""

    blocks: list[Block]
    winning: dict[int, int] | None
    spare: int

    def gates(self, hidden_only: bool = False) -> list[Gate]:
        return [gate for block in self.blocks if not (hidden_only and block.shown) for gate in block.gates]


class _Wire(NamedTuple):
    qubit: int
    negated: bool = False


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
    def width(self) -> int:
        """About the qubits that it adds."""
        return self.sweep.width + len(self.required) // 2

    @property
    def score(self) -> float:
        return self.cost + QUBIT * self.width

    @property
    def percepts(self) -> int:
        return sum(output.shown for step in self.sweep.steps for output in step.outputs)

    def computation(self, first_percept: int, first_work: int, shuffler: Random | None = None) -> Computation:
        percept, work = count(first_percept), count(first_work)
        blocks = [Block(self.parities, False, {gate.qubits[1] for gate in self.parities})]
        winning, state = dict(self.required), list[_Wire]()
        for step in self.sweep.steps:
            wires, state, last = [*map(_Wire, step.qubits), *state], [], step is self.sweep.steps[-1]
            for output in step.outputs:
                if not output.values.any() and last:
                    return Computation(blocks, None, next(work))
                lookup = output.rough if last and output.rough.pattern is not None else output.refined
                inputs = [(wires + state)[bit] for bit in lookup.bits]
                if last and lookup.pattern is not None:
                    winning |= {wire.qubit: lookup.pattern >> i & 1 ^ wire.negated for i, wire in enumerate(inputs)}
                elif len(inputs) == 1 and not output.shown:  # an input already holds it
                    state.append(_Wire(inputs[0].qubit, inputs[0].negated != (lookup.pattern == 0)))
                else:
                    target = next(percept if output.shown else work)
                    gates = lookup.circuit.gates([wire.qubit for wire in inputs], target, shuffler)
                    negations = [x(wire.qubit) for wire in inputs if wire.negated]
                    blocks.append(Block(conjugated(negations, gates), output.shown, {target}))
                    state.append(_Wire(target))
                    winning |= {target: 1} if last else {}
        return Computation(blocks, winning, next(work))


def percept_plans(epoch: EpochAutomaton) -> list[Plan]:
    """Those that write each step's percept."""
    layers, won = decider_of(epoch)
    verdict = Layer((), np.zeros(1, np.int64), np.arange(len(won))[:, None])
    return [Plan(sweep) for sweep in best_sweeps(Decider([*layers, verdict], won), percept_codes(epoch), join=False)]


def compact_plans(epoch: EpochAutomaton) -> list[Plan]:
    """Those that need only decide the reward."""
    decider, plans = decider_of(epoch), []
    gates, required, rest = shared_parities(decider.minimised())
    if rest.won.all():
        return [Plan(Sweep(), gates, required)]
    if required or not rest.won.any():
        codes = [class_codes(classes) for classes in rest.classes()[1:-1]]
        plans = [Plan(sweep, gates, required) for sweep in best_sweeps(rest, codes, join=True)]
        if len(required) >= DECISIVE * epoch.bits * epoch.length or not required:
            return plans
    # While most states can still win, their coordinates are cheaper to follow than their classes.
    codes = [
        distinct([*class_codes(classes), *(Code(code.bits) for code in shown[1:])])
        for classes, shown in zip(decider.classes()[1:-1], percept_codes(epoch), strict=False)
    ]
    return plans + [Plan(sweep) for sweep in best_sweeps(decider, codes, join=True)]
