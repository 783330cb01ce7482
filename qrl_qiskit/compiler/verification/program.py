"""Checks every block of a compiled round, and then the round as a whole."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qrl_qiskit.automaton import EpochAutomaton
from qrl_qiskit.compiler.program import Program
from qrl_qiskit.compiler.verification.agent import check_preparation, check_reflection
from qrl_qiskit.compiler.verification.checks import Check, Fault, attempt, feasible
from qrl_qiskit.compiler.verification.environment import check_oracle
from qrl_qiskit.compiler.verification.sequences import every_sequence
from qrl_qiskit.compiler.verification.states import policy_state, reflected, require_state
from qrl_qiskit.rounds import Round

MOST_GATES = 200_000  # in a round that is assembled


def check_program(program: Program, round_: Round, epoch: EpochAutomaton, target: Target | None = None) -> list[Check]:
    """With a `target`, every gate must also be one that the device has."""
    policy, measured, iterations = round_.policy, program.measured, round_.iterations()
    if (len(program.steps), len(set(measured))) != (round_.k, policy.length * policy.bits):
        found = f"it has {len(program.steps)} iterations and measures {len(set(measured))} qubits"
        return [Check("round", False, "exhaustive", f"{found}, not {round_.k} and {policy.length * policy.bits}")]
    steps = list(zip(program.steps, iterations, strict=True))
    oracles = {(id(step.oracle), it.length, it.oracle_phase): step.oracle for step, it in steps}
    reflections = {(id(step.reflection), it.reflection_phase): step.reflection for step, it in steps}
    checks = [check_preparation(program.prepare, measured, policy)]
    checks += _summary(
        check_oracle(oracle, measured, epoch.truncated(length), phase) for (_, length, phase), oracle in oracles.items()
    )
    checks += _summary(
        check_reflection(reflection, program.prepare, measured, policy, phase)
        for (_, phase), reflection in reflections.items()
    )
    checks.append(_check_round(program, round_, epoch, checks))
    if target is not None:
        blocks = [program.prepare, *oracles.values(), *reflections.values()]
        checks.append(attempt("gates", "exhaustive", partial(_native, blocks, target)))
    return checks


def _summary(checks: Iterable[Check]) -> list[Check]:
    """One line for all the blocks of a kind: the first that fails, or else the last one with the weakest method."""
    passed = []
    for check in checks:
        if not check.ok:
            return [check]
        passed.append(check)
    if len(passed) < 2:
        return passed
    shown = min(reversed(passed), key=lambda check: check.method == "exhaustive")
    return [shown._replace(detail=f"{len(passed)} different blocks; one of them: {shown.detail}")]


def _check_round(program: Program, round_: Round, epoch: EpochAutomaton, earlier: list[Check]) -> Check:
    if not all(check.ok for check in earlier):
        return Check("round", False, "step by step", "a block fails")
    blocks = [program.prepare, *(block for step in program.steps for block in step)]
    if sum(map(len, blocks)) <= MOST_GATES and feasible(2 ** len(program.measured), *blocks):
        return attempt("round", "exhaustive", partial(_whole_round, program.circuit(), round_, epoch))
    return Check("round", True, "step by step", f"k = {round_.k}, and each block holds as above")


def _whole_round(circuit: QuantumCircuit, round_: Round, epoch: EpochAutomaton) -> str:
    policy, gates, read = round_.policy, circuit.copy_empty_like(), {}
    for item in circuit.data:
        if item.name == "measure":
            read[circuit.find_bit(item.clbits[0]).index] = circuit.find_bit(item.qubits[0]).index
        else:
            gates.append(item)
    rewards = epoch.truncated(policy.length).weights_along(every_sequence(2**policy.bits, policy.length))
    psi = policy_state(policy)
    state = psi.astype(complex)
    for length, oracle_phase, reflection_phase in round_.iterations():
        state = reflected(state * np.exp(1j * oracle_phase * rewards[:, :length].any(1)), psi, reflection_phase)
    require_state(gates, [read[bit] for bit in sorted(read)], state)
    before, after = (np.sum(abs(amplitudes[rewards.any(1)]) ** 2) for amplitudes in (psi, state))
    return f"{len(psi):,} amplitudes; k = {round_.k} takes the chance of a win from {before:.4g} to {after:.4g}"


def _native(blocks: list[QuantumCircuit], target: Target) -> str:
    gates = [
        (item.name, tuple(block.find_bit(qubit).index for qubit in item.qubits))
        for block in blocks
        for item in block.data
        if item.name != "barrier"
    ]
    for name, qubits in dict.fromkeys(gates):
        if not target.instruction_supported(name, qubits):
            raise Fault(f"the device has no {name} on qubits {list(qubits)}")
    return f"{len(gates):,} gates, each one that the device has on its qubits"
