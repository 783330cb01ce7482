"""A Grid-World, with a policy's arrows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import Circle, Polygon, RegularPolygon
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from qrl_qiskit.environments.grid import MOVES, Edge, Grid
from qrl_qiskit.plots.choices import choices_by_state
from qrl_qiskit.plots.figures import FAINT, INK, POLICY, REWARD, axes_or_new

if TYPE_CHECKING:
    from qrl_qiskit.experiments.policy import Policy

FILLS = {"F": "white", "S": "#dff2df", "G": "#fdf1cf", "H": "#e6e8eb", "#": "#59616c"}
DOOR, START = "#c0392b", "#1d6b2a"
DETAILED_SIDE = 40  # cells, past which lines and shapes would hide the map


def plot_grid(grid: Grid, ax: Axes | None = None, policy: Policy | None = None) -> Axes:
    """Thick lines are walls, red triangles point through doors, discs are holes and stars are goals.

    An arrow's length is the action's probability. A cell that is not on the agent's map has no arrows.
    """
    ax, cells = axes_or_new(ax), np.array([list(row) for row in grid.rows])
    letters, index = np.unique(cells, return_inverse=True)
    ax.imshow(np.array([to_rgb(FILLS[letter]) for letter in letters])[index.reshape(cells.shape)], interpolation="none")
    if max(cells.shape) <= DETAILED_SIDE:
        _draw_cells(ax, cells)
    else:
        for letter, marker, colour in (("S", "s", START), ("G", "*", REWARD)):
            ax.plot(*np.nonzero(cells == letter)[::-1], marker, color=colour, markersize=8, clip_on=False)
    thickness = min(4, 40 / max(cells.shape))
    ax.add_collection(LineCollection(list(map(_side, grid.walls)), colors=INK, lw=thickness, capstyle="round"))
    ax.add_collection(LineCollection(list(map(_side, grid.doors)), colors=DOOR, lw=thickness / 2))
    for door in grid.doors:
        first, second = np.array(door)[:, ::-1]
        turn = np.arctan2(*(second - first)[::-1]) - np.pi / 2
        ax.add_patch(RegularPolygon(tuple((first + second) / 2), 3, radius=0.14, orientation=turn, fc=DOOR, zorder=3))
    if policy is not None:
        _draw_arrows(ax, choices_by_state(grid, policy).reshape(*cells.shape, len(MOVES)))
    ax.set(xlim=(-0.5, cells.shape[1] - 0.5), ylim=(cells.shape[0] - 0.5, -0.5), xlabel="column", ylabel="row")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.tick_params(length=0)
    return ax


def _side(edge: Edge) -> np.ndarray:
    """The ends of the side that two cells share, as (x, y)."""
    first, second = np.array(edge)[:, ::-1]
    half = (second - first)[::-1] / 2
    return (first + second) / 2 + np.array([half, -half])


def _draw_cells(ax: Axes, cells: np.ndarray) -> None:
    rows, columns = cells.shape
    ax.hlines(np.arange(rows) + 0.5, -0.5, columns - 0.5, color=FAINT, linewidth=0.8, zorder=1)
    ax.vlines(np.arange(columns) + 0.5, -0.5, rows - 0.5, color=FAINT, linewidth=0.8, zorder=1)
    star = np.asarray(Path.unit_regular_star(5, 0.45).vertices) * [0.32, -0.32]
    for row, column in np.argwhere(cells == "G"):
        ax.add_patch(Polygon(star + np.array([column, row]), fc=REWARD))
    for row, column in np.argwhere(cells == "H"):
        ax.add_patch(Circle((column, row), 0.3, fc=INK))
    row, column = np.argwhere(cells == "S")[0]
    size = min(13, 70 / max(cells.shape))
    ax.text(column - 0.3, row - 0.28, "S", color=START, weight="bold", size=size, ha="center", va="center")


def _draw_arrows(ax: Axes, choices: np.ndarray) -> None:
    rows, columns, actions = np.nonzero(choices)
    down, right = np.array(MOVES)[actions].T * 0.46 * choices[rows, columns, actions]
    scales: dict[str, Any] = {
        "angles": "xy",
        "scale_units": "xy",
        "units": "xy",
        "scale": 1,
        "width": 0.05,
        "minlength": 0,
    }
    ax.quiver(columns, rows, right, down, color=POLICY, headwidth=3, headlength=2, headaxislength=2, **scales)
