"""Holds a run's arms against each other, and against the paper's theorems."""

import json
from typing import Any

from qrl_qiskit.config import Config
from qrl_qiskit.experiments.bounds import bounds, comparable, history_decides_stop, k_limit
from qrl_qiskit.experiments.folder import INDEX, RunFolder
from qrl_qiskit.experiments.phases import phases
from qrl_qiskit.experiments.results import Results
from qrl_qiskit.experiments.rewarded import Rewarded, history_test
from qrl_qiskit.experiments.statistics import difference, power_law, speed_up
from qrl_qiskit.experiments.sweeps import Arm, sweep_of

UNEQUAL_EPOCHS = ("early-stop", "unrestricted")
SCALING_RANGE = 10  # the longest classical time over the shortest, below which an exponent says little


def compare_arms(folder: RunFolder, config: Config, labels: dict[str, str], summaries: dict[str, Arm]) -> None:
    """Adds to the summaries of one setting's arms, whose labels are given by name."""
    arms = {name: summaries[label] for name, label in labels.items()}
    hybrid, classical = arms.get("hybrid"), arms.get("classical")
    for arm in arms.values():
        if classical and arm is not classical and arm["timed"]:
            arm["speed_up"] = {cost: speed_up(classical, arm, cost) for cost in ("epochs", "steps")}
        elif classical and arm is not classical:
            arm["lead"] = {name: difference(arm, classical, name) for name in ("rewards", "final_reward")}
    if not hybrid:
        return
    if hybrid["timed"] and (rivals := [name for name in UNEQUAL_EPOCHS if name in arms]):
        hybrid["speed_up_over"] = {name: speed_up(arms[name], hybrid, "steps") for name in rivals}
    if classical and comparable(config, hybrid, classical) and config.stop.win_probability:
        hybrid["bounds"] = bounds(config, (0, config.stop.win_probability), classical)
    if config.backend.noisy:
        from qrl_qiskit.experiments.device_effects import history_shift, success_by_k

        rounds = Results.rounds_of(folder, labels["hybrid"], "hybrid")
        hybrid["success_by_k"] = json.loads(success_by_k(rounds).to_json(orient="records"))
        hybrid["history_shift"] = history_shift(config, rounds)
    if classical and (config.backend.noisy or config.run.log_rounds):
        fast, slow = (Rewarded.load(folder, folder.read(INDEX)[labels[name]]) for name in ("hybrid", "classical"))
        whole = history_decides_stop(config) and not (hybrid["unfinished"] or classical["unfinished"])
        if test := history_test(fast.histories(), slow.histories(), whole):
            hybrid["history_test"] = test
        if not config.backend.noisy:
            hybrid["history_shift"] = fast.shift(config)
        if (k_max := k_limit(config)) and comparable(config, hybrid, classical):
            hybrid |= phases(config, k_max, fast, slow)


def fair_cost(configs: list[Config]) -> str:
    """Steps where epochs differ in length. A deeper tree is another task, not another search length."""
    lengths = {config.environment.length for config in configs if config.environment.kind != "tree"}
    varied = any(config.search.lengths != "fixed" or set(config.arms) & set(UNEQUAL_EPOCHS) for config in configs)
    return "steps" if varied or len(lengths) > 1 else "epochs"


def scaling(arms: dict[str, Arm]) -> dict[str, dict[str, Any]]:
    """For each line of a sweep under Theorem 2, the power of the classical time with which the hybrid time grows."""
    sweep, exponents = sweep_of(arms), {}
    twins = {arm["setting"]: arm for arm in arms.values() if arm["arm"] == "classical"}
    for line in sweep.lines if sweep else ():
        points = [arm for arm in line.points.values() if "theorem_2" in arm.get("bounds", ())]
        slow = [twins[arm["setting"]]["epochs"] for arm in points]
        means = [time["mean"] for time in slow]
        if len(points) > 2 and max(means) >= SCALING_RANGE * min(means):
            exponents[line.label] = power_law(slow, [arm["epochs"] for arm in points])
    return exponents
