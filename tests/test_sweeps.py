"""What a run says and draws, whatever its config."""

import csv

import numpy as np
import pytest
from matplotlib.figure import Figure
from twin import GRID, config_of

from qrl_qiskit import InputError, run
from qrl_qiskit.experiments.findings import findings
from qrl_qiskit.experiments.sweeps import sweep_of
from qrl_qiskit.experiments.text import describe
from qrl_qiskit.plots.studies import PLOTS
from qrl_qiskit.plots.sweep import plot_sweep

pytestmark = pytest.mark.filterwarnings("error")
LOGGED = {"log_rounds": True, "workers": 1}


def made_up(values, mean=1.0, unfinished=0):
    epochs = {"mean": mean, "sem": 1.0, "interval": [mean - 2, mean + 2]}
    return {"arm": "hybrid", "timed": True, "values": values, "agents": 99, "unfinished": unfinished, "epochs": epochs}


@pytest.mark.parametrize(
    ("tables", "figures"),
    [
        ({}, set()),
        ({"sweep": {"learner.beta": [0.1, 1]}, "stop": {"epochs": 20}}, set()),
        ({"sweep": {"search.k_max": [0, 1, "auto"]}, "agents": 1}, {"sweep"}),
        ({"sweep": {"stop.win_probability": [0.01, 0.5]}, "stop": {"epochs": 3}}, {"sweep"}),
        ({"run": LOGGED, "arms": ["hybrid"]}, set()),
        ({"run": LOGGED, "stop": {"win_probability": 0.01}, "search": {"k_max": 1}}, set()),  # no round is played
        ({"run": LOGGED, "search": {"k_max": 1}}, {"histories", "phases"}),
    ],
)
def test_a_run_saves_the_figures_that_it_supports(tables, figures, tmp_path):
    summary = run(config_of(**tables), tmp_path).summary
    assert {path.stem for path in tmp_path.glob("*.png")} == {"curve", *figures}
    for name in PLOTS.keys() - figures:
        with pytest.raises(InputError, match="this run"):
            PLOTS[name](summary, Figure().subplots())


def test_the_figure_shows_the_means_their_intervals_and_the_bound():
    summary = run(config_of(stop={"win_probability": 0.3}, sweep={"environment.reward_exponent": [2, 0, 1]})).summary
    ax = Figure().subplots()
    assert plot_sweep(summary, ax) is ax
    arms = [summary["arms"][f"hybrid (environment.reward_exponent={value})"] for value in range(3)]
    hybrid, bound, _ = ax.containers
    assert hybrid[0].get_xydata().tolist() == [[x, arm["epochs"]["mean"]] for x, arm in enumerate(arms)]
    assert np.allclose([bar[:, 1] for bar in hybrid[2][0].get_segments()], [arm["epochs"]["interval"] for arm in arms])
    assert list(bound[0].get_ydata()) == [arm["bounds"]["theorem_2"]["epochs"] for arm in arms]
    assert [text.get_text() for text in ax.get_legend().texts] == ["hybrid", "Theorem 2", "classical"]


@pytest.mark.parametrize(
    ("tables", "cost"),
    [
        ({"sweep": {"learner.beta": [0.1, 1]}}, "epochs"),
        ({"sweep": {"environment.length": [4, 5]}}, "steps"),
        ({"search": {"lengths": "doubling"}}, "steps"),
        ({"arms": ["hybrid", "early-stop"]}, "steps"),
    ],
)
def test_arms_are_compared_in_steps_where_epochs_differ_in_length(tables, cost):
    assert run(config_of(GRID, agents=3, **tables)).summary["cost"] == cost


def test_the_axis_has_the_most_values_and_keys_in_step_with_it_make_no_lines():
    settings = [{"b": b, "a": a, "twice": 2 * a} for b in ("x", [1]) for a in (1, 2, 3)]
    sweep = sweep_of({str(values): made_up(values) for values in settings})
    assert (sweep.key, list(sweep.axis.values())) == ("a", [1, 2, 3])
    assert [(line.label, len(line.points)) for line in sweep.lines] == [("hybrid (b=x)", 3), ("hybrid (b=[1])", 3)]


def test_the_cheapest_setting_is_named_with_its_ties_but_never_an_unfinished_one():
    def said(unfinished):
        means = {"c": 200, "a": 100, "b": 101, "d": 300}
        arms = {name: made_up({"learner.beta": mean}, mean, unfinished) for name, mean in means.items()}
        return findings({"arms": arms, "cost": "epochs"})

    assert said(0) == ["Fewest epochs of all: a, tied with b. Next is c, with 2.00x (1.96 to 2.04)."]
    assert said(1) == []


def test_a_swept_value_is_neither_a_formula_in_a_spreadsheet_nor_mathematics_in_a_figure(tmp_path, monkeypatch):
    names = ["=a.map", r"$\b$.map"]
    monkeypatch.chdir(tmp_path)
    for name in names:
        (tmp_path / name).write_text("SG")
    run(config_of({"kind": "grid", "length": 2}, agents=2, sweep={"environment.map_file": names}), "out")
    with (tmp_path / "out/agents.csv").open() as file:
        assert {row["environment.map_file"] for row in csv.DictReader(file)} == {"'=a.map", names[1]}
    assert (tmp_path / "out/sweep.png").exists()


def test_a_run_on_a_device_states_its_successes_its_shift_and_its_usage():
    summary = run(config_of(agents=20, backend={"kind": "sparse", "error_rate": 0.002})).summary
    usage = {"device": "ibm_x", "calibration_date": "today", "jobs": 3, "job_ids": ["j1"], "duplicates": ["j1"]}
    usage |= {"shots": 1200, "qpu_seconds": 6.40001, "reserved_seconds": 0, "max_qpu_seconds": 60.0}
    text, hybrid = describe(summary | {"ibm": usage}), summary["arms"]["hybrid"]
    row = hybrid["success_by_k"][1]
    assert f"1 {row['rounds']} {row['wins']} {row['wins'] / row['rounds']:.3g}" in " ".join(text.split())
    assert f"noisy against ideal: surprisal {hybrid['history_shift']['surprisal']['observed']:.4g} against" in text
    assert "3 jobs, 1 of them duplicates, 1,200 shots, 6.4 of 60 QPU seconds. " in text
