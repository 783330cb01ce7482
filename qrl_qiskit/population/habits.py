"""Agents whose future is known, so that it need not be played.

Once every action of a rewarded epoch has probability 1 to rounding, a learner that only reinforces repeats that epoch
for ever, classically. Where `epochs` is the only stop rule, the rest of its run is a multiplication.
"""

import numpy as np

from qrl_qiskit.automaton import Ints
from qrl_qiskit.kernels import kernel
from qrl_qiskit.population.ledger import Ledger
from qrl_qiskit.population.play import Played
from qrl_qiskit.rounds import Requests


class Habits:
    def __init__(self, agents: int) -> None:
        self._steps = np.zeros(agents, np.int64)  # of the epoch that an agent repeats; 0 while it has none

    def without(self, agents: Ints, requests: Requests, played: Played) -> Ints:
        """The agents that have still not fallen into a habit."""
        return agents[self._steps[agents] == 0] if _note(requests, played, self._steps) else agents

    def play_out(self, ledger: Ledger, epochs: int) -> Ints:
        """Charges and credits the repeats up to `epochs`, and returns the agents that made them."""
        agents = np.flatnonzero(self._steps)
        repeats = epochs - ledger.epochs[agents]
        ledger.epochs[agents] += repeats
        ledger.rewards[agents] += repeats
        ledger.steps[agents] += repeats * self._steps[agents]
        return agents


@kernel
def _note(requests: Requests, played: Played, steps: Ints) -> bool:
    last, found = played.last, False
    for i, agent in enumerate(last.agents):
        step, end = last.first[i], last.first[i] + last.size[i]
        if last.reward[i] > 0 and requests.stop[i] == requests.first[i] + 1:  # one round, so its cost is known
            while step < end and last.chances[step] == 1:
                step += 1
            if step == end:
                steps[agent], found = played.steps[i], True
    return found
