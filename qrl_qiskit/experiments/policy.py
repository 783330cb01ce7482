"""One agent's policy, with the experiment that it belongs to."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.agents.maps import planned_policy
from qrl_qiskit.automaton import Automaton, Floats
from qrl_qiskit.config import Config

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Policy:
    """Its map, by node and action. Node 0 is the start, and a successor of −1 is off the map."""

    config: Config
    successors: NDArray[np.integer]
    probabilities: Floats
    percepts: NDArray[np.integer]  # of each node, or −1 where nodes are action prefixes

    @cached_property
    def automaton(self) -> Automaton:
        """Π over whole epochs, as the compiler takes it."""
        return planned_policy(self.successors, self.probabilities, self.config.environment.length)

    def __repr__(self) -> str:
        return "<Policy over {1} actions, with {0} nodes on its map>".format(*self.successors.shape)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the policy in its environment, which this builds from the config."""
        return self.config.environment.build().plot(ax, self)

    def _repr_png_(self) -> bytes:
        from qrl_qiskit.plots.figures import png

        return png(self.plot)
