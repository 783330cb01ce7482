"""A user's own class, named in a config as "file.py:Class" or "module:Class", or given itself in Python."""

import contextlib
import hashlib
import importlib
import inspect
import runpy
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer

from qrl_qiskit.errors import InputError


def _written(reference: str | type) -> str:
    return reference if isinstance(reference, str) else f"{reference.__module__}:{reference.__qualname__}"


Reference = Annotated[str | type, PlainSerializer(_written, when_used="json")]


def is_plugin(value: Any) -> bool:
    return isinstance(value, type) or (isinstance(value, str) and ":" in value)


def anchored(value: Any, folder: Path) -> Any:
    """A file is named relative to the config."""
    if isinstance(value, str) and ".py:" in value:
        file, name = value.rsplit(":", 1)
        return f"{(folder / file).resolve()}:{name}"
    return value


@cache
def _namespace(source: str, modified: float) -> dict[str, Any]:
    return runpy.run_path(source) if source.endswith(".py") else vars(importlib.import_module(source))


def load(reference: str | type) -> type:
    if isinstance(reference, type):
        return reference
    source, name = reference.rsplit(":", 1)
    try:
        namespace = _namespace(source, Path(source).stat().st_mtime if source.endswith(".py") else 0)
    except (OSError, ImportError, SyntaxError) as error:
        raise InputError(f"cannot load {reference}: {error}") from error
    if not isinstance(namespace.get(name), type):
        raise InputError(f"{source} has no class named {name}")
    return namespace[name]


def builder(reference: str | type, methods: tuple[str, ...], *arguments: Any, options: dict) -> Callable[[], Any]:
    """Makes instances of the class, which is first checked for its methods and options."""
    cls = load(reference)
    if missing := [method for method in methods if not callable(getattr(cls, method, None))]:
        raise InputError(f"{cls.__name__} has no method {missing[0]}: it needs {' and '.join(methods)}")
    try:
        inspect.signature(cls).bind(*arguments, **options)
    except TypeError as error:
        raise InputError(f"{cls.__name__} cannot be built with the options {options}: {error}") from None
    return partial(cls, *arguments, **options)


def fingerprint(reference: str | type) -> str:
    """Changes with the class's code, and not with where its file lies."""
    cls, text = load(reference), ""
    if isinstance(reference, str) and ".py:" in reference:
        text = Path(reference.rsplit(":", 1)[0]).read_text(encoding="utf-8-sig")
    else:
        for _, method in inspect.getmembers(cls, inspect.isfunction):
            with contextlib.suppress(OSError):  # typed at a prompt
                text += inspect.getsource(method)
    return f"{cls.__name__} {hashlib.blake2b(text.encode(), digest_size=8).hexdigest()}"
