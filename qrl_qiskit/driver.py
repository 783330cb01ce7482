"""The paper's four steps (Section IV), for a block of agents at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qrl_qiskit.agents.learners import Learner
from qrl_qiskit.agents.maps import Maps
from qrl_qiskit.agents.search import Search
from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.backends.protocol import Backend
from qrl_qiskit.evaluation import Evaluator
from qrl_qiskit.population.curve import Curve
from qrl_qiskit.population.habits import Habits
from qrl_qiskit.population.ledger import Ledger
from qrl_qiskit.population.log import RoundLog
from qrl_qiskit.population.play import EpochGame, Walk
from qrl_qiskit.population.stop import StopRule


@dataclass
class Population:
    maps: Maps
    learner: Learner
    learns_from_failures: bool
    search: Search
    backend: Backend | None
    game: EpochGame | Walk
    length: int
    ledger: Ledger
    stop: StopRule
    curve: Curve
    log: RoundLog | None
    habits: Habits | None

    def __post_init__(self) -> None:
        self.finished = np.zeros(len(self.maps.root), np.bool_)

    def train(self, report: Callable[[int], object]) -> None:
        """Runs every agent to its stop rule. `report` is told how many more have stopped."""
        maps, search, ledger = self.maps, self.search, self.ledger
        agents = changed = np.arange(len(self.finished))
        learning = len(agents)
        while len(agents := self._still_learning(agents, changed)):
            report(learning - len(agents))
            learning = len(agents)
            # Steps 1 and 2(a): each agent's next rounds, as far ahead as its policy is likely to last.
            requests = ledger.afford(search.draw(agents), self.backend.lookahead if self.backend else None)
            # Steps 2(b) and 2(c): amplify and measure.
            sequences = np.empty((len(requests.k), self.length), np.int16)
            if self.backend and requests.k.any():
                self.backend.sample(requests, maps, sequences)
            # Step 2(d): the test epochs, up to each agent's first reward.
            played = self.game.play(requests, maps.policies, sequences)
            rewarded = played.last.of(played.last.reward > 0)
            if self.log:
                self.log.add(requests, played, search.rounds, ledger, maps.policies)
            ledger.record(requests, played.steps, played.last.reward)
            self.curve.add(rewarded.agents, ledger.epochs, rewarded.reward)
            # Step 3: the classical update.
            lessons = played.last if self.learns_from_failures else rewarded
            if len(changed := lessons.agents):
                maps.extend(lessons)
                self.learner.update(maps, lessons)
            # Steps 2(e) and 4: a new Q_min, and the schedule's next state.
            search.observe(requests, rewarded, changed)
            if self.habits:
                agents = self.habits.without(agents, requests, played)
        report(learning)

    def close(self, evaluator: Evaluator) -> tuple[Floats, Floats]:
        """Completes the ledger. Returns what each final policy can expect of an epoch, and the curve's sums."""
        self.maps.root[:] = 0  # a `basic` agent that stopped during its search
        policies, agents, lengths = self.maps.policies, np.arange(len(self.finished)), self.search.lengths
        if isinstance(self.game, Walk):  # it has no length to sum over, so one more walk is the estimate
            expected = self.game.play(self.search.draw(agents), policies, np.empty((0, 0), np.int16)).last.reward
        else:
            drawn: list[Ints | int] = [lengths.current, lengths.short] if lengths.short else [lengths.current]
            expected = np.mean([evaluator.expected_reward(policies, agents, length) for length in drawn], axis=0)
        curve = self.curve.close(self.ledger.epochs, expected)
        if self.habits:
            self.finished[self.habits.play_out(self.ledger, self.stop.epochs)] = True
        return expected, curve

    def _still_learning(self, agents: Ints, changed: Ints) -> Ints:
        ledger, stop = self.ledger, self.stop
        spent = agents[(ledger.epochs >= ledger.allowance)[agents]]
        if len(spent):  # a `basic` agent's search budget ends here, and it takes up what it has learned
            self.maps.root[spent], ledger.allowance[spent] = 0, stop.epochs
            self.search.play_classically(spent)
            changed = np.append(changed, spent)
        elif stop.epochs_alone:
            return agents
        self.finished[changed] = stop.met(changed, ledger, self.maps.policies)
        out_of_time = ledger.epochs >= stop.epochs
        self.finished |= out_of_time & stop.epochs_alone
        return agents[~(self.finished | out_of_time)[agents]]
