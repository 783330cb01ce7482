"""Reads a run folder."""

from __future__ import annotations

import weakref
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from qrl_qiskit.config import Config
from qrl_qiskit.errors import InputError
from qrl_qiskit.experiments.folder import AGENTS, CIRCUITS, CURVE, INDEX, SUMMARY, RunFolder
from qrl_qiskit.experiments.text import describe

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from qrl_qiskit.experiments.policy import Policy


class Results:
    """An arm's label is its name, followed in a sweep by the swept values: the keys of `summary["arms"]`."""

    def __init__(self, folder: str | Path | TemporaryDirectory) -> None:
        if isinstance(folder, TemporaryDirectory):  # it lasts as long as the results
            weakref.finalize(self, folder.cleanup)
        self._folder = RunFolder(folder.name if isinstance(folder, TemporaryDirectory) else folder)
        self.path, self.manifest = self._folder.path, self._folder.manifest()
        if not (self.path / SUMMARY).exists():
            raise InputError(f"the run in {self.path} has no results yet: run its command again to finish it")
        self.summary: dict[str, Any] = self._folder.read(SUMMARY)

    def __repr__(self) -> str:
        return describe(self.summary)

    def _repr_html_(self) -> str:
        from qrl_qiskit.experiments.report import notebook_view

        return notebook_view(self)

    @cached_property
    def configs(self) -> list[Config]:
        """One per setting."""
        return [Config.from_dict(setting["config"]) for setting in self.manifest["settings"]]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per arm and setting: swept values, each mean with its standard error, and the speed-up in epochs."""
        import pandas as pd

        rows = {}
        for label, arm in self.summary["arms"].items():
            row = {"arm": arm["arm"], **arm["values"], "agents": arm["agents"], "unfinished": arm["unfinished"]}
            for name in ("epochs", "steps", "rewards", "final_win_probability", "final_reward"):
                row |= {name: arm[name]["mean"], f"{name}_sem": arm[name]["sem"]}
            rows[label] = row | {"speed_up": (arm.get("speed_up", {}).get("epochs") or {}).get("ratio", np.nan)}
        return pd.DataFrame(list(rows.values()), index=list(rows))

    @cached_property
    def agents(self) -> pd.DataFrame:
        return self._read_csv(AGENTS)

    @cached_property
    def curve(self) -> pd.DataFrame:
        return self._read_csv(CURVE)

    def _read_csv(self, name: str) -> pd.DataFrame:
        import pandas as pd

        values = (item for setting in self.manifest["settings"] for item in setting["values"].items())
        return pd.read_csv(self.path / name, dtype={key: str for key, value in values if isinstance(value, str)})

    def curves(self) -> dict[str, tuple[np.ndarray, ...]]:
        """By label: the epochs, the mean reward and its standard error."""
        layout: dict[str, Any] = {"delimiter": ",", "quotechar": '"', "comments": None, "encoding": "utf-8"}
        try:
            rows = np.loadtxt(self.path / CURVE, skiprows=1, usecols=(1, 2, 3), ndmin=2, **layout)
            parts = np.split(rows, np.flatnonzero(rows[:, 0] == 1)[1:])
            return {label: tuple(part.T) for label, part in zip(self.summary["arms"], parts, strict=True)}
        except (OSError, ValueError):
            raise InputError(f"{self.path / CURVE} is missing or damaged: the run's command restores it") from None

    def circuit_costs(self) -> dict[str, list[dict[str, Any]]]:
        """For each arm that ran circuits, the cost of each block of its first policy's round with k = 1."""
        costs = self._folder.read(CIRCUITS) if (self.path / CIRCUITS).exists() else {}
        arms = self.summary["arms"].items()
        return {label: costs[str(arm["setting"])] for label, arm in arms if arm["backend"] != "exact" and costs}

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """Every round that reached its test epoch. Noisy runs keep it, and others with `[run] log_rounds = true`."""
        import pandas as pd

        frames = []
        for label, arm in self.summary["arms"].items():
            frame = self._rounds_of(label)
            frames.append(frame.assign(**{key: [value] * len(frame) for key, value in arm["values"].items()}))
        return pd.concat(frames, ignore_index=True)

    def _rounds_of(self, label: str) -> pd.DataFrame:
        arm = self.summary["arms"][label]
        config = self.configs[arm["setting"]]
        if not (config.run.log_rounds or config.backend.noisy):
            raise InputError(f"this run kept no log of the rounds of {label}: run it again with run.log_rounds = true")
        return self.rounds_of(self._folder, label, arm["arm"])

    @staticmethod
    def rounds_of(folder: RunFolder, label: str, arm: str) -> pd.DataFrame:
        import pandas as pd

        frames, start = [], 0
        for name in folder.read(INDEX)[label]:
            rounds, actions, finished = folder.load_block(name, ("rounds", "actions", "finished"))
            frame, words, ends = (
                pd.DataFrame(rounds),
                list(map(str, actions.tolist())),
                rounds["size"].cumsum().tolist(),
            )
            frame["actions"] = [
                ",".join(words[end - size : end]) for end, size in zip(ends, frame.pop("size"), strict=True)
            ]
            frame["agent"] += start
            frame.insert(0, "arm", arm)
            frames.append(frame.sort_values(["agent", "round"]))
            start += len(finished)
        return pd.concat(frames, ignore_index=True)

    def policy(self, arm: str | None = None, agent: int = 0) -> Policy:
        """An agent's final policy. `arm` is a label, by default that of the first hybrid arm."""
        from qrl_qiskit.experiments.policy import Policy

        arm = self._label(arm)
        summary, index = self.summary["arms"][arm], agent
        for name in self._folder.read(INDEX)[arm]:
            (nodes,) = self._folder.load_block(name, ["nodes"])
            if 0 <= index < len(nodes):
                arrays = self._folder.load_block(name, ("successors", "probabilities", "percepts"))
                first = nodes[:index].sum()
                return Policy(
                    self.configs[summary["setting"]], *(array[first : first + nodes[index]] for array in arrays)
                )
            index -= len(nodes)
        raise InputError(f"there is no agent {agent}: use 0 to {summary['agents'] - 1}")

    def plot(self, ax: Axes | None = None) -> Axes:
        """The learning curves, with their 95% bands."""
        from qrl_qiskit.plots.curves import plot_curves

        return plot_curves(self.summary["arms"], self.curves(), ax)

    def plot_times(self, ax: Axes | None = None, cost: Literal["epochs", "steps"] = "epochs") -> Axes:
        """Each arm's mean cost, with its 95% interval."""
        from qrl_qiskit.plots.times import plot_times

        if cost not in ("epochs", "steps"):
            raise InputError(f'cost = {cost!r} is not allowed: use "epochs" or "steps"')
        return plot_times(self.summary["arms"], ax, cost)

    def plot_sweep(self, ax: Axes | None = None) -> Axes:
        """The learning time against the swept value, with the theorems' bounds."""
        from qrl_qiskit.plots.sweep import plot_sweep

        return plot_sweep(self.summary, ax)

    def plot_histories(self, ax: Axes | None = None) -> Axes:
        """Theorem 1: the hybrid arm's rewarded histories against the classical arm's."""
        from qrl_qiskit.plots.histories import plot_histories

        return plot_histories(self.summary, ax)

    def plot_phases(self, ax: Axes | None = None) -> Axes:
        """The wait for a reward against Q, where k is limited."""
        from qrl_qiskit.plots.phases import plot_phases

        return plot_phases(self.summary, ax)

    def success_by_k(self, arm: str | None = None) -> pd.DataFrame:
        """For each k, the share of an arm's rounds that won, beside their ideal success. It needs `rounds`."""
        from qrl_qiskit.experiments.device_effects import success_by_k

        return success_by_k(self._rounds_of(self._label(arm)))

    def plot_success(self, ax: Axes | None = None, arm: str | None = None) -> Axes:
        """Draws `success_by_k`."""
        from qrl_qiskit.plots.success import plot_success

        return plot_success(self.success_by_k(arm).to_dict("records"), ax)

    def _label(self, arm: str | None) -> str:
        if arm is not None and arm not in self.summary["arms"]:
            raise InputError(f"this run has no arm {arm!r}: use one of {list(self.summary['arms'])}")
        return arm or min(self.summary["arms"], key=lambda label: self.summary["arms"][label]["arm"] != "hybrid")
