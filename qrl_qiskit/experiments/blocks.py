"""A block of agents: the unit of memory, of checkpoints and of parallel work."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qrl_qiskit.backends.gates import GateBackend
from qrl_qiskit.backends.protocol import Backend
from qrl_qiskit.config import Config
from qrl_qiskit.config.experiment import QUANTUM_ARMS
from qrl_qiskit.driver import Population
from qrl_qiskit.experiments.task import Task
from qrl_qiskit.streams import agent_keys

if TYPE_CHECKING:
    from qiskit.transpiler import Target

    from qrl_qiskit.backends.circuit import CircuitBackend
    from qrl_qiskit.compiler.program import Compiler

Outcome = dict[str, np.ndarray]
"""What a block leaves behind. docs/run-folder.md describes the arrays."""

Report = Callable[[int, int], object]
"""Is told how many more agents have stopped, and the furthest epoch in their block."""

BLOCK, SIMULATED_BLOCK, NOISY_BLOCK = 2048, 256, 64
EDGES_IN_A_BLOCK = 2**23


class Block(NamedTuple):
    setting: int
    arm: str
    start: int
    stop: int

    @property
    def name(self) -> str:
        return "_".join(map(str, self))

    @property
    def agents(self) -> range:
        return range(self.start, self.stop)


def block_size(task: Task, arm: str, simulated: bool) -> int:
    """The most agents in a block: fewer where their circuits are `simulated`, or their maps may grow large."""
    config, environment, size = task.config, task.environment, BLOCK
    if simulated:
        size = NOISY_BLOCK if config.backend.noisy else SIMULATED_BLOCK
    states = len(environment.percepts)
    lessons = min(config.stop.epochs or 1000, 1000) if task.learns_from_failures else 32
    nodes = lessons * environment.length
    if arm == "unrestricted":  # a walk takes many steps a state, and each may become a node
        nodes = (16 if task.by_percept else 256) * states
    elif task.by_percept:
        nodes = min(states, nodes)
    return max(1, min(size, EDGES_IN_A_BLOCK // (nodes * environment.actions + states * task.by_percept)))


class Trainer:
    """Trains the blocks of one setting, and keeps its compiled circuits from one block to the next."""

    def __init__(self, config: Config, setting: int, folder: Path, target: Target | None = None) -> None:
        self.task, self._setting, self._folder, self._target = Task(config), setting, folder, target

    def uses_circuits(self, arm: str) -> bool:
        return arm in QUANTUM_ARMS and self.task.config.backend.kind != "exact"

    @cached_property
    def target(self) -> Target | None:
        from qrl_qiskit.experiments.circuits import device_target

        return device_target(self.task.config.backend, self._folder) if self._target is None else self._target

    @cached_property
    def _compiler(self) -> Compiler:
        from qrl_qiskit.experiments.circuits import compiler_for

        return compiler_for(self.task, self.target)

    @cached_property
    def circuits(self) -> CircuitBackend:
        from qrl_qiskit.experiments.circuits import circuit_backend

        return circuit_backend(self.task, self._compiler, self.target, self._folder)

    def circuit_costs(self) -> list[dict[str, Any]]:
        from qrl_qiskit.experiments.circuits import first_round, round_costs

        return round_costs(self._compiler, first_round(self.task))

    def blocks(self, arm: str) -> list[Block]:
        """The grid depends on the experiment alone, so that more agents or more workers change no result."""
        config = self.task.config
        size = block_size(self.task, arm, simulated=self.uses_circuits(arm) and config.backend.kind != "ibm")
        starts = range(0, config.agents, size)
        return [Block(self._setting, arm, start, min(start + size, config.agents)) for start in starts]

    def population(self, block: Block) -> Population:
        backend: Backend | None = self.task.exact if block.arm in QUANTUM_ARMS else None
        if self.uses_circuits(block.arm):
            backend = GateBackend(self.circuits, self.task.form)
        keys = agent_keys(self.task.config.seed, block.setting, block.arm, block.agents)
        return self.task.population(block.arm, keys, backend)

    def train(self, block: Block, report: Report = lambda stopped, epoch: None) -> Outcome:
        population = self.population(block)
        population.train(lambda stopped: report(stopped, int(population.ledger.epochs.max())))
        return self.outcome(population)

    def outcome(self, population: Population) -> Outcome:
        maps, ledger, evaluator = population.maps, population.ledger, self.task.evaluator
        final_reward, curve = population.close(evaluator)
        used = np.arange(maps.edges.shape[1]) < maps.sizes[:, None]
        outcome = {
            "epochs": ledger.epochs,
            "steps": ledger.steps,
            "rewards": ledger.rewards,
            "finished": population.finished,
            "final_win_probability": evaluator.win_probability(maps.policies, np.arange(len(used)), evaluator.length),
            "final_reward": final_reward,
            "curve": curve,
            "nodes": maps.sizes,
            "percepts": maps.percepts()[used],
            "successors": maps.edges["successor"][used].astype(np.int32),
            "probabilities": maps.edges["probability"][used],
        }
        if population.log:
            outcome["rounds"], outcome["actions"] = population.log.close()
        return outcome
