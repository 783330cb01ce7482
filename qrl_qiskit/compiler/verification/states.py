"""Whole states of the action register, for registers that are short enough to write them out."""

from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit

from qrl_qiskit.automaton import Automaton, Floats
from qrl_qiskit.compiler.verification.checks import TOLERANCE, Fault, placed
from qrl_qiskit.compiler.verification.sequences import encoded, every_sequence
from qrl_qiskit.simulation import Superposition, simulate
from qrl_qiskit.simulation.gates import Complexes


def policy_state(policy: Automaton) -> Floats:
    """√Π of each value of the register."""
    return np.sqrt(policy.weights_along(every_sequence(2**policy.bits, policy.length)).prod(1))


def reflected(state: Complexes, about: Floats, phase: float) -> Complexes:
    return state + (np.exp(1j * phase) - 1) * about * (about @ state)


def require_state(
    circuit: QuantumCircuit, measured: Sequence[int], expected: Complexes | Floats, start: Complexes | None = None
) -> None:
    """The circuit takes `start`, or |0⟩, to `expected` up to a global phase, with every other qubit in |0⟩."""
    values = placed(encoded(every_sequence(2, len(measured)), 1), measured, circuit.num_qubits)
    bits, amplitudes = simulate(circuit, None if start is None else Superposition(values, start))
    found, indices = np.zeros(len(expected), complex), bits[:, list(measured)] @ (1 << np.arange(len(measured)))
    bits[:, list(measured)] = False
    dirty = bits.any(1)
    if np.linalg.norm(amplitudes[dirty]) > TOLERANCE:
        raise Fault(f"it does not leave qubit {bits[(abs(amplitudes) * dirty).argmax()].argmax()} clean")
    found[indices[~dirty]] = amplitudes[~dirty]
    errors = abs(found - expected * np.exp(1j * np.angle(np.vdot(expected, found))))
    if errors.max() > TOLERANCE:
        raise Fault(f"the amplitude of |{errors.argmax():0{len(measured)}b}⟩ is off by {errors.max():.2g}")
