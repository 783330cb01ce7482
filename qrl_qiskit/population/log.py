"""The optional record of every round that reached its test epoch."""

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.agents.maps import Policies
from qrl_qiskit.automaton import Ints
from qrl_qiskit.backends.exact import ideal_success
from qrl_qiskit.evaluation import Evaluator
from qrl_qiskit.population.ledger import Ledger
from qrl_qiskit.population.play import Played
from qrl_qiskit.rounds import Requests

ROUND = np.dtype(
    [(name, np.int64) for name in ("agent", "round", "k", "length", "epoch", "size")]
    + [(name, np.float64) for name in ("reward", "q", "ideal")]
)


class RoundLog:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._rounds, self._actions = [np.empty(0, ROUND)], [np.empty(0, np.int16)]

    def add(self, requests: Requests, played: Played, earlier_rounds: Ints, ledger: Ledger, policies: Policies) -> None:
        """Call it before the rounds are recorded or learned from."""
        agents, index = requests.flat()
        counts = requests.stop - requests.first
        ends = counts.cumsum()
        rounds = np.zeros(len(index), ROUND)
        rounds["agent"], rounds["size"] = agents, played.sizes[index]
        rounds["round"] = earlier_rounds[agents] + index - requests.first.repeat(counts) + 1
        rounds["k"], rounds["length"] = k, length = requests.k[index], requests.length[index]
        spent = np.append(0, (ledger.form.epochs_per_iteration * k + 1).cumsum())
        rounds["epoch"] = ledger.epochs[agents] + spent[1:] - spent[ends - counts].repeat(counts)
        rounds["reward"][ends - 1] = played.last.reward
        rounds["q"], rounds["ideal"] = ideal_success(self._evaluator, policies, agents, length, k, ledger.form)
        self._rounds.append(rounds)
        self._actions.append(played.last.actions[: rounds["size"].sum()].astype(np.int16))

    def close(self) -> tuple[NDArray[np.void], NDArray[np.int16]]:
        """The rounds, and their actions end to end: `size` of them for each."""
        return np.concatenate(self._rounds), np.concatenate(self._actions)
