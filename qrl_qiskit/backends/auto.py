"""Chooses and sets up a gate-level simulator."""

from typing import Any, Literal

from qiskit.transpiler import Target

from qrl_qiskit.backends.circuit import CircuitBackend
from qrl_qiskit.backends.sparse import SparseBackend
from qrl_qiskit.backends.stepping import SteppingBackend
from qrl_qiskit.compiler.program import Compiler
from qrl_qiskit.devices.noise import DeviceNoise, UniformNoise
from qrl_qiskit.rounds import Round

AER_QUBITS = 8  # up to here Aer is about as quick, and its noise needs no twirl


def simulator(
    kind: Literal["aer", "sparse", "auto"],
    compiler: Compiler,
    first: Round,
    *,
    target: Target | None = None,
    error_rate: float = 0.0,
    aer_options: dict[str, Any] | None = None,
) -> CircuitBackend:
    """A backend whose `name` says which simulator it is. `first` is the fresh policy's round with k = 1."""
    noise = DeviceNoise(target) if target is not None else UniformNoise(error_rate) if error_rate else None
    backend: SteppingBackend
    if kind == "aer" or aer_options or (kind == "auto" and len(compiler.program(first).busy_qubits()) <= AER_QUBITS):
        from qrl_qiskit.backends.aer import AerBackend

        backend = AerBackend(compiler, first.form, noise, aer_options or {})
    else:
        backend = SparseBackend(compiler, first.form, noise)
    backend.check_fits(first)
    return backend
