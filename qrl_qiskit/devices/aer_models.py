"""Aer's own noise models, cut to the qubits that a circuit uses: a whole device's costs seconds in every job."""

from cachetools import LRUCache, cached
from qiskit import QuantumCircuit
from qiskit.transpiler import PassManager, Target
from qiskit.transpiler.passes import ALAPScheduleAnalysis, PadDelay
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error


def uniform_model(circuit: QuantumCircuit, error_rate: float) -> tuple[QuantumCircuit, NoiseModel]:
    """The circuit as it is, and a model in which its two-qubit gates have this average error."""
    names = {item.name for item in circuit.data if len(item.qubits) == 2 and item.name != "barrier"}
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(4 / 3 * error_rate, 2), sorted(names))
    return circuit, model


def device_model(circuit: QuantumCircuit, target: Target) -> tuple[QuantumCircuit, NoiseModel]:
    """A routed circuit on its own qubits alone, scheduled with delays, and the device's model of those qubits."""
    used = tuple(sorted({circuit.find_bit(qubit).index for item in circuit.data for qubit in item.qubits}))
    narrow = QuantumCircuit(len(used))
    narrow.add_register(*circuit.cregs)
    moved = {circuit.qubits[index]: qubit for index, qubit in zip(used, narrow.qubits, strict=True)}
    for item in circuit.data:
        narrow.append(item.replace(qubits=[moved[qubit] for qubit in item.qubits]), copy=False)
    part, model, _ = _part_of(target, used)
    return PassManager([ALAPScheduleAnalysis(target=part), PadDelay(target=part)]).run(narrow), model


# A target has no hash. Each entry keeps its target alive, so that no other can take its id.
@cached(LRUCache(32), key=lambda target, used: (id(target), used))
def _part_of(target: Target, used: tuple[int, ...]) -> tuple[Target, NoiseModel, Target]:
    """The device as if it had only these qubits, that part's model, and the device."""
    part = Target(
        num_qubits=len(used),
        dt=target.dt,
        granularity=target.granularity,
        min_length=target.min_length,
        pulse_alignment=target.pulse_alignment,
        acquire_alignment=target.acquire_alignment,
        qubit_properties=[target.qubit_properties[qubit] for qubit in used],
    )
    number = {qubit: index for index, qubit in enumerate(used)}
    for name, places in target.items():
        kept = {tuple(map(number.get, on)): value for on, value in places.items() if on and set(on) <= number.keys()}
        if kept:
            part.add_instruction(target.operation_from_name(name), kept, name=name)
    return part, NoiseModel.from_backend(AerSimulator(target=part)), target
