"""Costs, files, diagrams and device snapshots."""

import numpy as np
import pytest
from matplotlib.image import imread
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.quantum_info import Statevector
from strategies import ideal_outcomes, random_policy

from qrl_qiskit.compiler.costs import block_costs, circuit_cost
from qrl_qiskit.compiler.export import diagram, write_circuit
from qrl_qiskit.compiler.logical import LogicalCompiler
from qrl_qiskit.devices.targets import load_fake
from qrl_qiskit.environments.grid import grid
from qrl_qiskit.errors import InputError, QrlError
from qrl_qiskit.rounds import Round, RoundForm

COMPILER = LogicalCompiler(grid("SF FG", 2).unroll(), "epochs")


def trained(k):
    return Round(random_policy(np.random.default_rng(1), 4, 2), k, RoundForm(2))


def test_costs_count_busy_qubits_and_wait_at_barriers():
    circuit = QuantumCircuit(6)
    circuit.cx(0, 1)
    circuit.cx(2, 3)
    circuit.cz(0, 1)
    circuit.h(4)
    assert circuit_cost("block", circuit) == ("block", 5, 3, 2)
    circuit.barrier()
    circuit.cx(2, 3)
    assert circuit_cost("block", circuit) == ("block", 5, 4, 3)


def test_the_blocks_add_up_to_the_round():
    prepare, oracle, reflection, full = (cost.two_qubit_gates for cost in block_costs(COMPILER.program(trained(3))))
    assert full == prepare + 3 * (oracle + reflection) > 0
    assert [cost.block for cost in block_costs(COMPILER.program(trained(0)))] == ["prepare", "full"]


@pytest.mark.parametrize("suffix", [".qpy", ".qasm"])
def test_a_written_round_loads_and_is_still_right(tmp_path, suffix):
    write_circuit(COMPILER.program(trained(1)).circuit(), path := tmp_path / "new" / f"round{suffix}")
    with path.open("rb") as file:
        loaded = qpy.load(file)[0] if suffix == ".qpy" else qasm3.loads(file.read().decode())
    assert [register.name for register in loaded.qregs + loaded.cregs][:3] == ["action", "percept", "reward"]
    outcomes = Statevector(loaded.remove_final_measurements(inplace=False)).probabilities(range(4))
    np.testing.assert_allclose(outcomes, ideal_outcomes(trained(1), COMPILER.epoch), atol=1e-9)


def test_the_diagram_names_its_blocks_and_does_not_grow_with_k(tmp_path):
    iteration = ["U_Env, kickback", "Uncompute epoch", "Reflection R"]
    boxes = diagram(COMPILER, trained(50))
    labels = [item.label for item in boxes.data if item.label]
    assert labels == ["Prepare |ψ⟩", *iteration, "Iterations 2 to 49", *iteration]
    write_circuit(boxes, tmp_path / "round.txt")
    assert all(label in (tmp_path / "round.txt").read_text("utf-8") for label in labels)
    write_circuit(diagram(COMPILER, trained(1)), tmp_path / "round.png")
    assert imread(tmp_path / "round.png").std() > 0.05


def test_what_cannot_be_written_is_refused_and_leaves_no_file(tmp_path):
    circuit = COMPILER.program(trained(50)).circuit()
    with pytest.raises(InputError, match=r"as \.json: use \.qpy"):
        write_circuit(circuit, tmp_path / "round.json")
    with pytest.raises(InputError, match="a picture can show 2,000"):
        write_circuit(circuit, tmp_path / "round.png")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(QrlError, match="cannot write"):
        write_circuit(circuit, tmp_path / "file" / "round.qpy")


@pytest.mark.parametrize("name", ["fake_bostn", "boston", "FakeBoston"])
def test_a_misspelt_device_gets_a_guess(name):
    with pytest.raises(InputError, match="Did you mean fake_boston"):
        load_fake(name)
