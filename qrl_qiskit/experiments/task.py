"""Builds one setting's agents from its config."""

from functools import cached_property, partial

import numpy as np

from qrl_qiskit import limits
from qrl_qiskit.agents import schedules
from qrl_qiskit.agents.custom import CustomLearner, CustomSchedule
from qrl_qiskit.agents.learners import Learner, ProjectiveSimulation, TemporalDifference
from qrl_qiskit.agents.lengths import DoublingLengths, Lengths, StochasticLengths
from qrl_qiskit.agents.maps import OFF, Maps
from qrl_qiskit.agents.search import AmplifiedSearch, Search
from qrl_qiskit.agents.switch import Switch
from qrl_qiskit.automaton import Ints
from qrl_qiskit.backends.exact import ExactBackend
from qrl_qiskit.backends.protocol import Backend
from qrl_qiskit.config import Config, plugins
from qrl_qiskit.config.agents import DEFAULT_EPOCHS, PsTable, TdTable
from qrl_qiskit.config.experiment import QUANTUM_ARMS
from qrl_qiskit.driver import Population
from qrl_qiskit.evaluation import Evaluator
from qrl_qiskit.population.curve import Curve
from qrl_qiskit.population.habits import Habits
from qrl_qiskit.population.ledger import Ledger
from qrl_qiskit.population.log import RoundLog
from qrl_qiskit.population.play import EpochGame, Walk
from qrl_qiskit.population.stop import StopRule
from qrl_qiskit.rounds import RoundForm
from qrl_qiskit.streams import Seeds
from qrl_qiskit.theory import q_max

STEPS_AHEAD = 2**20  # drawn in advance by a whole block


class Task:
    def __init__(self, config: Config) -> None:
        self.config, self.environment = config, config.environment.build()
        self.evaluator = Evaluator(self.environment)
        self.logged = config.run.log_rounds or config.backend.noisy
        self.learns_from_failures = config.learner.learn_from == "all"
        search, least = config.search, self.environment.shortest
        self.short = {"fixed": 0, "doubling": search.shortest or 1}.get(search.lengths, search.shortest or least)
        fixed_point = search.schedule == "fixed-point"
        self.form = RoundForm(
            2 if fixed_point else self.environment.alpha_o,
            self.short if search.lengths == "alternating" else 0,
            search.success if fixed_point else 0.0,
        )

    @cached_property
    def exact(self) -> ExactBackend:
        return ExactBackend(self.evaluator, self.form, self.logged or self.learns_from_failures)

    def population(self, arm: str, keys: Seeds, backend: Backend | None) -> Population:
        config, world, agents = self.config, self.environment.tables, len(keys)
        maps, rules = self.maps(agents), config.stop
        stop = StopRule(self.evaluator, **rules.model_dump() | {"epochs": rules.epochs or DEFAULT_EPOCHS})
        ledger = Ledger.blank(agents, self.form, stop.epochs)
        if arm == "basic":
            maps.root[:], ledger.allowance[:] = OFF, min(config.search.budget or 0, stop.epochs)
        detailed = self.logged or self.learns_from_failures
        only_reinforces = isinstance(config.learner, PsTable) and not config.learner.forgetting
        same_epochs = config.search.lengths != "stochastic" and arm != "unrestricted"
        true_map = not self.by_percept or not self.environment.hides_state
        habitual = stop.epochs_alone and only_reinforces and same_epochs and true_map and not self.logged
        return Population(
            maps,
            self.learner(agents),
            self.learns_from_failures,
            self._search(arm, keys, maps, backend),
            backend,
            Walk(world) if arm == "unrestricted" else EpochGame(world, arm == "early-stop", detailed),
            self.environment.length,
            ledger,
            stop,
            Curve(agents),
            RoundLog(self.evaluator) if self.logged else None,
            Habits(agents) if habitual else None,
        )

    @property
    def by_percept(self) -> bool:
        return (self.config.learner.memory or self.environment.memory) == "percept"

    def maps(self, agents: int) -> Maps:
        percepts, start = self.environment.percepts, self.environment.start
        return Maps(agents, self.environment.actions, self.by_percept * int(percepts.max() + 1), int(percepts[start]))

    def learner(self, agents: int) -> Learner:
        table = self.config.learner
        if isinstance(table, PsTable):
            return ProjectiveSimulation(**table.model_dump(exclude={"kind", "memory", "learn_from"}))
        if isinstance(table, TdTable):
            return TemporalDifference(
                table.kind == "sarsa", **table.model_dump(exclude={"kind", "memory", "learn_from"})
            )
        build = plugins.builder(
            table.kind, ("update", "probabilities"), self.environment.actions, options=table.options
        )
        return CustomLearner(build, agents)

    def _lengths(self, agents: int) -> Lengths:
        length, strategy = self.environment.length, self.config.search.lengths
        if strategy == "doubling":
            return DoublingLengths(agents, length, self.short, self.environment.actions)
        return StochasticLengths(agents, length, self.short) if strategy == "stochastic" else Lengths(agents, length)

    def _search(self, arm: str, keys: Seeds, maps: Maps, backend: Backend | None) -> Search:
        agents, table = len(keys), self.config.search
        # A job is dear and a classical round is free, so a device's look-ahead is filled from the first batch on.
        horizons = (4 * ((backend and backend.lookahead) or 1) - 3, STEPS_AHEAD // self.environment.length)
        if self.learns_from_failures or arm == "unrestricted":
            horizons = (1, 1)
        if arm not in QUANTUM_ARMS or backend is None:
            return Search(keys, self._lengths(agents), horizons)
        q_min, base, per_iteration, q = np.full((4, agents, 2), np.nan)
        epochs, k_max = self.form.epochs_per_iteration, np.zeros((agents, 2), np.int64)
        schedule = self._schedule(
            schedules.Hints(self.environment.actions, epochs, q_min, k_max, base, per_iteration, q)
        )
        bound = table.classical_above_bound or q_max(epochs)
        if schedule.told_q and not table.classical_above_bound:
            bound = np.inf
        switch = Switch(agents, bound, table.classical_after_rewards, table.classical_above_frequency, table.window)
        brief = partial(self._brief, maps, backend, schedule.told_q)
        confirming = self.config.stop.consecutive_rewards is not None
        return AmplifiedSearch(keys, self._lengths(agents), horizons, maps, schedule, switch, brief, confirming)

    def _schedule(self, hints: schedules.Hints) -> schedules.Schedule:
        table = self.config.search
        match table.schedule:
            case "adaptive":
                from qrl_qiskit.agents.adaptive import AdaptiveSchedule

                return AdaptiveSchedule(hints)
            case "bbht":
                return schedules.BbhtSchedule(hints)
            case "fixed":
                return schedules.FixedSchedule(hints, table.k or 0)
            case "known":
                return schedules.KnownSchedule(hints)
            case "fixed-point":
                return schedules.FixedPointSchedule(hints, table.success)
        return CustomSchedule(hints, plugins.builder(table.schedule, ("choose", "observe"), options=table.options))

    def _brief(
        self,
        maps: Maps,
        backend: Backend,
        told_q: bool,
        hints: schedules.Hints,
        agents: Ints,
        lengths: Ints,
        column: int,
    ) -> None:
        """All that crosses from the experimenter's side to the agent's."""
        k_max, limit = self.config.search.k_max, limits.K if backend is self.exact else limits.COMPILED_K
        hints.k_max[agents, column] = limit if k_max == "auto" else min(k_max, limit)
        hints.base[agents, column] = hints.per_iteration[agents, column] = 1
        if told_q:
            hints.q[agents, column] = self.evaluator.win_probability(maps.policies, agents, lengths)
        if self.config.backend.noisy:
            for agent, length in zip(agents.tolist(), lengths.tolist(), strict=True):
                fidelity = backend.fidelity(maps, agent, length)
                hints.base[agent, column], hints.per_iteration[agent, column] = fidelity
                if k_max == "auto":
                    hints.k_max[agent, column] = fidelity.useful_k(self.form.epochs_per_iteration, limit)
