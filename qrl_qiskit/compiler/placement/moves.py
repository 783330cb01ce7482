"""The router's states, and the steps between them.

A qubit is placed when it is first used. It is *steady* once it keeps its value until the way back. What a move costs
depends on what lies in its way:

    SWAP   3 CX  anything
    SHIFT  2 CX  a qubit in |0⟩
    PASS   2 CX  a steady qubit, if the mover is steady too. The way back removes the CZ that this leaves
    FUSED  1 CX  the qubit of the gate just before, which absorbs the swap
    COPY   1 CX  a qubit in |0⟩, if the mover is steady. From then on either copy will do for a gate

A gate may also reach over one qubit: a BRIDGE is 4 CX, or 3 over a qubit in |0⟩.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from qrl_qiskit.automaton import Floats, Ints

State = NDArray[np.int32]
Bools = NDArray[np.bool_]

UNTOUCHED, CLEAN, NONE = -3, -2, -1
STAY, PLACE, GATE, BRIDGE, CLEAN_BRIDGE, SWAP, SHIFT, PASS, FUSED, COPY = range(10)
GATES_OF = (0, 0, 1, 4, 3, 3, 2, 2, 1, 1)

# A state is a row for each of these. Physical qubits index the first three: PARTNER is the one with which a swap can
# be fused. Logical qubits, and then their copies, index the next two. The last holds the two numbers named below.
HOLDS, PARTNER, TIME, POSITION, NEXT_COPY, TOTALS = range(6)
NEW_COPY, DEPTH = range(2)
# A step is a row: its parent in the beam, its kind, two physical qubits, and the middle of a bridge, or else the
# second qubit again. For PLACE the first qubit is a logical one.
PARENT, KIND, FIRST, SECOND, MIDDLE = range(5)

UNPLACED = 1.2  # the expected distance to a qubit that has no place yet
STEPS_PER_COUPLER = 11  # bounds what `steps_towards` offers


@njit("i8(i8[:, ::1], i8, i8, i8, i8, i8)", cache=True)
def offer(steps: Ints, count: int, kind: int, first: int, second: int, middle: int) -> int:
    steps[count, KIND], steps[count, FIRST], steps[count, SECOND], steps[count, MIDDLE] = kind, first, second, middle
    return count + 1


@njit(cache=True, inline="always")
def gap(state: State, one: int, other: int, distance: Floats) -> float:
    """The distance between the nearest copies of two logical qubits."""
    if state[POSITION, one] == NONE or state[POSITION, other] == NONE:
        return UNPLACED
    nearest = np.inf
    while one != NONE:
        copy = other
        while copy != NONE:
            nearest = min(nearest, distance[state[POSITION, one], state[POSITION, copy]])
            copy = state[NEXT_COPY, copy]
        one = state[NEXT_COPY, one]
    return nearest


@njit(cache=True)
def places(state: State, new: int, is_action: bool, near: Floats, reach: float, steps: Ints, count: int) -> int:
    """The free qubits within `reach` of the nearest. An action is there from the start, so it needs an unused one."""
    nearest, free = np.inf, UNTOUCHED if is_action else CLEAN
    for to in range(len(near)):
        nearest = min(nearest, near[to]) if state[HOLDS, to] <= free else nearest
    for to in range(len(near)):
        if state[HOLDS, to] <= free and near[to] < nearest + reach:
            count = offer(steps, count, PLACE, new, to, to)
    return count


@njit(cache=True)
def steps_towards(
    state: State, ends: Ints, steady: Bools, may_copy: bool, graph: tuple, steps: Ints, count: int
) -> int:
    """The gate itself, and each move that shortens its gap: so every gate is reached in the end."""
    neighbours, cost, distance = graph
    nearest, one, room = gap(state, ends[0], ends[1], distance), ends[0], count + 5 * neighbours.shape[1]
    while one != NONE:
        other = ends[1]
        while other != NONE:
            a, b, other = state[POSITION, one], state[POSITION, other], state[NEXT_COPY, other]
            if distance[a, b] >= nearest + 0.5 or count >= room:
                continue
            if cost[a, b] < np.inf:
                count = offer(steps, count, GATE, a, b, b)
            for source, goal in ((a, b), (b, a)):
                for to in neighbours[source]:
                    if to < 0 or to == goal or distance[to, goal] >= nearest:
                        continue
                    clean, keeps = state[HOLDS, to] <= CLEAN, steady[state[HOLDS, source]]
                    if clean:
                        kind = SHIFT
                    elif state[PARTNER, source] == to and state[PARTNER, to] == source:
                        kind = FUSED
                    else:
                        kind = PASS if keeps and steady[state[HOLDS, to]] else SWAP
                    count = offer(steps, count, kind, source, to, to)
                    if clean and keeps and may_copy:
                        count = offer(steps, count, COPY, source, to, to)
                    if source == a and cost[to, b] < np.inf:
                        count = offer(steps, count, CLEAN_BRIDGE if clean else BRIDGE, a, b, to)
        one = state[NEXT_COPY, one]
    return count


@njit(cache=True, inline="always")
def move(state: State, step: Ints, undo: bool) -> None:
    """Changes only the logical qubits' positions: that is all that the look-ahead reads."""
    kind, first, second = step[KIND], step[FIRST], step[SECOND]
    if kind == PLACE:
        state[POSITION, first] = NONE if undo else second
    elif kind == COPY:
        mover, copy = state[HOLDS, first], state[TOTALS, NEW_COPY]
        if undo:
            state[NEXT_COPY, mover] = state[NEXT_COPY, copy]
        else:
            state[POSITION, copy], state[NEXT_COPY, copy], state[NEXT_COPY, mover] = (
                second,
                state[NEXT_COPY, mover],
                copy,
            )
    elif kind >= SWAP:
        state[POSITION, state[HOLDS, first]] = first if undo else second
        if state[HOLDS, second] >= 0:
            state[POSITION, state[HOLDS, second]] = second if undo else first


@njit(cache=True)
def apply(state: State, step: Ints, mirrored: bool) -> None:
    kind, first, second, middle = step[KIND], step[FIRST], step[SECOND], step[MIDDLE]
    holds, partner, time, totals = state[HOLDS], state[PARTNER], state[TIME], state[TOTALS]
    move(state, step, False)
    if kind == PLACE:
        holds[second] = first
    elif kind != STAY:
        holds[middle] = max(holds[middle], CLEAN)
        time[first] = time[second] = time[middle] = max(time[first], time[second], time[middle]) + GATES_OF[kind]
        partner[first] = partner[second] = partner[middle] = NONE
        totals[DEPTH] = max(totals[DEPTH], time[first])
        if kind == GATE and mirrored:
            partner[first], partner[second] = second, first
        elif kind == COPY:
            holds[second], totals[NEW_COPY] = totals[NEW_COPY], totals[NEW_COPY] + 1
        elif kind >= SWAP:
            holds[first], holds[second] = holds[second], holds[first]
