"""A whole config."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field, field_validator

from qrl_qiskit import limits
from qrl_qiskit.config import plugins
from qrl_qiskit.config.agents import LearnerTable, SearchTable, StopTable, parse_learner
from qrl_qiskit.config.backends import BackendTable, CompilerTable, RunTable
from qrl_qiskit.config.environments import EnvironmentTable, parse_environment
from qrl_qiskit.config.files import flattened, overridden, plain, read_toml
from qrl_qiskit.config.sweep import grid, without
from qrl_qiskit.config.table import Table
from qrl_qiskit.errors import InputError

Arm = Literal["hybrid", "classical", "basic", "early-stop", "unrestricted"]
QUANTUM_ARMS = ("hybrid", "basic")
TABLES = ("environment", "learner", "search", "stop", "compiler", "backend", "run")


class _TopLevel(Table):
    seed: int = Field(default=0, ge=0)
    agents: int = Field(default=100, ge=1, le=limits.AGENTS)
    arms: list[Arm] = Field(default=["hybrid", "classical"], min_length=1)
    environment: Any = None
    learner: Any = Field(default_factory=dict)
    search: Any = Field(default_factory=dict)
    stop: Any = Field(default_factory=dict)
    compiler: Any = Field(default_factory=dict)
    backend: Any = Field(default_factory=dict)
    run: Any = Field(default_factory=dict)
    sweep: dict[str, Any] = Field(default_factory=dict)

    @field_validator("arms")
    @classmethod
    def _distinct(cls, arms: list[Arm]) -> list[Arm]:
        if len(set(arms)) < len(arms):
            raise ValueError("name each arm once")
        return arms


class Setting(NamedTuple):
    """One point of a sweep: the swept values by dotted key, and the config that they give."""

    values: dict[str, Any]
    config: "Config"


@dataclass(frozen=True)
class Config:
    """Make one with `load` or `from_dict`. With a [sweep], its tables are those of the first setting."""

    seed: int
    agents: int
    arms: tuple[Arm, ...]
    environment: EnvironmentTable
    learner: LearnerTable
    search: SearchTable
    stop: StopTable
    compiler: CompilerTable
    backend: BackendTable
    run: RunTable
    _sweep: tuple[Setting, ...] = field(default=(), repr=False)
    _source: tuple[dict[str, Any], Path] = field(default=({}, Path()), repr=False, compare=False)

    @classmethod
    def load(cls, path: str | Path, overrides: Mapping[str, Any] | None = None) -> "Config":
        """Reads a TOML file. `overrides` has dotted keys, such as {"learner.beta": 0.01}."""
        return cls.from_dict(_with(read_toml(Path(path)), overrides or {}), Path(path).parent)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], folder: str | Path = ".") -> "Config":
        """Takes what a TOML file would hold. File names are relative to `folder`."""
        source = copy.deepcopy(plain(data)), Path(folder).absolute()
        top = _TopLevel.parse(source[0])
        if not top.sweep:
            return cls(**_parse(top, source[1]), _source=source)
        common = {key: value for key, value in source[0].items() if key != "sweep"}
        sweep = tuple(
            Setting(plain(values, name_others=True), cls.from_dict(overridden(common, values), folder))
            for values in grid(top.sweep)
        )
        if any(setting.config.backend.kind == "ibm" for setting in sweep):
            raise InputError('[sweep] is not allowed with backend.kind = "ibm": give each setting its own run and cap')
        return replace(sweep[0].config, _sweep=sweep, _source=source)

    def with_values(self, overrides: Mapping[str, Any]) -> "Config":
        """A copy with new values at dotted keys."""
        return self.from_dict(_with(self._source[0], overrides), self._source[1])

    @property
    def settings(self) -> tuple[Setting, ...]:
        return self._sweep or (Setting({}, self),)

    def to_dict(self) -> dict[str, Any]:
        """The tables with their defaults, as plain data that `from_dict` takes. It holds no sweep."""
        tables = {name: plain(getattr(self, name).model_dump(exclude_none=True), name_others=True) for name in TABLES}
        return {"seed": self.seed, "agents": self.agents, "arms": list(self.arms), **tables}


ConfigLike = Config | Mapping[str, Any] | str | Path


def as_config(config: ConfigLike) -> Config:
    if isinstance(config, Config):
        return config
    return Config.from_dict(config) if isinstance(config, Mapping) else Config.load(config)


def _with(data: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    data = overridden(data, overrides)
    if isinstance(data.get("sweep"), dict):  # a value that is set explicitly is no longer swept
        data["sweep"] = without(plain(data["sweep"]), flattened(overrides))
    return data


def _parse(top: _TopLevel, folder: Path) -> dict[str, Any]:
    environment = parse_environment(top.environment, top.seed, folder)
    search = SearchTable.parse(top.search, "search")
    search = search.model_copy(update={"schedule": plugins.anchored(search.schedule, folder)})
    if (search.shortest or 0) > environment.length:
        raise InputError(f"search.shortest = {search.shortest} is not allowed: the length is {environment.length}")
    if "basic" in top.arms and search.budget is None:
        raise InputError("the basic arm needs search.budget, the epochs for which it searches before it trains")
    return {
        "seed": top.seed,
        "agents": top.agents,
        "arms": tuple(top.arms),
        "environment": environment,
        "learner": parse_learner(top.learner, folder),
        "search": search,
        "stop": StopTable.parse(top.stop, "stop"),
        "compiler": CompilerTable.parse(top.compiler, "compiler"),
        "backend": BackendTable.parse(top.backend, "backend"),
        "run": RunTable.parse(top.run, "run"),
    }
