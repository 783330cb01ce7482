"""Compiles rounds for qubits that can all reach each other."""

import math
from functools import cache, lru_cache
from typing import Literal

from qiskit import QuantumCircuit, QuantumRegister

from qrl_qiskit import limits
from qrl_qiskit.automaton import Automaton, EpochAutomaton
from qrl_qiskit.compiler.logic import append_gates
from qrl_qiskit.compiler.oracle import Oracles
from qrl_qiskit.compiler.policy import prepare_policy
from qrl_qiskit.compiler.program import OracleForm, Program, Step
from qrl_qiskit.compiler.reflection import work_needed, zero_phase
from qrl_qiskit.errors import InputError
from qrl_qiskit.rounds import Iteration, Round

Part = Literal["prepare", "environment", "oracle", "reflection"]
Sizes = tuple[int, int, int, int]

REGISTERS = ("action", "percept", "reward", "work")
CACHED_BLOCKS = 512


def check_round(round_: Round, epoch: EpochAutomaton) -> None:
    """Refuses a round that cannot be compiled for this environment."""
    policy = round_.policy
    if round_.k < 0:
        raise InputError(f"k = {round_.k} is not allowed: use 0 or more iterations")
    limits.check("k in one circuit", round_.k, limits.COMPILED_K)
    if policy.actions != epoch.actions or not round_.form.short_length <= policy.length <= epoch.length:
        raise InputError(
            f"the policy plans {policy.length} steps of {policy.actions} actions, and the environment needs "
            f"{max(1, round_.form.short_length)} to {epoch.length} steps of {epoch.actions} actions"
        )


def last_iteration(round_: Round) -> Iteration:
    """The iteration that stands for a round when only one is shown."""
    return (round_.iterations() or [Iteration(round_.policy.length)])[-1]


class LogicalCompiler:
    """The agent's blocks borrow the first qubits after `action`, which the oracle leaves clean, as their work."""

    def __init__(self, epoch: EpochAutomaton, form: OracleForm) -> None:
        self.epoch, self.form = epoch, form
        self.oracles = cache(self._oracles)
        self._oracle = lru_cache(CACHED_BLOCKS)(self._oracle_alone)
        self._preparation = lru_cache(CACHED_BLOCKS)(prepare_policy)
        self._zero_phase = lru_cache(CACHED_BLOCKS)(_zero_phase)
        self._prepare_block = lru_cache(CACHED_BLOCKS)(self._widened_preparation)
        self._oracle_block = lru_cache(CACHED_BLOCKS)(self._widened_oracle)
        self._reflection_block = lru_cache(CACHED_BLOCKS)(self._reflection)

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.epoch, self.form)

    def program(self, round_: Round) -> Program:
        check_round(round_, self.epoch)
        policy, iterations = round_.policy, round_.iterations()
        sizes = self._sizes(policy, {*iterations} or {last_iteration(round_)})
        steps = {
            iteration: Step(
                self._oracle_block(iteration.length, iteration.oracle_phase, sizes),
                self._reflection_block(policy, iteration.reflection_phase, sizes),
            )
            for iteration in dict.fromkeys(iterations)
        }
        return Program(
            self._prepare_block(policy, sizes), tuple(map(steps.__getitem__, iterations)), (*range(sizes[0]),)
        )

    def part(self, name: Part, round_: Round) -> QuantumCircuit:
        """One block of the round's last iteration, with only the registers that it needs. The caller may change it."""
        check_round(round_, self.epoch)
        policy, iteration = round_.policy, last_iteration(round_)
        if name == "prepare":
            return self._preparation(policy).copy(name)
        if name == "environment":
            return self.oracles(policy.length).environment().copy(name)
        if name == "oracle":
            return self._oracle(iteration.length, iteration.oracle_phase).copy(name)
        if name == "reflection":
            sizes = (policy.length * policy.bits, 0, 0, self._agent_work(policy))
            return self._reflection(policy, iteration.reflection_phase, sizes)
        raise InputError(f"there is no part {name!r}: use prepare, environment, oracle or reflection")

    def _oracles(self, length: int) -> Oracles:
        return Oracles(self.epoch.truncated(length), self.form)

    def _oracle_alone(self, length: int, phase: float) -> QuantumCircuit:
        return self.oracles(length).oracle(phase)

    def _agent_work(self, policy: Automaton) -> int:
        action = policy.length * policy.bits
        return max(self._preparation(policy).num_qubits - action, work_needed(action))

    def _sizes(self, policy: Automaton, iterations: set[Iteration]) -> Sizes:
        """The sizes of the registers that hold all of a round's blocks."""
        registers = [r for length, phase, _ in iterations for r in self._oracle(length, phase).qregs]
        percept, reward, work = (max((r.size for r in registers if r.name == n), default=0) for n in REGISTERS[1:])
        return policy.length * policy.bits, percept, reward, max(work, self._agent_work(policy) - percept - reward)

    def _widened_preparation(self, policy: Automaton, sizes: Sizes) -> QuantumCircuit:
        return _empty("prepare", sizes).compose(self._preparation(policy), copy=False)

    def _widened_oracle(self, length: int, phase: float, sizes: Sizes) -> QuantumCircuit:
        oracle = self._oracle(length, phase)
        qubits = [sum(sizes[: REGISTERS.index(r.name)]) + i for r in oracle.qregs for i in range(r.size)]
        return _empty("oracle", sizes).compose(oracle, qubits, copy=False)

    def _reflection(self, policy: Automaton, phase: float, sizes: Sizes) -> QuantumCircuit:
        """1 + (exp(i·phase) − 1)|ψ⟩⟨ψ| on the whole action register."""
        prepare, circuit = self._preparation(policy), _empty("reflection", sizes)
        for block in (prepare.inverse(), self._zero_phase(sizes[0], phase), prepare):
            circuit.compose(block, inplace=True, copy=False)
        return circuit


def _zero_phase(qubits: int, phase: float = math.pi) -> QuantumCircuit:
    return append_gates(QuantumCircuit(qubits + work_needed(qubits)), zero_phase(qubits, phase))


def _empty(name: str, sizes: Sizes) -> QuantumCircuit:
    registers = (QuantumRegister(size, register) for register, size in zip(REGISTERS, sizes, strict=True) if size)
    return QuantumCircuit(*registers, name=name)
