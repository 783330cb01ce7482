"""Checks the agent's side: the preparation of the policy's state, and the reflection about it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from qiskit import QuantumCircuit

from qrl_qiskit.automaton import Automaton
from qrl_qiskit.compiler.verification.checks import TOLERANCE, Check, Fault, attempt, feasible, placed, spelled
from qrl_qiskit.compiler.verification.environment import require_basis_states, require_phases
from qrl_qiskit.compiler.verification.factored import follow
from qrl_qiskit.compiler.verification.links import linked, undone
from qrl_qiskit.compiler.verification.sequences import coverage, encoded, through_transitions
from qrl_qiskit.compiler.verification.states import policy_state, reflected, require_state
from qrl_qiskit.simulation.gates import read_gates
from qrl_qiskit.simulation.state import Bits

AMPLITUDES = 2048  # sampled from a long preparation
PROBES = 128  # states that find the qubits in which a preparation starts
PATTERNS = 2048  # random inputs for the middle of a reflection


def check_preparation(prepare: QuantumCircuit, measured: Sequence[int], policy: Automaton) -> Check:
    """|0⟩ → Σ √Π(a) |a⟩|0⟩, up to a global phase."""
    if feasible(2 ** len(measured), prepare):
        return attempt("prepare", "exhaustive", partial(_all_amplitudes, prepare, measured, policy))
    return attempt("prepare", "sampled", partial(_sampled_amplitudes, prepare, measured, policy))


def check_reflection(
    reflection: QuantumCircuit, prepare: QuantumCircuit, measured: Sequence[int], policy: Automaton, phase: float
) -> Check:
    """1 + (exp(i·phase) − 1)|ψ⟩⟨ψ|, up to a global phase. On a long register ψ is the state that `prepare` makes."""
    if feasible(2 ** len(measured), reflection):
        return attempt("reflection", "exhaustive", partial(_whole_reflection, reflection, measured, policy, phase))
    return attempt("reflection", "sampled", partial(_reflection_of_zero, reflection, prepare, measured, phase))


def _all_amplitudes(prepare: QuantumCircuit, measured: Sequence[int], policy: Automaton) -> str:
    require_state(prepare, measured, policy_state(policy))
    return f"{2 ** len(measured):,} amplitudes against √Π"


def _sampled_amplitudes(prepare: QuantumCircuit, measured: Sequence[int], policy: Automaton) -> str:
    """⟨a, 0|P|0⟩ is the conjugate of ⟨0|P†|a, 0⟩. A dirty work qubit shows as an amplitude that is too small."""
    sequences, masses = through_transitions(policy, AMPLITUDES, np.random.default_rng(0))
    inputs = placed(encoded(sequences, policy.bits), measured, prepare.num_qubits)
    backwards = linked(undone(read_gates(prepare)), prepare.num_qubits)
    logs = follow(backwards, inputs, np.zeros_like(inputs)).logs - np.log(policy.weights_along(sequences)).sum(1) / 2
    ratios = np.exp(logs.real.clip(max=300) + 1j * (logs.imag - logs.imag[masses.argmax()]))
    errors = abs(ratios - 1) * np.sqrt(masses)  # estimates the error's norm on the sequences with that transition
    if errors[worst := errors.argmax()] > TOLERANCE:
        raise Fault(f"the amplitude of {spelled(sequences[worst])} is {ratios[worst]:.6g} times √Π")
    return f"{len(np.unique(sequences, axis=0)):,} amplitudes against √Π, through {coverage(policy, sequences)}"


def _whole_reflection(reflection: QuantumCircuit, measured: Sequence[int], policy: Automaton, phase: float) -> str:
    """Two different matrices agree on a vector of random phases with probability 0."""
    psi = policy_state(policy)
    start = np.exp(2j * np.pi * np.random.default_rng(0).random(len(psi))) + psi * np.sqrt(len(psi))
    require_state(reflection, measured, reflected(start, psi, phase), start)
    return f"{len(psi):,} basis states at once, with random phases"


def _reflection_of_zero(
    reflection: QuantumCircuit, prepare: QuantumCircuit, measured: Sequence[int], phase: float
) -> str:
    """R reflects about P|0⟩ if P†RP puts the phase on |0⟩ alone, among the states that P† makes of the register."""
    rng, width, forwards = np.random.default_rng(0), prepare.num_qubits, read_gates(prepare)
    probes = placed(rng.random((PROBES, len(measured))) < 0.5, measured, width)
    origins = np.flatnonzero(follow(linked(undone(forwards), width), probes).bits.any(0)).tolist()
    patterns = _near_zero(len(origins), rng)
    inputs, labels = placed(patterns, origins, width), patterns.astype(np.int64)
    outcomes = follow(linked(forwards.then(read_gates(reflection)).then(undone(forwards)), width), inputs)
    try:
        require_basis_states(outcomes, inputs, labels)
        require_phases(outcomes.logs.imag, np.where(patterns.any(1), 0, phase), labels)
    except Fault as fault:
        raise Fault(f"with the preparation cancelled on both sides, {fault}") from None
    return f"the preparation cancels on both sides; the rest marks only |0⟩ of {len(inputs):,} basis states"


def _near_zero(qubits: int, rng: np.random.Generator) -> Bits:
    """Zero first, each single 1, and random patterns from sparse to dense. A faulty AND shows on the sparse ones."""
    drawn = rng.random((PATTERNS, qubits)) < np.geomspace(1 / qubits, 1, PATTERNS)[:, None]
    return np.unique(np.vstack([np.eye(qubits + 1, qubits, dtype=bool), drawn]), axis=0)
