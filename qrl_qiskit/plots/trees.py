"""The binary tree, with its correct path and a policy's branches."""

from __future__ import annotations

import heapq
from bisect import bisect_left
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from qrl_qiskit.environments.tree import Tree
from qrl_qiskit.plots.figures import FAINT, INK, POLICY, REWARD, axes_or_new

if TYPE_CHECKING:
    from qrl_qiskit.experiments.policy import Policy

WHOLE_LAYERS = 4  # a tree with no more is drawn with all its leaves
BRANCHES = 3  # of a policy, in each layer
LABELLED_ENDS = 32
CORRECT = "#f3d98c"


def plot_tree(tree: Tree, ax: Axes | None = None, policy: Policy | None = None) -> Axes:
    """Action 0 goes left. A triangle stands for a whole subtree, and the number under it is what its leaves pay.

    A policy's likeliest branches are as thick as their probabilities, and its learned path takes the likelier action
    at each node of its map.
    """
    ax, layers = axes_or_new(ax), tree.length
    known = _likeliest_nodes(policy, layers) if policy is not None else {}
    forks = {tree.path[:depth] for depth in range(layers)} | known.keys()
    if layers <= WHOLE_LAYERS:
        forks |= {f"{number:b}"[1:] for number in range(1, 2**layers)}
    ends = sorted({fork + action for fork in forks for action in "01"} - forks)
    # Each node stands over the middle of the ends below it.
    x = {node: (bisect_left(ends, node) + bisect_left(ends, node + "2") - 1) / 2 for node in [*sorted(forks), *ends]}

    def draw_edges(children: list[str], **style: object) -> None:
        lines = [[(x[child[:-1]], len(child) - 1), (x[child], len(child))] for child in children]
        ax.add_collection(LineCollection(lines, capstyle="round")).set(**style)

    draw_edges([child for child in x if child], color=FAINT, linewidth=1.2)
    draw_edges(_prefixes(tree.path), color=CORRECT, linewidth=min(8, 2 + 80 / layers), label="correct path")
    if policy is not None:
        chances = {
            fork + str(action): chance
            for fork, node in known.items()
            for action, chance in enumerate(policy.probabilities[node])
        }
        widths = [4 * chance for chance in chances.values()]
        draw_edges(list(chances), color=POLICY, linewidth=widths, alpha=0.55)
        ax.plot([], [], color=POLICY, linewidth=3, alpha=0.55, label="policy")
        draw_edges(_prefixes(learned_path(policy, layers)), color=INK, linewidth=1.2, label="learned path")
    _draw_ends(ax, tree, ends)
    ax.set(xlim=(-0.7, len(ends) - 0.3), ylim=(layers * 1.1, -0.04 * layers), xticks=[], ylabel="decisions made")
    ax.set_yticks([tick for tick in MaxNLocator(7, integer=True).tick_values(0, layers) if tick <= layers])
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, fontsize="small", frameon=False)
    return ax


def learned_path(policy: Policy, layers: int) -> str:
    """It ends where the map does, or where neither action is likelier."""
    path, node = "", 0
    while node >= 0 and len(path) < layers and policy.probabilities[node, 0] != policy.probabilities[node, 1]:
        action = int(policy.probabilities[node].argmax())
        path, node = path + str(action), policy.successors[node, action]
    return path


def _prefixes(path: str) -> list[str]:
    return [path[: depth + 1] for depth in range(len(path))]


def _likeliest_nodes(policy: Policy, layers: int) -> dict[str, int]:
    """The map's node for each prefix that is drawn. Those of the learned path are always among them."""
    known: dict[str, int] = {}
    layer, learned = [(True, 1.0, "", 0)], learned_path(policy, layers)
    for _ in range(layers):
        known |= {prefix: node for *_, prefix, node in layer}
        children = (
            (learned.startswith(prefix + str(a)), chance * policy.probabilities[node, a], prefix + str(a), int(after))
            for _, chance, prefix, node in layer
            for a, after in enumerate(policy.successors[node])
            if after >= 0
        )
        layer = heapq.nlargest(BRANCHES, children)
    return known


def _draw_ends(ax: Axes, tree: Tree, ends: list[str]) -> None:
    rewards = [_reward(tree, end) for end in ends]
    size = min(60, 2000 / len(ends))
    for marker, leaf in (("o", True), ("^", False)):
        chosen = [index for index, end in enumerate(ends) if (len(end) == tree.length) == leaf]
        colours = [REWARD if rewards[index] else FAINT for index in chosen]
        ax.scatter(chosen, [len(ends[index]) for index in chosen], size, colours, marker=marker, zorder=3)
    for index, (end, reward) in enumerate(zip(ends, rewards, strict=True)):
        if len(ends) <= LABELLED_ENDS or end == tree.path:
            ax.annotate(f"{reward:g}", (index, len(end)), (0, -13), textcoords="offset points", ha="center", size=8)


def _reward(tree: Tree, prefix: str) -> float:
    """Off the correct path, later actions change nothing."""
    state, total = tree.start, 0.0
    for action in map(int, prefix.ljust(tree.length, "0")):
        state, total = tree.transitions[state, action], total + tree.rewards[state, action]
    return total
