"""Grid-Worlds with blocked cells, holes, walls and one-way doors. Moves follow Gymnasium's FrozenLake."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qrl_qiskit import limits
from qrl_qiskit.environments.environment import Environment
from qrl_qiskit.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from qrl_qiskit.experiments.policy import Policy

MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0))  # left, down, right, up
CELLS = "S (start), G (goal), F or . (floor), H (hole) or # (blocked)"

Cell = tuple[int, int]
Edge = tuple[Cell, Cell]
Edges = Sequence[Sequence[Sequence[int]]]


@dataclass(frozen=True, eq=False)
class Grid(Environment):
    """The state and the percept of the cell in row r and column c are r·columns + c."""

    rows: tuple[str, ...] = ()
    walls: tuple[Edge, ...] = ()
    doors: tuple[Edge, ...] = ()

    def plot(self, ax: Axes | None = None, policy: Policy | None = None) -> Axes:
        """Draws the map, and a policy as arrows."""
        from qrl_qiskit.plots.grids import plot_grid

        return plot_grid(self, ax, policy)


def parse_map(text: str) -> tuple[str, ...]:
    """The rows of a map, which any white space separates, in capitals and with F for every floor cell."""
    rows = text.split()
    if not rows:
        raise InputError(f"the map is empty: write its rows with {CELLS}")
    limits.check("the number of cells in the map", sum(map(len, rows)), limits.STATES)
    for r, row in enumerate(rows):
        for c, letter in enumerate(row):
            if letter not in "SGFH.#sgfh":
                raise InputError(f"the map has {letter!r} at row {r}, column {c} (counted from 0): use {CELLS}")
        if len(row) != len(rows[0]):
            raise InputError(
                f"row {r} of the map (counted from 0) has {len(row)} cells and row 0 has {len(rows[0])}: "
                "make all rows equally long, with # for missing cells and no spaces inside a row"
            )
    rows = [row.upper().replace(".", "F") for row in rows]
    starts = [[r, c] for r, row in enumerate(rows) for c, letter in enumerate(row) if letter == "S"]
    if not starts:
        raise InputError("the map has no start: mark one cell with S")
    if len(starts) > 1:
        raise InputError(f"the map has {len(starts)} starts, the first two at {starts[0]} and {starts[1]}: keep one S")
    if not any("G" in row for row in rows):
        raise InputError("the map has no goal: mark a cell with G")
    return tuple(rows)


def _edges(name: str, edges: Edges, rows: tuple[str, ...]) -> tuple[Edge, ...]:
    checked = []
    for index, edge in enumerate(edges):
        place = f"{name}[{index}] = {[list(cell) for cell in edge]}"
        if [len(cell) for cell in edge] != [2, 2]:
            raise InputError(f"{place} must be two cells, [[row, col], [row, col]]")
        (r0, c0), (r1, c1) = edge
        if not all(0 <= r < len(rows) and 0 <= c < len(rows[0]) for r, c in edge):
            raise InputError(f"{place} is off the map: rows are 0 to {len(rows) - 1}, columns 0 to {len(rows[0]) - 1}")
        if (r1 - r0, c1 - c0) not in MOVES:
            raise InputError(f"{place} joins cells that are not neighbours: they must share a side")
        checked.append(((r0, c0), (r1, c1)))
    return tuple(checked)


def grid(map: str, length: int, walls: Edges = (), doors: Edges = (), alpha_o: int = 2) -> Grid:
    """Entering G pays 1. A wall blocks both ways, and a door lets the agent pass from its first cell to its second."""
    rows = parse_map(map)
    all_walls, all_doors = _edges("walls", walls, rows), _edges("doors", doors, rows)
    cells = np.array([list(row) for row in rows])
    states = np.arange(cells.size).reshape(cells.shape)
    free = np.pad(cells != "#", 1)
    r, c = np.indices(cells.shape)
    passable = np.stack([free[r + 1 + dr, c + 1 + dc] & np.isin(cells, ["S", "F"]) for dr, dc in MOVES], axis=-1)
    for (r0, c0), (r1, c1) in (*all_walls, *((b, a) for a, b in all_walls + all_doors)):
        passable[r0, c0, MOVES.index((r1 - r0, c1 - c0))] = False
    offsets = np.array([dr * cells.shape[1] + dc for dr, dc in MOVES])
    transitions = (states[..., None] + passable * offsets).reshape(-1, len(MOVES))
    rewards = (passable.reshape(transitions.shape) & (cells.ravel()[transitions] == "G")).astype(np.float64)
    start = int(states[cells == "S"][0])
    return Grid(transitions, rewards, states.ravel(), start, length, alpha_o, "percept", rows, all_walls, all_doors)
