"""One agent's policy, with the experiment that it belongs to."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.agents.maps import planned_policy
from qrl_qiskit.automaton import Automaton, Floats
from qrl_qiskit.config import Config


@dataclass(frozen=True, eq=False)
class Policy:
    """Its map, by node and action. Node 0 is the start, and a successor of −1 is off the map."""

    config: Config = field(repr=False)
    successors: NDArray[np.integer]
    probabilities: Floats
    percepts: NDArray[np.integer]  # of each node, or −1 where nodes are action prefixes

    @cached_property
    def automaton(self) -> Automaton:
        """Π over whole epochs, as the compiler takes it."""
        return planned_policy(self.successors, self.probabilities, self.config.environment.length)
