import numpy as np
import pytest
from scipy import stats

from qrl_qiskit.experiments.rewarded import history_test
from qrl_qiskit.experiments.statistics import difference, estimate, power_law, speed_up
from qrl_qiskit.experiments.text import speed_up_text, with_interval


def arm(rng, mean, unfinished=0):
    return {"agents": 200, "unfinished": unfinished, "epochs": estimate(rng.gamma(3, mean / 3, 200))}


def test_a_mean_has_students_interval():
    values = np.array([3.0, 1, 4, 1, 5])
    assert estimate(values)["interval"] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert estimate(values[:1]) == {"mean": 3, "sem": None, "interval": None}


@pytest.mark.parametrize(
    ("measure", "truth"),
    [
        (lambda rng: speed_up(arm(rng, 50), arm(rng, 10), "epochs"), 5),
        (lambda rng: difference(arm(rng, 50), arm(rng, 40), "epochs"), 10),
        (lambda rng: power_law(*([arm(rng, x**p)["epochs"] for x in (4, 9, 400)] for p in (1, 0.5))), 0.5),
    ],
)
def test_intervals_cover_the_truth_in_95_cases_of_100(measure, truth):
    rng = np.random.default_rng(0)
    low, high = np.transpose([measure(rng)["interval"] for _ in range(1000)])
    assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize(("slow", "fast", "start"), [(1, 0, "at least "), (0, 1, "at most "), (1, 1, "unknown")])
def test_unfinished_agents_make_a_speed_up_a_bound(slow, fast, start):
    rng = np.random.default_rng(0)
    assert speed_up_text(speed_up(arm(rng, 50, slow), arm(rng, 10, fast), "epochs")).startswith(start)


@pytest.mark.parametrize(
    ("mean", "margin", "text"),
    [
        (39.586, 1.13, "39.6 ± 1.1"),
        (0.01331, 0.14, "0.01 ± 0.14"),
        (39184.2, 2140, "39,184 ± 2,100"),
        (5.12e-7, 1.1e-8, "5.12e-07 ± 1.1e-08"),
        (0.3734, 1e-16, "0.3734"),
        (0, 0, "0"),
    ],
)
def test_a_mean_has_the_decimals_of_its_margin(mean, margin, text):
    assert with_interval({"mean": mean, "interval": [mean - margin, mean + margin]}) == text


def urn_histories(rng, agents, gain=1.0):
    """Each draw makes itself likelier, and a history ends at its second `a` or after five draws."""
    histories = []
    for draws in rng.random((agents, 5)):
        weights, history = [1.0, 2.0, 0.3], []
        for draw in draws:
            if history.count("a") < 2:
                index = int(np.searchsorted(np.cumsum(weights), draw * sum(weights)))
                weights[index] += gain
                history.append("abc"[index])
        histories.append(history)
    return histories


def test_the_history_test_keeps_its_level_and_finds_a_difference_after_the_first_reward():
    rng = np.random.default_rng(0)
    pool = urn_histories(rng, 4000)
    p_values = []
    for _ in range(300):
        drawn = [pool[index] for index in rng.integers(len(pool), size=600)]
        p_values.append(history_test(drawn[:300], drawn[300:], True)["p_value"])
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    test = history_test(pool[:2000], urn_histories(rng, 2000, gain=2.0), True)
    assert test["p_value"] < 1e-4
    assert sum(test["hybrid"]) == sum(test["classical"]) == 2000
    assert test["chi_square"] == pytest.approx(stats.chi2_contingency([test["hybrid"], test["classical"]]).statistic)


def test_histories_that_time_cut_short_count_only_as_far_as_all_go():
    histories = urn_histories(np.random.default_rng(0), 500)
    shorter = [history[:2] for history in histories]
    assert history_test(histories, shorter, False)["p_value"] == 1
    assert history_test(histories, shorter, True)["p_value"] < 1e-9
    assert history_test(histories, [[], *shorter[1:]], False) is None
    assert history_test([["a"]] * 50, [["a"]] * 50, True) is None
