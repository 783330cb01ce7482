"""Finds a circuit by solving for the angles of a ladder of CZ between neighbours.

Bringing one qubit to |0⟩ in r real states of w qubits is r·2^(w−1) equations, and each CZ brings two more angles.
So r·2^(w−2) CZ are as few as generic states allow, and damped Newton steps nearly always reach that.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numba import njit

from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.compiler.logic import Gate, ry
from qrl_qiskit.compiler.policy.gates import cz

MAX_EQUATIONS = 512  # enough for a bond of 16; the time grows with their cube
_SOLVED = 1e-27  # the sum of the squared amplitudes left: rounding errors only
_PATIENCE = 10  # steps in which that sum must fall by a third
_VECTORISED = {"reassoc", "contract"}  # of fast maths, only what leaves comparisons with NaN false


def fitted_cost(width: int, rank: int) -> int:
    """The CZ of the first ladder tried. Large ones get a few to spare, which halves the time."""
    fewest = rank * 2**width // 4
    return fewest + fewest // 40


def fit_release(states: Floats, qubits: Sequence[int]) -> tuple[list[Gate], Floats] | None:
    """Gates that bring the last qubit to |0⟩ in each orthonormal column, and the columns of the other qubits then.

    `qubits[0]` is the lowest bit of a row. None if no ladder tried has a solution in reach.
    """
    width, rank = len(qubits), states.shape[1]
    first = fitted_cost(width, rank)
    rungs = [first + extra * (1 + first // 30) for extra in range(5) for _ in range(2 + 48 // first)]
    if width == 2:  # one CZ will do if a basis of one qubit decides the other, and the closed form takes two
        rungs = [1, 2]
    for attempt, count in enumerate(rungs):
        targets, pairs, angles = _ladder(width, count, attempt)
        angles, after, error = _solve(np.ascontiguousarray(states), targets, pairs, angles)
        if error < _SOLVED:
            gates = []
            for target, pair, angle in zip(targets.tolist(), pairs.tolist(), angles.tolist(), strict=True):
                if pair:
                    gates.append(cz(qubits[target], qubits[target + 1]))
                gates.append(ry(angle, qubits[target]))
            return gates, after[: len(after) // 2]
    return None


@cache
def _ladder(width: int, rungs: int, attempt: int) -> tuple[Ints, Ints, Floats]:
    """Each rotation's qubit, the mask of the CZ before it or 0, and its first angle. The top qubit's rung is last."""
    targets, pairs = list(range(width)), [0] * width
    for rung in range(-rungs, 0):
        low = rung % (width - 1)
        targets += [low, low + 1]
        pairs += [3 << low, 0]
    return np.array(targets), np.array(pairs), np.random.default_rng(attempt).uniform(-6, 6, len(targets))


@njit(cache=True)
def _solve(states: Floats, targets: Ints, pairs: Ints, angles: Floats) -> tuple[Floats, Floats, float]:
    """Levenberg–Marquardt, until it has converged or stalled: the angles, the states after the ladder, the error."""
    after, error = _run(states, targets, pairs, angles)
    damping, earlier, steps = 1.0, error, 0
    while error >= _SOLVED:
        trial = _newton_step(_slopes(after, targets, pairs, angles), after, angles, damping * error / 4 + 1e-15)
        trial_after, trial_error = _run(states, targets, pairs, trial)
        if trial_error < error:
            angles, after, error, damping = trial, trial_after, trial_error, damping / 2
        else:
            damping *= 4
        steps += 1
        if steps % _PATIENCE == 0:
            if error > earlier * 2 / 3:
                break
            earlier = error
    return angles, after, error


@njit(cache=True, fastmath=_VECTORISED)
def _run(states: Floats, targets: Ints, pairs: Ints, angles: Floats) -> tuple[Floats, float]:
    after = states.copy()
    for gate in range(len(angles)):
        _flip_signs(after, pairs[gate])
        _rotate(after, targets[gate], angles[gate])
    error = 0.0
    for row in range(len(after) // 2, len(after)):
        for column in range(after.shape[1]):
            error += after[row, column] * after[row, column]
    return after, error


@njit(cache=True, fastmath=_VECTORISED)
def _slopes(after: Floats, targets: Ints, pairs: Ints, angles: Floats) -> Floats:
    """The derivative of each unwanted amplitude [column · half + row] by each angle, running the ladder backwards."""
    half, rank = len(after) // 2, after.shape[1]
    states, unwanted = after.copy(), np.zeros((2 * half, half))
    for row in range(half):
        unwanted[half + row, row] = 1
    slopes = np.zeros((len(angles), rank * half))
    for gate in range(len(angles) - 1, -1, -1):
        bit = 1 << targets[gate]
        for index in range(2 * half):
            for column in range(rank):
                turned = states[index ^ bit, column] * (0.5 if index & bit else -0.5)
                into, weights = slopes[gate, column * half :], unwanted[index]
                for row in range(half):
                    into[row] += turned * weights[row]
        for matrix in (states, unwanted):
            _rotate(matrix, targets[gate], -angles[gate])
            _flip_signs(matrix, pairs[gate])
    return slopes


@njit(cache=True, fastmath=_VECTORISED)
def _newton_step(slopes: Floats, after: Floats, angles: Floats, damping: float) -> Floats:
    """angles − S (SᵀS + damping)⁻¹ r for the unwanted amplitudes r, by a Cholesky factor.

    Written out, since `np.linalg` takes Numba seconds to compile and its threads would change the rounding.
    """
    size, half = slopes.shape[1], len(after) // 2
    rows, factor, solution = np.zeros((size, len(angles))), np.zeros((size, size)), np.zeros(size)
    for i in range(size):
        for gate in range(len(angles)):
            rows[i, gate] = slopes[gate, i]
        for j in range(i + 1):
            rest = _dot(rows[i], rows[j], len(angles)) - _dot(factor[i], factor[j], j)
            factor[i, j] = rest / factor[j, j] if j < i else np.sqrt(abs(rest) + damping)
        solution[i] = (after[half + i % half, i // half] - _dot(factor[i], solution, i)) / factor[i, i]
    for i in range(size - 1, -1, -1):
        solution[i] /= factor[i, i]
        for j in range(i):
            solution[j] -= factor[i, j] * solution[i]
    trial = np.zeros(len(angles))
    for gate in range(len(angles)):
        trial[gate] = angles[gate] - _dot(slopes[gate], solution, size)
    return trial


@njit(cache=True, fastmath=_VECTORISED)
def _dot(left: Floats, right: Floats, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += left[i] * right[i]
    return total


@njit(cache=True, fastmath=_VECTORISED)
def _rotate(states: Floats, qubit: int, angle: float) -> None:
    cosine, sine, bit = np.cos(angle / 2), np.sin(angle / 2), 1 << qubit
    for index in range(len(states)):
        if index & bit:
            for column in range(states.shape[1]):
                zero, one = states[index ^ bit, column], states[index, column]
                states[index ^ bit, column] = cosine * zero - sine * one
                states[index, column] = sine * zero + cosine * one


@njit(cache=True, fastmath=_VECTORISED)
def _flip_signs(states: Floats, pair: int) -> None:
    for index in range(len(states)):
        if pair and index & pair == pair:
            for column in range(states.shape[1]):
                states[index, column] *= -1
