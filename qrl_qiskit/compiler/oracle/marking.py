"""Puts a phase on the winners once a plan has computed enough to tell them, in the cheapest of three ways."""

from collections.abc import Iterator
from random import Random
from typing import Literal, NamedTuple

from qrl_qiskit.compiler.logic import Gate, conjugated, multi_controlled_phase, phase_on, two_qubit_count, x
from qrl_qiskit.compiler.oracle.plans import Computation, lookup_gates
from qrl_qiskit.compiler.reflection import zero_phase

Ands = Literal["narrow", "ladder", "tree"]  # in one work qubit, or each AND in a fresh one, which routes better


class Mark(NamedTuple):
    gates: list[Gate]
    global_phase: float = 0.0


def winning_values(computation: Computation) -> list[dict[int, int]]:
    """The disjoint settings of qubits that win."""
    return [
        computation.required | {wire.qubit: one >> i & 1 ^ wire.negated for i, wire in enumerate(computation.inputs)}
        for one in computation.verdict.ones.tolist()
    ]


def mark_winners(computation: Computation, phase: float, ands: Ands, shuffler: Random | None) -> Mark:
    """The global phase is 0 if any qubit is required to be 1."""
    return min(_marks(computation, phase, ands, shuffler), key=lambda mark: two_qubit_count(mark.gates))


def _marks(computation: Computation, phase: float, ands: Ands, shuffler: Random | None) -> Iterator[Mark]:
    _, required, verdict, inputs, spare = computation
    width = len(required) + len(inputs)
    if not width:
        yield Mark([], phase * len(verdict.ones))
        return
    if len(verdict.ones) > 1:  # the verdict in a work qubit
        written = lookup_gates(verdict, inputs, spare, shuffler)
        by_lookup = conjugated(written, _phase_if(required | {spare: 1}, spare + 1, phase, ands))
        yield Mark(by_lookup)
        if 2 ** (width - 2) < two_qubit_count(by_lookup):  # a diagonal gate, of which many terms may vanish
            winning = winning_values(computation)
            values = [sum(bit << place for place, bit in enumerate(setting.values())) for setting in winning]
            yield Mark(phase_on(list(winning[0]), values, phase), phase * (0 in values))
        if len(verdict.ones) * 6 * (width - 2) > two_qubit_count(by_lookup):
            return
    yield Mark([gate for setting in winning_values(computation) for gate in _phase_if(setting, spare, phase, ands)])


def _phase_if(setting: dict[int, int], spare: int, phase: float, ands: Ands) -> list[Gate]:
    qubits = list(setting)
    if ands == "narrow" and len(qubits) > 3:
        places = [*qubits, spare]
        gates = [gate._replace(qubits=tuple(places[q] for q in gate.qubits)) for gate in zero_phase(len(qubits), phase)]
        return conjugated([x(qubit) for qubit in qubits if setting[qubit]], gates)
    work = range(spare, spare + len(qubits) * (ands != "narrow"))
    gates = multi_controlled_phase(qubits, work, phase, ladder=ands == "ladder")
    return conjugated([x(qubit) for qubit in qubits if not setting[qubit]], gates)
