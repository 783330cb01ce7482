import math

import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import CZGate, Measure, XGate
from qiskit.providers import QubitProperties
from qiskit.transpiler import InstructionProperties, Target
from strategies import distribution, winners
from test_noise import device
from test_simulator_backends import PLAIN, seeds, uniform

from qrl_qiskit.backends.auto import simulator
from qrl_qiskit.compiler.logical import LogicalCompiler
from qrl_qiskit.compiler.program import Program, Step
from qrl_qiskit.compiler.routed import DeviceCompiler
from qrl_qiskit.devices.fidelity import WAIT_WEIGHT, block_fidelity, duration, predicted_fidelity
from qrl_qiskit.environments.grid import grid
from qrl_qiskit.environments.tree import tree
from qrl_qiskit.errors import InputError
from qrl_qiskit.rounds import Round
from qrl_qiskit.theory import amplified


def three_qubits(calibrated=True):
    def reports(seconds, error):
        return InstructionProperties(seconds, error) if calibrated else None

    target = Target(num_qubits=3, qubit_properties=[QubitProperties(1e-4, 5e-4)] * 3 if calibrated else None)
    target.add_instruction(XGate(), {(qubit,): reports(1e-7, 0.002) for qubit in range(3)})
    target.add_instruction(CZGate(), {(0, 1): reports(1e-6, 0.04), (1, 2): reports(1e-6, 1.0)})
    target.add_instruction(Measure(), {(qubit,): reports(2e-6, 0.1) for qubit in range(3)})
    return target


def block(*pairs):
    circuit = QuantumCircuit(3)
    circuit.x(0)
    for pair in pairs:
        circuit.cz(*pair)
    return circuit


def test_gates_count_by_their_chance_of_a_pauli_error():
    assert block_fidelity(block((0, 1), (0, 1)), three_qubits()) == pytest.approx(0.997 * 0.95**2)
    assert duration(block((0, 1), (0, 1)), three_qubits()) == pytest.approx(2.1e-6)


def test_only_a_qubit_with_data_suffers_from_waiting():
    waiting, empty = (block_fidelity(block((0, 1)), three_qubits(), held) for held in ([2], []))
    t1, t2 = 1e-4, 2e-4  # the reported T2 is more than physics allows
    assert waiting / empty == pytest.approx(math.exp(-WAIT_WEIGHT * 1.1e-6 * (1 / (4 * t1) + 1 / (2 * t2))))


def test_a_dead_coupler_leaves_nothing():
    assert block_fidelity(block((1, 2)), three_qubits()) < 1e-5


def test_readout_counts_once_and_a_device_without_calibration_is_perfect():
    program = Program(block(), (Step(block((0, 1)), block((0, 1))),) * 3, (0, 1))
    base, per_iteration = predicted_fidelity(program, three_qubits())
    assert base == pytest.approx(0.81) and 0.89 < per_iteration < 0.95
    assert predicted_fidelity(program, three_qubits(calibrated=False)) == (1, 1)


def test_a_gate_that_the_device_lacks_is_refused():
    with pytest.raises(InputError, match=r"no 'cz' on qubits \(0, 2\)"):
        block_fidelity(block((0, 2)), three_qubits())


@pytest.mark.parametrize(
    ("environment", "form", "name", "k"),
    [
        (tree(7, 2, "0110100"), "compact", "fake_fez", 3),
        (grid("SF FG", 3), "epochs", "fake_boston", 1),
        (tree(7, 2, "0110100"), "compact", None, 3),
    ],
)
def test_the_model_predicts_the_noisy_simulation_within_a_fifth(environment, form, name, k):
    epoch, target = environment.unroll(), name and device(name).target
    round_ = Round(uniform(epoch.actions, epoch.length), k, PLAIN)
    compiler = DeviceCompiler(epoch, form, target) if target else LogicalCompiler(epoch, form)
    backend = simulator("sparse", compiler, round_, target=target, error_rate=0 if target else 0.005)
    success = epoch.weights_along(backend.measure({round_: seeds(1500)})[round_]).any(1).mean()
    q, (base, per_iteration) = distribution(round_.policy) @ winners(epoch), backend.fidelity(round_.policy)
    unharmed = base * per_iteration**k
    assert amplified(q, k) > 1.25 * success  # the noise is too strong to ignore
    assert unharmed * amplified(q, k) + (1 - unharmed) * q == pytest.approx(success, rel=0.2)
