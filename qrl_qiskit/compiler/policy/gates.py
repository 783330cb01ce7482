"""The real gates that policy circuits are made of."""

from collections.abc import Sequence

import numpy as np

from qrl_qiskit.automaton import Floats
from qrl_qiskit.compiler.logic import Gate, ry

NEGLIGIBLE = 1e-11  # an amplitude or an angle


def cz(first: int, second: int) -> Gate:
    return Gate("cz", (first, second))


def multiplexed_ry(angles: Floats, controls: Sequence[int], target: int) -> list[Gate]:
    """Ry(angles[c]) where the controls hold c, followed by a CZ with the last control, which saves a gate."""
    for _ in controls:  # a Walsh-Hadamard transform
        angles = np.concatenate([angles[::2] + angles[1::2], angles[::2] - angles[1::2]]) / 2
    terms = angles.tolist()
    gates = [ry(terms[0], target)]
    for i in range(1, len(terms)):
        changed = (i & -i).bit_length() - 1  # the bit that the Gray code flips
        gates += [cz(controls[changed], target), ry(terms[i ^ i >> 1], target)]
    return gates


def merge_rotations(gates: Sequence[Gate]) -> list[Gate]:
    """Joins each run of Ry on a qubit into its first, so that a finished qubit never lingers in superposition."""
    merged: list[Gate] = []
    open_at: dict[int, int] = {}
    for gate in gates:
        if gate.angle is None:
            for qubit in gate.qubits:
                open_at.pop(qubit, None)
            merged.append(gate)
        elif (place := open_at.setdefault(gate.qubits[0], len(merged))) == len(merged):
            merged.append(gate)
        else:
            merged[place] = ry((merged[place].angle or 0) + gate.angle, *gate.qubits)
    return [gate for gate in merged if gate.angle is None or abs(gate.angle) > NEGLIGIBLE]
