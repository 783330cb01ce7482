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
    qubits = target.qubit_properties
    faults = 0.0
    for position, on, seconds, error in schedule(circuit, target, held).slots:
        if position == WAIT:
            qubit = qubits[on[0]]
            faults += seconds * (0.25 / (qubit.t1 or math.inf) + 0.5 / (qubit.t2 or math.inf))
        elif error:
            faults -= math.log(max(1e-6, 1 - error * (1 + 0.5 ** len(on))))
    return math.exp(-faults)


def predicted_fidelity(program: Program, target: Target) -> Fidelity:
    """From a program with k ≥ 1, whose last iteration stands for them all."""
    readout = math.prod(1 - (target["measure"][qubit,].error or 0.0) for qubit in program.measured)
    blocks = program.steps[-1] if program.steps else ()
    iteration = math.prod(block_fidelity(block, target, program.measured) for block in blocks)
    return Fidelity(readout * block_fidelity(program.prepare, target), iteration)
