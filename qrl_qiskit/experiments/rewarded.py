"""The rewarded rounds of a logged arm, and Theorem 1's test on them."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from qrl_qiskit.config import Config
from qrl_qiskit.experiments.folder import RunFolder

History = Sequence[str]
LEAST_CLASS, MOST_CLASSES = 20, 200
POLICIES = 500  # that `shift` rebuilds at most, since each takes milliseconds


class Rewarded(NamedTuple):
    """Rows of the round log, by agent and then in the order of play."""

    agents: int
    rounds: NDArray[np.void]
    actions: list[str]

    @classmethod
    def load(cls, folder: RunFolder, blocks: Iterable[str]) -> "Rewarded":
        agents, parts, words = 0, [], []
        for name in blocks:
            rounds, actions, finished = folder.load_block(name, ("rounds", "actions", "finished"))
            won = np.flatnonzero(rounds["reward"] > 0)
            won = won[np.argsort(rounds["agent"][won], kind="stable")]
            spans = zip(rounds["size"].cumsum()[won].tolist(), rounds["size"][won].tolist(), strict=True)
            words += [sys.intern(",".join(map(str, actions[end - size : end].tolist()))) for end, size in spans]
            rounds["agent"] += agents
            parts.append(rounds[won])
            agents += len(finished)
        return cls(agents, np.concatenate(parts), words)

    def histories(self) -> list[History]:
        ends = np.bincount(self.rounds["agent"], minlength=self.agents).cumsum().tolist()
        return [self.actions[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def shift(self, config: Config) -> dict[str, Any]:
        """`history_shift` of the hybrid arm's first wins: as many as `POLICIES` distinct histories hold."""
        import pandas as pd

        from qrl_qiskit.experiments.device_effects import history_shift

        seen: dict[tuple[int, str], int] = {}
        wins = 0
        for history in self.histories():
            node = -1
            for actions in history:
                node = seen.setdefault((node, actions), len(seen))
            wins += len(history)
            if len(seen) > POLICIES:
                break
        return history_shift(config, pd.DataFrame(self.rounds[:wins]).assign(arm="hybrid", actions=self.actions[:wins]))


def history_test(hybrid: list[History], classical: list[History], whole: bool) -> dict[str, Any] | None:
    """Pearson's test that two equally large arms draw their rewarded histories from one distribution.

    Unless the histories are `whole`, time decided where they end, so only the rewards that every agent reached count.
    Histories are classed by their longest common start that is not rare. That looks at the two arms together, so it
    does not bias the test. None where that leaves a single class.
    """
    histories = hybrid + classical
    depth = (max if whole else min)(map(len, histories))
    least = max(LEAST_CLASS, len(histories) // MOST_CLASSES)
    classes: list[list[int]] = []
    groups, rare = [list(range(len(histories)))], []
    for position in range(depth):
        common = []
        for group in groups:
            branches = defaultdict(list)
            for agent in group:
                branches[tuple(histories[agent][position : position + 1])].append(agent)
            ended = branches.pop((), [])
            common += [branch for branch in branches.values() if len(branch) >= least]
            for rest in (ended, [agent for branch in branches.values() if len(branch) < least for agent in branch]):
                if len(rest) >= least:
                    classes.append(rest)
                else:
                    rare += rest
        groups = common
    counts = [
        np.bincount(np.array(agents) >= len(hybrid), minlength=2) for agents in (*classes, *groups, rare) if agents
    ]
    if len(counts) < 2:
        return None
    first, second = np.transpose(counts)
    statistic = float(((first - second) ** 2 / (first + second)).sum())
    p_value = float(chdtrc(len(counts) - 1, statistic))
    return {"hybrid": first.tolist(), "classical": second.tolist(), "chi_square": statistic, "p_value": p_value}
