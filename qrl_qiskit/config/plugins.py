"""A user's own class, named in a config as "file.py:Class" or "module:Class", or given itself in Python."""

import contextlib
import hashlib
import importlib
import inspect
import runpy
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from qrl_qiskit.config.files import plain
from qrl_qiskit.errors import InputError

Reference = str | type


def is_plugin(value: Any) -> bool:
    return isinstance(value, type) or (isinstance(value, str) and ":" in value)


def anchored(value: Any, folder: Path) -> Any:
    """A file, or a module that lies beside the config, is named relative to the config."""
    if not (isinstance(value, str) and is_plugin(value)):
        return value
    source, name = value.rsplit(":", 1)
    if not source or (source.startswith(".") and not source.endswith(".py")):
        raise InputError(f'{value!r} names no class: write "file.py:Class" or "module:Class"')
    file = folder / f"{source.removesuffix('.py')}.py"
    return f"{file.resolve()}:{name}" if source.endswith(".py") or file.is_file() else value


@cache
def _namespace(source: str, modified: float) -> dict[str, Any]:
    if not source.endswith(".py"):
        return vars(importlib.import_module(source))
    if (folder := str(Path(source).parent)) not in sys.path:
        sys.path.append(folder)  # it may import the files beside it
    return runpy.run_path(source)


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
    """Changes with a named class's file, wherever it lies, or with a given class's methods and constants."""
    cls, text = load(reference), ""
    if isinstance(reference, str):
        source = reference.rsplit(":", 1)[0]
        text = Path(source if source.endswith(".py") else inspect.getfile(cls)).read_text(encoding="utf-8-sig")
    else:
        for name, member in inspect.getmembers(cls):
            if inspect.isfunction(member):
                with contextlib.suppress(OSError):  # typed at a prompt
                    text += inspect.getsource(member)
            elif isinstance(member, int | float | str | tuple) and not name.startswith("__"):
                text += f"{name} = {plain(member, name_others=True)}"
    return f"{cls.__name__} {hashlib.blake2b(text.encode(), digest_size=8).hexdigest()}"
