"""Groups a circuit's gates by the pair of qubits that they work on."""

from dataclasses import dataclass, field

from qrl_qiskit.simulation.gates import NO_QUBIT, Gates


@dataclass
class Pair:
    """Consecutive gates on two qubits, or all the gates of a qubit that meets no other: then NO_QUBIT is second."""

    qubits: tuple[int, int]
    gates: list[int] = field(default_factory=list)
    followers: list[int] = field(default_factory=list)  # the next pair on each qubit that has one
    ends: list[int] = field(default_factory=list)  # the qubits that have no later gate


def pair_up(gates: Gates) -> list[Pair]:
    """In an order that can run. A one-qubit gate joins its qubit's next pair, or else its last."""
    pairs: list[Pair] = []
    latest: dict[int, int] = {}
    singles: dict[int, list[int]] = {}
    for gate, (low, high) in enumerate(gates.qubits.tolist()):
        if high == NO_QUBIT:
            singles.setdefault(low, []).append(gate)
            continue
        if low not in latest or latest[low] != latest.get(high):
            for qubit in (low, high):
                if qubit in latest:
                    pairs[latest[qubit]].followers.append(len(pairs))
                latest[qubit] = len(pairs)
            pairs.append(Pair((low, high)))
        pairs[latest[low]].gates += [*singles.pop(low, []), *singles.pop(high, []), gate]
    for qubit, index in latest.items():
        pairs[index].gates += singles.pop(qubit, [])
        pairs[index].ends.append(qubit)
    return pairs + [Pair((qubit, NO_QUBIT), lone, ends=[qubit]) for qubit, lone in singles.items()]
