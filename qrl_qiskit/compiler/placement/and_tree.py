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
from numba import njit

from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.compiler.placement.beam import hashed

AND, FOLD, FOLD_BACK, COPY, FUSED, PUSH, PHASE = range(7)
NONE = -1

# A state is a row for each of these. A flag has a bit in NAME, and GUARDS holds such bits; all, if never known.
NAME, GUARDS, PARTNER, TIME, TOUCHED, FLAGS = range(6)
# A step is a row: the step before, its kind, the flag that it starts from, its target, and up to two other flags.
BEFORE, KIND, SOURCE, TARGET, SECOND, THIRD, SIGN = range(7)

LEVELS = 8  # more than the gates of any step
FOCUS = 7  # flags from which steps may start
PER_FLAG, PER_COUPLER, DELAY = 2.0, 1.5, 3.0  # the expected gates still to come, and their depth per coupler
DEPTH = 0.25


@njit(cache=True)
def _gates(kind: int, third: int) -> int:
    return (3, 4, 4, 1, 1, 2)[kind] if third == NONE else 6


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
            state[TIME, qubit], state[TOUCHED, qubit] = time + _gates(kind, step[THIRD]), 1
    if kind == FUSED:
        state[GUARDS, source] = guards
    elif kind != PUSH:
        for qubit in range(state.shape[1]):
            if state[GUARDS, qubit] & merged:
                state[GUARDS, qubit] |= guards | name
    result, kept = source if FOLD <= kind <= FOLD_BACK else target, 0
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


@njit(cache=True)
def _offer(offers: Ints, count: int, kind: int, source: int, target: int, second: int, third: int) -> int:
    offer = offers[count]
    offer[KIND], offer[SOURCE], offer[TARGET], offer[SECOND], offer[THIRD] = kind, source, target, second, third
    return count + 1


@njit(cache=True)
def _possible_steps(state: Ints, sources: Ints, neighbours: Ints, offers: Ints) -> int:
    count, none = np.int64(0), np.int64(NONE)
    for source in sources:
        for target in neighbours[source]:
            if target < 0 or state[NAME, target]:
                continue
            guards = state[GUARDS, target]
            known = not guards & state[NAME, source]
            fusable = state[PARTNER, source] == target and state[PARTNER, target] == source
            count = _offer(offers, count, FUSED if fusable else COPY if known else PUSH, source, target, none, none)
            for kind in range(3 * known):
                around = neighbours[target if kind == AND else source]
                for second in around:
                    if second < 0 or second == source or not state[NAME, second] & ~guards:
                        continue
                    count = _offer(offers, count, kind, source, target, second, none)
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
def search(
    start: Ints, neighbours: Ints, cost: Floats, distance: Floats, rent: Floats, width: int, limit: int
) -> tuple[Ints, float]:
    """Every step that was kept, the last being the best PHASE, and its cost one way: infinite past `limit` gates."""
    size, degree = neighbours.shape
    states = np.empty((LEVELS * width, 6, size), np.int64)
    steps, filled = np.full(((limit + LEVELS) * width + 1, 7), NONE, np.int64), np.zeros(limit + LEVELS, np.int64)
    prices, scores, worst = np.zeros(len(steps)), np.zeros(len(steps)), np.arange(limit + LEVELS) * width
    offers, ending = np.empty((FOCUS * degree * (1 + 3 * degree * degree), 7), np.int64), steps[-1].copy()
    places, times, gaps = np.empty(size, np.int64), np.empty(size), np.empty(size)
    filled[0], best, level = 1, np.inf, 0
    while level < min(limit, best):
        for node in range(level * width, level * width + filled[level]):
            state, before = states[node % len(states)], states[steps[node, BEFORE] % len(states)] if node else start
            for row in range(6):
                for qubit in range(size):
                    state[row, qubit] = before[row, qubit]
            if node:
                _apply(state, steps[node])
            flags, count = state[FLAGS], np.int64(0)
            while count < size and flags[count] != NONE:
                count += 1
            total = prices[node] + _finish(state, count, cost, ending) if count <= 3 else np.inf
            if total < best:
                best, steps[-1, BEFORE] = total, node
                _offer(steps, len(steps) - 1, PHASE, ending[SOURCE], NONE, ending[SECOND], ending[THIRD])
            if count > FOCUS:
                _focus(flags, count, distance, gaps)
            for offer in offers[: _possible_steps(state, flags[: min(count, FOCUS)], neighbours, offers)]:
                kind, source, target, second, third = offer[KIND], offer[SOURCE], offer[TARGET], offer[4], offer[5]
                gates, result = _gates(kind, third), source if FOLD <= kind <= FOLD_BACK else target
                price, time, left = prices[node] + rent[target] * (1 - state[TOUCHED, target]), state[TIME, target], 1
                own = gates
                for flag in flags[:count]:
                    if flag == second or flag == third:
                        uses = 1 if kind == FOLD_BACK else 2
                        price, own = price + uses * cost[result, flag], own - uses
                    if flag == source or flag == second or flag == third:
                        time = max(time, state[TIME, flag])
                    else:
                        places[left], times[left], left = flag, state[TIME, flag], left + 1
                places[0], times[0], price = result, time + gates, price + own * cost[source, target]
                score, reached = price + _outlook(places, times, left, distance, gaps), level + gates
                if filled[reached] == width and score >= scores[worst[reached]]:
                    continue
                sign = steps[node, SIGN] + hashed(source + size * kind, target + size * (second + size * third))
                slot = reached * width + filled[reached] if filled[reached] < width else worst[reached]
                for other in range(reached * width, reached * width + filled[reached]):
                    if steps[other, SIGN] == sign:
                        slot = other if score < scores[other] else NONE
                if slot == NONE:
                    continue
                _offer(steps, slot, kind, source, target, second, third)
                steps[slot, BEFORE], steps[slot, SIGN], prices[slot], scores[slot] = node, sign, price, score
                filled[reached] = max(filled[reached], slot - reached * width + 1)
                for other in range(reached * width, reached * width + filled[reached]):
                    worst[reached] = other if scores[other] > scores[worst[reached]] else worst[reached]
        level += 1
    return steps, best
