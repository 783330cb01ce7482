"""What a run on a device would gain and cost. It sends no job."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from qiskit.transpiler import Target

from qrl_qiskit.automaton import Automaton
from qrl_qiskit.backends.ibm import fetch_calibration
from qrl_qiskit.compiler.costs import circuit_cost
from qrl_qiskit.config import Config
from qrl_qiskit.config.agents import SearchTable
from qrl_qiskit.config.backends import BackendTable
from qrl_qiskit.config.experiment import QUANTUM_ARMS, ConfigLike, as_config
from qrl_qiskit.devices.fidelity import duration
from qrl_qiskit.devices.noise import DeviceNoise
from qrl_qiskit.devices.targets import load_fake
from qrl_qiskit.errors import InputError
from qrl_qiskit.experiments import forecast
from qrl_qiskit.experiments.checks import check_runnable
from qrl_qiskit.experiments.forecast import ModelDevice, Stage
from qrl_qiskit.experiments.noisy_success import NoisySuccess, is_quick
from qrl_qiskit.experiments.task import Task
from qrl_qiskit.experiments.text import columns
from qrl_qiskit.limits import COMPILED_K
from qrl_qiskit.rounds import Round

MOST_K = 12  # in the table
WORTH = 1.1  # a smaller gain is within the model's error
USUAL_REP_DELAY = 250e-6  # for the oldest snapshots, which state none


@dataclass(frozen=True, repr=False)
class Plan:
    """`rounds` has a row per device, policy and k. `devices` has a row per device, the best first.

    `gain` is a round's predicted wins per epoch over classical play's. `speed_up` is for the whole learning time.
    `predicted` is from a noisy simulation where `simulated` is true, and from the fidelity model elsewhere.
    """

    rounds: pd.DataFrame
    devices: pd.DataFrame
    policies: dict[str, Automaton]  # "fresh" and "trained"
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        parts = [self._describe(device) for device in self.devices.itertuples()]
        if len(self.devices) > 1:
            rows = [
                (row.device, _times(row.speed_up), _times(row.best_gain), _whole(row.jobs), _whole(row.qpu_seconds))
                for row in self.devices.itertuples()
            ]
            parts.append("Best first:\n" + columns([("device", "speed-up", "best gain", "jobs", "QPU seconds"), *rows]))
        return "\n\n".join([*parts, "\n".join(self.notes)])

    def _describe(self, device: Any) -> str:
        rounds, lines = self.rounds[self.rounds["device"] == device.device], [device.device]
        if len(rounds):
            rows = [("policy", "k", "two-qubit gates", "duration", "ideal success", "predicted", "gain")]
            for row in rounds.itertuples():
                cost = (f"{row.two_qubit_gates:,}", f"{row.duration * 1e6:,.1f} µs") if row.k else ("", "")
                success = (
                    f"{row.ideal:#.3g}",
                    "~" * (row.k and not row.simulated) + f"{row.predicted:#.3g}",
                    _times(row.gain),
                )
                rows.append((_label(row), str(row.k), *cost, *success))
            k_max = ", ".join(f"{row.k_max} ({_label(row)})" for row in rounds[rounds["k"] == 0].itertuples())
            within = f" in the first {forecast.HORIZON:,} epochs" if device.cut_off else ""
            lines += [columns(rows), f"k_max: {k_max}"]
            jobs = f"{_whole(device.jobs)} job{'s' * (round(device.jobs) != 1)}"
            lines.append(f"Expected{within}: {jobs} and {_whole(device.qpu_seconds)} QPU seconds")
        return "\n".join([*lines, f"Verdict: {device.verdict}"])


def _label(row: Any) -> str:
    return f"after {row.rewards} reward{'s' * (row.rewards > 1)}" if row.rewards else "fresh"


def _times(ratio: float) -> str:
    return "-" if math.isnan(ratio) else f"{ratio:.2f}x"


def _whole(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:,.0f}"


def plan(config: ConfigLike, devices: Sequence[str] | str = ()) -> Plan:
    """Predicts the run on the config's device, or on each of `devices`. A real one is judged by its calibration."""
    config = as_config(config)
    names = dict.fromkeys([devices] if isinstance(devices, str) else devices or filter(None, [config.backend.device]))
    if not names:
        raise InputError('a plan needs a device: set [backend] device = "fake_boston", or pass --device')
    for setting in config.settings:
        check_runnable(Task(setting.config))
    targets = {name: _device(name, config.backend.instance) for name in names}
    stages, classical = forecast.typical_stages(config), forecast.classical_epochs(config)
    shown = {"fresh": stages[0]} | ({"trained": stages[len(stages) // 2]} if len(stages) > 1 else {})
    rounds, summaries = [], []
    for name, (target, rep_delay) in targets.items():
        task = forecast.rehearsal(config, backend=BackendTable(device=name, twirling=config.backend.twirling))
        try:
            device = ModelDevice(task, stages, target, rep_delay)
            rows = [{"device": name, "policy": kind} | row for kind in shown for row in _rows(device, shown[kind])]
        except InputError as error:
            if len(targets) == 1:
                raise
            summaries.append({"device": name, "verdict": f"it cannot run this: {error}"})
            continue
        rounds += rows
        summaries.append({"device": name} | _summary(config, device, rows, classical))
    if not rounds:
        raise InputError("\n".join(f"{summary['device']}: {summary['verdict']}" for summary in summaries))
    ranked = pd.DataFrame(summaries).sort_values(["speed_up", "best_gain"], ascending=False, ignore_index=True)
    notes = ["Success is per round, and k = 0 is classical play. Gain is in wins per epoch."]
    notes += ["Predictions come from calibration data: by simulation, or by a formula where marked with ~."]
    notes += ["They leave out crosstalk, leakage and drift."]
    if config.search.lengths != "fixed":
        notes += ["The table and k_max are for the full length. The forecast counts the shorter rounds too."]
    notes += ["A session is billed by wall time, so it costs more than these seconds."] * config.backend.session
    notes += ["This is for a hybrid arm, which the config lacks."] * {*config.arms}.isdisjoint(QUANTUM_ARMS)
    notes += [f"This is the first of the sweep's {len(config.settings)} settings."] * (len(config.settings) > 1)
    policies = {kind: stage.policy(config.environment.length) for kind, stage in shown.items()}
    return Plan(pd.DataFrame(rounds), ranked, policies, tuple(notes))


def _device(name: str, instance: str | None) -> tuple[Target, float]:
    """Its target, and its delay between shots."""
    if name.startswith("ibm_"):
        calibration = fetch_calibration(name, instance)
        return calibration.target, calibration.rep_delay
    fake = load_fake(name)
    return fake.target, getattr(fake.configuration(), "default_rep_delay", USUAL_REP_DELAY)


def _rows(device: ModelDevice, stage: Stage) -> list[dict[str, Any]]:
    task, length = device.task, device.task.environment.length
    policy, fidelity, search = stage.policy(length), device.profile(stage, length).fidelity, task.config.search
    useful = fidelity.useful_k(task.form.epochs_per_iteration, COMPILED_K)
    k_max = useful if search.k_max == "auto" else search.k_max
    all_are_actions = (policy.actions / 2**policy.bits) ** length  # of random bits
    q, floor = stage.ideal(task, 0), all_are_actions * Stage(0, task.maps(1), 0).ideal(task, 0)
    rows, quick = {0: {"two_qubit_gates": 0, "duration": 0.0, "ideal": q, "predicted": q}}, []
    for k in sorted({*range(1, min(max(3, useful + 1), MOST_K) + 1), _choices(search, k_max)[0]}):
        round_ = Round(policy, k, task.form)
        circuit, ideal = device.compiler.program(round_).circuit(), stage.ideal(task, k)
        gates, unharmed = circuit_cost("full", circuit).two_qubit_gates, fidelity.base * fidelity.per_iteration**k
        rows[k] = {"two_qubit_gates": gates, "duration": duration(circuit, device.target), "ideal": ideal}
        rows[k]["predicted"] = unharmed * ideal + (1 - unharmed) * floor
        quick += [round_] * is_quick(round_, gates, unharmed)
    simulator = NoisySuccess(device.compiler, task.form, DeviceNoise(device.target))
    simulated = simulator.successes(quick, task.environment.unroll())
    for k, row in rows.items():
        row["predicted"] = simulated.get(k, row["predicted"])
        row |= {"simulated": k in simulated, "gain": row["predicted"] / Round(policy, k, task.form).epochs / q}
    return [{"rewards": stage.rewards, "k_max": k_max, "k": k} | row for k, row in rows.items()]


def _choices(search: SearchTable, k_max: int) -> range:
    """The values of k that the schedule may take. Where it may take none, k = 1 stands in."""
    most = max(1, min(k_max, COMPILED_K))
    if search.schedule == "fixed" and search.k:
        return range(min(search.k, most), min(search.k, most) + 1)
    return range(1, most + 1)


def _summary(config: Config, device: ModelDevice, rows: list[dict[str, Any]], classical: float) -> dict[str, Any]:
    expected = forecast.forecast(config, device)
    best_gain = max(row["gain"] for row in rows if row["k"] in _choices(config.search, row["k_max"]))
    speed_up = classical / expected.epochs if expected.epochs and not expected.cut_off else math.nan
    if not expected.jobs:
        speed_up = 1.0
    summary = {"speed_up": speed_up, "best_gain": best_gain, "classical_epochs": classical, **expected._asdict()}
    return summary | {"verdict": _verdict(config, expected, speed_up, best_gain)}


def _verdict(config: Config, expected: forecast.Forecast, speed_up: float, best_gain: float) -> str:
    if not expected.jobs:
        return "nothing to gain. The agents would play classically, and no job would be sent."
    gain, found = speed_up, f"The agents should learn in {speed_up:.1f}x fewer epochs than classical ones"
    if math.isnan(speed_up):
        gain, found = best_gain, f"The best round wins {best_gain:.1f}x as often per epoch as classical play"
    elif speed_up < 1:
        found = f"The agents would need {1 / speed_up:.2f}x the epochs of classical ones"
    elif speed_up < WORTH:
        found = f"The agents would save {1 - 1 / speed_up:.0%} of the epochs, which is within the model's error"
    if gain < WORTH:
        return f"not worth the QPU time. {found}."
    cap = config.backend.max_qpu_seconds
    if expected.cut_off:
        return (
            f"worth running only with a limit. {found}, but not every agent stops within {forecast.HORIZON:,} epochs, "
            f"and those alone need max_qpu_seconds = {expected.cap:,}. Set [stop] epochs, or a rule that is met sooner."
        )
    if cap is not None and cap < expected.cap:
        return f"worth running, with max_qpu_seconds raised from {cap:g} to {expected.cap:,}. {found}."
    return f"worth running. {found}, and max_qpu_seconds = {expected.cap:,} should be enough."
