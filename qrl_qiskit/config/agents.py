"""The [learner], [search] and [stop] tables."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from qrl_qiskit import limits
from qrl_qiskit.config import plugins
from qrl_qiskit.config.table import Table
from qrl_qiskit.errors import InputError, choices

SCHEDULES = ("adaptive", "bbht", "fixed", "known", "fixed-point")
DEFAULT_EPOCHS = 10_000_000

Fraction = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=1, le=limits.EPOCHS)]


class _LearnerTable(Table):
    memory: Literal["percept", "prefix"] | None = None
    learn_from: Literal["rewards", "all"] = "rewards"


class PsTable(_LearnerTable):
    kind: Literal["ps"] = "ps"
    rule: Literal["softmax", "linear"] = "softmax"
    beta: float = Field(default=0.1, ge=0, le=1e100)
    reward_scale: float = Field(default=1.0, gt=0, le=1e100)
    glow: Fraction = 0.0
    forgetting: Fraction = 0.0


class TdTable(_LearnerTable):
    kind: Literal["q-learning", "sarsa"]
    rule: Literal["epsilon-greedy", "softmax"] = "epsilon-greedy"
    epsilon: Fraction = 0.1
    beta: float = Field(default=5.0, ge=0, le=1e100)
    reward_scale: float = Field(default=1.0, gt=0, le=1e100)
    learning_rate: Share = 0.5
    discount: Fraction = 0.9


class OwnLearnerTable(_LearnerTable):
    kind: plugins.Reference
    options: dict[str, Any] = Field(default_factory=dict)


LearnerTable = PsTable | TdTable | OwnLearnerTable
LEARNERS: dict[str, type[LearnerTable]] = {"ps": PsTable, "q-learning": TdTable, "sarsa": TdTable}


def parse_learner(data: Any, folder: Path) -> LearnerTable:
    kind = data.get("kind", "ps") if isinstance(data, dict) else "ps"
    if plugins.is_plugin(kind):
        return OwnLearnerTable.parse(data | {"kind": plugins.anchored(kind, folder)}, "learner")
    if str(kind) not in LEARNERS:
        raise InputError(f'learner.kind = {kind!r} is unknown. {choices(str(kind), LEARNERS)}, or "file.py:Class"')
    return LEARNERS[kind].parse(data, "learner")


class SearchTable(Table):
    schedule: plugins.Reference = "adaptive"
    options: dict[str, Any] = Field(default_factory=dict)
    k: int | None = Field(default=None, ge=0, le=limits.K)
    k_max: int | Literal["auto"] = "auto"
    success: float = Field(default=0.9, gt=0, lt=1)
    lengths: Literal["fixed", "stochastic", "alternating", "doubling"] = "fixed"
    shortest: int | None = Field(default=None, ge=1)
    budget: Count | None = None
    classical_above_bound: Share | None = None
    classical_after_rewards: Count | None = None
    classical_above_frequency: Share | None = None
    window: int = Field(default=20, ge=1, le=10_000)

    @field_validator("schedule", mode="before")
    @classmethod
    def _known_schedule(cls, value: Any) -> Any:
        if value not in SCHEDULES and not plugins.is_plugin(value):
            raise ValueError(f'there is no such schedule. {choices(str(value), SCHEDULES)}, or "file.py:Class"')
        return value

    @field_validator("k_max", mode="before")
    @classmethod
    def _number_or_auto(cls, value: Any) -> Any:
        if value != "auto" and not (type(value) is int and 0 <= value <= limits.K):
            raise ValueError(f'it should be "auto" or a whole number from 0 to {limits.K:,}')
        return value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.schedule == "fixed" and self.k is None:
            raise ValueError('schedule = "fixed" needs k, the number of iterations in a round')
        if self.k is not None and "schedule" not in self.model_fields_set:
            raise ValueError(f'k = {self.k} needs schedule = "fixed". To cap the k of another schedule, use k_max')
        if self.options and self.schedule in SCHEDULES:
            raise ValueError(f"options are for a schedule of your own: {self.schedule} takes none")
        return self


class StopTable(Table):
    win_probability: Share | None = None
    rewards: Count | None = None
    consecutive_rewards: Count | None = None
    epochs: Count | None = None
