"""Runs or resumes an experiment in its folder."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

from tqdm import tqdm

from qrl_qiskit.config import Config
from qrl_qiskit.config.experiment import ConfigLike, as_config
from qrl_qiskit.errors import InputError, Paused, interruptible
from qrl_qiskit.experiments.blocks import Block, Trainer
from qrl_qiskit.experiments.checks import check_runnable
from qrl_qiskit.experiments.folder import CIRCUITS, RunFolder
from qrl_qiskit.experiments.identity import identity
from qrl_qiskit.experiments.outputs import Group, write_outputs
from qrl_qiskit.experiments.results import Results
from qrl_qiskit.experiments.workers import train_blocks

if TYPE_CHECKING:
    from qrl_qiskit.backends.ibm import IbmBackend


def run(config: ConfigLike, out: str | Path | None = None, progress: bool = False) -> Results:
    """Trains every arm of every setting, or what is still missing of them in the folder `out`.

    With no `out`, the folder is temporary and lasts as long as the results. Where a device cannot go on for now,
    this saves the results so far and raises `Paused`.
    """
    config = as_config(config)
    if out is not None:
        _run(config, RunFolder(out), progress)
        return Results(out)
    if config.backend.kind == "ibm":
        raise InputError("a run on an IBM device needs a folder, `out`, to keep its jobs and shots in")
    scratch = tempfile.TemporaryDirectory(prefix="qrl-")
    _run(config, RunFolder(scratch.name), progress, plot=False)
    return Results(scratch)


@interruptible()
def _run(config: Config, folder: RunFolder, progress: bool, plot: bool = True) -> None:
    settings = config.settings

    @lru_cache(maxsize=4)
    def trainer_of(setting: int) -> Trainer:
        return Trainer(settings[setting].config, setting, folder.path)

    identities = []
    for index, (_, resolved) in enumerate(settings):
        check_runnable(task := trainer_of(index).task)
        identities.append(identity(resolved, task.environment))
    with folder.claimed(config, identities):
        groups, missing, costs = _survey(config, trainer_of, folder)
        on_device = {group.arm for group in groups if group.backend == "ibm"}
        remote, local = ([block for block in missing if (block.arm in on_device) is side] for side in (True, False))
        total = len(groups) * config.agents
        done = total - sum(len(block.agents) for block in missing)
        with tqdm(total=total, initial=done, unit=" agents", disable=not progress, mininterval=0.25, miniters=0) as bar:

            def report(stopped: int, epoch: int) -> None:
                bar.set_postfix_str(f"epoch {epoch:,}", refresh=False)
                bar.update(stopped)

            for block, outcome in train_blocks(local, trainer_of, config.run, report):
                folder.save_block(block.name, outcome)
            paused = _train_on_device(remote, groups, trainer_of(0), folder, bar.update) if remote else None
        usage = cast("IbmBackend", trainer_of(0).circuits).usage() if on_device else None
        if costs:
            folder.write(CIRCUITS, costs)
        write_outputs(folder, groups, usage, str(paused) if paused else None, plot)
    if paused:
        raise paused


def _survey(
    config: Config, trainer_of: Callable[[int], Trainer], folder: RunFolder
) -> tuple[list[Group], list[Block], dict[int, list]]:
    """Every arm of every setting, the blocks still to train, and the circuits' costs. Refuses what cannot fit."""
    groups, missing, costs = [], [], {}
    for index, (values, resolved) in enumerate(config.settings):
        trainer = trainer_of(index)
        for arm in config.arms:
            backend, blocks = "exact", trainer.blocks(arm)
            if trainer.uses_circuits(arm):
                backend, costs[index] = trainer.circuits.name, trainer.circuit_costs()
            groups.append(Group(index, values, resolved, arm, backend, {block: block.name for block in blocks}))
            missing += [block for block in blocks if not folder.has_block(block.name, trainer.task.logged)]
    return groups, missing, costs


def _train_on_device(
    blocks: list[Block], groups: list[Group], trainer: Trainer, folder: RunFolder, report: Callable[[int], object]
) -> Paused | None:
    """One block at a time, so that one process answers for the cap. After a pause, the others have not begun."""
    paused = None
    with cast("IbmBackend", trainer.circuits):
        for block in blocks:
            population, name = trainer.population(block), block.name
            try:
                if not paused:
                    population.train(report)
            except Paused as pause:
                paused = pause
            if paused:
                name += "_paused"
                next(group for group in groups if block in group.files).files[block] = name
            folder.save_block(name, trainer.outcome(population))
    return paused
