"""Prepares a policy at a cost linear in its size, by following its nodes in work qubits.

Each node of a layer has a flag qubit, and at most one flag is set. A node with one successor hands its flag on at no
cost, and one further qubit a layer records whether the sequence is still on the map. Off the map every qubit is |+⟩.
"""

import math

import numpy as np

from qrl_qiskit.automaton import Automaton, Floats, Ints
from qrl_qiskit.compiler.logic import Gate, and_into, conjugated, cx, inverse, ry, x
from qrl_qiskit.compiler.policy.bitwise import node_probabilities
from qrl_qiskit.compiler.policy.gates import NEGLIGIBLE, cz

_OFF_MAP = -1


class Tracker:
    """`gates` prepare the policy with one layer per qubit, and leave the qubits from there up to `width` clean."""

    def __init__(self, choices: Automaton) -> None:
        self.width = choices.length
        self.flags = {0: self._new_qubit()}
        self.on_map: int | None = None  # no qubit while every sequence is on the map
        self.gates = [x(self.flags[0])]
        undo = [self.gates.copy()]
        for qubit, (onward, weight) in enumerate(zip(_onward_on_map(choices), choices.weights, strict=True)):
            # Where only 1 stays on the map the qubit is inverted until the end, so that 0 always means "stay".
            inverted = [node for node in self.flags if onward[node, 0] == _OFF_MAP != onward[node, 1]]
            onward, weight = onward.copy(), weight.copy()
            onward[inverted], weight[inverted] = onward[inverted, ::-1], weight[inverted, ::-1]
            restore = [cx(self.flags[node], qubit) for node in inverted]
            self.gates += self._choose(qubit, weight)
            step = self._follow(qubit, onward, weight)
            self.gates += step
            undo.append(inverse(step) + restore)
        self.gates += [gate for step in reversed(undo) for gate in step]

    def _new_qubit(self) -> int:
        self.width += 1
        return self.width - 1

    def _choose(self, qubit: int, weight: Floats) -> list[Gate]:
        """Turns the qubit from |0⟩ to |+⟩, and from there to the flagged node's choice if it is on the map.

        A flag's CZ reflects the qubit about an axis of its own. Done twice that cancels, unless a CX comes between.
        """
        reflections = []
        for node, flag in self.flags.items():
            turn = 2 * math.atan2(math.sqrt(weight[node, 1]), math.sqrt(weight[node, 0])) - math.pi / 2
            if abs(turn) > NEGLIGIBLE:
                axis = math.pi / 2 + turn / (2 if self.on_map is None else 4)
                reflections += conjugated([ry(-axis, qubit)], [cz(flag, qubit)])
        if reflections and self.on_map is not None:
            reflections = conjugated(reflections, [cx(self.on_map, qubit)])
        return [ry(math.pi / 2, qubit), *reflections]

    def _follow(self, qubit: int, onward: Ints, weight: Floats) -> list[Gate]:
        """Moves the flags and `on_map` to the next layer."""
        flags = {node: flag for node, flag in self.flags.items() if onward[node, 0] != _OFF_MAP}
        can_leave = any(onward[node, 1] == _OFF_MAP and weight[node, 1] > 0 for node in flags)
        gates, arrivals = [], []
        for node, flag in flags.items():
            zero, one = onward[node].tolist()
            arrivals.append((zero, flag))
            if one != _OFF_MAP and (can_leave or one != zero):
                branch = self._new_qubit()
                gates += [*and_into(flag, qubit, branch), cx(branch, flag)]
                gates += [cx(branch, qubit)] * can_leave  # a 1 that stays on the map must read as 0 below
                arrivals.append((one, branch))
        self.flags = {}
        for node, flag in arrivals:
            if self.flags.setdefault(node, flag) != flag:
                gates.append(cx(flag, self.flags[node]))
        if can_leave:
            before, self.on_map = self.on_map, self._new_qubit()
            gates.append(x(qubit))
            gates += [cx(qubit, self.on_map)] if before is None else and_into(before, qubit, self.on_map)
        return gates


def _onward_on_map(choices: Automaton) -> list[Ints]:
    """The successors, with `_OFF_MAP` for those that are never taken or are uniform from there on."""
    uniform = np.ones(choices.successors[-1].max() + 1, bool)
    layers = []
    for onward, weight, mass in reversed(
        list(zip(choices.successors, choices.weights, node_probabilities(choices), strict=True))
    ):
        leaves = uniform[onward] | (mass[:, None] * weight < NEGLIGIBLE**2)
        layers.append(np.where(leaves, _OFF_MAP, onward))
        uniform = leaves.all(1) & (weight[:, 0] == weight[:, 1])
    return layers[::-1]
