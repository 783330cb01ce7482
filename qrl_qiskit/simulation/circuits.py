"""Runs whole circuits on the sparse simulator. A basis state is a row of bits, column q being qubit q.

The order of the gates decides whether the state stays sparse. A circuit in a device's native gates is put in a good
order first. Any other keeps its own, which is quicker: pass `reorder=True` if Qiskit has decomposed or transpiled it.
"""

import cmath
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qrl_qiskit.automaton import Ints
from qrl_qiskit.errors import InputError
from qrl_qiskit.simulation.frames import reframe
from qrl_qiskit.simulation.fusion import fuse
from qrl_qiskit.simulation.gates import Complexes, read_gates
from qrl_qiskit.simulation.state import Bits, SparseState


class Superposition(NamedTuple):
    """Distinct basis states, in no set order, and their amplitudes. Probabilities under 1e-20 are left out."""

    bits: Bits
    amplitudes: Complexes


class Images(NamedTuple):
    """Row i is a term of what became of the input with index `sources[i]`."""

    sources: Ints
    bits: Bits
    amplitudes: Complexes


def simulate(circuit: QuantumCircuit, start: Superposition | None = None, *, reorder: bool = False) -> Superposition:
    """The state that a circuit of one- and two-qubit gates makes of `start`, or of |0⟩, global phase included."""
    if start is None:
        start = Superposition(np.zeros((1, circuit.num_qubits), bool), np.ones(1, complex))
    bits = _checked(start.bits, circuit)
    if len(start.amplitudes) != len(bits) or len({row.tobytes() for row in bits}) != len(bits):
        raise InputError("a superposition needs distinct basis states, each with one amplitude")
    state = _run(circuit, SparseState.of(bits, start.amplitudes), reorder)
    return Superposition(state.bits(circuit.num_qubits), state.amplitudes)


def simulate_each(circuit: QuantumCircuit, inputs: Bits, *, reorder: bool = False) -> Images:
    """What a circuit makes of each of these basis states on its own, in one pass."""
    inputs = _checked(inputs, circuit)
    width, labels = circuit.num_qubits, np.arange(len(inputs).bit_length())
    numbered = np.hstack([inputs, np.arange(len(inputs))[:, None] >> labels & 1 == 1])  # so that none interfere
    state = _run(circuit, SparseState.of(numbered, np.ones(len(inputs), complex)), reorder)
    return Images(state.values(width + labels), state.bits(width), state.amplitudes)


def _checked(rows: Bits, circuit: QuantumCircuit) -> Bits:
    bits = np.asarray(rows, bool)
    if bits.ndim != 2 or not len(bits) or bits.shape[1] != circuit.num_qubits:
        raise InputError(f"basis states must be rows of {circuit.num_qubits} bits, one per qubit, not {bits.shape}")
    return bits


def _run(circuit: QuantumCircuit, state: SparseState, reorder: bool) -> SparseState:
    gates = read_gates(circuit)
    state = state.including(gates.busy())
    if reorder or "sx" in circuit.count_ops():  # sx is native to every IBM device
        gates = reframe(gates, state).gates
    state = state.after_runs(fuse(gates))
    return state._replace(amplitudes=state.amplitudes * cmath.exp(1j * float(circuit.global_phase)))
