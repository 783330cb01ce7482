"""From a config to its compilers, its circuits and the backend that runs them."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qrl_qiskit import limits
from qrl_qiskit.backends.circuit import CircuitBackend
from qrl_qiskit.compiler.costs import block_costs, circuit_cost
from qrl_qiskit.compiler.logical import LogicalCompiler
from qrl_qiskit.compiler.program import Compiler, OracleForm, Program
from qrl_qiskit.config.backends import BackendTable
from qrl_qiskit.config.experiment import ConfigLike, as_config
from qrl_qiskit.errors import InputError
from qrl_qiskit.experiments.history import History, policy_after
from qrl_qiskit.experiments.task import Task
from qrl_qiskit.rounds import Round

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from qiskit.providers import BackendV2

Part = Literal["full", "prepare", "environment", "oracle", "reflection"]


def device_target(table: BackendTable, folder: Path | None = None) -> Target | None:
    """A fake's snapshot, or a real device's calibration, which a run's `folder` keeps."""
    if table.device is None:
        return None
    if table.device.startswith("ibm_"):
        from qrl_qiskit.backends.ibm import fetch_target

        return fetch_target(table.device, table.instance, folder)
    from qrl_qiskit.devices.targets import load_fake

    return load_fake(table.device).target


def oracle_form(task: Task) -> OracleForm:
    return task.config.compiler.oracle or ("compact" if task.environment.alpha_o == 1 else "epochs")


def compiler_for(task: Task, target: Target | None) -> Compiler:
    if target is None:
        return LogicalCompiler(task.environment.unroll(), oracle_form(task))
    from qrl_qiskit.compiler.routed import DeviceCompiler

    return DeviceCompiler(task.environment.unroll(), oracle_form(task), target)


def first_round(task: Task) -> Round:
    """The fresh policy's round with k = 1, which stands for the size of a task's circuits."""
    return Round(policy_after(task, ()).automaton, 1, task.form)


def round_costs(compiler: Compiler, round_: Round) -> list[dict[str, Any]]:
    """A row per block, all-to-all and, for a device's compiler, routed."""
    logical = getattr(compiler, "logical", compiler)
    stages = {"all-to-all": logical} | ({} if logical is compiler else {"routed": compiler})
    alternating = len({iteration.length for iteration in round_.iterations()}) > 1
    return [
        {"stage": stage, **cost._asdict()}
        for stage, each in stages.items()
        for cost in block_costs(each.program(round_), alternating)
    ]


def circuit_backend(task: Task, compiler: Compiler, target: Target | None, folder: Path) -> CircuitBackend:
    table, first = task.config.backend, first_round(task)
    if table.kind == "ibm":
        from qrl_qiskit.backends.ibm import IbmBackend

        compiler.program(first)  # a circuit that is too wide is refused before anything is sent
        options = table.model_dump(exclude={"kind", "error_rate", "options"})
        return IbmBackend(compiler, target, folder, form=task.form, **options)
    from qrl_qiskit.backends.auto import simulator

    assert table.kind != "exact"
    return simulator(table.kind, compiler, first, target=target, error_rate=table.error_rate, aer_options=table.options)


class CompiledRound:
    """One round of a config's agent: k iterations, after it has learned from the `rewarded` action sequences.

    `device` takes the place of the config's, and may be a name or any Qiskit backend.
    """

    def __init__(
        self, config: ConfigLike, k: int = 1, rewarded: History = (), device: BackendV2 | str | None = None
    ) -> None:
        if not isinstance(k, int | np.integer) or not 0 <= k <= limits.COMPILED_K:
            raise InputError(f"k = {k} is not allowed: use a whole number from 0 to {limits.COMPILED_K:,}")
        self.task = Task(as_config(config))
        self._device = device
        self.policy = policy_after(self.task, rewarded)
        self.round = Round(self.policy.automaton, int(k), self.task.form)
        self.compiler = LogicalCompiler(self.task.environment.unroll(), oracle_form(self.task))

    @cached_property
    def target(self) -> Target | None:
        table = self.task.config.backend
        if isinstance(self._device, str):
            return device_target(BackendTable(device=self._device, instance=table.instance))
        return self._device.target if self._device else device_target(table)

    @cached_property
    def logical(self) -> Program:
        return self.compiler.program(self.round)

    @cached_property
    def routed(self) -> Program | None:
        return None if self.target is None else self._final_compiler.program(self.round)

    @cached_property
    def _final_compiler(self) -> Compiler:
        return self.compiler if self.target is None else compiler_for(self.task, self.target)

    def circuit(self, part: Part = "full") -> QuantumCircuit:
        """Only `full` measures, and only `full` is routed where there is a device."""
        if part not in get_args(Part):
            raise InputError(f"there is no part {part!r}: use {', '.join(get_args(Part))}")
        return (self.routed or self.logical).circuit() if part == "full" else self.compiler.part(part, self.round)

    def diagram(self) -> QuantumCircuit:
        """The round as boxes named as in the paper, for pictures."""
        from qrl_qiskit.compiler.export import diagram

        return diagram(self.compiler, self.round)

    def cost_rows(self, part: Part = "full") -> list[dict[str, Any]]:
        if part == "full":
            return round_costs(self._final_compiler, self.round)
        return [{"stage": "all-to-all", **circuit_cost(part, self.circuit(part))._asdict()}]

    def costs(self) -> pd.DataFrame:
        """Qubits, two-qubit gates and two-qubit depth per block, before and after routing."""
        import pandas as pd

        return pd.DataFrame(self.cost_rows())

    def plot(self, ax: Axes | None = None) -> Axes:
        from qrl_qiskit.plots.circuits import plot_circuit

        return plot_circuit(self.diagram(), ax)

    def _repr_png_(self) -> bytes:
        from qrl_qiskit.plots.figures import png

        return png(self.plot)

    def __repr__(self) -> str:
        return f"<CompiledRound: k = {self.round.k}, {self.compiler.form} oracle>"
