"""U_Env and the oracles of one environment."""

import math

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister
from scipy.linalg import hadamard

from qrl_qiskit.automaton import Automaton, EpochAutomaton, Ints
from qrl_qiskit.compiler.logic import Gate, append_gates, conjugated, cx, inverse, multi_controlled_phase, ry, x
from qrl_qiskit.compiler.program import OracleForm


class Oracles:
    def __init__(self, epoch: EpochAutomaton, form: OracleForm) -> None:
        self.epoch, self.form = epoch, form
        self.actions = epoch.bits * epoch.length

    def environment(self) -> QuantumCircuit:
        circuit, forward, _, _ = self._epochs()
        return append_gates(circuit, forward)

    def oracle(self, phase: float = math.pi) -> QuantumCircuit:
        if self.form == "compact":
            return self._compact(phase)
        circuit, forward, backward, reward = self._epochs()
        minus = [x(reward), Gate("h", (reward,))]
        if phase == math.pi:
            first, second = minus + forward, backward + inverse(minus)
        else:
            first, second = [*forward, Gate("p", (reward,), phase)], inverse(forward)
        append_gates(circuit, first).barrier()
        return append_gates(circuit, second)

    def candidates(self, phase: float = math.pi) -> list[QuantumCircuit]:
        return [self.oracle(phase)]

    def _circuit(self, **sizes: int) -> QuantumCircuit:
        sizes = {"action": self.actions, **sizes}
        return QuantumCircuit(*(QuantumRegister(size, name) for name, size in sizes.items() if size))

    def _epochs(self) -> tuple[QuantumCircuit, list[Gate], list[Gate], int]:
        epoch = self.epoch
        seen = [np.unique(layer, return_inverse=True)[1] for layer in epoch.percepts]
        reward = self.actions + sum(int(code.max()).bit_length() for code in seen)
        percept, work, state = self.actions, reward + 1, []
        gates, hidden, codes = [], [], np.zeros(1, np.int64)
        for t in range(epoch.length):
            code, won = seen[t + 1], epoch.won[t + 1]
            rank = np.array([(code[:i] == c).sum() for i, c in enumerate(code)])
            shown, kept = int(code.max()).bit_length(), int(rank.max()).bit_length()
            targets = [*range(percept, percept + shown), *range(work, work + kept)]
            percept, work, code = percept + shown, work + kept, code | rank << shown
            inputs = [*range(t * epoch.bits, (t + 1) * epoch.bits), *state]
            points = (codes[:, None] << epoch.bits | np.arange(epoch.actions)).ravel()
            for bit, target in enumerate(targets):
                lookup = _lookup(inputs, points, code[epoch.successors[t]].ravel() >> bit & 1, target)
                gates += lookup
                hidden += lookup * (bit >= shown)
            state, codes = targets, code
        flip = conjugated(_lookup(state, codes, won.astype(np.int64), work), [cx(work, reward)])
        circuit = self._circuit(percept=reward - self.actions, reward=1, work=work - reward)
        return circuit, gates + flip + inverse(hidden), hidden + inverse(gates), reward

    def _compact(self, phase: float) -> QuantumCircuit:
        epoch = self.epoch
        last = epoch.won[-1][epoch.successors[-1]] * 1.0
        merged = Automaton(epoch.successors, (*(0 * w for w in epoch.weights[:-1]), last)).merged()
        work, state, gates = self.actions, [], []
        for t, onward in enumerate((*merged.successors[:-1], merged.weights[-1].astype(np.int64))):
            targets = list(range(work, work := work + max(int(onward.max()).bit_length(), t == epoch.length - 1)))
            inputs = [*range(t * epoch.bits, (t + 1) * epoch.bits), *state]
            points = (np.arange(len(onward))[:, None] << epoch.bits | np.arange(epoch.actions)).ravel()
            for bit, target in enumerate(targets):
                gates += _lookup(inputs, points, onward.ravel() >> bit & 1, target)
            state = targets
        circuit = self._circuit(work=work - self.actions)
        return append_gates(circuit, conjugated(gates, multi_controlled_phase(state, [], phase)))


def _lookup(inputs: list[int], points: Ints, values: Ints, target: int) -> list[Gate]:
    table = np.zeros(2 ** len(inputs))
    table[points] = values
    angles, gates = hadamard(len(table)) @ table * math.pi / len(table), []
    for step in range(1, len(table) + 1):
        gates.append(ry(angles[(step - 1) ^ (step - 1) >> 1], target))
        if inputs:
            gates.append(cx(inputs[min((step & -step).bit_length(), len(inputs)) - 1], target))
    return gates
