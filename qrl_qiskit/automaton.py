"""The layered automaton that both the policy and the environment are made of."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


def bits_for(actions: int) -> int:
    """Qubits per action."""
    return max(1, (actions - 1).bit_length())


@dataclass(frozen=True, eq=False)
class Automaton:
    """Reads one action per layer, starting from node 0, the only node of layer 0.

    In layer t, action a takes `node` to `successors[t][node, a]` of layer t + 1 and yields `weights[t][node, a]`.
    A policy's weights are probabilities. An environment's are rewards, at most one of them positive on any path.
    Every node is reachable. Automata with the same arrays are equal, so they serve as cache keys.
    """

    successors: tuple[Ints, ...]
    weights: tuple[Floats, ...]

    @property
    def length(self) -> int:
        return len(self.successors)

    @property
    def actions(self) -> int:
        return self.successors[0].shape[1]

    @property
    def bits(self) -> int:
        return bits_for(self.actions)

    @cached_property
    def key(self) -> str:
        """A digest that is the same in every process."""
        shape = np.array([self.actions, *map(len, self.successors)], np.int64)
        parts = (shape, np.concatenate(self.successors), np.concatenate(self.weights))
        return hashlib.blake2b(b"".join(part.tobytes() for part in parts), digest_size=16).hexdigest()

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Automaton) and self.key == other.key

    def weights_along(self, sequences: Ints) -> Floats:
        """The weight of each step of each row of actions. From a code that is no action onwards, it is 0."""
        node, valid = np.zeros(len(sequences), np.int64), np.ones(len(sequences), bool)
        weights = np.zeros((len(sequences), self.length))
        for t in range(self.length):
            valid &= sequences[:, t] < self.actions
            action = np.where(valid, sequences[:, t], 0)
            weights[:, t] = valid * self.weights[t][node, action]
            node = self.successors[t][node, action]
        return weights

    def merged(self) -> Automaton:
        """The smallest automaton with the same weights along every sequence."""
        successors, weights = [], []
        classes = np.zeros(self.successors[-1].max() + 1, np.int64)
        for onward, weight in zip(self.successors[::-1], self.weights[::-1], strict=True):
            onward = classes[onward]
            seen: dict[bytes, int] = {}
            rows = (a.tobytes() + b.tobytes() for a, b in zip(onward, weight, strict=True))
            classes = np.array([seen.setdefault(row, len(seen)) for row in rows], np.int64)
            kept = np.unique(classes, return_index=True)[1]
            successors.append(onward[kept])
            weights.append(weight[kept])
        return Automaton(tuple(successors[::-1]), tuple(weights[::-1]))


@dataclass(frozen=True, eq=False)
class EpochAutomaton(Automaton):
    """One epoch of an environment. A node is a state, and whether the epoch has been won.

    `percepts[t][node]` and `won[t][node]` describe layer t, from 0 to `length`. A node that has won keeps its percept
    and pays nothing more.
    """

    percepts: tuple[Ints, ...]
    won: tuple[NDArray[np.bool_], ...]

    @property
    def percepts_depend_on_actions(self) -> bool:
        return any(np.ptp(layer) for layer in self.percepts)

    def truncated(self, length: int) -> EpochAutomaton:
        """The same environment with a shorter epoch."""
        end = length + 1
        return EpochAutomaton(self.successors[:length], self.weights[:length], self.percepts[:end], self.won[:end])


def decode_actions(codes: NDArray[np.bool_], bits: int) -> Ints:
    """Rows of measured bits, column i being bit i of `actions`, as rows of action codes."""
    return codes.reshape(len(codes), -1, bits).astype(np.int64) @ (1 << np.arange(bits))
