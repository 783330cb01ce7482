"""The baseline: a round built from Qiskit's library, by someone who knows its options and tries them all."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, generate_preset_pass_manager
from qiskit.circuit.library import DiagonalGate, RYGate, UCRYGate
from qiskit.providers import BackendV2

from qrl_qiskit.automaton import Automaton, EpochAutomaton, Floats
from qrl_qiskit.compiler.program import OracleForm
from qrl_qiskit.compiler.verification.sequences import every_sequence
from qrl_qiskit.compiler.verification.states import policy_state

SPARE = 2  # clean qubits, with which the transpiler's multi-controlled gates cost 6 CX a control
DENSE = 12  # qubits up to which a gate with 2^n angles compiles in seconds
SEEDS, SEEDS_UP_TO = 5, 3_000  # routings that are tried, up to this many two-qubit gates


def _angles(probabilities: Floats, bit: int) -> Floats:
    """The Ry angle of one bit, for each value of the bits below it."""
    zero, one = np.sqrt(probabilities.reshape(-1, 2, 2**bit).sum(0))
    return 2 * np.arctan2(one, zero)


def multiplexed_preparation(policy: Automaton) -> QuantumCircuit:
    """What `StatePreparation` does for real amplitudes. That class refuses some trained policies as not unitary."""
    circuit, probabilities = QuantumCircuit(policy.bits * policy.length), policy_state(policy) ** 2
    for qubit in range(circuit.num_qubits):
        circuit.compose(UCRYGate(list(_angles(probabilities, qubit))).definition, [qubit, *range(qubit)], inplace=True)
    return circuit


def corrected_preparation(policy: Automaton) -> QuantumCircuit:
    """Each step's commonest choice for all prefixes, then a controlled Ry for each prefix that chooses otherwise."""
    circuit, nodes, codes = QuantumCircuit(policy.bits * policy.length), np.zeros(1, int), np.zeros(1, int)
    for t, (successors, weights) in enumerate(zip(policy.successors, policy.weights, strict=True)):
        first, padded = t * policy.bits, np.pad(weights, ((0, 0), (0, 2**policy.bits - policy.actions)))
        for bit in range(policy.bits):
            angles, target = np.array([_angles(row, bit) for row in padded]), first + bit
            usual = angles[np.bincount(nodes).argmax()]
            circuit.ry(usual[0], target)
            for low, angle in enumerate(usual):
                _turn(circuit, angle - usual[0], range(first, target), low, target)
                for node, code in zip(nodes.tolist(), codes.tolist(), strict=True):
                    _turn(circuit, angles[node, low] - angle, range(target), code | low << first, target)
        nodes, codes = successors[nodes].ravel(), (codes[:, None] | np.arange(policy.actions) << first).ravel()
    return circuit


def _turn(circuit: QuantumCircuit, angle: float, controls: Sequence[int], value: int, target: int) -> None:
    if abs(angle) > 1e-12:
        circuit.append(RYGate(angle).control(len(controls), ctrl_state=value, annotated=True), [*controls, target])


def _negate(circuit: QuantumCircuit, values: dict[int, int]) -> None:
    """Multiplies by −1 where these qubits have these values."""
    *controls, last = values
    around = QuantumCircuit(circuit.num_qubits)
    for qubit in (qubit for qubit, value in values.items() if not value):
        around.x(qubit)
    around.h(last)
    circuit.compose(around, inplace=True)
    if controls:
        circuit.mcx(controls, last)
    else:
        circuit.x(last)
    circuit.compose(around.inverse(), inplace=True)


def winning(epoch: EpochAutomaton) -> np.ndarray:
    """Whether each value of the register wins."""
    return epoch.weights_along(every_sequence(2**epoch.bits, epoch.length)).any(1)


def cube_oracle(epoch: EpochAutomaton) -> QuantumCircuit:
    """A multi-controlled Z for each group of winners. Qubits on which a group does not depend are left out."""
    circuit = QuantumCircuit(epoch.bits * epoch.length)
    cubes = {format(value, f"0{circuit.num_qubits}b")[::-1] for value in np.flatnonzero(winning(epoch))}
    for qubit in reversed(range(circuit.num_qubits)):
        for cube in sorted(cubes):
            zero, one, either = (cube[:qubit] + value + cube[qubit + 1 :] for value in "01-")
            if zero in cubes and one in cubes:
                cubes ^= {zero, one, either}
    for cube in sorted(cubes):
        if values := {qubit: int(value) for qubit, value in enumerate(cube) if value != "-"}:
            _negate(circuit, values)
    return circuit


def diagonal_oracle(epoch: EpochAutomaton) -> QuantumCircuit:
    return DiagonalGate(np.where(winning(epoch), -1.0, 1.0).tolist()).definition


def epochs_oracle(epoch: EpochAutomaton) -> QuantumCircuit:
    """Writes each step's node in binary with one multi-controlled X a transition, marks the wins, and undoes it.

    A step's commonest successor has the code 0, and so needs no gate.
    """
    actions = epoch.bits * epoch.length
    forward, before, codes = QuantumCircuit(actions), [], np.zeros(1, int)
    for t, successors in enumerate(epoch.successors):
        onward = np.argsort(np.argsort(-np.bincount(successors.ravel()), kind="stable"))
        after = list(range(forward.num_qubits, forward.num_qubits + (len(onward) - 1).bit_length()))
        forward.add_bits(QuantumRegister(len(after))[:])
        controls = [*range(t * epoch.bits, (t + 1) * epoch.bits), *before]
        for code in range(1, len(onward)):
            first, *others = (qubit for bit, qubit in enumerate(after) if code >> bit & 1)
            copies = QuantumCircuit(forward.num_qubits)
            for other in others:
                copies.cx(first, other)
            forward.compose(copies, inplace=True)
            for node, action in np.argwhere(onward[successors] == code):
                forward.mcx(controls, first, ctrl_state=int(action | codes[node] << epoch.bits))
            forward.compose(copies, inplace=True)
        before, codes = after, onward
    circuit = forward.copy()
    for code in codes[epoch.won[-1]] if before else ():
        _negate(circuit, {qubit: code >> bit & 1 for bit, qubit in enumerate(before)})
    return circuit.compose(forward.inverse())


def amplified(prepare: QuantumCircuit, oracle: QuantumCircuit, k: int, spare: int = SPARE) -> QuantumCircuit:
    """With no barriers, so the transpiler may also cancel gates across the oracle, which qrl-qiskit never does."""
    action, step = range(prepare.num_qubits), QuantumCircuit(oracle.num_qubits + spare)
    step.compose(oracle, range(oracle.num_qubits), inplace=True)
    step.compose(prepare.inverse(), action, inplace=True)
    _negate(step, dict.fromkeys(action, 0))
    step.compose(prepare, action, inplace=True)
    circuit = QuantumCircuit(*step.qregs, ClassicalRegister(len(action), "actions")).compose(prepare, action)
    for _ in range(k):
        circuit.compose(step, inplace=True)
    circuit.measure(action, action)
    return circuit


def constructions(policy: Automaton, epoch: EpochAutomaton, form: OracleForm) -> Iterator[QuantumCircuit]:
    """Each way to build a round with k = 1, at optimisation level 3 for qubits that all reach each other."""
    dense = policy.bits * policy.length <= DENSE
    prepares = [corrected_preparation, *[multiplexed_preparation] * (dense and max(map(len, policy.weights)) > 1)]
    oracles = [epochs_oracle] if form == "epochs" else [cube_oracle, *[diagonal_oracle] * dense]
    passes = generate_preset_pass_manager(3, basis_gates=["cz", "rz", "sx", "x"], seed_transpiler=0)
    for prepare, oracle in itertools.product(prepares, oracles):
        yield passes.run(amplified(prepare(policy), oracle(epoch), 1))


def fewest_gates(policy: Automaton, epoch: EpochAutomaton, form: OracleForm, device: BackendV2) -> tuple[int, int]:
    """Two-qubit gates all-to-all and on the device. Constructions within half as many again are all routed."""
    circuits = sorted(constructions(policy, epoch, form), key=QuantumCircuit.num_nonlocal_gates)
    fewest, routed = circuits[0].num_nonlocal_gates(), math.inf
    for circuit, seed in itertools.product(circuits, range(SEEDS if fewest <= SEEDS_UP_TO else 1)):
        if circuit.num_nonlocal_gates() <= 1.5 * fewest:
            passes = generate_preset_pass_manager(3, device, seed_transpiler=seed)
            routed = min(routed, passes.run(circuit).num_nonlocal_gates())
    return fewest, int(routed)
