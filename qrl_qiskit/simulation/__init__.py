"""The sparse simulator: only non-zero amplitudes, on any number of qubits."""

from qrl_qiskit.simulation.circuits import Images, Superposition, simulate, simulate_each

__all__ = ["Images", "Superposition", "simulate", "simulate_each"]
