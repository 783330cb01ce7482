"""Turns a run's blocks into its summary, its two tables and its figures."""

import csv
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from qrl_qiskit.config import Config
from qrl_qiskit.config.experiment import QUANTUM_ARMS
from qrl_qiskit.experiments.blocks import Block
from qrl_qiskit.experiments.comparison import compare_arms, fair_cost, scaling
from qrl_qiskit.experiments.findings import findings
from qrl_qiskit.experiments.folder import AGENTS, CURVE, INDEX, PLOT, SUMMARY, RunFolder
from qrl_qiskit.experiments.statistics import estimate
from qrl_qiskit.experiments.text import label_of, value_text
from qrl_qiskit.population.curve import EDGES, bins_up_to
from qrl_qiskit.storage import whole_file

MEASURES = ("epochs", "steps", "rewards", "final_win_probability", "final_reward")


class Group(NamedTuple):
    """One arm of one setting."""

    setting: int
    values: dict[str, Any]
    config: Config
    arm: str
    backend: str
    files: dict[Block, str]

    @property
    def label(self) -> str:
        return label_of(self.arm, self.values)


def write_outputs(folder: RunFolder, groups: list[Group], usage: dict | None, paused: str | None, plot: bool) -> None:
    swept = list(dict.fromkeys(key for group in groups for key in group.values))
    arms, ends = {}, dict.fromkeys((group.setting for group in groups), 1)
    with whole_file(folder.path / AGENTS) as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["arm", "agent", "epochs", "steps", "rewards", "finished", *swept])
        for group in groups:
            blocks = [folder.load_block(name, ("finished", *MEASURES)) for name in group.files.values()]
            for block, (finished, epochs, steps, rewards, *_) in zip(group.files, blocks, strict=True):
                done = np.where(finished, "true", "false")
                table.writerows(
                    _rows(group, swept, block.agents, *(c.tolist() for c in (epochs, steps, rewards, done)))
                )
            finished, *measures = map(np.concatenate, zip(*blocks, strict=True))
            arms[group.label] = _summary(group, finished, measures)
            ends[group.setting] = max(ends[group.setting], int(measures[0].max()))
    curves = {group.label: _curve(folder, group, ends[group.setting]) for group in groups}
    with whole_file(folder.path / CURVE) as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["arm", "epoch", "reward", "sem", *swept])
        for group in groups:
            table.writerows(_rows(group, swept, *(column.tolist() for column in curves[group.label])))
    folder.write(INDEX, {group.label: list(group.files.values()) for group in groups})
    summary = _compared(folder, groups, arms)
    folder.write(SUMMARY, summary | {key: value for key, value in [("ibm", usage), ("paused", paused)] if value})
    if plot:
        from qrl_qiskit.plots.curves import save_curves
        from qrl_qiskit.plots.studies import save_studies

        save_curves(folder.path / PLOT, arms, curves)
        save_studies(folder.path, summary)


def _compared(folder: RunFolder, groups: list[Group], arms: dict[str, dict[str, Any]]) -> dict[str, Any]:
    configs = {group.setting: group.config for group in groups}
    for setting, own in itertools.groupby(groups, lambda group: group.setting):
        compare_arms(folder, configs[setting], {group.arm: group.label for group in own}, arms)
    summary = {"arms": arms, "cost": fair_cost(list(configs.values())), "scaling": scaling(arms)}
    return summary | {"findings": findings(summary)}


def _cell(value: Any) -> str:
    """A spreadsheet would run text that begins like a formula."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return "'" * formula + value_text(value)


def _rows(group: Group, swept: list[str], *columns: Iterable) -> Iterator[tuple]:
    constants = (itertools.repeat(_cell(group.values.get(key, ""))) for key in swept)
    return zip(itertools.repeat(group.arm), *columns, *constants, strict=False)


def _summary(group: Group, finished: np.ndarray, measures: list[np.ndarray]) -> dict[str, Any]:
    summary = {"arm": group.arm, "setting": group.setting, "values": group.values, "backend": group.backend}
    summary |= {"agents": len(finished), "unfinished": int((~finished).sum())}
    # Under `epochs` alone every agent takes the same time, so there is no learning time to compare.
    summary["timed"] = bool(group.config.stop.model_dump(exclude_none=True).keys() - {"epochs"})
    summary |= dict(zip(MEASURES, map(estimate, measures), strict=True))
    return summary | {"outside_the_theorems": _outside_the_theorems(group)}


def _outside_the_theorems(group: Group) -> list[str]:
    config = group.config
    reasons = {
        "the learner also learns from unrewarded epochs": config.learner.learn_from == "all",
        "the search length varies": config.search.lengths != "fixed",
        "the circuits are noisy": config.backend.noisy and group.arm in QUANTUM_ARMS,
        "the agent searches with its first policy": group.arm == "basic",
        "the agent is not strictly epochal": group.arm == "unrestricted",
    }
    return [reason for reason, holds in reasons.items() if holds]


def _curve(folder: RunFolder, group: Group, end: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bin's last epoch, its mean reward per epoch, and the standard error of that over agents."""
    bins, agents = np.arange(bins_up_to(end)), group.config.agents
    moments = np.zeros((2, len(bins)))
    for name in group.files.values():
        moments += folder.load_block(name, ["curve"])[0].take(bins, axis=1, mode="clip")
    mean, square = moments / agents
    sem = np.sqrt(np.maximum(square - mean**2, 0) / (agents - 1)) if agents > 1 else np.full_like(mean, np.nan)
    return np.minimum(EDGES[bins + 1], end), mean, sem
