"""Routes two-qubit gates in their given order, keeping the most promising placements after every step.

A qubit is placed when it is first used. It is *steady* once it keeps its value until the way back. What a move costs
depends on what lies in its way:

    SWAP   3 CX  anything
    SHIFT  2 CX  a qubit in |0⟩
    PASS   2 CX  a steady qubit, if the mover is steady too. The way back removes the CZ that this leaves
    FUSED  1 CX  the qubit of the gate just before, which absorbs the swap
    COPY   1 CX  a qubit in |0⟩, if the mover is steady. From then on either copy will do for a gate
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from qrl_qiskit.automaton import Floats, Ints

UNTOUCHED, CLEAN, NONE = -3, -2, -1
STAY, PLACE, GATE, BRIDGE, CLEAN_BRIDGE, SWAP, SHIFT, PASS, FUSED, COPY = range(10)
GATES_OF = (0, 0, 1, 4, 3, 3, 2, 2, 1, 1)

# A state is a row for each of these. Physical qubits index the first three: PARTNER is the one with which a swap can
# be fused. Logical qubits, and then their copies, index the next two. The last holds the numbers named below.
HOLDS, PARTNER, TIME, POSITION, NEXT_COPY, TOTALS = range(6)
COPIES, DEPTH = range(2)
# A step is a row: its parent in the beam, its kind, two physical qubits, and the middle of a bridge.
# For PLACE the first qubit is a logical one.
PARENT, KIND, FIRST, SECOND, MIDDLE = range(5)

AHEAD = 16  # distinct pairs that steer the search
PULL, FADE, REPEAT = 0.7, 0.93, 0.25
MOVE = 2.0  # the expected cost of one step towards the current gate
UNPLACED = 1.2  # the expected distance to a qubit that has no place yet
REACH = 2.5
DEPTH_COST = 0.1

States = NDArray[np.int32]


@njit(cache=True)
def hashed(first: int, second: int) -> int:
    """Sums of these tell equal states apart from the rest."""
    word = (first * 4099 + second + 1) * 6364136223846793005
    return (word ^ word >> 29) * 2685821657736338717 >> 16


@njit(cache=True)
def _look_ahead(pairs: Ints, gate: int, coming: Ints, weights: Floats) -> int:
    """The distinct pairs after `gate`, and how much each one's distance matters. Returns their number."""
    count, weight = 0, PULL
    for later in range(gate + 1, min(len(pairs), gate + 6 * AHEAD)):
        low, high, slot = min(pairs[later, 0], pairs[later, 1]), max(pairs[later, 0], pairs[later, 1]), 0
        while slot < count and (coming[slot, 0] != low or coming[slot, 1] != high):
            slot += 1
        if slot < count:
            weights[slot] += REPEAT * weight
            weight *= FADE**REPEAT
        elif count < AHEAD:
            coming[slot, 0], coming[slot, 1], weights[slot] = low, high, weight
            count, weight = count + 1, weight * FADE
    return count


@njit(cache=True, inline="always")
def _gap(position: States, next_copy: States, one: int, other: int, distance: Floats) -> float:
    """The distance between the nearest copies of two logical qubits."""
    if position[one] < 0 or position[other] < 0:
        return UNPLACED
    gap = np.inf
    while one != NONE:
        copy = other
        while copy != NONE:
            gap, copy = min(gap, distance[position[one], position[copy]]), next_copy[copy]
        one = next_copy[one]
    return gap


@njit(cache=True)
def _offer(steps: Ints, count: int, kind: int, first: int, second: int, middle: int) -> int:
    steps[count, KIND], steps[count, FIRST], steps[count, SECOND], steps[count, MIDDLE] = kind, first, second, middle
    return count + 1


@njit(cache=True)
def _places(holds: States, new: int, free: int, near: Floats, reach: float, steps: Ints, count: int) -> int:
    """The free qubits that are not much farther than the nearest one."""
    nearest = np.inf
    for to in range(len(near)):
        nearest = min(nearest, near[to]) if holds[to] <= free else nearest
    for to in range(len(near)):
        if holds[to] <= free and near[to] < nearest + reach:
            count = _offer(steps, count, PLACE, new, to, to)
    return count


@njit(cache=True)
def _steps_towards(
    state: States, ends: Ints, steady: NDArray[np.bool_], may_copy: bool, graph: tuple, steps: Ints, count: int
) -> int:
    """The gate itself, and each move that brings the nearest copies of its qubits closer."""
    neighbours, cost, distance = graph
    holds, partner, position, next_copy = state[HOLDS], state[PARTNER], state[POSITION], state[NEXT_COPY]
    nearest, one, first_step = _gap(position, next_copy, ends[0], ends[1], distance), ends[0], count
    while one != NONE:
        other = ends[1]
        while other != NONE:
            a, b = np.int64(position[one]), np.int64(position[other])
            if distance[a, b] < nearest + 0.5 and count - first_step < 5 * neighbours.shape[1]:
                if cost[a, b] < np.inf:
                    count = _offer(steps, count, GATE, a, b, a)
                for source, goal in ((a, b), (b, a)):
                    for to in neighbours[source]:
                        if to < 0 or to == goal or distance[to, goal] >= nearest:
                            continue
                        clean, keeps = holds[to] <= CLEAN, steady[holds[source]]
                        fusable = partner[source] == to and partner[to] == source
                        kind = SHIFT if clean else FUSED if fusable else PASS if keeps and steady[holds[to]] else SWAP
                        count = _offer(steps, count, kind, source, to, to)
                        if clean and keeps and may_copy:
                            count = _offer(steps, count, COPY, source, to, to)
                        if source == a and cost[to, b] < np.inf:
                            count = _offer(steps, count, CLEAN_BRIDGE if clean else BRIDGE, a, b, to)
            other = next_copy[other]
        one = next_copy[one]
    return count


@njit(cache=True, inline="always")
def _move(holds: States, position: States, next_copy: States, step: Ints, new_copy: int, undo: bool) -> None:
    """Changes only where the qubits are: that is all that the look-ahead reads."""
    kind, first, second = step[KIND], step[FIRST], step[SECOND]
    if kind == PLACE:
        position[first] = NONE if undo else second
    elif kind == COPY and undo:
        next_copy[holds[first]] = next_copy[new_copy]
    elif kind == COPY:
        position[new_copy], next_copy[new_copy], next_copy[holds[first]] = second, next_copy[holds[first]], new_copy
    elif kind >= SWAP:
        position[holds[first]] = first if undo else second
        if holds[second] >= 0:
            position[holds[second]] = second if undo else first


@njit(cache=True)
def _apply(state: States, step: Ints, new_copy: int, mirrored: bool) -> None:
    kind, first, second, middle = step[KIND], step[FIRST], step[SECOND], step[MIDDLE]
    holds, partner, time, totals = state[HOLDS], state[PARTNER], state[TIME], state[TOTALS]
    _move(holds, state[POSITION], state[NEXT_COPY], step, new_copy, False)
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
            holds[second], totals[COPIES] = new_copy, totals[COPIES] + 1
        elif kind >= SWAP:
            holds[first], holds[second] = holds[second], holds[first]


@njit(cache=True)
def search(
    pairs: Ints,
    mirrored: NDArray[np.bool_],
    steady_from: Ints,
    actions: int,
    start: States,
    anchor: int,
    spare_qubits: int,
    neighbours: Ints,
    cost: Floats,
    distance: Floats,
    rent: Floats,
    hold: Floats,
    width: int,
) -> tuple[Ints, float]:
    """The best steps, and their cost one way. It is infinite if the qubits run out."""
    size, logicals = len(rent), len(steady_from)
    states, spare = np.empty((width, *start.shape), np.int32), np.empty((width, *start.shape), np.int32)
    for index in range(start.size):
        states.ravel()[index] = start.ravel()[index]
    paid, marks, done = np.zeros(width), np.zeros(width, np.int64), np.zeros(width, np.bool_)
    room = width * max(size, 11 * neighbours.shape[1])
    steps, prices, scores, signs = (
        np.empty((room, 5), np.int64),
        np.empty(room),
        np.empty(room),
        np.empty(room, np.int64),
    )
    coming, weights, steady = np.empty((AHEAD, 2), np.int64), np.empty(AHEAD), np.ones(size, np.bool_)
    trail, kept = [steps[:0].copy()], 1
    for gate in range(len(pairs)):
        ends, ahead, open_states = pairs[gate], _look_ahead(pairs, gate, coming, weights), kept
        for logical in range(logicals):
            steady[logical] = steady_from[logical] <= gate
        done[:] = False
        while open_states:
            count = np.int64(0)
            for parent in range(kept):
                state, first_step = states[parent], count
                holds, position, next_copy = state[HOLDS], state[POSITION], state[NEXT_COPY]
                copies, both_new = state[TOTALS, COPIES], position[ends[0]] < 0 and position[ends[1]] < 0
                if done[parent]:
                    count = _offer(steps, count, STAY, count, count, count)
                elif position[ends[0]] < 0 or position[ends[1]] < 0:
                    new = min(ends[0], ends[1]) if both_new else ends[0] if position[ends[0]] < 0 else ends[1]
                    near = distance[anchor if both_new else max(position[ends[0]], position[ends[1]])]
                    count = _places(
                        holds, new, UNTOUCHED if new < actions else CLEAN, near, REACH * (1 + both_new), steps, count
                    )
                else:
                    graph = neighbours, cost, distance
                    count = _steps_towards(state, ends, steady, copies < spare_qubits, graph, steps, count)
                for index in range(first_step, count):
                    step = steps[index]
                    kind, first, second, middle = step[KIND], step[FIRST], step[SECOND], step[MIDDLE]
                    step[PARENT], price, sign = parent, paid[parent], marks[parent]
                    if kind != STAY and holds[middle] == UNTOUCHED:
                        price += hold[second] / 2 if kind == PLACE and first < actions else rent[middle]
                    if kind == PLACE:
                        sign += hashed(first, second)
                    elif kind >= SWAP:
                        price += GATES_OF[kind] * cost[first, second]
                        mover, other = np.int64(holds[first]), np.int64(holds[second])
                        sign += (
                            hashed(logicals + copies, second)
                            if kind == COPY
                            else hashed(mover, second) - hashed(mover, first)
                        )
                        sign += (other >= 0) * (hashed(other, first) - hashed(other, second))
                    elif kind != STAY:
                        own = (
                            cost[first, second]
                            if kind == GATE
                            else 2 * cost[first, middle] + (GATES_OF[kind] - 2) * cost[middle, second]
                        )
                        price += own if mirrored[gate] else own / 2
                    score, unfinished = price + DEPTH_COST * state[TOTALS, DEPTH], kind == PLACE or kind >= SWAP
                    _move(holds, position, next_copy, step, logicals + copies, False)
                    for slot in range(ahead):
                        score += weights[slot] * _gap(position, next_copy, coming[slot, 0], coming[slot, 1], distance)
                    if unfinished:
                        score += MOVE * (_gap(position, next_copy, ends[0], ends[1], distance) - 1) + 1
                    _move(holds, position, next_copy, step, logicals + copies, True)
                    score += 0.5 * distance[anchor, second] if both_new else 0.0
                    prices[index], scores[index], signs[index] = price, score, 2 * sign + unfinished
            if not count:
                return trail[0], np.inf
            chosen, seen = np.empty((width, 5), np.int64), {np.int64(1)}
            kept = open_states = 0
            for index in np.argsort(scores[:count]):
                if kept == width:
                    break
                if signs[index] in seen:
                    continue
                seen.add(signs[index])
                source, copy = states[steps[index, PARENT]], spare[kept]
                for row in range(len(start)):
                    for qubit in range(start.shape[1]):
                        copy[row, qubit] = source[row, qubit]
                _apply(copy, steps[index], logicals + copy[TOTALS, COPIES], mirrored[gate])
                paid[kept], marks[kept], done[kept] = prices[index], signs[index] >> 1, not signs[index] & 1
                for column in range(5):
                    chosen[kept, column] = steps[index, column]
                kept, open_states = kept + 1, open_states + (signs[index] & 1)
            trail.append(chosen)
            states, spare = spare, states
        anchor = states[0, POSITION, ends[1]]
    route, parent = np.empty((len(trail) - 1, 5), np.int64), 0
    for index in range(len(route) - 1, -1, -1):
        for column in range(5):
            route[index, column] = trail[index + 1][parent, column]
        parent = route[index, PARENT]
    return route, paid[0] + DEPTH_COST * states[0, TOTALS, DEPTH]
