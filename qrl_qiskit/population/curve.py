"""The learning curve: sums over agents of the reward per epoch, and of its square."""

import math

import numpy as np

from qrl_qiskit import limits
from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.kernels import kernel

SINGLE_EPOCHS = 10_000
_WIDER = SINGLE_EPOCHS * 1.01 ** np.arange(1, math.log(limits.EPOCHS / SINGLE_EPOCHS, 1.01) + 1)
EDGES = np.concatenate([np.arange(SINGLE_EPOCHS + 1), _WIDER.round().astype(np.int64)])
"""Bin i holds the epochs after EDGES[i], up to EDGES[i + 1]: one each at first, then 1% of those before."""


def bins_up_to(epoch: int) -> int:
    return int(np.searchsorted(EDGES, epoch))


class Curve:
    """An agent's rewards wait in its open bin, since the square must be that of the bin's mean."""

    def __init__(self, agents: int) -> None:
        self._moments = np.zeros((2, len(EDGES)))
        self._open_bin, self._pending = np.zeros(agents, np.int64), np.zeros(agents)

    def add(self, agents: Ints, epochs: Ints, rewards: Floats) -> None:
        """Each of `agents` won its entry of `rewards` in epoch `epochs[agent]`."""
        _add(self._moments, self._open_bin, self._pending, EDGES, agents, epochs, rewards)

    def close(self, epochs: Ints, expected_rewards: Floats) -> Floats:
        """The two sums by bin, each agent going on with its expected reward. The last column holds ever after."""
        last = np.searchsorted(EDGES, epochs + 1) - 1
        self.add(np.arange(len(epochs)), epochs + 1, expected_rewards * (EDGES[last + 1] - epochs))
        means, size = self._pending / np.diff(EDGES)[last], last.max() + 2
        moments = self._moments[:, :size].copy()
        for row, power in enumerate((1, 2)):
            moments[row] += (
                np.bincount(last, means**power, size) + np.bincount(last + 1, expected_rewards**power).cumsum()
            )
        return moments


@kernel
def _add(
    moments: Floats, open_bin: Ints, pending: Floats, edges: Ints, agents: Ints, epochs: Ints, rewards: Floats
) -> None:
    for i, agent in enumerate(agents):
        old = open_bin[agent]
        new = max(old, min(epochs[agent], SINGLE_EPOCHS) - 1)
        while edges[new + 1] < epochs[agent]:
            new += 1
        if new != old:
            mean = pending[agent] / (edges[old + 1] - edges[old])
            moments[0, old] += mean
            moments[1, old] += mean * mean
            open_bin[agent], pending[agent] = new, 0.0
        pending[agent] += rewards[i]
