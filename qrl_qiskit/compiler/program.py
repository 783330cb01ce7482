"""A compiled round, kept as blocks so that its size in memory does not grow with k."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import Qubit

from qrl_qiskit.rounds import Round

OracleForm = Literal["epochs", "compact"]


class Step(NamedTuple):
    """One Grover iteration."""

    oracle: QuantumCircuit
    reflection: QuantumCircuit


@dataclass(frozen=True)
class Program:
    """Blocks of standard one- and two-qubit gates, all on the same qubits. They are shared: never change one.

    A block that repeats, within a round or between rounds, is the same object. Bit i of `actions` is read from qubit
    `measured[i]`, and every other qubit ends in |0⟩.
    """

    prepare: QuantumCircuit
    steps: tuple[Step, ...]
    measured: tuple[int, ...]

    def busy_qubits(self) -> list[Qubit]:
        """Those that the round uses, out of all those of a device."""
        blocks = {id(block): block for block in (self.prepare, *(block for step in self.steps for block in step))}
        busy = {qubit for block in blocks.values() for item in block.data for qubit in item.qubits}
        return [qubit for index, qubit in enumerate(self.prepare.qubits) if qubit in busy or index in self.measured]

    def circuit(self) -> QuantumCircuit:
        """The whole round, with each oracle call fenced."""
        circuit = self.prepare.copy()
        fenced = self.busy_qubits()
        for oracle, reflection in self.steps:
            circuit.barrier(fenced)
            circuit.compose(oracle, inplace=True)
            circuit.barrier(fenced)
            circuit.compose(reflection, inplace=True)
        actions = ClassicalRegister(len(self.measured), "actions")
        circuit.add_register(actions)
        circuit.measure(self.measured, actions)
        return circuit


class Compiler(Protocol):
    """Compiles the rounds of one environment, all-to-all or for a device."""

    def program(self, round_: Round) -> Program: ...
