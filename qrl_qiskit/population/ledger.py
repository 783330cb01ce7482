"""What each agent has spent and won."""

from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.kernels import helper, kernel
from qrl_qiskit.rounds import Requests, RoundForm


class Ledger(NamedTuple):
    form: RoundForm
    allowance: Ints  # the epochs that an agent may reach
    epochs: Ints
    steps: Ints
    rewards: Ints
    streak: Ints  # rewarded rounds in a row

    @classmethod
    def blank(cls, agents: int, form: RoundForm, allowance: int) -> "Ledger":
        return cls(form, np.full(agents, allowance), *np.zeros((4, agents), np.int64))

    def afford(self, requests: Requests, lookahead: int | None) -> Requests:
        """Drops the rounds that are not to be played now. One that would cross the allowance is charged up to it."""
        if lookahead is not None:
            # Circuits cost time or money, so they wait until no agent has a classical round to play first.
            _ration(requests, lookahead if requests.k[requests.first].all() else 0)
        return requests.of(requests.stop > requests.first) if _cut_off(self, requests) else requests

    def record(self, played: Requests, test_steps: Ints, rewards: Floats) -> None:
        _record(self, played, test_steps, rewards)


@helper
def _quantum_steps(form: RoundForm, k: int, length: int, epochs: int) -> int:
    """The steps in the first `epochs` quantum epochs of a round."""
    short = min(epochs, k // 2 * form.epochs_per_iteration) if form.short_length else 0
    return short * form.short_length + (epochs - short) * length


@kernel
def _ration(requests: Requests, lookahead: int) -> None:
    for i in range(len(requests.agents)):
        amplified = 0
        for r in range(requests.first[i], requests.stop[i]):
            amplified += requests.k[r] > 0
            if amplified > lookahead:
                requests.stop[i] = r
                break


@kernel
def _cut_off(ledger: Ledger, requests: Requests) -> bool:
    """Returns whether some agent is left with no round."""
    idle = False
    for i, agent in enumerate(requests.agents):
        left = ledger.allowance[agent] - ledger.epochs[agent]
        for r in range(requests.first[i], requests.stop[i]):
            cost = ledger.form.epochs_per_iteration * requests.k[r] + 1
            if cost > left:
                if r == requests.first[i]:
                    ledger.epochs[agent] += left
                    ledger.steps[agent] += _quantum_steps(ledger.form, requests.k[r], requests.length[r], left)
                    ledger.streak[agent] = 0
                requests.stop[i] = r
                break
            left -= cost
        idle |= requests.stop[i] == requests.first[i]
    return idle


@kernel
def _record(ledger: Ledger, played: Requests, test_steps: Ints, rewards: Floats) -> None:
    for i, agent in enumerate(played.agents):
        rounds = played.stop[i] - played.first[i]
        epochs, steps = rounds, test_steps[i]
        for r in range(played.first[i], played.stop[i]):
            if played.k[r]:
                quantum = ledger.form.epochs_per_iteration * played.k[r]
                epochs += quantum
                steps += _quantum_steps(ledger.form, played.k[r], played.length[r], quantum)
        ledger.epochs[agent] += epochs
        ledger.steps[agent] += steps
        ledger.rewards[agent] += rewards[i] > 0
        ledger.streak[agent] = (rewards[i] > 0) * (1 + ledger.streak[agent] * (rounds == 1))
