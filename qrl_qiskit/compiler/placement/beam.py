"""Routes two-qubit gates in their given order, keeping the most promising states after every step."""

import numpy as np
from numba import int64, njit

from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.compiler.placement import moves
from qrl_qiskit.compiler.placement.moves import (
    FIRST,
    GATES_OF,
    HOLDS,
    KIND,
    MIDDLE,
    NONE,
    PARENT,
    PLACE,
    POSITION,
    SECOND,
    STAY,
    SWAP,
    TOTALS,
    Bools,
    State,
)

AHEAD = 16  # distinct pairs that steer the search
PULL, FADE, REPEAT = 0.6, 0.93, 0.25  # the weight of the next pair, its decay, and the share of a pair seen before
INDIRECT = 0.8  # the share of a pair that only meets through a third qubit
MOVE = 2.0  # the expected cost of one step towards the current gate
REACH = 2.5  # how much farther than need be a qubit may be placed
DEPTH_COST = 0.1


@njit("i8(i8, i8)", cache=True)
def hashed(first: int, second: int) -> int:
    """Sums of these tell equal states apart from the rest."""
    word = (first * 4099 + second + 1) * 6364136223846793005
    return (word ^ word >> 29) * 2685821657736338717 >> 16


@njit(cache=True)
def _look_ahead(pairs: Ints, gate: int, placed: Bools, coming: Ints, weights: Floats) -> int:
    """The distinct pairs after `gate`, and how much each one's distance matters. Returns their number.

    The partners of a qubit that has no place yet attract each other instead.
    """
    count, weight, partner = 0, PULL, np.full(len(placed), NONE)
    for later in range(gate + 1, min(len(pairs), gate + 6 * AHEAD)):
        a, b, share = pairs[later, 0], pairs[later, 1], 1.0
        a, b = (b, a) if placed[b] else (a, b)
        if placed[a] and not placed[b]:
            partner[b], b, share = a, partner[b], INDIRECT
        if not placed[a] or b in (NONE, a):
            continue
        low, high, slot = min(a, b), max(a, b), 0
        while slot < count and (coming[slot, 0] != low or coming[slot, 1] != high):
            slot += 1
        if slot < count:
            weights[slot] += REPEAT * share * weight
            weight *= FADE**REPEAT
        elif count < AHEAD:
            coming[slot, 0], coming[slot, 1], weights[slot] = low, high, share * weight
            count, weight = count + 1, weight * FADE
    return count


@njit(cache=True, inline="always")
def _price(step: Ints, mirrored: bool, cost: Floats) -> float:
    """Of one way: a gate that the way back does not repeat counts half."""
    kind, first, second, middle = step[KIND], step[FIRST], step[SECOND], step[MIDDLE]
    if kind <= PLACE:
        return 0.0
    price = GATES_OF[kind] * cost[first, middle]
    if middle != second:
        price += (GATES_OF[kind] - 2) * (cost[middle, second] - cost[first, middle])
    return price if mirrored or kind >= SWAP else price / 2


@njit(cache=True, inline="always")
def _hash_change(state: State, step: Ints) -> int:
    kind, first, second = step[KIND], step[FIRST], step[SECOND]
    if kind in (PLACE, moves.COPY):
        return hashed(first if kind == PLACE else state[TOTALS, moves.NEW_COPY], second)
    if kind < SWAP:
        return 0
    mover, other = state[HOLDS, first], state[HOLDS, second]
    return hashed(mover, second) - hashed(mover, first) + (other >= 0) * (hashed(other, first) - hashed(other, second))


@njit(cache=True)
def _best_distinct(scores: Floats, hashes: Ints, width: int) -> list[int]:
    order = np.argsort(scores)
    best, seen = [order[0]], {hashes[order[0]]}
    for index in order:
        if len(best) < width and hashes[index] not in seen:
            seen.add(hashes[index])
            best.append(index)
    return best


@njit(cache=True)
def _copy(source: np.ndarray, into: np.ndarray) -> None:
    """A loop compiles far more quickly than an assignment to a slice."""
    source, into = source.ravel(), into.ravel()
    for index in range(len(source)):
        into[index] = source[index]


@njit(cache=True, locals={"count": int64})
def search(block: tuple, start: State, anchor: int, graph: tuple, width: int) -> tuple[Ints, float]:
    """The best steps, and their cost one way. It is infinite if the qubits run out."""
    actions, pairs, mirrored, steady_from = block
    usable, neighbours, cost, distance, rent, hold, _ = graph
    states, spare = np.empty((width, *start.shape), np.int32), np.empty((width, *start.shape), np.int32)
    _copy(start, states[0])
    paid, marks = np.zeros(width), np.zeros(width, np.int64)  # a mark is a hash, and odd until the gate is done
    room = width * max(len(rent), moves.STEPS_PER_COUPLER * neighbours.shape[1])
    steps, hashes, prices, scores = (
        np.empty((room, 5), np.int64),
        np.empty(room, np.int64),
        np.empty(room),
        np.empty(room),
    )
    coming, weights, steady = np.empty((AHEAD, 2), np.int64), np.empty(AHEAD), np.ones(len(rent), np.bool_)
    placed, trail = np.empty(len(steady_from), np.bool_), [np.empty((1, 5), np.int64)]
    for gate in range(len(pairs)):
        for logical in range(len(steady_from)):
            steady[logical] = steady_from[logical] <= gate
            placed[logical] = states[0, POSITION, logical] != NONE or logical in (pairs[gate, 0], pairs[gate, 1])
        ends, ahead, waiting = pairs[gate], _look_ahead(pairs, gate, placed, coming, weights), True
        for parent in range(width):
            marks[parent] |= 1
        while waiting:
            count = 0
            for parent in range(len(trail[-1])):
                state, first_step = states[parent], count
                a, b = state[POSITION, ends[0]], state[POSITION, ends[1]]
                both_new = a == b
                if not marks[parent] & 1:
                    count = moves.offer(steps, count, STAY, a, a, a)
                elif NONE in (a, b):
                    new = min(ends[0], ends[1]) if both_new else ends[0] if a == NONE else ends[1]
                    near = distance[anchor if both_new else max(a, b)]
                    count = moves.places(state, new, new < actions, near, REACH * (1 + both_new), steps, count)
                else:
                    may_copy = state[TOTALS, moves.NEW_COPY] < len(usable)
                    count = moves.steps_towards(
                        state, ends, steady, may_copy, (neighbours, cost, distance), steps, count
                    )
                for index in range(first_step, count):
                    step = steps[index]
                    step[PARENT], unfinished = parent, step[KIND] == PLACE or step[KIND] >= SWAP
                    price, to = paid[parent] + _price(step, mirrored[gate], cost), step[MIDDLE]
                    if state[HOLDS, to] == moves.UNTOUCHED:
                        price += hold[to] / 2 if step[KIND] == PLACE and step[FIRST] < actions else rent[to]
                    score = price + DEPTH_COST * state[TOTALS, moves.DEPTH]
                    score += distance[anchor, to] / 2 if both_new else 0.0
                    moves.move(state, step, False)
                    score += MOVE * (moves.gap(state, ends[0], ends[1], distance) - 1) + 1 if unfinished else 0.0
                    for slot in range(ahead):
                        score += weights[slot] * moves.gap(state, coming[slot, 0], coming[slot, 1], distance)
                    moves.move(state, step, True)
                    prices[index], scores[index] = price, score
                    hashes[index] = 2 * ((marks[parent] >> 1) + _hash_change(state, step)) + unfinished
            if not count:
                return trail[0][:0], np.inf
            best, waiting = _best_distinct(scores[:count], hashes, width), False
            trail.append(np.empty((len(best), 5), np.int64))
            for slot, index in enumerate(best):
                _copy(steps[index], trail[-1][slot])
                _copy(states[steps[index, PARENT]], spare[slot])
                moves.apply(spare[slot], steps[index], mirrored[gate])
                paid[slot], marks[slot], waiting = prices[index], hashes[index], waiting or hashes[index] & 1 == 1
            states, spare = spare, states
        anchor = states[0, POSITION, ends[1]]
    route, parent = np.empty((len(trail) - 1, 5), np.int64), 0
    for index in range(len(route) - 1, -1, -1):
        _copy(trail[index + 1][parent], route[index])
        parent = route[index, PARENT]
    return route, paid[0] + DEPTH_COST * states[0, TOTALS, moves.DEPTH]
