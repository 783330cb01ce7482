"""Checks compiled gates against answers that come from the automata alone."""

from qrl_qiskit.compiler.verification.checks import Check
from qrl_qiskit.compiler.verification.environment import check_environment
from qrl_qiskit.compiler.verification.program import check_program

__all__ = ["Check", "check_environment", "check_program"]
