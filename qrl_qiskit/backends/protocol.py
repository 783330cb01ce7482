"""What the driver needs of a backend."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.agents.maps import Maps
from qrl_qiskit.rounds import Fidelity, Requests

Sequences = NDArray[np.int16]  # [round, step]


class Backend(Protocol):
    lookahead: int | None  # amplified rounds of one agent to send together; None where they cost next to nothing

    def sample(self, requests: Requests, maps: Maps, sequences: Sequences) -> None:
        """Writes the measured actions of each round with k ≥ 1 into its row of `sequences`.

        It may skip the rounds that follow an agent's first win, since they are never played.
        """

    def fidelity(self, maps: Maps, agent: int, length: int) -> Fidelity:
        """What the agent may be told about the noise on its rounds."""
