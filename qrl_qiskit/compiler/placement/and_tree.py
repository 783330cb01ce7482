"""Searches for a cheap tree of ANDs on a device's own couplers.

A *flag* is a qubit that must be 1 for the phase to apply. Each AND replaces two or three flags by one, until a phase
gate can join those that are left. Its target must be known: a clean qubit, or one whose value follows from other
flags, its *guards*, being 1. Where a guard is 0 the phase does not apply anyway.

    AND    3 CX  two flags into a known qubit between them; 6 CX for three
    FOLD   4 CX  two neighbouring flags, into the place of one that has a known qubit beside it; 6 CX for three
    COPY   1 CX  a flag into a known neighbour
    FUSED  1 CX  a swap that the gate just before absorbs
    PUSH   2 CX  a flag past any qubit that is no flag

An AND or a FOLD ends with a gate to its second flag, and FOLD_BACK is a FOLD of two that ends with one to its target.
States with the same number of gates compete, and the most promising of them go on.
"""

import numpy as np
from numba import int64, njit

from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.compiler.placement.beam import hashed

AND, FOLD, FOLD_BACK, COPY, FUSED, PUSH, PHASE = range(7)
NONE = -1

# A state is a row for each of these. A flag has a bit in NAME, and GUARDS holds such bits; all, if never known.
NAME, GUARDS, PARTNER, TIME, TOUCHED, FLAGS = range(6)
# A step is a row: the step before, its kind, the flag that it starts from, its target, up to two other flags, and
# a hash of where the flags are after it.
BEFORE, KIND, SOURCE, TARGET, SECOND, THIRD, SIGN = range(7)

LEVELS = 8  # more than the gates of any step
FOCUS = 9  # flags from which steps may start
PER_FLAG, PER_COUPLER, DELAY = 2.0, 1.8, 3.0  # the expected gates still to come, and their depth per coupler
DEPTH = 0.25


@njit(cache=True)
def _gates(step: Ints) -> int:
    return (3, 4, 4, 1, 1, 2)[step[KIND]] if step[THIRD] == NONE else 6


@njit(cache=True)
def _result(step: Ints) -> int:
    return step[SOURCE] if FOLD <= step[KIND] <= FOLD_BACK else step[TARGET]


@njit(cache=True)
def _apply(state: Ints, step: Ints) -> None:
    kind, source, target = step[KIND], step[SOURCE], step[TARGET]
    name, guards, flags = state[NAME, source], state[GUARDS, target], state[FLAGS]
    merged, time = name, state[TIME, target]
    for flag in (source, step[SECOND], step[THIRD]):
        if flag != NONE:
            merged, time = merged | state[NAME, flag], max(time, state[TIME, flag])
    for qubit in (source, step[SECOND], step[THIRD], target):
        if qubit != NONE:
            state[NAME, qubit], state[GUARDS, qubit], state[PARTNER, qubit] = 0, guards | name, NONE
            state[TIME, qubit], state[TOUCHED, qubit] = time + _gates(step), 1
    if kind == FUSED:
        state[GUARDS, source] = guards
    elif kind != PUSH:
        for qubit in range(state.shape[1]):
            if state[GUARDS, qubit] & merged:
                state[GUARDS, qubit] |= guards | name
    result, kept = _result(step), 0
    if kind <= FOLD_BACK:
        partner = target if kind == FOLD_BACK else step[SECOND]
        state[PARTNER, result], state[PARTNER, partner] = partner, result
    state[NAME, result] = name
    for index in range(len(flags)):
        flag, flags[index] = flags[index], NONE
        if flag == NONE:
            break
        if flag != step[SECOND] and flag != step[THIRD]:
            flags[kept], kept = result if flag == source else flag, kept + 1


@njit(cache=True)
def _outlook(places: Ints, times: Floats, count: int, distance: Floats, gaps: Floats) -> float:
    """The cost still to come, from the flags' minimum spanning tree. Reorders them."""
    span, depth = 0.0, times[0]
    gaps[:count] = np.inf
    for left in range(count - 1, 0, -1):
        nearest = 0
        for index in range(left):
            apart = distance[places[left], places[index]]
            depth = max(depth, (times[left] + times[index] + DELAY * apart) / 2)
            gaps[index] = min(gaps[index], apart)
            nearest = index if gaps[index] < gaps[nearest] else nearest
        span, last = span + gaps[nearest], left - 1
        places[nearest], places[last] = places[last], places[nearest]
        times[nearest], times[last], gaps[nearest] = times[last], times[nearest], gaps[last]
    return PER_FLAG * count + PER_COUPLER * span + DEPTH * depth


@njit(cache=True)
def _focus(flags: Ints, count: int, distance: Floats, gaps: Floats) -> None:
    """Brings the flags round the outermost one to the front. Working inwards spares trying every order."""
    outermost, farthest = 0, 0.0
    for flag in flags[:count]:
        total = 0.0
        for other in flags[:count]:
            total += distance[flag, other]
        if total > farthest:
            outermost, farthest = flag, total
    for front in range(FOCUS):
        for index in range(front + 1, count):
            if distance[outermost, flags[index]] < distance[outermost, flags[front]]:
                flags[front], flags[index] = flags[index], flags[front]


@njit("i8(i8[:, ::1], i8, i8, i8, i8, i8, i8)", cache=True)
def _offer(offers: Ints, count: int, kind: int, source: int, target: int, second: int, third: int) -> int:
    offer = offers[count]
    offer[KIND], offer[SOURCE], offer[TARGET], offer[SECOND], offer[THIRD] = kind, source, target, second, third
    return count + 1


@njit(cache=True)
def _possible_steps(state: Ints, sources: Ints, neighbours: Ints, offers: Ints) -> int:
    count = 0
    for source in sources:
        for target in neighbours[source]:
            if target < 0 or state[NAME, target]:
                continue
            guards = state[GUARDS, target]
            known = not guards & state[NAME, source]
            fusable = state[PARTNER, source] == target and state[PARTNER, target] == source
            count = _offer(offers, count, FUSED if fusable else COPY if known else PUSH, source, target, NONE, NONE)
            for kind in range(3 * known):
                around = neighbours[target if kind == AND else source]
                for second in around:
                    if second < 0 or second == source or not state[NAME, second] & ~guards:
                        continue
                    count = _offer(offers, count, kind, source, target, second, NONE)
                    for third in around:
                        distinct = third >= 0 and third != source and third != second
                        if distinct and kind != FOLD_BACK and state[NAME, third] & ~guards:
                            count = _offer(offers, count, kind, source, target, second, third)
    return count


@njit(cache=True)
def _finish(state: Ints, count: int, cost: Floats, step: Ints) -> float:
    """Half the cost of a phase on the last flags, if they are in a row; writes them to the step in that order."""
    flags, best, time = state[FLAGS], np.inf, 0
    for index in range(count):
        time = max(time, state[TIME, flags[index]])
        a, b, c = flags[index], flags[(index + 1) % count], flags[(index + 2) % count] if count == 3 else NONE
        price = 0.0 if count == 1 else cost[a, b] / 2 if count == 2 else 2 * (cost[a, b] + cost[b, c] + 2 * DEPTH)
        if price < best:
            best, step[SOURCE], step[SECOND], step[THIRD] = price, a, b if count > 1 else NONE, c
    return best + DEPTH * time


@njit(cache=True)
def _price(state: Ints, count: int, step: Ints, cost: Floats, places: Ints, times: Floats) -> float:
    """The cost of a step's gates. Writes where and when the flags are ready after it."""
    kind, source, target, second, third = step[KIND], step[SOURCE], step[TARGET], step[SECOND], step[THIRD]
    result, gates, uses = _result(step), _gates(step), 1 if kind == FOLD_BACK else 2
    price, time, left = gates * cost[source, target], state[TIME, target], 1
    for flag in state[FLAGS, :count]:
        if flag in (second, third):
            price += uses * (cost[result, flag] - cost[source, target])
        if flag in (source, second, third):
            time = max(time, state[TIME, flag])
        else:
            places[left], times[left], left = flag, state[TIME, flag], left + 1
    places[0], times[0] = result, time + gates
    return price


@njit(cache=True)
def _admit(steps: Ints, scores: Floats, first: int, width: int, step: Ints, score: float) -> int:
    """The slot of a level that a step takes, from its twin or from the worst, or NONE if it is no better."""
    slot = first
    for other in range(first, first + width):
        if (
            steps[other, SIGN] == step[SIGN]
            and steps[other, KIND] == step[KIND]
            and steps[other, SECOND] == step[SECOND]
        ):
            slot = other
            break
        slot = other if scores[other] > scores[slot] else slot
    if score >= scores[slot]:
        return NONE
    for column in range(len(step)):
        steps[slot, column] = step[column]
    scores[slot] = score
    return slot


@njit(cache=True, locals={"count": int64})
def search(
    start: Ints, neighbours: Ints, cost: Floats, distance: Floats, rent: Floats, width: int, limit: int
) -> tuple[Ints, float]:
    """Every step that was kept, the last being the best PHASE, and its cost one way: infinite past `limit` gates."""
    size, degree = neighbours.shape
    states = np.empty((LEVELS * width, 6, size), np.int64)
    steps = np.full(((limit + LEVELS) * width + 1, 7), NONE, np.int64)  # `width` slots for each number of gates
    prices, scores = np.zeros(len(steps)), np.full(len(steps), np.inf)
    offers, ending = np.empty((FOCUS * degree * (1 + 3 * degree * degree), 7), np.int64), steps[-1].copy()
    places, times, gaps = np.empty(size, np.int64), np.empty(size), np.empty(size)
    scores[0], best = 0.0, np.inf
    for node in range(limit * width):
        if node // width >= best:
            break
        if scores[node] == np.inf:
            continue
        state, before = states[node % len(states)], states[steps[node, BEFORE] % len(states)] if node else start
        for row in range(6):
            for qubit in range(size):
                state[row, qubit] = before[row, qubit]
        if node:
            _apply(state, steps[node])
        flags, count = state[FLAGS], 0
        while count < size and flags[count] != NONE:
            count += 1
        total = prices[node] + _finish(state, count, cost, ending) if count <= 3 else np.inf
        if total < best:
            best, steps[-1, BEFORE] = total, node
            _offer(steps, len(steps) - 1, PHASE, ending[SOURCE], NONE, ending[SECOND], ending[THIRD])
        if count > FOCUS:
            _focus(flags, count, distance, gaps)
        for step in offers[: _possible_steps(state, flags[: min(count, FOCUS)], neighbours, offers)]:
            price = prices[node] + _price(state, count, step, cost, places, times)
            price += 0.0 if state[TOUCHED, step[TARGET]] else rent[step[TARGET]]
            left = count - (step[SECOND] != NONE) - (step[THIRD] != NONE)
            step[BEFORE], step[SIGN] = node, 0
            for place in places[:left]:
                step[SIGN] += hashed(place, place)
            score = price + _outlook(places, times, left, distance, gaps)
            slot = _admit(steps, scores, (node // width + _gates(step)) * width, width, step, score)
            if slot != NONE:
                prices[slot] = price
    return steps, best
