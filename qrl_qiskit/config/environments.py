"""The [environment] table."""

import random
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from qrl_qiskit import limits
from qrl_qiskit.config import plugins
from qrl_qiskit.config.files import read_text
from qrl_qiskit.config.table import Table
from qrl_qiskit.environments.environment import Environment
from qrl_qiskit.environments.explored import explored
from qrl_qiskit.environments.grid import grid, parse_map
from qrl_qiskit.environments.table import table
from qrl_qiskit.environments.tree import tree
from qrl_qiskit.errors import InputError, choices

Length = Annotated[int, Field(ge=1, le=limits.LENGTH)]
AlphaO = Annotated[int, Field(ge=1, le=2)]


class TreeTable(Table):
    kind: Literal["tree"]
    layers: int = Field(ge=1, le=limits.LAYERS)
    reward_exponent: int = Field(ge=0, le=limits.LAYERS)
    path: str
    alpha_o: AlphaO = 1

    @property
    def length(self) -> int:
        return self.layers

    def build(self) -> Environment:
        return tree(self.layers, self.reward_exponent, self.path, self.alpha_o)


class GridTable(Table):
    kind: Literal["grid"]
    map: str
    map_file: None = None  # read into `map` beforehand
    length: Length
    walls: list[list[list[int]]] = Field(default_factory=list)
    doors: list[list[list[int]]] = Field(default_factory=list)
    alpha_o: AlphaO = 2

    def build(self) -> Environment:
        return grid(self.map, self.length, self.walls, self.doors, self.alpha_o)


class TransitionTable(Table):
    kind: Literal["table"]
    transitions: list[list[int]]
    rewards: list[list[float]]
    start: int = 0
    length: Length
    alpha_o: AlphaO = 2

    def build(self) -> Environment:
        return table(self.transitions, self.rewards, self.length, self.start, self.alpha_o)


class GymnasiumTable(Table):
    kind: Literal["gymnasium"]
    id: str
    options: dict[str, Any] = Field(default_factory=dict)
    goal: list[int] | None = None
    reset_seed: int | None = Field(default=None, ge=0)
    length: Length
    alpha_o: AlphaO = 2

    def build(self) -> Environment:
        from qrl_qiskit.environments.gym import from_gymnasium  # an extra

        return from_gymnasium(self.id, self.options, self.length, self.goal, self.reset_seed, self.alpha_o)


class OwnEnvironmentTable(Table):
    kind: plugins.Reference
    options: dict[str, Any] = Field(default_factory=dict)
    length: Length
    alpha_o: AlphaO = 2

    def build(self) -> Environment:
        return explored(plugins.builder(self.kind, ("step",), options=self.options)(), self.length, self.alpha_o)


EnvironmentTable = TreeTable | GridTable | TransitionTable | GymnasiumTable | OwnEnvironmentTable
KINDS: dict[str, type[EnvironmentTable]] = {
    "tree": TreeTable,
    "grid": GridTable,
    "table": TransitionTable,
    "gymnasium": GymnasiumTable,
}


def parse_environment(data: Any, seed: int, folder: Path) -> EnvironmentTable:
    """Also settles what the file leaves open, so that the result stands without it: the tree's path and the map."""
    if not isinstance(data, dict) or "kind" not in data:
        raise InputError(f"environment.kind is missing: add an [environment] table. {choices('', KINDS)}")
    data, kind = dict(data), data["kind"]
    if plugins.is_plugin(kind):
        return OwnEnvironmentTable.parse(data | {"kind": plugins.anchored(kind, folder)}, "environment")
    if str(kind) not in KINDS:
        raise InputError(f'environment.kind = {kind!r} is unknown. {choices(str(kind), KINDS)}, or "file.py:Class"')
    if kind == "tree":
        layers, generator = data.get("layers"), random.Random(seed)
        drawn = range(min(layers, limits.LAYERS) if isinstance(layers, int) else 0)
        data["path"] = str(data.get("path", "".join("01"[generator.random() < 0.5] for _ in drawn)))
    if kind == "grid":
        _settle_map(data, folder)
    if kind == "gymnasium" and isinstance(data.get("goal"), int):
        data["goal"] = [data["goal"]]
    return KINDS[kind].parse(data, "environment")


def _settle_map(data: dict[str, Any], folder: Path) -> None:
    place = "environment.map"
    if "map_file" in data:
        if "map" in data:
            raise InputError("environment has both map and map_file: keep one")
        place = str(folder / str(data.pop("map_file")))
        data["map"] = read_text(Path(place))
    if isinstance(data.get("map"), str):
        try:
            data["map"] = " ".join(parse_map(data["map"]))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
