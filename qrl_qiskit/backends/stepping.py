"""What the simulators share: a policy's ideal state goes through each compiled iteration once."""

from __future__ import annotations

import hashlib
import itertools
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from cachetools import LRUCache
from qiskit import QuantumCircuit

from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.backends.circuit import CircuitBackend, Shots
from qrl_qiskit.compiler.program import Compiler, Program
from qrl_qiskit.devices.noise import Noise
from qrl_qiskit.rounds import Round, RoundForm
from qrl_qiskit.streams import Seeds

State = TypeVar("State")

CACHE_BYTES = 128 * 2**20  # for states, and as much again for distributions
BLOCKS = 256
READOUT = 1  # tells a shot's readout errors from its other random numbers


class Outcomes(NamedTuple):
    """Values of the action register in rising order, so that a draw does not depend on how a state is stored."""

    values: Ints
    cumulative: Floats

    @staticmethod
    def of(values: Ints, probabilities: Floats) -> Outcomes:
        order = np.argsort(values)
        return Outcomes(values[order], np.cumsum(probabilities[order]))

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.cumulative.nbytes

    def draw(self, uniforms: Any) -> Any:
        """The value for a number, or for each number, in [0, 1)."""
        return self.values[np.searchsorted(self.cumulative[:-1], uniforms * self.cumulative[-1], side="right")]


class Chain(NamedTuple):
    """A program's blocks in order. `keys[n]` names the state after the first n, in whichever round they occur."""

    program: Program
    blocks: list[QuantumCircuit]
    keys: list[bytes]

    def held(self, index: int) -> tuple[int, ...]:
        """The qubits that enter this block with data."""
        return self.program.measured if index else ()


class ByIdentity:
    """Keeps what was made of the blocks that were used last. A block that repeats is the same object."""

    def __init__(self) -> None:
        self._entries: LRUCache = LRUCache(BLOCKS)

    def get(self, block: QuantumCircuit, make: Callable[[QuantumCircuit], Any]) -> Any:
        if id(block) not in self._entries:
            self._entries[id(block)] = block, make(block)  # holding the block keeps its id from being reused
        return self._entries[id(block)][1]


def misread(chances: Floats, seeds: Seeds) -> Ints:
    """For each shot, the bits of the action register that its readout flips."""
    draws = np.array([np.random.default_rng([seed, READOUT]).random(len(chances)) for seed in seeds.tolist()])
    return (draws < chances) @ (1 << np.arange(len(chances)))


def _sized_cache() -> LRUCache:
    """Keeps CACHE_BYTES of what was used last, or the last value alone if that is larger."""
    return LRUCache(CACHE_BYTES, lambda value: min(value.nbytes + 1000, CACHE_BYTES))


class SteppingBackend(CircuitBackend, Generic[State]):
    """Without noise, a shot is a draw from its round's distribution that depends on its own seed alone."""

    def __init__(self, compiler: Compiler, form: RoundForm, noise: Noise | None = None) -> None:
        super().__init__(compiler, form, noise)
        self._states, self._outcomes = _sized_cache(), _sized_cache()
        self._names, self._serials = ByIdentity(), itertools.count()

    @abstractmethod
    def check_fits(self, round_: Round) -> None:
        """Raises TooLarge if this round cannot be simulated in the memory that is free."""

    @abstractmethod
    def _advance(self, state: State | None, chain: Chain, start: int, stop: int) -> State:
        """Runs these blocks of the chain without noise. None is |0⟩."""

    @abstractmethod
    def _measured(self, state: State, qubits: Ints) -> Outcomes: ...

    def _values(self, round_: Round, seeds: Seeds) -> Ints:
        """One measured value of the action register per seed."""
        return self.ideal_outcomes(round_).draw((seeds >> np.uint64(11)) * 2.0**-53)

    def measure(self, shots: Shots) -> dict[Round, Ints]:
        rows = {}
        for round_ in sorted(shots, key=lambda round_: (round_.policy.key, -round_.k)):  # a long round serves the rest
            seeds, bits = shots[round_], round_.policy.bits
            values = self._values(round_, seeds) if len(seeds) else np.zeros(0, np.int64)
            rows[round_] = values[:, None] >> bits * np.arange(round_.policy.length) & 2**bits - 1
        return {round_: rows[round_] for round_ in shots}

    def ideal_outcomes(self, round_: Round) -> Outcomes:
        """The round's distribution without noise. Those of the shorter rounds on the way are kept too."""
        if round_.key in self._outcomes:
            return self._outcomes[round_.key]
        chain = self._chain(round_)
        measured = np.array(chain.program.measured)
        # Phases and oracle lengths that depend on k leave a shorter round no part of a longer one.
        nested = not (round_.form.short_length or round_.form.fixed_point_success)
        for k in range((self._kept(chain, len(chain.blocks)) + 1) // 2 or 1, round_.k):
            state = self._state_after(chain, 2 * k + 1)
            if nested:
                self._outcomes[Round(round_.policy, k, round_.form).key] = self._measured(state, measured)
        self._outcomes[round_.key] = outcomes = self._measured(self._state_after(chain, len(chain.blocks)), measured)
        return outcomes

    def _chain(self, round_: Round) -> Chain:
        self.check_fits(round_)
        program, digest = self.compiler.program(round_), hashlib.blake2b(digest_size=16)
        chain = Chain(program, [program.prepare, *itertools.chain(*program.steps)], [b""])
        for block in chain.blocks:
            digest.update(self._names.get(block, lambda _: next(self._serials)).to_bytes(8))
            chain.keys.append(digest.digest())
        return chain

    def _kept(self, chain: Chain, count: int) -> int:
        """The most blocks, up to `count`, after which the state is still kept."""
        return next((n for n in range(count, 0, -1) if chain.keys[n] in self._states), 0)

    def _state_after(self, chain: Chain, count: int) -> State:
        """The ideal state after `count` blocks, at least one."""
        kept = self._kept(chain, count)
        if kept < count:
            self._states[chain.keys[count]] = self._advance(self._states.get(chain.keys[kept]), chain, kept, count)
        return self._states[chain.keys[count]]
