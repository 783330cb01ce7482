"""The agents' side of steps 1, 2(a), 2(e) and 4: the length and the k of their next rounds."""

from collections.abc import Callable

import numpy as np

from qrl_qiskit.agents.found import Found
from qrl_qiskit.agents.lengths import Lengths
from qrl_qiskit.agents.maps import Epochs, Maps
from qrl_qiskit.agents.schedules import Hints, Schedule
from qrl_qiskit.agents.switch import Switch
from qrl_qiskit.automaton import Ints
from qrl_qiskit.kernels import kernel
from qrl_qiskit.rounds import Requests
from qrl_qiskit.streams import Seeds, derive
from qrl_qiskit.theory import q_max

Briefing = Callable[[Hints, Ints, Ints, int], None]
"""Writes into the hints what the experimenter lets some agents know, given their lengths and the column."""


class Search:
    """Draws rounds in advance, twice as many after each batch that fails. This class alone plays classically."""

    def __init__(self, keys: Seeds, lengths: Lengths, horizons: tuple[int, int]) -> None:
        self.lengths = lengths
        self.rounds = np.zeros(len(keys), np.int64)
        self._keys = keys
        self._least_horizon, self._most_rounds = horizons
        self._horizon = np.full(len(keys), self._least_horizon)

    def draw(self, agents: Ints) -> Requests:
        counts = np.minimum(self._horizon[agents], max(1, self._most_rounds // len(agents)))
        stop = counts.cumsum()
        seed, length = np.empty(stop[-1], np.uint64), np.empty(stop[-1], np.int64)
        requests = Requests(
            agents, stop - counts, stop, seed, length, np.zeros(stop[-1], np.int8), np.zeros(stop[-1], np.int64)
        )
        _fill(requests, self._keys, self.rounds, self.lengths.current)
        self.lengths.choose(requests)
        return requests

    def observe(self, played: Requests, rewarded: Epochs, changed: Ints) -> Ints:
        """Call it after the policies of the `changed` agents were updated. Returns those whose length has changed."""
        _count(played, self.rounds, self._horizon, self._most_rounds)
        self._horizon[changed] = self._least_horizon
        return self.lengths.observe(played, rewarded.agents)

    def play_classically(self, agents: Ints) -> None:
        """From now on these agents take k = 0."""


@kernel
def _fill(requests: Requests, keys: Seeds, rounds: Ints, lengths: Ints) -> None:
    for i, agent in enumerate(requests.agents):
        for r in range(requests.first[i], requests.stop[i]):
            requests.seed[r] = derive(keys[agent], rounds[agent] + r - requests.first[i])
            requests.length[r] = lengths[agent]


@kernel
def _count(played: Requests, rounds: Ints, horizon: Ints, most: int) -> None:
    for i, agent in enumerate(played.agents):
        count = played.stop[i] - played.first[i]
        rounds[agent] += count
        if count >= horizon[agent]:
            horizon[agent] = min(2 * count, most)


class AmplifiedSearch(Search):
    """Asks a schedule for k until the switch to classical play.

    With `confirming`, the round after a reward is classical, so that a run of rewards is the policy's own.
    """

    def __init__(
        self,
        keys: Seeds,
        lengths: Lengths,
        horizons: tuple[int, int],
        maps: Maps,
        schedule: Schedule,
        switch: Switch,
        brief: Briefing,
        confirming: bool,
    ) -> None:
        super().__init__(keys, lengths, horizons)
        self._maps, self._schedule, self._switch, self._brief = maps, schedule, switch, brief
        self._confirming = confirming
        self._found = Found(len(keys), lengths.short)
        self._searching = np.ones(len(keys), np.bool_)
        self._unbriefed = np.ones(len(keys), np.bool_)
        self._just_won = np.zeros(len(keys), np.bool_)

    def draw(self, agents: Ints) -> Requests:
        searching = self._searching[agents]
        if self._schedule.told_q:  # it would choose k = 0 here, so Q need not be worked out
            q_min = self._found.probability[agents, int(self.lengths.short > 0)]
            searching &= q_min < q_max(self._schedule.hints.epochs_per_iteration)
        if not searching.any():
            return super().draw(agents)
        self._refresh_hints(agents[searching & self._unbriefed[agents]])
        requests = super().draw(agents)
        if self._confirming:
            confirming = self._just_won[agents]
            requests.stop[confirming] = requests.first[confirming] + 1
            searching &= ~confirming
        self._schedule.choose(requests.of(searching))
        return requests

    def observe(self, played: Requests, rewarded: Epochs, changed: Ints) -> Ints:
        doubled = super().observe(played, rewarded, changed)
        searching = self._searching[played.agents]
        if searching.any():
            played, changed = played.of(searching), changed[self._searching[changed]]
            wins = self._found.add(self._maps.policies, rewarded.of(self._searching[rewarded.agents]), changed)
            self._schedule.observe(played, wins)
            self._schedule.restart(doubled)
            self._unbriefed[changed] = self._unbriefed[doubled] = True
            self._just_won[played.agents] = False
            self._just_won[wins.agents] = True
            self.play_classically(wins.agents[self._switch.due(wins, self.rounds[wins.agents])])
        return doubled

    def play_classically(self, agents: Ints) -> None:
        self._searching[agents] = False

    def _refresh_hints(self, agents: Ints) -> None:
        if not len(agents):
            return
        hints, lengths = self._schedule.hints, [self.lengths.current[agents]]
        if self.lengths.short:
            lengths.append(np.full(len(agents), self.lengths.short))
        for column, length in enumerate(lengths):
            known = self._found.probability[agents, column]
            hints.q_min[agents, column] = np.where(known > 0, known, (1 / hints.actions) ** length)
            self._brief(hints, agents, length, column)
        self._unbriefed[agents] = False
        # Circuits only grow as the map does, so a device that has nothing left to offer is not asked again.
        self.play_classically(agents[~hints.k_max[agents, : len(lengths)].any(1)])
        hints.k_max[agents] *= ~(hints.q_min[agents] >= self._switch.bound)  # so few sequences that a guess is enough
