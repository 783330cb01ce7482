"""Rehearses a run on a device with no circuit simulated: the real agents and schedule, and shots from a model.

A shot is ideal with the circuit's predicted fidelity, and random bits otherwise. Only a few typical policies are
compiled, and each agent is given the circuit of the one with about as many rewards.
"""

import bisect
import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from qiskit.transpiler import Target

from qrl_qiskit.agents.maps import Maps, Policies, planned_policy
from qrl_qiskit.automaton import Automaton, Ints, bits_for
from qrl_qiskit.backends.exact import ideal_success
from qrl_qiskit.backends.ibm import costs
from qrl_qiskit.backends.protocol import Backend, Sequences
from qrl_qiskit.config import Config
from qrl_qiskit.config.agents import SearchTable, StopTable
from qrl_qiskit.config.backends import BackendTable
from qrl_qiskit.config.experiment import QUANTUM_ARMS
from qrl_qiskit.devices.fidelity import duration, predicted_fidelity
from qrl_qiskit.driver import Population
from qrl_qiskit.experiments.blocks import block_size
from qrl_qiskit.experiments.circuits import compiler_for
from qrl_qiskit.experiments.task import Task
from qrl_qiskit.population.ledger import Ledger
from qrl_qiskit.population.stop import StopRule
from qrl_qiskit.rounds import Fidelity, Requests, Round
from qrl_qiskit.streams import agent_keys
from qrl_qiskit.theory import q_max

HORIZON = 20_000  # epochs of an agent that are rehearsed
STAGES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32)  # numbers of rewards
SAMPLE = 31  # agents from which a typical one is picked
AGENTS, REPEATS, PASSES = 800, 16, 500  # a small population is rehearsed repeatedly, up to any of these
SETTLED = 32  # after this many rewards with no amplified round, an agent is taken to need no more


def rehearsal(config: Config, **tables: Any) -> Task:
    """The config's task with some tables replaced, cut at the horizon, and keeping no log."""
    config = replace(config, **tables)
    epochs = min(config.stop.epochs or HORIZON, HORIZON)
    task = Task(replace(config, stop=config.stop.model_copy(update={"epochs": epochs})))
    task.logged = False
    return task


def _population(task: Task, arm: str, agents: int, backend: Backend | None, repeat: int = 0) -> Population:
    return task.population(arm, agent_keys(task.config.seed, repeat, f"plan {arm}", range(agents)), backend)


@dataclass(frozen=True)
class Stage:
    """The agent with the median Q among those that have had some number of rewards."""

    rewards: int
    maps: Maps
    agent: int

    def policy(self, length: int) -> Automaton:
        edges = self.maps.of(self.agent)
        return planned_policy(edges["successor"], edges["probability"], length)

    def ideal(self, task: Task, k: int) -> float:
        """The success of a round without noise. With k = 0 it is Q."""
        agents, lengths, ks = np.array([[self.agent], [task.environment.length], [k]])
        return float(ideal_success(task.evaluator, self.maps.policies, agents, lengths, ks, task.form)[1][0])


def typical_stages(config: Config) -> list[Stage]:
    """From the fresh policy, until most agents have stopped or play classically. Noise is left out here."""

    def trained(stop: StopTable) -> tuple[Task, Population]:
        task = rehearsal(config, stop=stop, search=SearchTable(schedule="known"), backend=BackendTable(kind="exact"))
        population = _population(task, "hybrid", SAMPLE, task.exact)
        population.train(lambda stopped: None)
        return task, population

    rules = config.stop
    end = {"win_probability": min(rules.win_probability or 1, q_max(1)), "rewards": min(rules.rewards or 33, 33)}
    task, population = trained(rules.model_copy(update=end))
    last = max(1, np.median(population.ledger.rewards) - 1)
    stages = [Stage(0, task.maps(1), 0)]
    for rewards in (count for count in STAGES[1:] if count <= last):
        task, population = trained(StopTable(rewards=rewards))
        q = task.evaluator.win_probability(population.maps.policies, np.arange(SAMPLE), task.environment.length)
        agent = int(q.argsort()[SAMPLE // 2])
        if population.ledger.rewards[agent] == rewards:
            stages.append(Stage(rewards, population.maps, agent))
    return stages


class Profile(NamedTuple):
    """A policy's rounds on the device. Each pair is a value at k = 0, and what an iteration adds."""

    fidelity: Fidelity
    seconds: tuple[float, float]
    operations: tuple[int, int]


class ModelDevice:
    """A backend that counts the jobs and QPU seconds which the `ibm` backend would use."""

    def __init__(self, task: Task, stages: list[Stage], target: Target, rep_delay: float) -> None:
        self.task, self.target, self.compiler = task, target, compiler_for(task, target)
        self.lookahead: int | None = costs.lookahead(rep_delay)
        # Of each agent of the population in training: its rewards now, and when it last asked for a shot.
        self.rewards, self.rewards_when_served = np.zeros((2, 1), np.int64)
        self.jobs, self.shot_seconds, self.largest_job = 0, 0.0, 0.0
        self._stages, self._rep_delay = stages, rep_delay
        self._rng = np.random.default_rng(task.config.seed)
        self.profile = cache(self._profile)

    def _profile(self, stage: Stage, length: int) -> Profile:
        program = self.compiler.program(Round(stage.policy(length), 1, self.task.form))
        iteration, whole = program.steps[0], program.circuit()
        seconds, operations = sum(duration(block, self.target) for block in iteration), sum(map(len, iteration))
        return Profile(
            predicted_fidelity(program, self.target),
            (duration(whole, self.target) - seconds, seconds),
            (len(whole) - operations, operations),
        )

    def _profile_of(self, agent: int, length: int) -> Profile:
        index = bisect.bisect_right(self._stages, self.rewards[agent], key=lambda stage: stage.rewards) - 1
        return self.profile(self._stages[index], length)

    def fidelity(self, maps: Maps, agent: int, length: int) -> Fidelity:
        return self._profile_of(agent, length).fidelity

    def sample(self, requests: Requests, maps: Maps, sequences: Sequences) -> None:
        agents, rows = requests.flat()
        agents, rows = agents[requests.k[rows] > 0], rows[requests.k[rows] > 0]
        if not len(rows):
            return
        self.rewards_when_served[agents] = self.rewards[agents]
        policies = {agent: maps.of(agent).tobytes() for agent in set(agents.tolist())}
        unharmed, seconds, operations = [], 0.0, {}
        for agent, length, k in np.column_stack([agents, requests.length[rows], requests.k[rows]]).tolist():
            profile = self._profile_of(agent, length)
            unharmed.append(profile.fidelity.base * profile.fidelity.per_iteration**k)
            seconds += costs.execution_seconds(self._rep_delay, profile.seconds[0] + k * profile.seconds[1])
            operations[policies[agent], length, k] = profile.operations[0] + k * profile.operations[1]
        jobs = math.ceil(sum(operations.values()) / costs.max_operations(self.task.config.backend.twirling))
        self.jobs, self.shot_seconds = self.jobs + jobs, self.shot_seconds + seconds
        self.largest_job = max(self.largest_job, costs.JOB_SECONDS + seconds / jobs)
        harmed, ks = rows[self._rng.random(len(rows)) >= unharmed], requests.k.copy()
        ks[harmed] = 0
        self.task.exact.sample(requests._replace(k=ks), maps, sequences)
        codes = 2 ** bits_for(self.task.environment.actions)
        sequences[harmed] = self._rng.integers(codes, size=sequences[harmed].shape)


class _UntilSettled(StopRule):
    """Where only `epochs` would stop the agents, their classical play after the last job need not be rehearsed."""

    def __init__(self, device: ModelDevice, epochs: int) -> None:
        super().__init__(device.task.evaluator, epochs, win_probability=None, rewards=None, consecutive_rewards=None)
        self._device, self.epochs_alone = device, False

    def met(self, agents: Ints, ledger: Ledger, policies: Policies) -> NDArray[np.bool_]:
        return ledger.rewards[agents] - self._device.rewards_when_served[agents] >= SETTLED


class Forecast(NamedTuple):
    jobs: float
    qpu_seconds: float
    cap: int  # a max_qpu_seconds that leaves room for bad luck and for the last job's reservation
    epochs: float  # the mean learning time of the first quantum arm, or NaN where the stop rule gives it none
    cut_off: bool  # whether the horizon stopped an agent that the real run would let go on


def _rehearse(device: ModelDevice, arm: str, agents: int, repeat: int) -> tuple[Ledger, float]:
    """One population's ledger, and its mean learning time."""
    population = _population(device.task, arm, agents, device, repeat)
    device.rewards, device.rewards_when_served = population.ledger.rewards, np.zeros(agents, np.int64)
    if endless := population.stop.epochs_alone:
        population.stop = _UntilSettled(device, population.stop.epochs)
    population.train(lambda stopped: None)
    return population.ledger, math.nan if endless else population.ledger.epochs.mean()


def forecast(config: Config, device: ModelDevice) -> Forecast:
    arms = [arm for arm in QUANTUM_ARMS if arm in config.arms] or ["hybrid"]
    agents = min(config.agents, block_size(device.task, arms[0], simulated=False))
    blocks = math.ceil(config.agents / agents)
    epochs, longest, rewards = [], 0, 0
    for repeat in range(min(REPEATS, math.ceil(AGENTS / agents))):
        ledgers, means = zip(*(_rehearse(device, arm, agents, repeat) for arm in arms), strict=True)
        epochs.append(means[0])
        longest = max(longest, *(ledger.epochs.max() for ledger in ledgers))
        rewards += ledgers[0].rewards.max()
        if rewards + device.jobs > PASSES:  # the driver's loop makes about one pass for each
            break
    cut_off = bool(longest >= HORIZON and (config.stop.epochs or math.inf) > HORIZON)
    jobs = device.jobs * blocks / len(epochs)  # blocks share no job, and a small one needs almost as many
    seconds = jobs * costs.JOB_SECONDS + device.shot_seconds * config.agents / agents / len(epochs)
    cap = math.ceil(1.25 * seconds + costs.reservation(device.largest_job))
    return Forecast(jobs, seconds, cap, float(np.mean(epochs)), cut_off)


def classical_epochs(config: Config) -> float:
    """The classical arm's mean learning time, or NaN where it has none within the horizon."""
    population = _population(rehearsal(config), "classical", AGENTS, None)
    if population.stop.epochs_alone:
        return math.nan
    population.train(lambda stopped: None)
    return float(population.ledger.epochs.mean()) if population.finished.all() else math.nan
