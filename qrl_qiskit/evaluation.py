"""Exact passes over a policy and an environment together. They see the answer, so they are the experimenter's alone."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qrl_qiskit.agents.maps import OFF, Policies, chance, follow
from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.environments.environment import Environment, Tables
from qrl_qiskit.kernels import helper, kernel

STEP, NODE, STATE = range(3)


class Outlook(NamedTuple):
    """What an epoch is worth: `payoff` for its rewarded step, and `uniform[steps left, state]` off the map."""

    payoff: Floats
    uniform: Floats


class Product(NamedTuple):
    """The places that one agent can reach on its map with a reward still in range, in the order of their steps."""

    places: Ints  # [place, STEP | NODE | STATE]
    onward: NDArray[np.int32]  # [place, action]: a place, or OFF
    latest: Ints  # [state]: where it was last placed
    values: Floats  # [place]: room for `evaluate`


class Evaluator:
    def __init__(self, environment: Environment) -> None:
        self.world, self.length = environment.tables, environment.length
        self._states_per_percept = int(np.bincount(environment.percepts).max())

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

    def blank_product(self, policies: Policies) -> Product:
        _, places, actions = policies.edges.shape
        states = len(self.world.percepts)
        if policies.node_of.shape[1]:
            places = self.length * min(states, places * self._states_per_percept)
        return Product(
            np.empty((places, 3), np.int64),
            np.empty((places, actions), np.int32),
            np.zeros(states, np.int64),
            np.empty(places),
        )

    def win_probability(self, policies: Policies, agents: Ints, lengths: Ints | int) -> Floats:
        """Q (Eq. 8)."""
        return np.minimum(self._expect(self.wins, policies, agents, lengths), 1)

    def expected_reward(self, policies: Policies, agents: Ints, lengths: Ints | int) -> Floats:
        return self._expect(self.rewards, policies, agents, lengths)

    def _expect(self, outlook: Outlook, policies: Policies, agents: Ints, lengths: Ints | int) -> Floats:
        results = np.empty(len(agents))
        _expect(
            self.world,
            outlook,
            policies,
            self.blank_product(policies),
            agents,
            np.zeros_like(agents) + lengths,
            results,
        )
        return results


@kernel
def _expect(
    world: Tables, outlook: Outlook, policies: Policies, product: Product, agents: Ints, lengths: Ints, results: Floats
) -> None:
    for i, agent in enumerate(agents):
        count = explore(world, policies, agent, lengths[i], product)
        results[i] = evaluate(world, outlook, policies, agent, lengths[i], product, count, product.values)


@helper
def explore(world: Tables, policies: Policies, agent: int, length: int, product: Product) -> int:
    """Fills `product` for one agent, and returns the number of places."""
    places, onward, latest, _ = product
    places[0, STEP], places[0, NODE], places[0, STATE] = 0, policies.root[agent], world.start
    place, count = 0, 1
    while place < count:
        step, state = places[place, STEP] + 1, places[place, STATE]
        for action in range(onward.shape[1]):
            node, after = follow(policies.edges, agent, places[place, NODE], action), world.transitions[state, action]
            if node == OFF or world.rewards[state, action] > 0 or world.distance[after] > length - step:
                onward[place, action] = OFF
                continue
            # Paths can only meet where nodes are percepts, and there the state decides the node.
            seen = latest[after]
            if (
                seen >= count
                or places[seen, STEP] != step
                or places[seen, NODE] != node
                or places[seen, STATE] != after
            ):
                places[count, STEP], places[count, NODE], places[count, STATE] = step, node, after
                latest[after] = count
                count += 1
            onward[place, action] = latest[after]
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
