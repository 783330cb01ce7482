"""What a run's comparisons show, in sentences."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from qrl_qiskit.experiments.bounds import NAMES
from qrl_qiskit.experiments.statistics import speed_up
from qrl_qiskit.experiments.sweeps import Arm, sweep_of
from qrl_qiskit.experiments.text import number, speed_up_text, with_interval

SIGNIFICANCE = 0.001  # low, since a sweep makes many tests
AGENT_CHOICES = ("learner.", "search.", "environment.length")  # swept keys that leave the task as it is
TIES = 3  # that a sentence names


def findings(summary: dict[str, Any]) -> list[str]:
    arms = summary["arms"]
    sentences = [*_bounds(list(arms.values()), ""), *_cheapest(arms, summary["cost"])]
    for label, fit in summary.get("scaling", {}).items():
        sentences.append(f"The time of {label} grows as the classical time to the power {with_interval(fit)}.")
    for label, arm in arms.items():
        sentences += [*_lead(label, arm), *_theorem_1(label, arm), *_phases(label, arm)]
    for name in ("linear", "quadratic"):
        sentences += _bounds([arm["phases"][name] for arm in arms.values() if "phases" in arm], f" in the {name} phase")
    return sentences


def _bounds(arms: list[Arm], where: str) -> Iterator[str]:
    for (name, title), proved in product(NAMES.items(), (True, False)):
        pairs = [(arm["epochs"], arm["bounds"][name]) for arm in arms if name in arm.get("bounds", ())]
        pairs = [(time, bound) for time, bound in pairs if bound["proved"] is proved]
        if not pairs:
            continue
        shares = sorted(time["mean"] / bound["epochs"] for time, bound in pairs)
        share = " to ".join(dict.fromkeys(f"{share:.2f}" for share in (shares[0], shares[-1])))
        value = f" of {number(pairs[0][1]['epochs'])} epochs" if len(pairs) == 1 else f", in {len(pairs)} settings"
        if name == "equation_27":
            yield f"The hybrid time{where} is {share} times the estimate of {title}{value}."
            continue
        if not proved:
            yield f"The hybrid time{where} is {share} of {title}'s bound{value}, which is not proved for `adaptive`."
            continue
        verdict = "holds" if shares[-1] <= 1 else "holds within the intervals"
        if any(time["interval"][0] > bound["interval"][1] for time, bound in pairs):
            verdict = "is exceeded"
        yield f"{title} {verdict}{where}: the hybrid time is {share} of its bound{value}."


def _cheapest(arms: dict[str, Arm], cost: str) -> Iterator[str]:
    if not (sweep := sweep_of(arms)):
        return
    for place in sweep.axis:
        rivals = {line.label: line.points[place] for line in sweep.lines if place in line.points}
        yield from _ranked(rivals, cost, f"at {sweep.key}={place}")
    if all(key.startswith(AGENT_CHOICES) for arm in arms.values() for key in arm["values"]):
        yield from _ranked(arms, cost, "of all")


def _ranked(rivals: dict[str, Arm], cost: str, where: str) -> Iterator[str]:
    """The best, with those that the intervals cannot tell from it. Of two rivals, the speed-up has said it all."""
    best, *others = sorted(rivals, key=lambda label: rivals[label][cost]["mean"])
    factors = {label: factor for label in others if (factor := speed_up(rivals[label], rivals[best], cost))}
    if len(factors) < 2 or rivals[best]["unfinished"] or rivals[best]["agents"] < 2:
        return
    behind = [label for label, factor in factors.items() if factor["interval"][0] > 1]
    tied = others[: others.index(behind[0])] if behind else others
    names = ", ".join(tied[:TIES]) + f" and {len(tied) - TIES} more" * (len(tied) > TIES)
    sentence = f"Fewest {cost} {where}: {best}" + f", tied with {names}" * bool(tied)
    yield sentence + "".join(f". Next is {label}, with {speed_up_text(factors[label])}" for label in behind[:1]) + "."


def _lead(label: str, arm: Arm) -> Iterator[str]:
    if "lead" in arm:
        rewards, final = (with_interval(arm["lead"][name]) for name in ("rewards", "final_reward"))
        yield f"In the same epochs, {label} leads classical by {rewards} rewards, and by {final} in final reward."


def _theorem_1(label: str, arm: Arm) -> Iterator[str]:
    test, shift, evidence = arm.get("history_test"), arm.get("history_shift", {}), {}
    if test:
        evidence[f"against the classical arm, in {len(test['hybrid'])} classes"] = test["p_value"]
    if shift.get("p_value") is not None:
        evidence[f"against Π/Q, in {shift['wins']:,} amplified wins"] = shift["p_value"]
    if evidence:
        verdict = "show no departure from" if min(evidence.values()) >= SIGNIFICANCE else "depart from"
        tests = "; ".join(f"p = {p_value:.2g} {name}" for name, p_value in evidence.items())
        yield f"The rewarded histories of {label} {verdict} Theorem 1: {tests}."
    if "success_by_k" in arm and shift.get("wins"):
        surprisal, reward = (
            f"{number(shift[name]['observed'])} against {number(shift[name]['expected'])}"
            for name in ("surprisal", "reward")
        )
        yield f"Its amplified wins, noisy against ideal: surprisal {surprisal} bits, reward {reward}."


def _phases(label: str, arm: Arm) -> Iterator[str]:
    reached = [phase for phase in arm.get("phases", {}).values() if phase["speed_up"]]
    parts = (f"{speed_up_text(phase['speed_up'])} up to Q = {phase['q'][1]:.3g}" for phase in reached)
    if reached:
        yield f"Speed-up of {label} by phase: {', '.join(parts)}."
