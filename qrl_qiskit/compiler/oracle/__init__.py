"""The environment as circuits: U_Env and the oracles. Nothing here sees a policy."""

from qrl_qiskit.compiler.oracle.oracles import Oracles

__all__ = ["Oracles"]
