"""When an agent has learned."""

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.agents.maps import Policies
from qrl_qiskit.automaton import Ints
from qrl_qiskit.evaluation import Evaluator
from qrl_qiskit.population.ledger import Ledger

ROUNDING = 1e-12  # a Q that equals the threshold on paper must meet it


class StopRule:
    """Whichever comes first. `epochs` counts as learning only where it is the sole rule."""

    def __init__(
        self,
        evaluator: Evaluator,
        epochs: int,
        win_probability: float | None,
        rewards: int | None,
        consecutive_rewards: int | None,
    ) -> None:
        self._evaluator, self.epochs = evaluator, epochs
        self._win_probability, self._rewards, self._consecutive_rewards = win_probability, rewards, consecutive_rewards
        self.epochs_alone = not (win_probability or rewards or consecutive_rewards)

    def met(self, agents: Ints, ledger: Ledger, policies: Policies) -> NDArray[np.bool_]:
        """Whether a rule other than `epochs` holds for each of the agents."""
        met = np.zeros(len(agents), np.bool_)
        if self._rewards:
            met |= ledger.rewards[agents] >= self._rewards
        if self._consecutive_rewards:
            met |= ledger.streak[agents] >= self._consecutive_rewards
        if self._win_probability:
            q = self._evaluator.win_probability(policies, agents, self._evaluator.length)
            met |= q >= self._win_probability * (1 - ROUNDING)
        return met
