"""When a device runs each gate of a routed block: as late as possible, like Qiskit's ALAP pass."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qrl_qiskit.errors import InputError

WAIT = -1


class Slot(NamedTuple):
    """A gate, or the time for which one qubit waits."""

    position: int  # in the circuit's data, or WAIT
    qubits: tuple[int, ...]
    seconds: float
    error: float = 0.0  # the average gate error that the device reports


class Schedule(NamedTuple):
    slots: list[Slot]  # in the circuit's order
    seconds: float


def calibration(target: Target, name: str, qubits: tuple[int, ...]) -> tuple[float, float]:
    """A gate's seconds and its average error, each 0 where the device reports none."""
    if name not in target or (qubits not in (places := target[name]) and None not in places):
        raise InputError(f"the device has no {name!r} on qubits {qubits}: route the circuit for it first")
    reported = places.get(qubits)
    return (reported.duration or 0.0, reported.error or 0.0) if reported else (0.0, 0.0)


def schedule(block: QuantumCircuit, target: Target, held: Iterable[int] = ()) -> Schedule:
    """The block between two barriers. A qubit waits from its first gate on, or from the start if it is in `held`."""
    number = {qubit: index for index, qubit in enumerate(block.qubits)}
    ahead: dict[int, float] = defaultdict(float)  # from the start of a qubit's next gate to the end of the block
    slots = []
    for position, item in reversed(list(enumerate(block.data))):
        qubits = tuple([number[qubit] for qubit in item.qubits])
        end = max([ahead[qubit] for qubit in qubits])
        name = item.name
        seconds, error = (0.0, 0.0) if name == "barrier" else calibration(target, name, qubits)
        for qubit in qubits:
            if end > ahead[qubit]:
                slots.append(Slot(WAIT, (qubit,), end - ahead[qubit]))
            ahead[qubit] = end + seconds
        if name != "barrier":
            slots.append(Slot(position, qubits, seconds, error))
    total = max(ahead.values(), default=0.0)
    slots += [Slot(WAIT, (qubit,), total - ahead[qubit]) for qubit in held if total > ahead[qubit]]
    return Schedule(slots[::-1], total)
