"""An experiment's settings, validated."""

from qrl_qiskit.config.experiment import Config

__all__ = ["Config"]
