"""The [compiler], [backend] and [run] tables."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from qrl_qiskit.config.table import Table


class CompilerTable(Table):
    oracle: Literal["epochs", "compact"] | None = None


class BackendTable(Table):
    kind: Literal["auto", "exact", "aer", "sparse", "ibm"] = "auto"
    device: str | None = None
    error_rate: float = Field(default=0.0, ge=0, le=0.75)  # at ¾ a gate leaves its qubit wholly random
    options: dict[str, Any] = Field(default_factory=dict)
    max_qpu_seconds: float | None = Field(default=None, gt=0)
    instance: str | None = None
    session: bool = False
    dynamical_decoupling: bool = False
    twirling: bool = False
    wait: bool = True

    @property
    def noisy(self) -> bool:
        return bool(self.device or self.error_rate)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.kind == "exact" and self.noisy:
            raise ValueError('kind = "exact" has no noise: remove device and error_rate, or use kind = "auto"')
        if self.device and self.error_rate:
            raise ValueError("has both device and error_rate: keep one source of noise")
        if self.options and self.kind not in ("aer", "auto"):
            raise ValueError(f'options are passed to Aer, which kind = "{self.kind}" does not use')
        if self.kind == "ibm" and (not self.device or self.device.startswith("fake_")):
            raise ValueError('kind = "ibm" needs a real device, such as device = "ibm_boston". Fakes run on "auto"')
        if self.kind == "ibm" and self.max_qpu_seconds is None:
            raise ValueError('kind = "ibm" needs max_qpu_seconds, the most QPU time that this run may ever use')
        if self.session and not self.wait:
            raise ValueError("session = true needs wait = true: a session ends when the command does")
        return self


class RunTable(Table):
    workers: int | None = Field(default=None, ge=1, le=1024)
    scheduler: str | None = None
    log_rounds: bool = False
