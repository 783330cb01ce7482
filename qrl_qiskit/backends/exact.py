"""Samples the ideal outcome of a round with no circuit, at any length.

Amplification treats alike all sequences of a class: those that win within the short length of an `alternating`
search, the other winners, and the losers. So one amplitude per class picks the class, and the policy does the rest.
"""

import cmath
import math

import numpy as np

from qrl_qiskit.agents.maps import OFF, Maps, Policies, chance, follow
from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.backends.protocol import Sequences
from qrl_qiskit.environments.environment import Tables
from qrl_qiskit.evaluation import Evaluator, Outlook, Product, action_value, evaluate, explore
from qrl_qiskit.kernels import helper, kernel
from qrl_qiskit.rounds import Fidelity, Requests, RoundForm
from qrl_qiskit.streams import ACTION_DRAWS, OUTCOME_DRAW, uniform
from qrl_qiskit.theory import amplified, fixed_point_phase


class ExactBackend:
    """Unless it is `detailed`, a losing sequence is not drawn: it is reported as a code that is no action."""

    lookahead: int | None = None

    def __init__(self, evaluator: Evaluator, form: RoundForm, detailed: bool) -> None:
        self._evaluator, self._form, self._detailed = evaluator, form, detailed

    def sample(self, requests: Requests, maps: Maps, sequences: Sequences) -> None:
        world, wins, weights = self._evaluator.world, self._evaluator.wins, np.empty(maps.edges.shape[2])
        rounds = (requests, self._form, self._detailed, sequences)
        self._evaluator.with_product(lambda product: _sample(world, wins, maps.policies, product, *rounds, weights))

    def fidelity(self, maps: Maps, agent: int, length: int) -> Fidelity:
        return Fidelity()


@kernel
def class_probabilities(early: float, q: float, k: int, form: RoundForm) -> tuple[float, float]:
    """A round's chances to win within the short length, and to win at all. The policy's are `early` and `q`."""
    if not form.short_length and not form.fixed_point_success:
        return 0.0, amplified(q, k)
    late, lost, short = max(q - early, 0.0), 1 - q, k // 2 if form.short_length else 0
    if form.fixed_point_success:
        a = b = c = 1 + 0j  # each class's amplitude, relative to the policy state's
        for j in range(k):
            kick = cmath.exp(1j * fixed_point_phase(k - 1 - j, k, form.fixed_point_success))
            a, b = a * kick, b if j < short else b * kick
            turn = cmath.exp(1j * fixed_point_phase(j, k, form.fixed_point_success))
            shift = (turn - 1) * (early * a + late * b + lost * c)
            a, b, c = a + shift, b + shift, c + shift
        return early * abs(a) ** 2, early * abs(a) ** 2 + late * abs(b) ** 2
    if q == 0:
        return 0.0, 0.0
    # The short oracle turns the state in one plane. The long one turns it in another, and leaves the part across it.
    angle = (2 * short + 1) * math.asin(math.sqrt(early))
    rest = math.cos(angle) / math.sqrt(1 - early) if early < 1 else 0.0
    u, v = math.sqrt(early / q), math.sqrt(late / q)
    along = u * math.sin(angle) + v * rest * math.sqrt(late)
    across = v * math.sin(angle) - u * rest * math.sqrt(late)
    angle = 2 * (k - short) * math.asin(math.sqrt(q))
    along = along * math.cos(angle) + rest * math.sqrt(lost) * math.sin(angle)
    return (u * along + v * across) ** 2, along**2 + across**2


@kernel
def _sample(
    world: Tables,
    wins: Outlook,
    policies: Policies,
    product: Product,
    requests: Requests,
    form: RoundForm,
    detailed: bool,
    sequences: Sequences,
    weights: Floats,
) -> bool:
    values, early_values = product.values[0], product.values[1]
    for i, agent in enumerate(requests.agents):
        length, q, early = 0, 0.0, 0.0
        for r in range(requests.first[i], requests.stop[i]):
            if requests.k[r] == 0:
                continue
            if requests.length[r] != length:
                length = requests.length[r]
                count = explore(world, policies, agent, length, product)
                if not count:
                    return False
                q = min(evaluate(world, wins, policies, agent, length, product, count, values), 1.0)
                if form.short_length:
                    early = min(
                        evaluate(world, wins, policies, agent, form.short_length, product, count, early_values), q
                    )
            early_success, success = class_probabilities(early, q, requests.k[r], form)
            draw = uniform(requests.seed[r], OUTCOME_DRAW)
            if draw >= success and not detailed:
                sequences[r, 0] = len(weights)
                continue
            # The chance of staying in the class, as a mix of winning early, winning at all, and 1.
            mix = (1, 0, 0) if draw < early_success else (-1, 1, 0) if draw < success else (0, -1, 1)
            place, node, state, won = 0, policies.root[agent], world.start, False
            for t in range(length):
                for action in range(len(weights)):
                    weights[action] = chance(policies.edges, agent, node, action)
                    if not won:
                        onward = OFF if place == OFF else product.onward[place, action]
                        soon = action_value(world, wins, early_values, onward, state, action, form.short_length - t - 1)
                        ever = action_value(world, wins, values, onward, state, action, length - t - 1)
                        weights[action] *= max(mix[0] * soon + mix[1] * ever + mix[2], 0.0)
                sequences[r, t] = action = _pick(weights, uniform(requests.seed[r], ACTION_DRAWS + t))
                place = OFF if place == OFF else product.onward[place, action]
                won |= world.rewards[state, action] > 0
                node, state = follow(policies.edges, agent, node, action), world.transitions[state, action]
            if won:
                break
    return True


@helper
def _pick(weights: Floats, draw: float) -> int:
    total, chosen = 0.0, 0
    for weight in weights:
        total += weight
    draw *= total
    for index, weight in enumerate(weights):
        if weight > 0 and draw >= 0:
            chosen, draw = index, draw - weight
    return chosen


def ideal_success(
    evaluator: Evaluator, policies: Policies, agents: Ints, lengths: Ints, ks: Ints, form: RoundForm
) -> tuple[Floats, Floats]:
    """Q for each of some rounds, and the round's chance of a win without noise."""
    span = int(lengths.max(initial=0)) + 1
    distinct, index = np.unique(agents * span + lengths, return_inverse=True)
    q = evaluator.win_probability(policies, distinct // span, distinct % span)[index]
    early = evaluator.win_probability(policies, distinct // span, form.short_length)[index]
    successes = np.empty(len(ks))
    _successes(np.minimum(early, q), q, ks, form, successes)
    return q, successes


@kernel
def _successes(early: Floats, q: Floats, ks: Ints, form: RoundForm, successes: Floats) -> None:
    for r, k in enumerate(ks):
        successes[r] = class_probabilities(early[r], q[r], k, form)[1]
