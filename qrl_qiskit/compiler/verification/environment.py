"""Checks the environment's side, the oracle and U_Env, on basis states with their phases."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from qiskit import QuantumCircuit

from qrl_qiskit.automaton import EpochAutomaton, Floats, Ints
from qrl_qiskit.compiler.verification.checks import TOLERANCE, Check, Fault, Method, attempt, feasible, placed, spelled
from qrl_qiskit.compiler.verification.factored import Outcomes, follow
from qrl_qiskit.compiler.verification.links import linked
from qrl_qiskit.compiler.verification.sequences import (
    coverage,
    encoded,
    every_sequence,
    nodes_along,
    telling_sequences,
)
from qrl_qiskit.simulation.gates import read_gates
from qrl_qiskit.simulation.state import Bits


def check_oracle(oracle: QuantumCircuit, measured: Sequence[int], epoch: EpochAutomaton, phase: float) -> Check:
    """|a⟩|0⟩ → exp(i·phase·won(a))|a⟩|0⟩, up to a global phase. The register may be longer than the epoch."""
    method, sequences = _trials(oracle, epoch, len(measured) // epoch.bits)
    return attempt("oracle", method, partial(_oracle, oracle, measured, epoch, phase, sequences))


def check_environment(environment: QuantumCircuit, epoch: EpochAutomaton) -> Check:
    """U_Env: |a⟩|0⟩|r⟩ → exp(iφ(a))|a⟩|percepts of a⟩|r ⊕ won(a)⟩, where each step may have any one-to-one code."""
    method, sequences = _trials(environment, epoch, epoch.length)
    return attempt("environment", method, partial(_environment, environment, epoch, sequences))


def _trials(block: QuantumCircuit, epoch: EpochAutomaton, length: int) -> tuple[Method, Ints]:
    if feasible(epoch.actions**length, block):
        return "exhaustive", every_sequence(epoch.actions, length)
    return "sampled", telling_sequences(epoch, length)


def _covered(epoch: EpochAutomaton, sequences: Ints, wins: Bits) -> str:
    return f"{len(sequences):,} sequences ({wins.sum():,} win), through {coverage(epoch, sequences)}"


def _oracle(
    oracle: QuantumCircuit, measured: Sequence[int], epoch: EpochAutomaton, phase: float, sequences: Ints
) -> str:
    inputs = placed(encoded(sequences, epoch.bits), measured, oracle.num_qubits)
    outcomes = follow(linked(read_gates(oracle), oracle.num_qubits), inputs)
    wins = epoch.won[-1][nodes_along(epoch, sequences)[-1]]
    require_basis_states(outcomes, inputs, sequences)
    require_phases(outcomes.logs.imag, np.where(wins, phase, 0), sequences)
    return _covered(epoch, sequences, wins)


def _environment(circuit: QuantumCircuit, epoch: EpochAutomaton, sequences: Ints) -> str:
    registers = {register.name: [circuit.find_bit(qubit).index for qubit in register] for register in circuit.qregs}
    percept, (reward,) = registers.get("percept", []), registers["reward"]
    block, nodes = linked(read_gates(circuit), circuit.num_qubits), nodes_along(epoch, sequences)
    inputs = placed(encoded(sequences, epoch.bits), registers["action"], circuit.num_qubits)
    plain, wins = follow(block, inputs), epoch.won[-1][nodes[-1]]
    expected = inputs.copy()
    expected[:, percept], expected[:, reward] = plain.bits[:, percept], wins
    require_basis_states(plain, expected, sequences)
    _require_percepts(plain.bits[:, percept], [seen[node] for seen, node in zip(epoch.percepts, nodes, strict=True)])
    # The kickback needs the same percepts and the same phase from either value of the reward qubit.
    inputs[:, reward], expected[:, reward] = True, ~wins
    flipped = follow(block, inputs)
    require_basis_states(flipped, expected, sequences)
    if (wrong := abs(np.exp(1j * (flipped.logs.imag - plain.logs.imag)) - 1) > TOLERANCE).any():
        raise Fault(f"the phase of {spelled(sequences[wrong.argmax()])} depends on the reward qubit")
    return f"percepts and reward of {_covered(epoch, sequences, wins)}"


def _require_percepts(written: Bits, percepts: list[Ints]) -> None:
    """Each qubit follows from the percept of some step, and each step's percept from the qubits that it decides."""
    explained = np.zeros(written.shape[1], bool)
    for step, seen in enumerate(percepts):
        _, firsts, kinds = np.unique(seen, return_index=True, return_inverse=True)
        decided = (written == written[firsts[kinds]]).all(0)
        if len({code.tobytes() for code in written[firsts][:, decided]}) < len(firsts):
            raise Fault(f"no qubits of the percept register spell the percept after step {step}")
        explained |= decided
    if not explained.all():
        raise Fault(f"percept qubit {explained.argmin()} holds something other than one step's percept")


def require_basis_states(outcomes: Outcomes, expected: Bits, labels: Ints) -> None:
    if (wrong := outcomes.bits != expected).any():
        row, qubit = np.argwhere(wrong)[0]
        raise Fault(f"{spelled(labels[row])} leaves qubit {qubit} at {int(outcomes.bits[row, qubit])}")
    if (leaks := outcomes.leaks()).max() > TOLERANCE:
        raise Fault(f"{spelled(labels[leaks.argmax()])} puts an amplitude of {leaks.max():.2g} on other basis states")


def require_phases(found: Floats, expected: Floats, labels: Ints) -> None:
    """Up to a global phase."""
    errors = np.angle(np.exp(1j * (found - expected - found[0] + expected[0])))
    if abs(errors[worst := abs(errors).argmax()]) > TOLERANCE:
        raise Fault(f"the phase of {spelled(labels[worst])} against {spelled(labels[0])} is off by {errors[worst]:.2g}")
