"""A validated TOML table, whose errors name the key, the value and what is allowed."""

import reprlib
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from qrl_qiskit.errors import InputError, choices


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, data: Any, name: str = "") -> Self:
        if not isinstance(data, Mapping):
            raise InputError(f"{name} = {reprlib.repr(data)} is not allowed: it must be a table, [{name}]")
        try:
            return cls.model_validate(dict(data))
        except ValidationError as error:
            # A misspelt key explains a missing one, so it comes first.
            problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
            raise InputError(cls._describe(problems[0], name)) from None

    @classmethod
    def _describe(cls, problem: ErrorDetails, name: str) -> str:
        if not problem["loc"]:
            return f"[{name}] {problem['ctx']['error']}" if name else str(problem["ctx"]["error"])
        key, *inner = problem["loc"]
        place = f"{name}.{key}".lstrip(".") + "".join(f"[{index}]" for index in inner if isinstance(index, int))
        if problem["type"] == "missing":
            return f"{place} is missing"
        given = f"{place} = {reprlib.repr(problem['input'])}"
        if problem["type"] == "extra_forbidden":
            return f"{given}: there is no such key. {choices(str(key), cls.model_fields)}"
        if problem["type"] == "value_error":
            return f"{given} is not allowed: {problem['ctx']['error']}"
        if problem["type"] == "less_than_equal" and isinstance(most := problem["ctx"]["le"], float):
            return f"{given} is not allowed: it should be less than or equal to {most:g}"
        return f"{given} is not allowed: {problem['msg'].replace('Input', 'it', 1)}"
