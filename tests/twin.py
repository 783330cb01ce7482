"""A slow twin of the agents, in dictionaries, and short ways to set up runs."""

import math
from collections import defaultdict

import numpy as np
from strategies import all_sequences

from qrl_qiskit import run
from qrl_qiskit.environments.tree import Tree

TREE = {"kind": "tree", "layers": 6, "reward_exponent": 2, "path": "010111"}
GRID = {"kind": "grid", "map": "S.. ..G", "length": 5}


def table_of(environment):
    """The [environment] table of an environment."""
    if isinstance(environment, Tree):
        exponent = int(math.log2(environment.rewards.max()))
        return {"kind": "tree", "layers": environment.length, "reward_exponent": exponent, "path": environment.path}
    tables = {name: getattr(environment, name).tolist() for name in ("transitions", "rewards")}
    return {"kind": "table", "start": environment.start, "length": environment.length, **tables}


def config_of(environment=TREE, **tables):
    defaults = {"stop": {"rewards": 3}, "search": {"schedule": "bbht"}, "backend": {"kind": "exact"}}
    return {"environment": environment, "run": {"workers": 1}} | defaults | tables


def logged(environment=TREE, **tables):
    return run(config_of(environment, run={"log_rounds": True, "workers": 1}, **tables))


def agrees(measure, expected):
    return abs(measure["mean"] - expected) <= 4 * measure["sem"]


def actions_of(text):
    return [int(action) for action in text.split(",") if action]


class Twin:
    def __init__(self, environment, learner):
        self.environment, self.learner = environment, learner
        self.by_percept = learner.memory == "percept" if learner.memory else environment.memory == "percept"
        self.root = environment.percepts[environment.start] if self.by_percept else ()
        self.values, self.map = defaultdict(lambda: np.zeros(environment.actions)), {}

    def learn(self, actions):
        state, node, steps, learner = self.environment.start, self.root, [], self.learner
        for t, action in enumerate(actions):
            reward, state = self.environment.rewards[state, action], self.environment.transitions[state, action]
            steps.append((node, action))
            if reward == 0:
                node = self.environment.percepts[state] if self.by_percept else tuple(actions[: t + 1])
                self.map[steps[-1]] = node
        reward *= learner.reward_scale
        if learner.kind == "ps":
            for values in self.values.values():
                values *= 1 - learner.forgetting
            for (node, action), t in {step: t for t, step in enumerate(steps)}.items():
                self.values[node][action] += reward * (1 - learner.glow) ** (len(steps) - 1 - t)
            return
        for t, (node, action) in reversed(list(enumerate(steps))):
            target = reward
            if t + 1 < len(steps):
                later = self.values[steps[t + 1][0]]
                target = learner.discount * (later[steps[t + 1][1]] if learner.kind == "sarsa" else later.max())
            self.values[node][action] += learner.learning_rate * (target - self.values[node][action])

    def choice(self, node):
        values = np.zeros(self.environment.actions) if node is None else self.values[node]
        if self.learner.rule == "epsilon-greedy":
            best = values == values.max()
            return (1 - self.learner.epsilon) * best / best.sum() + self.learner.epsilon / len(values)
        weights = (
            1 + values if self.learner.rule == "linear" else np.exp(2 * self.learner.beta * (values - values.max()))
        )
        return weights / weights.sum()

    def probability(self, actions):
        node, probability = self.root, 1.0
        for action in actions:
            if action >= self.environment.actions:
                return 0.0
            probability, node = probability * self.choice(node)[action], self.map.get((node, action))
        return probability

    def distribution(self):
        return np.array([self.probability(row) for row in all_sequences(self.environment.unroll()).tolist()])
