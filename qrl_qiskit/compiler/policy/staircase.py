"""Prepares a matrix-product state with no work qubits, by taking it apart from both ends and inverting that.

A window of neighbouring qubits holds one state for each value of the bond. It takes in the next qubit, and releases
its outermost qubit in |0⟩ whenever the states fit into one qubit fewer.
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from qrl_qiskit.automaton import Floats
from qrl_qiskit.compiler.logic import Gate, inverse
from qrl_qiskit.compiler.policy.bitwise import schmidt_basis
from qrl_qiskit.compiler.policy.fitting import MAX_EQUATIONS, fit_release, fitted_cost
from qrl_qiskit.compiler.policy.orthogonal import decompose_release, decomposed_cost


class Staircase:
    """The plan for `site_tensors`' result: the sweeps meet before qubit `meeting`, at about `cost` CZ."""

    def __init__(self, tensors: list[Floats]) -> None:
        self.tensors = tensors
        bonds = [1, *(len(tensor) for tensor in tensors)]
        left, right = _sweep_costs(bonds), _sweep_costs(bonds[::-1])[::-1]
        plans = [
            (left[cut] + right[cut] + _finish_cost(bond), max(left[cut], right[cut]), cut)
            for cut, bond in enumerate(bonds)
        ]
        self.cost, _, self.meeting = min(plans)  # of the cheapest, the shallowest

    def gates(self) -> list[Gate]:
        gates: list[Gate] = []
        left, right, centre = _Window(gates), _Window(gates), np.ones((1, 1))
        for qubit, tensor in enumerate(self.tensors[: self.meeting]):
            mirrored, centre = np.linalg.qr((tensor @ centre.T).T.reshape(-1, len(tensor)))
            left.take_in(qubit, mirrored)
        for qubit in reversed(range(self.meeting, len(self.tensors))):
            right.take_in(qubit, self.tensors[qubit].reshape(-1, self.tensors[qubit].shape[2]))
        right.finish(left, centre)
        return inverse(gates)


class _Window:
    """`states[:, bond]` is a state of `qubits`, innermost and lowest bit first. Gates are appended to `gates`."""

    def __init__(self, gates: list[Gate]) -> None:
        self.gates = gates
        self.qubits: list[int] = []
        self.states = np.ones((1, 1))

    def take_in(self, qubit: int, isometry: Floats) -> None:
        """`isometry[2 · old bond + bit, new bond]` is the qubit's tensor."""
        rank = isometry.shape[1]
        self.qubits.insert(0, qubit)
        self.states = (self.states @ isometry.reshape(self.states.shape[1], -1)).reshape(-1, rank)
        while len(self.qubits) > _width(rank):
            found = fit_release(self.states, self.qubits) if _is_fitted(len(self.qubits), rank) else None
            gates, self.states = found or decompose_release(self.states, self.qubits)
            self.gates += gates
            self.qubits.pop()

    def finish(self, other: "_Window", centre: Floats) -> None:
        """Sweeps on through the window from the other end. `centre[other's bond, own bond]` holds the amplitudes."""
        rest = other.states @ centre
        for qubit in other.qubits:
            rest = rest.reshape(-1, 2, rest.shape[1]).transpose(0, 2, 1).reshape(len(rest) // 2, -1)
            basis = schmidt_basis(rest)
            self.take_in(qubit, basis)
            rest = rest @ basis


def _width(rank: int) -> int:
    return (rank - 1).bit_length()


def _is_fitted(width: int, rank: int) -> bool:
    return rank > 1 and rank * 2 ** (width - 1) <= MAX_EQUATIONS


@cache
def _shrink_cost(width: int, rank: int) -> int:
    sizes = range(_width(rank) + 1, width + 1)
    return sum((fitted_cost if _is_fitted(size, rank) else decomposed_cost)(size, rank) for size in sizes)


def _sweep_costs(bonds: Sequence[int]) -> list[int]:
    """The CZ spent on reaching each bond from the first."""
    return list(accumulate((_shrink_cost(_width(old) + 1, new) for old, new in pairwise(bonds)), initial=0))


@cache
def _finish_cost(bond: int) -> int:
    return _sweep_costs([bond, *(2**size for size in reversed(range(_width(bond))))])[-1]
