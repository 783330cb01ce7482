"""The one fidelity model, for placement, for the choice of k and for planning. It simulates nothing."""

import math
from collections.abc import Sequence

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qrl_qiskit.compiler.program import Program
from qrl_qiskit.devices.schedule import WAIT, schedule
from qrl_qiskit.rounds import Fidelity


def duration(circuit: QuantumCircuit, target: Target) -> float:
    """The seconds that a routed circuit takes."""
    return schedule(circuit, target).seconds


def block_fidelity(circuit: QuantumCircuit, target: Target, held: Sequence[int] = ()) -> float:
    """The chance that neither gates nor waiting harm a routed block. `held` are the qubits that enter it with data."""
    times = coherence_times(target)
    faults = 0.0
    for position, on, seconds, error in schedule(circuit, target, held).slots:
        if position == WAIT:
            t1, t2 = times[on[0]]
            faults += seconds * (0.25 / t1 + 0.5 / t2)
        elif error:
            faults += _gate_faults(error, len(on))
    return math.exp(-faults)


def predicted_fidelity(program: Program, target: Target) -> Fidelity:
    """From a program with k ≥ 1, whose last iteration stands for them all."""
    readout = math.prod(1 - error for error in readout_errors(target, program.measured))
    blocks = program.steps[-1] if program.steps else ()
    iteration = math.prod(block_fidelity(block, target, program.measured) for block in blocks)
    return Fidelity(readout * block_fidelity(program.prepare, target), iteration)


def uniform_fidelity(program: Program, error_rate: float) -> Fidelity:
    """The same where every two-qubit gate has this average error, and nothing else has any."""
    each = math.exp(-_gate_faults(error_rate, 2))
    iteration = sum(block.num_nonlocal_gates() for block in program.steps[-1])
    return Fidelity(each ** program.prepare.num_nonlocal_gates(), each**iteration)


def coherence_times(target: Target) -> list[tuple[float, float]]:
    """Each qubit's T1 and T2 in seconds: endless where the device gives none, and T2 at most 2·T1 as physics has it."""
    given = ((qubit.t1 or math.inf, qubit.t2 or math.inf) for qubit in target.qubit_properties)
    return [(t1, min(t2, 2 * t1)) for t1, t2 in given]


def readout_errors(target: Target, measured: Sequence[int]) -> list[float]:
    return [target["measure"][qubit,].error or 0.0 for qubit in measured]


def _gate_faults(error: float, qubits: int) -> float:
    """−log of the chance of no Pauli error, from a gate's average error."""
    return -math.log(max(1e-6, 1 - error * (1 + 0.5**qubits)))
