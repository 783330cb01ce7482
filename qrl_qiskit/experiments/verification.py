"""Verifies one round of a config's agent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from qrl_qiskit.compiler.verification import Check, check_environment, check_program
from qrl_qiskit.config.experiment import ConfigLike
from qrl_qiskit.experiments.circuits import CompiledRound
from qrl_qiskit.experiments.history import History
from qrl_qiskit.experiments.text import columns

if TYPE_CHECKING:
    from qiskit.providers import BackendV2


@dataclass(frozen=True, repr=False)
class Verification:
    """The checks of the `all-to-all` circuit, and of the `routed` one where there is a device."""

    stages: dict[str, list[Check]]

    @property
    def ok(self) -> bool:
        return all(check.ok for checks in self.stages.values() for check in checks)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        rows = [
            (stage, check.name, "ok" if check.ok else "FAILED", check.method, check.detail)
            for stage, checks in self.stages.items()
            for check in checks
        ]
        return columns(rows, names=5)


def verify(
    config: ConfigLike, k: int = 1, rewarded: History = (), device: BackendV2 | str | None = None
) -> Verification:
    """Checks the gates of the round that `CompiledRound` builds from the same arguments."""
    compiled = CompiledRound(config, k, rewarded, device)
    epoch, routed = compiled.task.environment.unroll(), compiled.routed  # a circuit that is too wide is refused first
    environment = check_environment(compiled.circuit("environment"), epoch)
    stages = {"all-to-all": [environment, *check_program(compiled.logical, compiled.round, epoch)]}
    if routed:
        stages["routed"] = check_program(routed, compiled.round, epoch, compiled.target)
    return Verification(stages)
