"""Hybrid quantum reinforcement learning, compiled to gates. Each name loads its libraries on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qrl_qiskit.errors import InputError, Paused, QrlError

if TYPE_CHECKING:
    from qrl_qiskit.config import Config
    from qrl_qiskit.examples import example
    from qrl_qiskit.experiments.circuits import CompiledRound
    from qrl_qiskit.experiments.history import learned_policy
    from qrl_qiskit.experiments.plan import plan
    from qrl_qiskit.experiments.report import report
    from qrl_qiskit.experiments.results import Results
    from qrl_qiskit.experiments.runner import run
    from qrl_qiskit.experiments.verification import verify

_HOMES = {
    "CompiledRound": "experiments.circuits",
    "Config": "config",
    "Results": "experiments.results",
    "example": "examples",
    "report": "experiments.report",
    "verify": "experiments.verification",
    "learned_policy": "experiments.history",
    "plan": "experiments.plan",
    "run": "experiments.runner",
}
__all__ = [
    "CompiledRound",
    "Config",
    "InputError",
    "Paused",
    "QrlError",
    "Results",
    "example",
    "learned_policy",
    "plan",
    "report",
    "run",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
