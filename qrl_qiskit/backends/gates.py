"""Puts a backend that runs circuits behind the driver's protocol."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from qrl_qiskit.agents.maps import Maps, planned_policy
from qrl_qiskit.automaton import Automaton
from qrl_qiskit.backends.circuit import CircuitBackend
from qrl_qiskit.backends.protocol import Sequences
from qrl_qiskit.rounds import Fidelity, Requests, Round, RoundForm


class GateBackend:
    """Groups the requests by round, so that agents with the same policy and k share one circuit."""

    def __init__(self, circuits: CircuitBackend, form: RoundForm) -> None:
        self.circuits, self._form = circuits, form
        self.lookahead: int | None = circuits.lookahead

    def sample(self, requests: Requests, maps: Maps, sequences: Sequences) -> None:
        agents, rows = requests.flat()
        amplified = requests.k[rows] > 0
        groups: dict[Round, list[int]] = defaultdict(list)
        for agent, r in zip(agents[amplified].tolist(), rows[amplified].tolist(), strict=True):
            groups[Round(_policy(maps, agent, int(requests.length[r])), int(requests.k[r]), self._form)].append(r)
        if groups:
            measured = self.circuits.measure({round_: requests.seed[group] for round_, group in groups.items()})
            for round_, group in groups.items():
                sequences[group, : round_.policy.length] = measured[round_]

    def fidelity(self, maps: Maps, agent: int, length: int) -> Fidelity:
        return self.circuits.fidelity(_policy(maps, agent, length))


def _policy(maps: Maps, agent: int, length: int) -> Automaton:
    edges = maps.of(agent)
    return _planned(edges["successor"].tobytes(), edges["probability"].tobytes(), edges.shape[1], length)


@lru_cache(maxsize=4096)
def _planned(successors: bytes, probabilities: bytes, actions: int, length: int) -> Automaton:
    shape = (-1, actions)
    return planned_policy(
        np.frombuffer(successors, np.int64).reshape(shape), np.frombuffer(probabilities).reshape(shape), length
    )
