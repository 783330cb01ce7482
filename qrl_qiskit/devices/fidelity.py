"""The one fidelity model, for placement, for the choice of k and for planning. It simulates nothing.

A round succeeds with about F·G + (1 − F)·floor, where G is its ideal success and floor that of random bits.
F = exp(−faults) counts the errors that the calibration predicts. Many errors leave a winner a winner, so some count
for less than one: the weights are fitted to noisy simulations of trees and grids on five devices' models.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qrl_qiskit.devices.schedule import WAIT, calibration, schedule
from qrl_qiskit.rounds import Fidelity

if TYPE_CHECKING:
    from qrl_qiskit.compiler.program import Program

WAIT_WEIGHT = 0.6  # a waiting qubit is often in a state that dephasing or decay leaves alone
REFLECTION_WEIGHT = 0.65  # it spans actions that the reward may not depend on, and stands for the preparation too


def predicted_fidelity(program: Program, target: Target) -> Fidelity:
    """From a program with k ≥ 1, whose last iteration stands for them all."""
    readout = math.prod(1 - error for error in readout_errors(target, program.measured))
    return Fidelity(readout, _per_iteration(program, partial(block_fidelity, target=target, held=program.measured)))


def uniform_fidelity(program: Program, error_rate: float) -> Fidelity:
    """The same where every two-qubit gate has this average error, and nothing else has any."""
    each = math.exp(-_gate_faults(error_rate, 2))
    return Fidelity(1.0, _per_iteration(program, lambda block: each ** block.num_nonlocal_gates()))


def block_fidelity(circuit: QuantumCircuit, target: Target, held: Sequence[int] = ()) -> float:
    """The chance that neither gates nor waiting harm a routed block. `held` are the qubits that enter it with data."""
    times = coherence_times(target)
    faults = 0.0
    for position, on, seconds, error in schedule(circuit, target, held).slots:
        if position == WAIT:
            t1, t2 = times[on[0]]
            faults += WAIT_WEIGHT * seconds * (0.25 / t1 + 0.5 / t2)
        elif error:
            faults += _gate_faults(error, len(on))
    return math.exp(-faults)


def duration(circuit: QuantumCircuit, target: Target) -> float:
    """The seconds that a routed circuit takes."""
    return schedule(circuit, target).seconds


def coherence_times(target: Target) -> list[tuple[float, float]]:
    """Each qubit's T1 and T2 in seconds: endless where the device gives none, and T2 at most 2·T1 as physics has it."""
    qubits = target.qubit_properties or [None] * target.num_qubits
    given = ((qubit.t1 or math.inf, qubit.t2 or math.inf) if qubit else (math.inf, math.inf) for qubit in qubits)
    return [(t1, min(t2, 2 * t1)) for t1, t2 in given]


def readout_errors(target: Target, measured: Sequence[int]) -> list[float]:
    return [calibration(target, "measure", (qubit,))[1] for qubit in measured]


def _per_iteration(program: Program, fidelity_of: Callable[[QuantumCircuit], float]) -> float:
    if not program.steps:
        return 1.0
    oracle, reflection = program.steps[-1]
    return fidelity_of(oracle) * fidelity_of(reflection) ** REFLECTION_WEIGHT


def _gate_faults(error: float, qubits: int) -> float:
    """−log of the chance of no Pauli error, from a gate's average error."""
    return -math.log(max(1e-6, 1 - error * (1 + 0.5**qubits)))
