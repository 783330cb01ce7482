"""Searches for a short nest of controlled gates that flips one target qubit where a Boolean function is 1.

A controlled Pauli on the target costs one gate. Between two copies of a gate that exchanges two Pauli axes when its
*selector* is 1, that Pauli flips the target on some inputs and only changes a phase on others. So each (frame, input,
Pauli) of a tree of such frames adds a known truth table, and the choice of Paulis is linear algebra over GF(2).
The cost is two gates a frame and one a controlled Pauli. Truth tables have a bit for each of at most 64 points.
"""

import numpy as np
from numba import int64, njit

from qrl_qiskit.automaton import Ints

POINTS = 64
FRAMES = 40
TRIED = 12  # frames among which each new one is chosen

# A frame is a row: its parent, its selector, the Pauli that it keeps, and the points where X, Y and Z flip the target.
PARENT, SELECTOR, KEPT, FLIPS = 0, 1, 2, 3


def cheapest_nest(inputs: Ints, wanted: int, attempts: int) -> tuple[Ints, Ints, int]:
    """The frames, their Paulis and the cost, for truth tables of which the last input's is the constant 1.

    `paulis[frame, input]` is 0, or 1 to 3 for X, Y and Z. There are no frames if nothing was found.
    """
    frames, paulis = np.zeros((FRAMES, FLIPS + 3), np.int64), np.zeros((FRAMES, len(inputs)), np.int64)
    size, cost = _anneal(inputs, wanted, attempts, frames, paulis)
    return frames[:size], paulis[:size], cost


@njit(cache=True)
def _draw(random: Ints, below: int) -> int:
    random[0] = random[0] * 6364136223846793005 + 1442695040888963407
    return (random[0] >> 33 & 0x7FFFFFFF) * below >> 31


@njit(cache=True)
def _ones(word: int) -> int:
    count = 0
    while word:
        word &= word - 1
        count += 1
    return count


@njit(cache=True)
def _reduce(basis: Ints, rank: int, table: int) -> int:
    for row in range(rank):
        table ^= basis[row] if table & basis[row] & -basis[row] else 0
    return table


@njit(cache=True)
def _extend(basis: Ints, rank: int, frames: Ints, frame: int, inputs: Ints) -> int:
    """Adds all that a frame can contribute to the echelon basis, and returns the new rank."""
    for table in inputs:
        for pauli in range(2):
            basis[rank] = _reduce(basis, rank, table & frames[frame, FLIPS + pauli])
            rank += basis[rank] != 0
    return rank


@njit(cache=True)
def _open(frames: Ints, frame: int, choice: int, inputs: Ints) -> None:
    """Writes the frame that has the given number among all the possible children of the frames before it."""
    parent, selector, kept = choice // 3 % frame, choice // 3 // frame, choice % 3
    kept = kept if parent else 1  # at the root, X and Y are alike
    one, other = FLIPS + (kept + 1) % 3, FLIPS + (kept + 2) % 3
    exchanged = inputs[selector] & (frames[parent, one] ^ frames[parent, other])
    frames[frame, PARENT], frames[frame, SELECTOR], frames[frame, KEPT] = parent, selector, kept
    frames[frame, FLIPS + kept] = frames[parent, FLIPS + kept]
    frames[frame, one], frames[frame, other] = frames[parent, one] ^ exchanged, frames[parent, other] ^ exchanged


@njit(cache=True, locals={"rank": int64, "best": int64})  # else each callee is also compiled for the literal 0
def _grow(frames: Ints, size: int, inputs: Ints, wanted: int, limit: int, random: Ints) -> int:
    """Adds frames until they can express `wanted`. Returns their number, or 0 if that would pass `limit`."""
    basis, rank = np.empty(POINTS + 1, np.int64), 0
    for frame in range(size):
        rank = _extend(basis, rank, frames, frame, inputs)
    while _reduce(basis, rank, wanted):
        if size >= limit:
            return 0
        best, best_rank = 0, -1
        for _ in range(TRIED):
            choice = _draw(random, 3 * size * (len(inputs) - 1))
            _open(frames, size, choice, inputs)
            reached = _extend(basis, rank, frames, size, inputs)
            if not _reduce(basis, reached, wanted):
                return size + 1
            if reached > best_rank:
                best, best_rank = choice, reached
        _open(frames, size, best, inputs)
        rank = _extend(basis, rank, frames, size, inputs)
        size += 1
    return size


@njit(cache=True)
def _choose_paulis(frames: Ints, size: int, inputs: Ints, wanted: int, paulis: Ints, random: Ints) -> None:
    """A sparse solution, by exchanging members of a basis as the simplex method does."""
    items = 3 * size * len(inputs)
    basis, parts, member = np.empty(POINTS, np.int64), np.empty(POINTS, np.int64), np.empty(POINTS, np.int64)
    terms = np.empty(items + 1, np.int64)  # each item as a sum of members; the last is `wanted`
    rank, paid = 0, 0
    for item in range(items + 1):  # the constant input comes first, since it costs nothing
        wire, frame, term = len(inputs) - 1 - item // (3 * size), item // 3 % size, 0
        table = inputs[wire] & frames[frame, FLIPS + item % 3] if item < items else wanted
        for row in range(rank):
            hit = -1 if table & basis[row] & -basis[row] else 0
            table, term = table ^ basis[row] & hit, term ^ parts[row] & hit
        if table:
            basis[rank], parts[rank], member[rank], term = table, term | 1 << rank, item, 1 << rank
            paid |= (item >= 3 * size) << rank
            rank += 1
        terms[item] = term
    for _ in range(4 + rank // 2):
        solution, first = terms[items], _draw(random, items)
        entering, leaving = first, terms[first] & paid & ~solution  # an exchange that keeps the solution
        fewest = _ones(solution & paid) - _draw(random, 2)  # half of the time, an equally sparse one will do
        for offset in range(items):
            item = first + offset - (items if first + offset >= items else 0)
            count = _ones((solution ^ terms[item]) & paid)
            if count < fewest and _ones(terms[item] & paid) > 1:
                entering, leaving, fewest = item, terms[item] & paid & solution, count
        if not leaving:
            continue
        for _ in range(_draw(random, _ones(leaving))):
            leaving &= leaving - 1
        leaving &= -leaving
        member[_ones(leaving - 1)], change = entering, terms[entering] ^ leaving
        for item in range(items + 1):
            terms[item] ^= change if terms[item] & leaving else 0
    paulis[:size] = 0
    for row in range(rank):
        if terms[items] >> row & 1:
            paulis[member[row] // 3 % size, len(inputs) - 1 - member[row] // (3 * size)] ^= member[row] % 3 + 1


@njit(cache=True)
def _keep(frames: Ints, size: int, kept: Ints, into: Ints) -> int:
    """Copies the marked frames whose ancestors are marked too. `kept` then holds their new places, or −1."""
    count = 0
    for frame in range(size):
        parent = kept[frames[frame, PARENT]] if frame else 0
        kept[frame] = count if kept[frame] and parent >= 0 else -1
        if kept[frame] >= 0:
            for column in range(frames.shape[1]):
                into[count, column] = frames[frame, column]
            into[count, PARENT] = parent
            count += 1
    return count


@njit(cache=True, locals={"size": int64, "cost": int64})
def _anneal(inputs: Ints, wanted: int, attempts: int, best: Ints, best_paulis: Ints) -> tuple[int, int]:
    """Each attempt cuts a branch or two off the tree and grows it again. Returns the best one's size and cost."""
    current, trial, paulis = np.zeros(best.shape, np.int64), np.zeros(best.shape, np.int64), best_paulis.copy()
    marks, random = np.empty(FRAMES, np.int64), np.ones(1, np.int64)
    current[0, FLIPS] = current[0, FLIPS + 1] = inputs[-1]
    size, cost, best_size, best_cost = 1, 4 * POINTS, 0, 4 * POINTS
    for _ in range(attempts):
        marks[:] = 1
        for _ in range(1 + _draw(random, 2) if size > 1 else 0):
            marks[1 + _draw(random, size - 1)] = 0
        grown = _grow(trial, _keep(current, size, marks, trial), inputs, wanted, min(FRAMES, cost // 2 + 1), random)
        if not grown:
            continue
        _choose_paulis(trial, grown, inputs, wanted, paulis, random)
        marks[1:], marks[0], trial_cost = 0, 1, -2
        for frame in range(grown - 1, -1, -1):
            for wire in range(len(inputs)):
                marks[frame] |= paulis[frame, wire] > 0
                trial_cost += paulis[frame, wire] > 0 and wire < len(inputs) - 1
            marks[trial[frame, PARENT]] |= marks[frame]
            trial_cost += 2 * marks[frame]
        if trial_cost < best_cost:
            best_size, best_cost = grown, trial_cost
            for frame in range(grown):
                for column in range(best.shape[1]):
                    best[frame, column] = trial[frame, column]
                for wire in range(len(inputs)):
                    best_paulis[frame, wire] = paulis[frame, wire]
            if best_cost <= len(inputs):  # each input once, and one of them twice
                break
        if trial_cost <= cost + (_draw(random, 4) == 0) * 2:
            size, cost = _keep(trial, grown, marks, current), trial_cost
    return best_size, best_cost
