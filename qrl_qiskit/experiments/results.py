"""Reads a run folder."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from qrl_qiskit.config import Config
from qrl_qiskit.errors import InputError
from qrl_qiskit.experiments.folder import AGENTS, CURVE, INDEX, SUMMARY, RunFolder
from qrl_qiskit.experiments.text import describe

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from qrl_qiskit.experiments.policy import Policy


class Results:
    """An arm's label is its name, followed in a sweep by the swept values: the keys of `summary["arms"]`."""

    def __init__(self, folder: str | Path | TemporaryDirectory) -> None:
        self._owner = folder  # a temporary folder lasts as long as this reference
        self._folder = RunFolder(folder.name if isinstance(folder, TemporaryDirectory) else folder)
        self.path, self.manifest = self._folder.path, self._folder.manifest()
        if not (self.path / SUMMARY).exists():
            raise InputError(f"the run in {self.path} has no results yet: run its command again to finish it")
        self.summary: dict[str, Any] = self._folder.read(SUMMARY)

    def __repr__(self) -> str:
        return describe(self.summary)

    @cached_property
    def configs(self) -> list[Config]:
        """One per setting."""
        return [Config.from_dict(setting["config"]) for setting in self.manifest["settings"]]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per arm and setting: the swept values, each mean with its standard error, and the speed-up in epochs."""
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
        columns = [self.curve[name].to_numpy() for name in ("epoch", "reward", "sem")]
        parts = [np.split(column, np.flatnonzero(columns[0] == 1)[1:]) for column in columns]
        return dict(zip(self.summary["arms"], zip(*parts, strict=True), strict=True))

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """Every round that reached its test epoch. Noisy runs keep it, and others with `[run] log_rounds = true`."""
        import pandas as pd

        if not all(config.run.log_rounds or config.backend.noisy for config in self.configs):
            raise InputError("this run kept no log of its rounds: run it again with run.log_rounds = true")
        frames = []
        for label, arm in self.summary["arms"].items():
            frame = self.rounds_of(self._folder, label, arm["arm"])
            frames.append(frame.assign(**{key: [value] * len(frame) for key, value in arm["values"].items()}))
        return pd.concat(frames, ignore_index=True)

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

    def policy(self, arm: str = "hybrid", agent: int = 0) -> Policy:
        """An agent's final policy. `arm` is a label."""
        from qrl_qiskit.experiments.policy import Policy

        if arm not in self.summary["arms"]:
            raise InputError(f"this run has no arm {arm!r}: use one of {list(self.summary['arms'])}")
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
