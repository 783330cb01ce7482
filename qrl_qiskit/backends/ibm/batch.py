"""Packs the shots that agents have asked for into one job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.transpiler import Target

from qrl_qiskit.automaton import Floats
from qrl_qiskit.backends.ibm import costs
from qrl_qiskit.compiler.program import Compiler
from qrl_qiskit.devices.fidelity import duration
from qrl_qiskit.errors import InputError, Paused
from qrl_qiskit.rounds import Round

ROW = Parameter("row")


@dataclass
class Batch:
    circuits: list[QuantumCircuit] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)  # shots of each circuit
    shots: list[tuple[str, int]] = field(default_factory=list)  # the round's key and the seed of each
    seconds: float = costs.JOB_SECONDS

    def pubs(self) -> list[tuple[QuantumCircuit, Floats]]:
        """A job has one shot count, so it is 1, and a circuit takes a row of parameters for each shot it needs."""
        return [(_with_row(c), np.zeros((count, 1))) for c, count in zip(self.circuits, self.counts, strict=True)]


def _with_row(circuit: QuantumCircuit) -> QuantumCircuit:
    """The parameter is the angle of a virtual Rz on |0⟩, which does nothing and takes no time."""
    result = circuit.copy_empty_like()
    result.rz(ROW, circuit.data[-1].qubits[0])
    result.compose(circuit, inplace=True)
    return result


def first_batch(
    wanted: Mapping[Round, Sequence[int]], compiler: Compiler, target: Target, rep_delay: float, twirling: bool
) -> Batch:
    """As many of the wanted seeds as IBM's limits on a job allow."""
    batch, operations = Batch(), 0
    for round_, seeds in wanted.items():
        circuit = compiler.program(round_).circuit()
        check_runs_on(circuit, target)
        each = costs.execution_seconds(rep_delay, duration(circuit, target))
        in_time = int((costs.MAX_SECONDS / costs.MARGIN - batch.seconds) / each)
        count = min(len(seeds), in_time, costs.MAX_EXECUTIONS - len(batch.shots))
        operations += len(circuit)
        if count < 1 or operations > costs.max_operations(twirling):
            if batch.shots:
                break
            raise InputError(f"a round with k = {round_.k} is too large for one job. Lower [search] k_max")
        batch.circuits.append(circuit)
        batch.counts.append(count)
        key = round_.key
        batch.shots += [(key, seed) for seed in seeds[:count]]
        batch.seconds += count * each
    return batch


def check_runs_on(circuit: QuantumCircuit, target: Target) -> None:
    """The client does not check, and a job that fails on the device is paid for."""
    number = {qubit: index for index, qubit in enumerate(circuit.qubits)}
    for name, bits in dict.fromkeys((item.name, item.qubits) for item in circuit.data):
        qubits = tuple(number[qubit] for qubit in bits)
        if name == "barrier":
            continue
        if target.instruction_supported(name, qubits):
            calibration = target[name].get(qubits)
            if not calibration or (calibration.error or 0) < 1:
                continue
        raise Paused(
            f"no job was sent: the circuit needs {name} on qubits {qubits}, which the device does not offer now. "
            "A run keeps the calibration that it began with. Try again after the device's next calibration, "
            "or start in a new folder, which compiles for the current one"
        )
