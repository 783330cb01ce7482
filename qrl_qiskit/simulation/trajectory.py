"""A block that is ready to run, with or without Pauli errors between its gates."""

from __future__ import annotations

import numpy as np

from qrl_qiskit.automaton import Floats
from qrl_qiskit.simulation.channels import PAULIS
from qrl_qiskit.simulation.frames import ADDED, reframe
from qrl_qiskit.simulation.fusion import Run, fuse, product
from qrl_qiskit.simulation.gates import Gates
from qrl_qiskit.simulation.state import SparseState

Faults = list[tuple[int, int]]  # each a gate, and the Pauli that follows it


class FusedBlock:
    """Gates as runs.

    After gate i comes `PAULIS[p]` with probability `paulis[i, p]`.
    `typical` is given for routed gates: a state like those that they will meet.
    """

    def __init__(self, gates: Gates, paulis: Floats | None = None, typical: SparseState | None = None) -> None:
        self._qubits, self._positions = gates.busy(), np.arange(len(gates.qubits))
        if typical is not None:
            gates, origins = reframe(gates, typical.including(self._qubits))
            self._positions[origins[origins != ADDED]] = np.flatnonzero(origins != ADDED)
        self._runs = fuse(gates)
        if paulis is not None:
            self._gates, self._stops = gates, np.array([run.stop for run in self._runs])
            self._choices = np.cumsum(paulis[:, 1:], axis=1)
            self._hazard = np.cumsum(-np.log(np.maximum(1 - self._choices[:, -1], 1e-12)))

    def draw_faults(self, rng: np.random.Generator) -> Faults:
        """The errors of one pass, in time that depends on their number and not on the number of gates."""
        faults, passed = [], 0.0
        while (gate := int(self._hazard.searchsorted(passed + rng.standard_exponential()))) < len(self._hazard):
            choices = self._choices[gate]
            faults.append((gate, 1 + int(choices[:-1].searchsorted(rng.random() * choices[-1], side="right"))))
            passed = self._hazard[gate]
        return faults

    def apply(self, state: SparseState, faults: Faults | None = None) -> SparseState:
        return state.including(self._qubits).after_runs(self._runs_with(faults) if faults else self._runs)

    def _runs_with(self, faults: Faults) -> list[Run]:
        """Only the runs that hold an error are multiplied out again."""
        runs, harmed = self._runs.copy(), {}
        for gate, pauli in faults:
            position = self._positions[gate]
            index = int(self._stops.searchsorted(position, side="right"))
            if index not in harmed:
                harmed[index] = self._gates.take(np.arange(runs[index].start, runs[index].stop))
            matrix = harmed[index].matrices[position - runs[index].start]
            matrix[:] = PAULIS[pauli] @ matrix
        for index, gates in harmed.items():
            runs[index] = runs[index]._replace(matrix=product(gates)[1])
        return runs
