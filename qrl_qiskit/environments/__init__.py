"""Deterministic, strictly epochal environments. They know nothing of Qiskit or of agents."""
