"""The competing ways to find out whether a sequence wins, and their gates."""

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import EpochAutomaton
from qrl_qiskit.compiler.logic import Gate, conjugated, x
from qrl_qiskit.compiler.oracle.codes import Code, node_codes, percept_codes
from qrl_qiskit.compiler.oracle.layers import Decider, Layer, decider_of
from qrl_qiskit.compiler.oracle.parities import shared_parities
from qrl_qiskit.compiler.oracle.sweep import Sweep, best_sweeps


class Block(NamedTuple):
    """Gates that write a percept qubit, or with `shown` false, something that U_Env must clean up."""

    gates: list[Gate]
    shown: bool
    writes: set[int]


class Computation(NamedTuple):
    """After `blocks`, a sequence has won if its qubits hold `winning`. Qubits from `spare` on are untouched."""

    blocks: list[Block]
    winning: dict[int, int]
    spare: int


@dataclass(frozen=True)
class Plan:
    """A sequence wins if it holds `required` after `parities`, and the sweep's last bit is 1."""

    sweep: Sweep
    parities: list[Gate] = field(default_factory=list)
    required: dict[int, int] = field(default_factory=dict)

    @property
    def cost(self) -> float:
        """About the two-qubit gates of an oracle call."""
        return 2 * (self.sweep.cost + len(self.parities)) + 6 * len(self.required)

    @property
    def width(self) -> int:
        return self.sweep.width + len(self.required) // 2

    @property
    def percepts(self) -> int:
        return sum(output.shown for step in self.sweep.steps for output in step.outputs)

    def computation(self, first_percept: int, first_work: int) -> Computation:
        percept, work = count(first_percept), count(first_work)
        blocks = [Block(self.parities, False, {gate.qubits[1] for gate in self.parities})]
        winning = dict(self.required)
        state: list[tuple[int, bool]] = []  # each bit's qubit, and whether that holds its negation
        for step in self.sweep.steps:
            wires = [*((qubit, False) for qubit in step.qubits), *state]
            known = len(wires)
            for output in step.outputs:
                last = step is self.sweep.steps[-1]
                lookup = output.rough if last and output.rough.pattern is not None else output.refined()
                inputs = [wires[bit] for bit in lookup.bits]
                if last and lookup.pattern is not None:
                    winning |= {q: lookup.pattern >> i & 1 ^ negated for i, (q, negated) in enumerate(inputs)}
                elif len(inputs) == 1 and not output.shown:
                    wires.append((inputs[0][0], inputs[0][1] != (lookup.pattern == 0)))
                else:
                    target = next(percept if output.shown else work)
                    gates = lookup.circuit.gates([qubit for qubit, _ in inputs], target)
                    negations = [x(qubit) for qubit, negated in inputs if negated]
                    blocks.append(Block(conjugated(negations, gates), output.shown, {target}))
                    wires.append((target, False))
                    winning |= {target: 1} if last else {}
            state = wires[known:]
        return Computation(blocks, winning, next(work))


def percept_plans(epoch: EpochAutomaton) -> list[Plan]:
    """Those that write each step's percept."""
    layers, won = decider_of(epoch)
    verdict = Layer((), np.zeros(1, np.int64), np.arange(len(won))[:, None])
    return [Plan(sweep) for sweep in best_sweeps([*layers, verdict], [*percept_codes(epoch), [Code([won])]], False)]


def compact_plans(epoch: EpochAutomaton) -> list[Plan]:
    """Those that keep only what decides the reward."""
    decider = decider_of(epoch).minimised()
    plans = []
    if decider.won.any():
        gates, required, rest = shared_parities(decider)
        if required:
            plans = [Plan(sweep, gates, required) for sweep in _sweeps(rest)]
            if not gates:
                return plans
    return plans + [Plan(sweep) for sweep in _sweeps(decider)]


def _sweeps(decider: Decider) -> list[Sweep]:
    if decider.won.all():
        return [Sweep(0, 0, ())]
    codes = [node_codes(hopeful) for hopeful in decider.hopeful()[1:-1]]
    return best_sweeps(decider.layers, [*codes, [Code([decider.won])]], True)
