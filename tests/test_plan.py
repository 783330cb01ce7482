import math

import numpy as np
import pytest
from strategies import distribution, winners

from qrl_qiskit import Config, InputError, example, plan, run
from qrl_qiskit.backends.auto import simulator
from qrl_qiskit.compiler.routed import DeviceCompiler
from qrl_qiskit.devices.targets import load_fake
from qrl_qiskit.experiments import blocks, forecast, noisy_success
from qrl_qiskit.rounds import Round, RoundForm


@pytest.fixture(scope="module")
def config():
    return Config.load(example("noisy_tree"), {"environment.layers": 6, "environment.reward_exponent": 2})


@pytest.fixture
def small(config, monkeypatch):
    """A task on a small device, planned by the fidelity model alone."""
    monkeypatch.setattr(noisy_success, "MOST_WORK", 0)
    changes = {"environment.layers": 3, "environment.reward_exponent": 0, "backend.device": "fake_manila"}
    return config.with_values(changes | {"agents": 400, "search.schedule": "bbht"})


@pytest.fixture(scope="module")
def planned(config):
    return plan(config, ["fake_manila", "fake_jakarta", "fake_boston"])


def test_rows_match_the_circuits_and_their_noisy_simulation(config, planned):
    epoch, target, form = config.environment.build().unroll(), load_fake("fake_boston").target, RoundForm(1)
    compiler = DeviceCompiler(epoch, "compact", target)
    backend = simulator("sparse", compiler, Round(planned.policies["fresh"], 1, form), target=target)
    # Near an ideal success of 0, errors make more winners than the fidelity model allows for.
    rows = planned.rounds.query(
        "device == 'fake_boston' and k > 0 and (gain > 1 or ideal < 0.02 and policy == 'fresh')"
    )
    assert set(rows["policy"]) == {"fresh", "trained"} and rows["gain"].min() < 1 and rows["simulated"].all()
    for row in rows.itertuples():
        round_ = Round(planned.policies[row.policy], row.k, form)
        q = distribution(round_.policy)[winners(epoch)].sum()
        assert row.ideal == pytest.approx(math.sin((2 * row.k + 1) * math.asin(q**0.5)) ** 2)
        assert row.gain == pytest.approx(row.predicted / (row.k + 1) / q)
        circuit = compiler.program(round_).circuit()
        assert row.two_qubit_gates == circuit.count_ops()["cz"]
        assert row.duration == pytest.approx(circuit.estimate_duration(target), rel=0.05)
        seeds = np.random.default_rng(row.k).integers(2**64, size=700, dtype=np.uint64)
        wins = epoch.weights_along(backend.measure({round_: seeds})[round_]).any(1)
        assert row.predicted == pytest.approx(wins.mean(), rel=0.2)


def test_devices_are_ranked_and_each_gets_a_verdict(planned):
    assert planned.devices["device"].tolist() == ["fake_boston", "fake_jakarta", "fake_manila"]
    best, _, narrow = planned.devices["verdict"]
    assert best.startswith("worth running") and narrow.startswith("it cannot run this")
    assert all(words in str(planned) for words in (best, narrow, "k_max", "QPU seconds", "Best first"))


def test_the_forecast_is_of_the_learning_times_that_a_run_gives(config, planned):
    results = run(config.with_values({"agents": 150, "run.workers": 1, "backend.kind": "sparse"}))
    arms, best = results.summary["arms"], planned.devices.iloc[0]
    assert best.epochs == pytest.approx(arms["hybrid"]["epochs"]["mean"], rel=0.2)
    assert best.classical_epochs == pytest.approx(arms["classical"]["epochs"]["mean"], rel=0.2)


def test_a_device_that_is_too_noisy_costs_nothing_unless_k_is_forced(config):
    deep = config.with_values({"environment.layers": 8, "environment.reward_exponent": 3, "stop.rewards": 1})
    (device,) = plan(deep, "fake_melbourne").devices.itertuples()
    assert (device.jobs, device.qpu_seconds, device.speed_up) == (0, 0, 1)
    assert device.verdict.startswith("nothing to gain")
    forced = deep.with_values({"search.schedule": "fixed", "search.k": 5, "search.k_max": 5, "agents": 1000})
    (device,) = plan(forced, "fake_melbourne").devices.itertuples()
    assert device.jobs > 0 and device.speed_up < 0.5
    assert device.verdict.startswith("not worth")


def test_a_cap_that_is_too_low_is_named(small):
    (device,) = plan(small.with_values({"backend.max_qpu_seconds": 1})).devices.itertuples()
    assert f"raised from 1 to {device.cap}" in device.verdict


def test_a_run_with_no_end_is_rehearsed_only_while_it_sends_jobs(small):
    def expected(stop):
        return plan(small.to_dict() | {"stop": stop}).devices.iloc[0]

    endless, learned = expected({"epochs": 10**7}), expected({"rewards": 40})
    assert not endless.cut_off and math.isnan(endless.speed_up)
    assert endless.qpu_seconds == pytest.approx(learned.qpu_seconds, rel=0.15)


def test_a_run_that_outlasts_the_rehearsal_is_promised_no_cap(small, monkeypatch):
    monkeypatch.setattr(forecast, "HORIZON", 100)
    (device,) = plan(small.with_values({"learner.beta": 1e-6, "stop.win_probability": 0.9})).devices.itertuples()
    assert device.cut_off and "not every agent stops within 100 epochs" in device.verdict
    assert "enough" not in device.verdict


def test_each_block_of_agents_needs_its_own_jobs(small, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 400)
    one, two = (plan(small.with_values({"agents": agents})).devices.iloc[0] for agents in (400, 401))
    assert two.jobs == 2 * one.jobs


def test_the_best_gain_is_of_a_k_that_the_run_may_use(small):
    planned = plan(small.with_values({"search.schedule": "fixed", "search.k": 500, "search.k_max": 3}))
    gains = planned.rounds.groupby("k")["gain"].max()
    assert planned.devices["best_gain"][0] == gains[3] < gains[1]
    assert 500 not in gains


def test_a_code_that_is_no_action_wins_nothing(monkeypatch):
    table = {
        "transitions": [[1, 3, 3], [3, 2, 3], [2] * 3, [3] * 3],
        "rewards": [[0] * 3, [0, 1, 0], [0] * 3, [0] * 3],
    }
    config = {
        "agents": 800,
        "arms": ["hybrid"],
        "environment": {"kind": "table", "length": 4} | table,
        "search": {"schedule": "fixed", "k": 1, "k_max": 1},
        "stop": {"rewards": 1},
        "compiler": {"oracle": "compact"},
        "backend": {"kind": "sparse", "device": "fake_guadalupe"},
        "run": {"workers": 1},
    }
    observed = run(config).success_by_k()["observed"][0]
    simulated = plan(config)
    assert simulated.rounds["predicted"][1] == pytest.approx(observed, rel=0.1)
    monkeypatch.setattr(noisy_success, "MOST_WORK", 0)
    formula = plan(config).rounds["predicted"][1]
    assert formula == pytest.approx(observed, rel=0.2)
    assert simulated.devices["epochs"][0] == pytest.approx(3 / formula, rel=0.1)  # a round costs three epochs


@pytest.mark.parametrize(
    "tables, words", [({"stop": {}}, "no stop rule"), ({"learner": {"beta": 0}}, "cannot be reached")]
)
def test_what_a_run_refuses_is_refused(small, tables, words):
    with pytest.raises(InputError, match=words):
        plan(small.to_dict() | tables)


def test_rounds_that_are_not_simulated_are_marked(small):
    planned = plan(small)
    assert not planned.rounds["simulated"].any()
    assert f"~{planned.rounds['predicted'][1]:#.3g}" in str(planned)


@pytest.mark.parametrize(
    "devices, words", [((), "needs a device"), (["fake_bostn"], "fake_boston"), (["fake_manila"], "qubits")]
)
def test_bad_input(config, devices, words):
    with pytest.raises(InputError, match=words):
        plan(Config.from_dict(config.to_dict() | {"backend": {}}), devices)
