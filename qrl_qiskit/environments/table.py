"""Any deterministic environment, given as tables."""

from collections.abc import Sequence

import numpy as np

from qrl_qiskit.environments.environment import Environment
from qrl_qiskit.errors import InputError


def table(
    transitions: Sequence[Sequence[int]],
    rewards: Sequence[Sequence[float]],
    length: int,
    start: int = 0,
    alpha_o: int = 2,
) -> Environment:
    """`transitions[state][action]` is the next state and `rewards[state][action]` its pay. The percept is the state."""
    states = len(transitions)
    if not states or not len(transitions[0]):
        raise InputError("transitions is empty: it needs a row per state, with an entry per action")
    if len(rewards) != states:
        raise InputError(f"rewards has {len(rewards)} rows and transitions has {states}: each needs one per state")
    actions = len(transitions[0])
    for name, rows in (("transitions", transitions), ("rewards", rewards)):
        for state, row in enumerate(rows):
            if len(row) != actions:
                raise InputError(f"{name}[{state}] has {len(row)} entries: it needs {actions}, one per action")
    moves, pay = np.array(transitions, np.float64), np.array(rewards, np.float64)
    for state, action in np.argwhere((moves < 0) | (moves >= states) | (moves != np.floor(moves)))[:1]:
        value = transitions[state][action]
        raise InputError(f"transitions[{state}][{action}] = {value} is no state: use 0 to {states - 1}")
    for state, action in np.argwhere(~np.isfinite(pay) | (pay < 0))[:1]:
        value = rewards[state][action]
        raise InputError(f"rewards[{state}][{action}] = {value} is not allowed: use a finite number, 0 or more")
    if not 0 <= start < states:
        raise InputError(f"start = {start} is no state: use 0 to {states - 1}")
    return Environment(moves.astype(np.int64), pay, np.arange(states), start, length, alpha_o)
