"""An experiment's settings, validated. Nothing here loads Numba or Qiskit."""

from qrl_qiskit.config.experiment import Config

__all__ = ["Config"]
