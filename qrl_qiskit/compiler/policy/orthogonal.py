"""Closed-form circuits for real matrices, by the cosine-sine decomposition. `qubits[0]` is the lowest bit of a row."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import cossin, schur

from qrl_qiskit.automaton import Floats
from qrl_qiskit.compiler.logic import Gate, ry
from qrl_qiskit.compiler.policy.gates import cz, multiplexed_ry

_I, _X, _Z, _J = np.eye(2), np.array([[0.0, 1], [1, 0]]), np.diag([1.0, -1]), np.array([[0.0, -1], [1, 0]])
# SO(4) is two commuting sets of unit quaternions: one turns the high qubit, and one the low qubit.
_HIGH = [np.kron(_I, _I), np.kron(_J, _I), np.kron(_Z, _J), np.kron(_X, _J)]
_LOW = [np.kron(_I, _I), np.kron(_I, _J), np.kron(_J, _Z), np.kron(_J, _X)]
_PRODUCTS = np.array([[(high @ low).ravel() / 4 for low in _LOW] for high in _HIGH])


def decomposed_cost(width: int, rank: int) -> int:
    """The CZ that `decompose_release` uses on `width` qubits."""
    if rank == 1:
        return 2 ** (width - 1) - 1
    rotation = 2
    for size in range(3, width):
        rotation = 4 * rotation + 3 * 2 ** (size - 1) - 1
    return 2 * rotation + 2**width - 1


def decompose_release(states: Floats, qubits: Sequence[int]) -> tuple[list[Gate], Floats]:
    """Gates that bring the last qubit to |0⟩ in each orthonormal column, and the columns of the other qubits then."""
    half, rank = len(states) // 2, states.shape[1]
    *others, last = qubits
    if rank == 1:
        zero, one = states.reshape(2, half)
        return multiplexed_ry(-2 * np.arctan2(one, zero), others, last), np.hypot(zero, one)[:, None]
    whole = np.linalg.qr(states, mode="complete").Q
    if half == 2:
        whole[:, -1] *= np.sign(np.linalg.det(whole))
        return _rotation(whole.T, qubits), whole[:, :2].T @ states
    (upper, lower), _, (shared, _) = cossin(whole, half, half, separate=True)
    upper, lower = _proper(upper), _proper(lower)
    zero = np.diag(upper.T @ whole[:half, :half] @ shared.T)
    one = np.diag(lower.T @ whole[half:, :half] @ shared.T)
    gates = _multiplexed(upper.T, lower.T, qubits) + multiplexed_ry(-2 * np.arctan2(one, zero), others, last)
    return gates, shared @ whole[:, :half].T @ states


def _rotation(matrix: Floats, qubits: Sequence[int]) -> list[Gate]:
    """An orthogonal matrix of determinant 1 on two or more qubits."""
    if len(qubits) == 2:
        return _two_qubit_rotation(matrix, *qubits)
    half = len(matrix) // 2
    after, _, before = cossin(matrix, half, half, separate=True)
    after, before = [_proper(block) for block in after], [_proper(block.T).T for block in before]
    cosines = np.diag(after[0].T @ matrix[:half, :half] @ before[0].T)
    sines = np.diag(after[1].T @ matrix[half:, :half] @ before[0].T)
    middle = multiplexed_ry(2 * np.arctan2(sines, cosines), qubits[:-1], qubits[-1])
    after[1][:, half // 2 :] *= -1  # undoes the CZ that follows the multiplexed rotation
    return _multiplexed(before[0], before[1], qubits) + middle + _multiplexed(after[0], after[1], qubits)


def _proper(matrix: Floats) -> Floats:
    """With the sign of the first column chosen for a determinant of 1."""
    matrix = matrix.copy()
    matrix[:, 0] *= np.sign(np.linalg.det(matrix))
    return matrix


def _multiplexed(if_zero: Floats, if_one: Floats, qubits: Sequence[int]) -> list[Gate]:
    """One of two rotations, chosen by the last qubit, as A·D·B or A·Dᵀ·B with D made of plane rotations."""
    square = if_zero @ if_one.T
    form, basis = schur(square)
    in_plane = np.append(np.diag(form, -1) != 0, False)
    in_plane[1:] |= in_plane[:-1].copy()
    # Eigenvalues 1 and -1 each come in even numbers, so sorting pairs them up into planes.
    after = _proper(basis[:, np.argsort(np.where(in_plane, 0, np.diag(form)), kind="stable")])
    form = after.T @ square @ after
    angles = np.arctan2(np.diag(form, -1)[::2], np.diag(form)[::2])
    cosines, sines = np.diag(np.cos(angles / 2)), np.diag(np.sin(angles / 2))
    before = (np.kron(cosines, _I) + np.kron(sines, _J)) @ after.T @ if_one
    middle = multiplexed_ry(np.concatenate([angles, -angles]), qubits[1:], qubits[0])
    middle.append(cz(qubits[-1], qubits[0]))
    return _rotation(before, qubits[:-1]) + middle + _rotation(after, qubits[:-1])


def _two_qubit_rotation(matrix: Floats, low: int, high: int) -> list[Gate]:
    """Two CZ: the Euler angles of both quaternions share them."""
    outer = _PRODUCTS @ matrix.ravel()
    of_low = outer[np.argmax((outer**2).sum(1))]
    (h0, h1, h2), (l0, l1, l2) = _euler_angles(*(outer @ of_low).tolist()), _euler_angles(*of_low.tolist())
    link = cz(low, high)
    return [ry(h0, high), ry(l0, low), link, ry(h1, low), ry(l1, high), link, ry(h2, high), ry(l2, low)]


def _euler_angles(w: float, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A quaternion's direction as turns about x, y and x, in the order applied."""
    total, difference = math.atan2(x, w), math.atan2(z, y)
    return total - difference, 2 * math.atan2(math.hypot(y, z), math.hypot(w, x)), total + difference
