"""The result of one check, and what the checks have in common."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qrl_qiskit.automaton import Ints
from qrl_qiskit.simulation.state import Bits

Method = Literal["exhaustive", "sampled", "step by step"]

TOLERANCE = 1e-6  # on amplitudes
MOST_STATES = 2**16  # in an exhaustive check
MOST_WORK = 10**8  # basis states × two-qubit gates: some seconds


class Check(NamedTuple):
    """`detail` says what was covered, or what is wrong."""

    name: str
    ok: bool
    method: Method
    detail: str


class Fault(Exception):
    """Why a block could not be shown to be right."""


def attempt(name: str, method: Method, proof: Callable[[], str]) -> Check:
    try:
        return Check(name, True, method, proof())
    except Fault as fault:
        return Check(name, False, method, str(fault))


def feasible(states: int, *blocks: QuantumCircuit) -> bool:
    """Whether so many basis states can all be run through these blocks."""
    return states <= MOST_STATES and states * sum(block.num_nonlocal_gates() for block in blocks) <= MOST_WORK


def placed(bits: Bits, qubits: Sequence[int], width: int) -> Bits:
    """Basis states with these bits on these qubits, and 0 on all others."""
    rows = np.zeros((len(bits), width), bool)
    rows[:, list(qubits)] = bits
    return rows


def spelled(sequence: Ints) -> str:
    return ",".join(map(str, sequence))
