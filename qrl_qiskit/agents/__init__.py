"""Learners, their maps, and how they search. They know nothing of Qiskit or of environments."""
