"""Routes two-qubit gates in their given order, keeping the most promising placements after every step.

A qubit is placed when it is first used. How much a move costs depends on what lies in its way:

    SWAP   3 CX  anything
    SHIFT  2 CX  a qubit in |0⟩
    FUSED  1 CX  the qubit of the gate just before, which absorbs the swap
    PUSH   2 CX  a qubit that is not used again, if the mover keeps its value from here on
    COPY   1 CX  a qubit in |0⟩, if the mover keeps its value from here on

PUSH and COPY leave garbage, which the way back removes.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from qrl_qiskit.automaton import Floats, Ints

UNTOUCHED, CLEAN, GARBAGE = -3, -2, -1  # what a physical qubit holds, if no logical one
STAY, PLACE, GATE, BRIDGE, CLEAN_BRIDGE, SWAP, SHIFT, FUSED, PUSH, COPY = range(10)
GATES_OF = (0, 0, 1, 4, 3, 3, 2, 1, 2, 1)

# A state is a row for each of these. PARTNER is the qubit with which a swap can be fused, or −1.
HOLDS, PARTNER, TIME, POSITION = range(4)

AHEAD = 16  # distinct pairs that steer the search
PULL, FADE, REPEAT = 1.3, 0.85, 0.25
MOVE = 2.0  # the expected cost of one step towards the current gate
UNPLACED = 1.2  # the expected distance to a qubit that has no place yet
DEPTH = 0.1

States = NDArray[np.int32]
Flags = NDArray[np.bool_]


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


@njit(cache=True)
def _move_kind(state: States, source: int, to: int, steady: bool, gate: int, last_use: Ints) -> int:
    other = state[HOLDS, to]
    if other <= CLEAN:
        return SHIFT
    if state[PARTNER, source] == to and state[PARTNER, to] == source:
        return FUSED
    return PUSH if steady and (other == GARBAGE or last_use[other] < gate) else SWAP


@njit(cache=True)
def _offer(steps: Ints, count: int, parent: int, kind: int, first: int, second: int) -> int:
    steps[count, 0], steps[count, 1], steps[count, 2], steps[count, 3] = parent, kind, first, second
    return count + 1


@njit(cache=True)
def _apply(state: States, kind: int, first: int, second: int, ends: Ints, mirrored: bool) -> None:
    """`first` and `second` are a logical and a physical qubit for PLACE, the middle for a bridge, else two ends."""
    holds, partner, time, position = state[HOLDS], state[PARTNER], state[TIME], state[POSITION]
    if kind == PLACE:
        holds[second], position[first] = first, second
    elif kind == BRIDGE or kind == CLEAN_BRIDGE:
        a, b = position[ends[0]], position[ends[1]]
        time[a] = time[b] = time[first] = max(time[a], time[b], time[first]) + GATES_OF[kind]
        partner[a] = partner[b] = partner[first] = -1
        holds[first] = max(holds[first], CLEAN)
    elif kind != STAY:
        time[first] = time[second] = max(time[first], time[second]) + GATES_OF[kind]
        fusable = kind == GATE and mirrored
        partner[first], partner[second] = second if fusable else -1, first if fusable else -1
        if kind != GATE:
            mover, other = holds[first], max(holds[second], CLEAN)
            holds[first], holds[second], position[mover] = GARBAGE if kind >= PUSH else other, mover, second
            if other >= 0 and kind != PUSH:
                position[other] = first


@njit(cache=True)
def search(
    pairs: Ints,
    mirrored: Flags,
    steady: Flags,
    last_use: Ints,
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
    """The steps, as rows of a kind and two qubits, and their cost one way. It is infinite if the qubits run out."""
    size = len(rent)
    states, spare = np.empty((width, 4, size), np.int32), np.empty((width, 4, size), np.int32)
    for row in range(4):
        for qubit in range(size):
            states[0, row, qubit] = start[row, qubit]
    paid, depth, marks, done = np.zeros(width), np.zeros(width), np.zeros(width, np.int64), np.zeros(width, np.bool_)
    copies = np.zeros(width)
    room = width * max(size, 5 * neighbours.shape[1] + 1)
    steps, prices, scores, signs = (
        np.empty((room, 4), np.int64),
        np.empty(room),
        np.empty(room),
        np.empty(room, np.int64),
    )
    coming, weights, trail, kept = np.empty((AHEAD, 2), np.int64), np.empty(AHEAD), [steps[:0].copy()], 1
    for gate in range(len(pairs)):
        ends, ahead = pairs[gate], _look_ahead(pairs, gate, coming, weights)
        done[:] = False
        open_states = kept
        while open_states:
            count = np.int64(0)
            for parent in range(kept):
                state, first_step = states[parent], count
                holds, position = state[HOLDS], state[POSITION]
                a, b = position[ends[0]], position[ends[1]]
                if done[parent]:
                    count = _offer(steps, count, parent, STAY, 0, 0)
                elif a < 0 or b < 0:
                    new = min(ends[0], ends[1]) if a < 0 and b < 0 else ends[0] if a < 0 else ends[1]
                    for to in range(size):
                        free = holds[to] == UNTOUCHED or (holds[to] == CLEAN and new >= actions)
                        if free and distance[anchor, to] < np.inf:
                            count = _offer(steps, count, parent, PLACE, new, to)
                else:
                    if cost[a, b] < np.inf:
                        count = _offer(steps, count, parent, GATE, a, b)
                    for side in range(2):
                        source, goal = (b, a) if side else (a, b)
                        for to in neighbours[source]:
                            if to < 0 or to == goal or distance[to, goal] >= distance[source, goal]:
                                continue
                            kind = _move_kind(state, source, to, steady[gate, side], gate, last_use)
                            count = _offer(steps, count, parent, kind, source, to)
                            if kind == SHIFT and steady[gate, side] and copies[parent] < spare_qubits:
                                count = _offer(steps, count, parent, COPY, source, to)
                            if not side and cost[to, goal] < np.inf:
                                count = _offer(steps, count, parent, CLEAN_BRIDGE if kind == SHIFT else BRIDGE, to, to)
                for step in range(first_step, count):
                    kind, first, second = steps[step, 1], steps[step, 2], steps[step, 3]
                    price, sign, mover, other = paid[parent], marks[parent], -1, -1
                    if kind != STAY and holds[second] == UNTOUCHED:
                        price += hold[second] / 2 if kind == PLACE and first < actions else rent[second]
                    if kind == PLACE:
                        mover = first
                        sign += hashed(first, second)
                    elif kind >= SWAP:
                        mover, other = holds[first], -1 if kind == PUSH else holds[second]
                        price += GATES_OF[kind] * cost[first, second]
                        sign += hashed(mover, second) - hashed(mover, first) + (kind == COPY) * hashed(size, first)
                        sign += (other >= 0) * (hashed(other, first) - hashed(other, second))
                    elif kind != STAY:
                        own = cost[a, b] if kind == GATE else 2 * cost[a, first] + (GATES_OF[kind] - 2) * cost[first, b]
                        price += own if mirrored[gate] else own / 2
                    score = price + DEPTH * depth[parent]
                    for slot in range(ahead + (kind == PLACE or kind >= SWAP)):
                        u, v = (coming[slot, 0], coming[slot, 1]) if slot < ahead else (ends[0], ends[1])
                        u = second if u == mover else first if u == other else position[u]
                        v = second if v == mover else first if v == other else position[v]
                        gap = distance[u, v] if u >= 0 and v >= 0 else UNPLACED
                        score += weights[slot] * gap if slot < ahead else MOVE * (gap - 1) + 1
                    if kind == PLACE and a < 0 and b < 0:
                        score += 0.5 * distance[anchor, second]
                    prices[step], scores[step], signs[step] = price, score, 2 * sign + (kind == PLACE or kind >= SWAP)
            if not count:
                return steps[:0, 1:].copy(), np.inf
            chosen, earlier_depth, seen = np.empty((width, 4), np.int64), depth.copy(), {np.int64(1)}
            earlier_copies = copies.copy()
            kept = open_states = 0
            for step in np.argsort(scores[:count]):
                if kept == width:
                    break
                if signs[step] in seen:
                    continue
                seen.add(signs[step])
                parent, kind, first, second = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
                for row in range(4):
                    for qubit in range(size):
                        spare[kept, row, qubit] = states[parent, row, qubit]
                _apply(spare[kept], kind, first, second, ends, mirrored[gate])
                paid[kept], marks[kept], done[kept] = prices[step], signs[step] >> 1, not signs[step] & 1
                depth[kept] = max(earlier_depth[parent], spare[kept, TIME, second])
                copies[kept] = earlier_copies[parent] + (kind == COPY)
                open_states += not done[kept]
                kept = _offer(chosen, kept, parent, kind, first, second)
            trail.append(chosen)
            states, spare = spare, states
        anchor = states[0, POSITION, ends[1]]
    route, parent = np.empty((len(trail) - 1, 3), np.int64), 0
    for index in range(len(route) - 1, -1, -1):
        parent, route[index, 0], route[index, 1], route[index, 2] = trail[index + 1][parent]
    return route, paid[0] + DEPTH * depth[0]


@njit(cache=True)
def hashed(logical: int, physical: int) -> int:
    """A hash. Its sum over a placement tells equal placements apart from the rest."""
    word = (logical * 4099 + physical + 1) * 6364136223846793005
    return (word ^ word >> 29) * 2685821657736338717 >> 16
