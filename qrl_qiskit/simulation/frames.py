"""Rewrites a routed circuit so that the state stays sparse while it runs.

Translation to native gates leaves qubits in rotated bases between gates, and each such qubit doubles the number of
amplitudes. Routing also interleaves unrelated gates, so that many half-finished ANDs are open at once. One pass with a
real state undoes both: it puts off the gates that would grow the state, and after each pair's gates it turns both
qubits to the bases (their frames) where the state is shortest. A qubit's next gates first turn it back, so the result
is the same unitary on every state, including one that noise has changed.
"""

import heapq
from collections import Counter
from typing import NamedTuple

import numpy as np

from qrl_qiskit.automaton import Ints
from qrl_qiskit.simulation.frame_choice import choose_frames
from qrl_qiskit.simulation.fusion import product
from qrl_qiskit.simulation.gates import NO_QUBIT, Complexes, Gates
from qrl_qiskit.simulation.pairs import pair_up
from qrl_qiskit.simulation.state import SparseState

ADDED = -1


class Reframed(NamedTuple):
    gates: Gates
    origins: Ints  # each gate's index in the given circuit, or ADDED for a change of frame


def reframe(gates: Gates, state: SparseState) -> Reframed:
    """`state` is typical of those that the gates will act on, and has places for their qubits."""
    pairs = pair_up(gates)
    waits_for = Counter(follower for pair in pairs for follower in pair.followers)
    heights = [0] * len(pairs)
    for index in reversed(range(len(pairs))):
        heights[index] = 1 + max((heights[follower] for follower in pairs[index].followers), default=0)
    frames = np.tile(np.eye(2, dtype=complex), (len(state.places), 1, 1))
    order: list[int] = []  # indices into the given gates followed by the turns
    lone: list[int] = []
    turns: list[Complexes] = []
    turned: list[int] = []
    ready = [index for index in reversed(range(len(pairs))) if not waits_for[index]]
    put_off: list[tuple[int, int]] = []
    while ready or put_off:
        forced = not ready
        index = heapq.heappop(put_off)[1] if forced else ready.pop()
        pair = pairs[index]
        if NO_QUBIT in pair.qubits:
            lone += pair.gates
            continue
        qubits, matrix = product(gates.take(pair.gates))
        before, free = frames[qubits], np.array([qubit not in pair.ends for qubit in qubits.tolist()])
        after, framed, grows = choose_frames(state.keys, state.amplitudes, state.places[qubits], matrix, before, free)
        if grows and not forced:
            heapq.heappush(put_off, (-heights[index], index))  # the longest chain of gates ahead goes first
            continue
        state, frames[qubits] = state.after(qubits, framed), after
        first = len(gates.qubits) + len(turned)
        order += [first, first + 1, *pair.gates, first + 2, first + 3]
        turns += before, after.conj().transpose(0, 2, 1)
        turned += 2 * qubits.tolist()
        for follower in pair.followers:
            waits_for[follower] -= 1
            if not waits_for[follower]:
                ready.append(follower)
    added = Gates.idle(turned)
    added.matrices[:, :2, :2] = np.array(turns).reshape(-1, 2, 2)
    indices = np.array(order + lone, np.int64)
    return Reframed(gates.then(added).take(indices), np.where(indices < len(gates.qubits), indices, ADDED))
