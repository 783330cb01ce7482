"""The reflection about the policy's state. It knows the size of the action register and nothing of the environment."""

import math

from qrl_qiskit.compiler.logic import Gate, and_into, conjugated, multi_controlled_phase, x

WITHOUT_WORK = 3  # qubits up to which a work qubit saves nothing


def work_needed(qubits: int) -> int:
    return int(qubits > WITHOUT_WORK)


def zero_phase(qubits: int, phase: float = math.pi) -> list[Gate]:
    """Multiplies |0…0⟩ of qubits 0 … n − 1 by exp(i·phase), in 6n − 12 CX. Qubit n is clean, and is left so.

    One work qubit is enough (Khattar and Gidney): the inputs of an AND are known wherever that AND holds, and nowhere
    else matters, so they serve as the work qubits of the ANDs that follow.
    """
    compute = [x(qubit) for qubit in range(qubits)]
    waiting = list(range(qubits))
    flags: list[int] = []
    known: list[int] = []  # known[j] is 1 wherever flags 0 … j all are
    target = qubits
    while len(waiting) >= 2 and len(waiting) + len(flags) > WITHOUT_WORK:
        first, second, *waiting = waiting
        compute += [x(target)] * bool(flags) + and_into(first, second, target)
        flags.append(target)
        known.append(first)
        target = second
    flags += waiting
    while len(flags) > WITHOUT_WORK:
        target = known[len(flags) - 3]
        compute += [x(target), *and_into(flags.pop(), flags.pop(), target)]
        flags.append(target)
    return conjugated(compute, multi_controlled_phase(flags, [], phase))
