"""Exact passes over a policy and an environment together. They see the answer, so they are the experimenter's alone."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.agents.maps import OFF, Policies, chance, follow
from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.environments.environment import Environment, Tables
from qrl_qiskit.kernels import helper, kernel

STEP, NODE, STATE, SIBLING = range(4)


class Outlook(NamedTuple):
    """What an epoch is worth: `payoff` for its rewarded step, and `uniform[steps left, state]` off the map."""

    payoff: Floats
    uniform: Floats


class Product(NamedTuple):
    """The places that one agent can reach on its map with a reward still in range, in the order of their steps."""

    places: Ints  # [place, STEP | NODE | STATE | SIBLING]. A sibling is an earlier place at that step and state, or OFF
    onward: NDArray[np.int32]  # [place, action]: a place, or OFF
    latest: Ints  # [state]: where it was last placed
    values: Floats  # [2, place]: room for `evaluate`, at two lengths


class Evaluator:
    def __init__(self, environment: Environment) -> None:
        self.world, self.length = environment.tables, environment.length
        self._room = 4 * self.length

    @cached_property
    def wins(self) -> Outlook:
        return self._outlook((self.world.rewards > 0).astype(np.float64))

    @cached_property
    def rewards(self) -> Outlook:
        return self._outlook(self.world.rewards)

    def _outlook(self, payoff: Floats) -> Outlook:
        uniform = np.zeros((self.length + 1, len(payoff)))
        for left in range(self.length):
            uniform[left + 1] = np.where(payoff > 0, payoff, uniform[left, self.world.transitions]).mean(1)
        return Outlook(payoff, uniform)

    def with_product(self, work: Callable[[Product], bool]) -> None:
        """Gives `work` a blank product, and a larger one for as long as it answers that the room ran out."""
        states, actions = self.world.transitions.shape
        while True:
            places, onward = np.empty((self._room, 4), np.int64), np.empty((self._room, actions), np.int32)
            if work(Product(places, onward, np.zeros(states, np.int64), np.empty((2, self._room)))):
                return
            self._room *= 4

    def win_probability(self, policies: Policies, agents: Ints, lengths: Ints | int) -> Floats:
        """Q (Eq. 8)."""
        return np.minimum(self._expect(self.wins, policies, agents, lengths), 1)

    def expected_reward(self, policies: Policies, agents: Ints, lengths: Ints | int) -> Floats:
        return self._expect(self.rewards, policies, agents, lengths)

    def _expect(self, outlook: Outlook, policies: Policies, agents: Ints, lengths: Ints | int) -> Floats:
        results, each = np.empty(len(agents)), np.zeros_like(agents) + lengths
        self.with_product(lambda product: _expect(self.world, outlook, policies, product, agents, each, results))
        return results


@kernel
def _expect(
    world: Tables, outlook: Outlook, policies: Policies, product: Product, agents: Ints, lengths: Ints, results: Floats
) -> bool:
    for i, agent in enumerate(agents):
        count = explore(world, policies, agent, lengths[i], product)
        if not count:
            return False
        results[i] = evaluate(world, outlook, policies, agent, lengths[i], product, count, product.values[0])
    return True


@helper
def explore(world: Tables, policies: Policies, agent: int, length: int, product: Product) -> int:
    """Fills `product` for one agent. Returns the number of places, or 0 if they do not fit."""
    places, onward, latest, _ = product
    places[0, STEP], places[0, NODE], places[0, STATE] = 0, policies.root[agent], world.start
    place, count, paths_meet = 0, 1, policies.node_of.shape[1] > 0
    while place < count:
        step, state = places[place, STEP] + 1, places[place, STATE]
        for action in range(onward.shape[1]):
            node, after = follow(policies.edges, agent, places[place, NODE], action), world.transitions[state, action]
            if node == OFF or world.rewards[state, action] > 0 or world.distance[after] > length - step:
                onward[place, action] = OFF
                continue
            sibling = latest[after]
            if not paths_meet or sibling >= count or places[sibling, STEP] != step or places[sibling, STATE] != after:
                sibling = OFF
            same = sibling
            while same != OFF and places[same, NODE] != node:
                same = places[same, SIBLING]
            if same == OFF:
                if count == len(places):
                    return 0
                same = latest[after] = count
                places[same, STEP], places[same, NODE] = step, node
                places[same, STATE], places[same, SIBLING] = after, sibling
                count += 1
            onward[place, action] = same
        place += 1
    return count


@helper
def evaluate(
    world: Tables,
    outlook: Outlook,
    policies: Policies,
    agent: int,
    length: int,
    product: Product,
    count: int,
    values: Floats,
) -> float:
    """Fills `values` with each place's expected payoff within `length` steps, and returns the start's."""
    places, onward = product.places, product.onward
    for place in range(count - 1, -1, -1):
        left, state, total = length - places[place, STEP] - 1, places[place, STATE], 0.0
        for action in range(onward.shape[1]):
            value = action_value(world, outlook, values, onward[place, action], state, action, left)
            total += value * chance(policies.edges, agent, places[place, NODE], action)
        values[place] = total
    return values[0]


@helper
def action_value(
    world: Tables, outlook: Outlook, values: Floats, onward: int, state: int, action: int, left: int
) -> float:
    """The expected payoff of an action that leads to the place `onward`, with `left` steps after it."""
    if left < 0:
        return 0.0
    if onward != OFF:
        return values[onward]
    if outlook.payoff[state, action] > 0:
        return outlook.payoff[state, action]
    return outlook.uniform[left, world.transitions[state, action]]
