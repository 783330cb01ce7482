import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Chi, Kraus, SuperOp
from qiskit.transpiler import PassManager
from qiskit.transpiler.passes import ALAPScheduleAnalysis, PadDelay
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_aer.noise.device import basic_device_gate_errors
from strategies import ideal_outcomes, random_policy
from test_simulator_backends import KINDS, PLAIN, Given, seeds, uniform

from qrl_qiskit.backends.auto import simulator
from qrl_qiskit.compiler.logical import LogicalCompiler
from qrl_qiskit.compiler.routed import DeviceCompiler
from qrl_qiskit.devices.fidelity import duration
from qrl_qiskit.devices.noise import DeviceNoise
from qrl_qiskit.devices.schedule import WAIT, schedule
from qrl_qiskit.devices.targets import load_fake
from qrl_qiskit.environments.tree import tree
from qrl_qiskit.rounds import Round

device = cache(load_fake)
SHOTS = 3000
SMALL = "fake_manila"  # five qubits on a line, so that Aer's model of the whole device is quick


def scheduled(circuit, target):
    return PassManager([ALAPScheduleAnalysis(target=target), PadDelay(target=target)]).run(circuit)


def native_circuit(rng, target, gates=25):
    circuit = QuantumCircuit(target.num_qubits)
    for name in rng.choice(["rz", "sx", "x", "cx"], gates):
        places = list(target[name])
        getattr(circuit, name)(*[rng.random() * 6] * (name == "rz"), *places[rng.integers(len(places))])
    return circuit


def frequencies(values, bits):
    return np.bincount(values, minlength=2**bits) / len(values)


def measured(backend, round_):
    bits = round_.policy.length
    return frequencies(backend.measure({round_: seeds(SHOTS)})[round_] @ 2 ** np.arange(bits), bits)


def aers_own(circuit, model):
    job = AerSimulator(method="density_matrix", noise_model=model).run(
        circuit, shots=10 * SHOTS, seed_simulator=1, memory=True
    )
    return frequencies([int(bits, 2) for bits in job.result().get_memory()], circuit.num_clbits)


def assert_same(observed, expected):
    assert (abs(observed - expected) < 4.2 * np.sqrt((expected * (1 - expected) + 1e-3) / SHOTS)).all()


@cache
def routed_tree():
    """A round, its compiler, and what Aer makes of it under its own model of the whole device."""
    target, round_ = device(SMALL).target, Round(random_policy(np.random.default_rng(2), 2, 3), 1, PLAIN)
    compiler = DeviceCompiler(tree(3, 0, "011").unroll(), "compact", target)
    circuit = scheduled(compiler.program(round_).circuit(), target)
    return round_, compiler, aers_own(circuit, NoiseModel.from_backend(device(SMALL)))


@given(st.integers(0, 2**32 - 1))
def test_waits_are_those_of_qiskits_schedule(seed):
    target = device(SMALL).target
    circuit = native_circuit(np.random.default_rng(seed), target)
    padded, slots = scheduled(circuit, target), schedule(circuit, target, range(5)).slots
    for index, qubit in enumerate(padded.qubits):
        theirs = [item.params[0] * target.dt if item.name == "delay" else 0 for item in padded if qubit in item.qubits]
        ours = [slot.seconds if slot.position == WAIT else 0 for slot in slots if index in slot.qubits]
        np.testing.assert_allclose(ours, theirs, atol=1e-12)
    assert duration(circuit, target) == pytest.approx(padded.estimate_duration(target))


def test_each_gate_has_aers_channel_and_its_twirl():
    target = device(SMALL).target
    errors = [entry for entry in basic_device_gate_errors(target=target) if entry[0] != "reset"]
    assert {len(qubits) for _, qubits, _ in errors} == {1, 2}
    for name, qubits, error in errors:
        circuit, gate = QuantumCircuit(5), target.operation_from_name(name)
        circuit.append(gate, qubits)
        noisy, channel = DeviceNoise(target).gates(circuit, ()), error.to_quantumchannel()
        ((on, operators),) = noisy.kraus()
        assert tuple(on) == qubits
        np.testing.assert_allclose(SuperOp(Kraus(operators)).data, SuperOp(gate).compose(channel).data, atol=1e-9)
        paulis = np.diag(Chi(channel).data).real / 2 ** len(qubits)
        np.testing.assert_allclose(noisy.twirled()[0], np.pad(paulis, (0, 16 - len(paulis))), atol=1e-9)


@pytest.mark.parametrize(("kind", "options"), [("sparse", {}), ("aer", {}), ("aer", {"method": "density_matrix"})])
def test_a_routed_round_agrees_with_aers_model_of_the_whole_device(kind, options):
    round_, compiler, expected = routed_tree()
    backend = simulator(kind, compiler, round_, target=compiler.target, aer_options=options)
    assert abs(expected - ideal_outcomes(round_, compiler.epoch)).sum() > 0.2
    assert_same(measured(backend, round_), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_an_error_rate_agrees_with_aers_depolarising_gates(kind):
    round_ = Round(random_policy(np.random.default_rng(2), 2, 3), 2, PLAIN)
    compiler, model = LogicalCompiler(tree(3, 0, "011").unroll(), "epochs"), NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.02 * 4 / 3, 2), ["cx", "cz"])
    expected = aers_own(compiler.program(round_).circuit(), model)
    assert abs(expected - ideal_outcomes(round_, compiler.epoch)).sum() > 0.2
    assert_same(measured(simulator(kind, compiler, round_, error_rate=0.02), round_), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_a_waiting_qubit_dephases_and_a_readout_flips(kind):
    """Qubit 2 waits in |+⟩ while two others are busy. Without a schedule it would come back unharmed."""
    target = device(SMALL).target
    prepare, wait, undo = (QuantumCircuit(5) for _ in range(3))
    prepare.sx(2)
    for _ in range(40):
        wait.cx(0, 1)
    undo.sx(2)
    compiler, round_ = Given(prepare, wait, (2,), undo), Round(uniform(2, 1), 1, PLAIN)
    coherence = math.exp(-40 * target["cx"][0, 1].duration / target.qubit_properties[2].t2)
    contrast = 1 - 2 * target["measure"][2,].error
    assert 0.5 < coherence < 0.8 and contrast < 0.85
    expected = np.array([1 - coherence * contrast, 1 + coherence * contrast]) / 2
    assert_same(measured(simulator(kind, compiler, round_, target=target), round_), expected)


def test_trajectories_run_where_aer_cannot_and_depend_on_their_own_seeds_alone():
    target, round_ = device("fake_boston").target, Round(uniform(2, 3), 1, PLAIN)
    prepare, chain = QuantumCircuit(156), QuantumCircuit(156)
    prepare.x(range(156))
    for pair in {tuple(sorted(pair)) for pair, gate in target["cz"].items() if gate.error < 0.01}:
        chain.cz(*pair)
    backend = simulator("auto", Given(prepare, chain, (0, 80, 155)), round_, target=target)
    shots = backend.measure({round_: seeds(100)})[round_]
    assert backend.name == "sparse" and 0.8 < shots.mean() < 1
    np.testing.assert_array_equal(backend.measure({round_: seeds(100)[::-1]})[round_], shots[::-1])
