"""A user's learner, schedule and environment in plain Python, to time the adapters."""

from qrl_qiskit.agents.custom import Situation


class Repeater:
    """Favours the action that last won at each node."""

    def __init__(self, actions: int) -> None:
        self.actions, self.best = actions, {}

    def update(self, steps: list[tuple[int, int]], reward: float) -> None:
        self.best.update(steps)

    def probabilities(self, node: int) -> list[float]:
        return [9 if action == self.best.get(node) else 1 for action in range(self.actions)]


class Steady:
    """Draws k from the same range in every round."""

    def choose(self, situation: Situation) -> int:
        return situation.rng.randrange(6)

    def observe(self, k: int, won: bool) -> None:
        pass


class Corridor:
    actions, start = 2, 0

    def step(self, state: int, action: int) -> tuple[int, float]:
        return max(0, state + 2 * action - 1), float(state + action == 10)
