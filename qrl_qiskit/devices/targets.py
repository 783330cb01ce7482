"""The snapshots of IBM devices that come with the Runtime client. They need no account."""

from __future__ import annotations

import warnings
from functools import cache
from typing import TYPE_CHECKING

from qrl_qiskit.errors import InputError, choices

if TYPE_CHECKING:
    from qiskit.providers import BackendV2


def fakes() -> dict[str, type[BackendV2]]:
    """Each snapshot's class by its name, such as "fake_boston"."""
    from qiskit_ibm_runtime import fake_provider

    classes = vars(fake_provider).values()
    return {name: c for c in classes if isinstance(c, type) and (name := getattr(c, "backend_name", None))}


@cache
def load_fake(name: str) -> BackendV2:
    """The snapshot of that name. It is shared: never change it."""
    known = fakes()
    if name not in known:
        bare = name.lower().removeprefix("ibm_").removeprefix("fake").lstrip("_")
        raise InputError(f"there is no fake device {name!r}. {choices(f'fake_{bare}', sorted(known))}")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Properties of fake_nighthawk")  # says that its errors are made up
        return known[name]()
