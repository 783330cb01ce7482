"""The compiled circuits on Qiskit Aer."""

from functools import partial
from typing import Any

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import Instruction
from qiskit.circuit.library import UnitaryGate
from qiskit_aer import AerError, AerSimulator

from qrl_qiskit.automaton import Ints
from qrl_qiskit.backends.sparse import USE_EXACT, sparse_bytes
from qrl_qiskit.backends.stepping import ByIdentity, Chain, Outcomes, SteppingBackend, misread
from qrl_qiskit.compiler.program import Compiler
from qrl_qiskit.devices.noise import Noise
from qrl_qiskit.errors import InputError, QrlError
from qrl_qiskit.memory import fits, require
from qrl_qiskit.rounds import Round, RoundForm
from qrl_qiskit.simulation.fusion import fuse
from qrl_qiskit.simulation.gates import NEGLIGIBLE, Complexes, read_gates
from qrl_qiskit.streams import Seeds

DEFAULTS = {"method": "statevector", "fusion_enable": False}  # Aer's own fusion has given wrong states (aer #2245)
RESERVED = ("memory", "noise_model", "seed_simulator", "shots")
METHODS = ("statevector", "density_matrix", "matrix_product_state", "tensor_network")
COPIES = 7  # of a state vector at the measured peak: those that are kept, and those on the way into Aer and out again
MOST_BITS = 63  # in a measured value
RUN_WIDTH = 4  # qubits in a merged gate: wider ones cost Aer more than they save
SAMPLED_SHOTS = 1024


class AerBackend(SteppingBackend[Complexes]):
    """Steps Aer's state vector through the blocks. With noise, or another method, each round is a job with shots."""

    name = "aer"

    def __init__(self, compiler: Compiler, form: RoundForm, noise: Noise | None, options: dict[str, Any]) -> None:
        super().__init__(compiler, form, noise)
        self._simulator, self._merged = _simulator(DEFAULTS | options), ByIdentity()
        self._method = self._simulator.options.method
        self._steps = not noise and self._method == "statevector"

    def check_fits(self, round_: Round) -> None:
        program = self.compiler.program(round_)
        qubits = program.prepare.num_qubits if self._steps else len(program.busy_qubits())
        entries = {"statevector": COPIES * 2**qubits, "density_matrix": 4**qubits}.get(self._method, 0)
        if not fits(16 * entries):
            fix = 'Use [backend] kind = "sparse"' if fits(sparse_bytes(round_)) else USE_EXACT
            if any(register.name == "percept" for register in program.prepare.qregs):
                fix += '; [compiler] oracle = "compact" also needs fewer qubits'
            require(16 * entries, f"Aer's {self._method} method on {qubits} qubits", fix)
        if len(program.measured) > MOST_BITS:
            raise InputError(f"the actions take {len(program.measured)} bits, more than {MOST_BITS}. {USE_EXACT}")

    def _values(self, round_: Round, seeds: Seeds) -> Ints:
        if self._steps:
            return super()._values(round_, seeds)
        chain = self._chain(round_)
        circuit, measured = chain.program.prepare.copy_empty_like(), chain.program.measured
        self._append_blocks(circuit, chain, 0, len(chain.blocks))
        circuit.add_register(ClassicalRegister(len(measured)))
        circuit.measure(measured, circuit.clbits)
        # Where Aer samples one final state, the order of its shots depends on their number, so that is fixed.
        shots = len(seeds) if self.noise and self._method != "density_matrix" else SAMPLED_SHOTS
        # A noisy shot i takes the job's seed plus i, so the job's seed must be random (aer #1916).
        jobs = (self._run(circuit, shots=shots, seed_simulator=int(seed) >> 2, memory=True) for seed in seeds[::shots])
        values = np.array([int(value, 16) for data in jobs for value in data["memory"]])[: len(seeds)]
        return values ^ misread(self.noise.readout(measured), seeds) if self.noise else values

    def _append_blocks(self, circuit: QuantumCircuit, chain: Chain, start: int, stop: int) -> None:
        for index in range(start, stop):
            merged = self._merged.get(chain.blocks[index], partial(_merged, self.noise, chain.held(index)))
            circuit.compose(merged, inplace=True, copy=False)

    def _advance(self, state: Complexes | None, chain: Chain, start: int, stop: int) -> Complexes:
        circuit = chain.program.prepare.copy_empty_like()
        if state is not None:
            circuit.set_statevector(state)
        self._append_blocks(circuit, chain, start, stop)
        circuit.save_statevector()
        after = self._run(circuit, shots=1)["statevector"].data
        return after / np.linalg.norm(after)  # in single precision the norm drifts, and Aer refuses such a state

    def _measured(self, state: Complexes, qubits: Ints) -> Outcomes:
        probabilities = state.real**2 + state.imag**2
        present = np.flatnonzero(probabilities > NEGLIGIBLE)
        values = sum((present >> qubit & 1) << bit for bit, qubit in enumerate(qubits.tolist()))
        return Outcomes.of(np.asarray(values), probabilities[present])

    def _run(self, circuit: QuantumCircuit, **options: Any) -> dict[str, Any]:
        result = self._simulator.run(circuit, **options).result()
        if not result.success:
            raise QrlError(f"Aer failed: {result.status}")
        return result.data()


def _simulator(options: dict[str, Any]) -> AerSimulator:
    if taken := [name for name in RESERVED if name in options]:
        raise InputError(
            f"backend.options cannot set {', '.join(taken)}: the run decides shots, seeds and noise itself"
        )
    if options["method"] not in METHODS:
        raise InputError(
            f"backend.options.method = {options['method']!r} is not allowed: use one of {', '.join(METHODS)}"
        )
    if "device" in options and options["device"] not in (found := AerSimulator().available_devices()):
        raise InputError(
            f"backend.options.device = {options['device']!r} is not available: Aer finds only {', '.join(found)}. "
            'For "GPU", install qiskit-aer-gpu in place of qiskit-aer, on a machine with an NVIDIA GPU'
        )
    try:
        simulator = AerSimulator(**options)
        probe = QuantumCircuit(1)
        probe.measure_all()
        simulator.run(probe, shots=1).result()  # Aer checks the values only when it runs
    except (AerError, AttributeError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"Aer refuses backend.options: {error}") from None
    return simulator


def _merged(noise: Noise | None, held: tuple[int, ...], block: QuantumCircuit) -> QuantumCircuit:
    """The same block, noise included, in fewer instructions: Aer spends time on each, both to read it and to run it."""
    circuit = block.copy_empty_like()
    if noise:
        for qubits, operators in noise.gates(block, held).kraus():
            circuit.append(Instruction("kraus", len(qubits), 0, operators), qubits, copy=False)
    else:
        for run in fuse(read_gates(block), RUN_WIDTH):
            circuit.append(UnitaryGate(run.matrix, check_input=False), run.qubits.tolist(), copy=False)
    return circuit
