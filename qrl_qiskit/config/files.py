"""Reads config and map files, and applies overrides."""

import copy
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qrl_qiskit import limits
from qrl_qiskit.errors import InputError


def read_text(path: Path) -> str:
    try:
        limits.check(f"the size in bytes of {path}", path.stat().st_size, limits.FILE_BYTES)
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (at byte {error.start}): save it as UTF-8") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def parse_override(text: str) -> tuple[str, Any]:
    """`table.key=value`, where the value is TOML, or else a string."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {text} is not allowed: write table.key=value")
    if value.strip() in ("True", "False"):  # as a string, Python's False would count as true
        value = value.lower()
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value.strip()


def overridden(data: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with new values at dotted keys."""
    result = copy.deepcopy(dict(data))
    for key, value in overrides.items():
        *tables, last = key.split(".")
        table = result
        for name in tables:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise InputError(f"cannot set {key}: {name} is not a table")
        table[last] = value
    return result


def flattened(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one, with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def plain(value: Any, name_others: bool = False) -> Any:
    """Python's and NumPy's ways to write a value, as TOML would give it.

    Classes, other objects and a user's `options` stay as they are, unless `name_others` asks for JSON throughout.
    """
    if isinstance(value, Mapping):
        kept = () if name_others else ("options",)
        return {str(key): item if key in kept else plain(item, name_others) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item, name_others) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist(), name_others) if name_others else value.tolist()
    if isinstance(value, Path):
        return str(value)
    if name_others and isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if not name_others or isinstance(value, str | int | float | None):
        return value
    return f"{value.__module__}:{value.__qualname__}" if hasattr(value, "__qualname__") else repr(value)
