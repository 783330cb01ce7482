"""The binary tree of the paper's Appendix D."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qrl_qiskit import limits
from qrl_qiskit.environments.environment import Environment
from qrl_qiskit.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from qrl_qiskit.experiments.policy import Policy


@dataclass(frozen=True, eq=False)
class Tree(Environment):
    """A state is the depth and the number of correct decisions. The percept is the depth alone."""

    path: str = ""

    def plot(self, ax: Axes | None = None, policy: Policy | None = None) -> Axes:
        """Draws the correct path, and a policy's branches and learned path."""
        from qrl_qiskit.plots.trees import plot_tree

        return plot_tree(self, ax, policy)


def tree(layers: int, reward_exponent: int, path: str, alpha_o: int = 1) -> Tree:
    """Pays ⌊2^(`reward_exponent` + x − `layers`)⌋ at the leaf, after x decisions along `path` (first action first)."""
    limits.check("layers", layers, limits.LAYERS)
    if len(path) != layers or set(path) - {"0", "1"}:
        raise InputError(f"path = {path!r} must be {layers} characters, one 0 or 1 per layer")
    depth, correct = np.tril_indices(layers + 1)
    at_leaf = (depth == layers)[:, None]
    wanted = np.array([*map(int, path), 0])[depth]
    correct_after = correct[:, None] + ((correct == depth)[:, None] & (wanted[:, None] == np.arange(2)))
    below = ((depth + 1) * (depth + 2) // 2)[:, None] + correct_after
    transitions = np.where(at_leaf, np.arange(len(depth))[:, None], below)
    rewards = (depth == layers - 1)[:, None] * np.floor(2.0 ** (reward_exponent + correct_after - layers))
    return Tree(transitions, rewards, depth, 0, layers, alpha_o, "prefix", path)
