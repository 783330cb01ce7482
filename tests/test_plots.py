"""What the pictures show is read back from their artists, and held against known answers."""

import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from matplotlib.patches import Circle, RegularPolygon
from matplotlib.quiver import Quiver
from PIL import Image
from strategies import random_environment
from twin import GRID, TREE, config_of, logged, table_of

from qrl_qiskit import CompiledRound, Config, InputError, run
from qrl_qiskit.environments.grid import grid
from qrl_qiskit.environments.table import table
from qrl_qiskit.environments.tree import tree
from qrl_qiskit.experiments.policy import Policy
from qrl_qiskit.plots.choices import choices_by_state
from qrl_qiskit.plots.curves import plot_curves
from qrl_qiskit.plots.figures import INK, drawn, image, plain
from qrl_qiskit.plots.success import plot_success
from qrl_qiskit.plots.trees import learned_path

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def ax():
    return Figure().subplots()


def policy_of(environment, successors, probabilities):
    config = Config.from_dict(config_of(environment))
    return Policy(config, np.array(successors), np.array(probabilities), np.full(len(successors), -1))


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def curve_on(ax, reward, sem=0.0):
    curve = np.arange(1, len(reward) + 1), np.array(reward, float), np.full(len(reward), sem)
    plot_curves({"hybrid": {"arm": "hybrid", "setting": 0}}, {"hybrid": curve}, ax)
    return ax.lines[0].get_data()


def test_a_grid_has_its_wall_door_and_hole_in_place(ax):
    assert grid("S.H ..G", 3, walls=[[[0, 0], [0, 1]]], doors=[[[1, 1], [0, 1]]]).plot(ax) is ax
    (wall,) = (lines for lines in ax.collections if same_color(lines.get_color(), [INK]))
    assert sorted(wall.get_segments()[0].tolist()) == [[0.5, -0.5], [0.5, 0.5]]
    (door,) = (patch for patch in ax.patches if isinstance(patch, RegularPolygon))
    assert door.get_patch_transform().transform([0, 1]) == pytest.approx([1, 0.5 - door.radius])  # its tip
    assert [tuple(patch.center) for patch in ax.patches if isinstance(patch, Circle)] == [(2, 0)]


def test_arrows_follow_the_map_and_the_probabilities(ax):
    policy_of(GRID, [[-1, 1, -1, -1], [-1] * 4], [[0, 1, 0, 0], [0.25, 0, 0.75, 0]]).plot(ax)
    (arrows,) = (artist for artist in ax.collections if isinstance(artist, Quiver))
    drawn_ = np.column_stack([arrows.X, arrows.Y, arrows.U / arrows.V.max(), arrows.V / arrows.V.max()])
    assert drawn_ == pytest.approx(np.array([[0, 0, 0, 1], [0, 1, -0.25, 0], [0, 1, 0.75, 0]]))


def test_prefixes_that_meet_in_a_cell_are_averaged_by_their_probabilities():
    off = [-1] * 4
    successors = [[-1, 1, 2, -1], [-1, -1, 3, -1], [-1, 4, -1, -1], off, off]
    policy = policy_of(GRID, successors, [[0, 0.8, 0.2, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    choices = choices_by_state(policy.config.environment.build(), policy)
    assert choices[4] == pytest.approx([0, 0, 0.8, 0.2])
    assert not choices[[2, 5]].any()


def test_a_small_tree_shows_every_leaf_and_a_deep_one_its_subtrees(ax):
    assert [text.get_text() for text in tree(3, 2, "010").plot(ax).texts] == list("11420000")
    deep = tree(8, 3, "00000000").plot(Figure().subplots())
    assert [text.get_text() for text in deep.texts] == list("842100000")


def test_the_learned_path_takes_the_likelier_action_until_a_tie(ax):
    policy = policy_of(TREE, [[1, 2], [-1, -1], [3, -1], [-1, -1]], [[0.3, 0.7], [1, 0], [0.6, 0.4], [0.5, 0.5]])
    assert learned_path(policy, 6) == "10"
    lines = {artist.get_label(): artist for artist in policy.plot(ax).collections}
    assert [np.sign(end - start).tolist() for start, end in lines["learned path"].get_segments()] == [[1, 1], [-1, 1]]


def test_a_map_with_exponentially_many_paths_draws_few(ax):
    successors = [[node + 1] * 2 for node in range(59)] + [[-1, -1]]
    policy = policy_of({"kind": "tree", "layers": 60, "reward_exponent": 2}, successors, [[0.4, 0.6]] * 60)
    assert len(policy.plot(ax).collections[0].get_segments()) <= 2 * 4 * 60


def test_a_table_is_shaded_by_the_steps_to_a_reward(ax):
    table([[1, 2], [0, 1], [2, 2]], [[0, 0], [0, 3], [0, 0]], 2).plot(ax)
    assert ax.images[0].get_array().tolist() == [[2, None], [3, 1], [None, None]]
    assert [text.get_text() for text in ax.texts if "★" in text.get_text()] == ["→ 1  ★ 3"]


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.sampled_from(["percept", "prefix"]))
def test_a_trained_policy_is_drawn_from_its_start_state(seed, memory):
    environment = random_environment(np.random.default_rng(seed))
    policy = run(config_of(table_of(environment), agents=1, learner={"memory": memory}, seed=seed)).policy()
    sums = choices_by_state(environment, policy).sum(1)
    assert sums[environment.start] == pytest.approx(1)
    assert np.all(np.isclose(sums, 1) | (sums == 0))
    assert image(drawn(lambda ax: environment.plot(ax, policy)), "svg").startswith(b"<?xml")


def test_a_round_is_drawn_as_its_boxes_in_order(ax):
    CompiledRound(config_of(GRID | {"length": 3}), k=1).plot(ax)
    boxes = [text.get_text() for text in ax.texts if text.get_rotation()]
    assert boxes == ["Prepare |ψ⟩", "U_Env, kickback", "Uncompute epoch", "Reflection R", "Measure"]
    assert ax.texts[0].get_text().startswith("action (6)")


def test_a_notebook_gets_pictures():
    results = run(config_of(agents=5))
    for thing in (results.configs[0].environment.build(), results.policy(), CompiledRound(config_of())):
        assert len(Image.open(io.BytesIO(thing._repr_png_())).convert("L").getcolors()) > 10
    assert "<table>" in (page := results._repr_html_()) and "data:image/png;base64," in page


def test_a_curve_keeps_its_values_and_has_a_95_percent_band(ax):
    x, y = curve_on(ax, np.arange(1, 1001) / 100, sem=0.5)
    assert y[3:-3] == pytest.approx(x[3:-3] / 100)
    band = ax.collections[0].get_paths()[0].vertices
    assert np.ptp(band[band[:, 0] == x[50], 1]) == pytest.approx(2 * 1.96 * 0.5)


@pytest.mark.parametrize("period", [2, 3, 5])
@pytest.mark.parametrize("rounds", [25, 170])
def test_agents_in_step_give_no_ripple(ax, period, rounds):
    _, y = curve_on(ax, ([0] * (period - 1) + [1]) * rounds)
    assert y[12:-12] == pytest.approx(1 / period, rel=0.01)


@pytest.mark.parametrize("reward", [[0.5], [0, 0, 0]])
def test_the_shortest_and_the_emptiest_curves_draw(ax, reward):
    assert curve_on(ax, reward, sem=np.nan)[1] == pytest.approx(reward)


def test_a_large_sweep_shows_some_settings_and_says_so(ax):
    results = run(config_of(agents=3, sweep={"seed": list(range(12))}))
    results.plot(ax)
    assert len(ax.lines) == 16
    assert ax.get_legend().get_title().get_text() == "8 of 12 settings"
    assert [legend_of(ax)[index] for index in (0, 7, 8, 9)] == ["seed=0", "seed=11", "hybrid", "classical"]


def test_bars_are_the_means_and_hatched_where_agents_are_unfinished(ax):
    results = run(config_of(agents=30, stop={"rewards": 1, "epochs": 60}, environment=TREE | {"reward_exponent": 1}))
    results.plot_times(ax, "steps")
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(results.table["steps"].tolist())
    assert [bool(bar.get_hatch()) for bar in ax.patches] == [False, True]
    with pytest.raises(InputError, match='"epochs" or "steps"'):
        results.plot_times(ax, "seconds")


def test_success_is_that_of_the_logged_rounds(ax):
    results = logged(agents=200, stop={"rewards": 1}, search={"schedule": "fixed", "k": 1})
    results.plot_success(ax)
    rounds = results.rounds.query("arm == 'hybrid'")
    assert ax.lines[0].get_xydata() == pytest.approx(np.array([[1, np.sin(3 * np.arcsin(1 / 4)) ** 2]]))
    assert ax.containers[0].lines[0].get_ydata() == pytest.approx([200 / len(rounds)])
    with pytest.raises(InputError, match="log_rounds"):
        run(config_of(agents=2)).plot_success(ax)


def test_a_k_with_few_rounds_is_left_out_with_a_note(ax):
    row = {"observed": 0.5, "low": 0.1, "high": 0.9, "ideal": 0.6, "q": 0.1}
    plot_success([row | {"k": 1, "rounds": 50}, row | {"k": 9, "rounds": 2}], ax)
    assert ax.lines[0].get_xdata().tolist() == [1]
    assert "10 rounds" in ax.get_legend().get_title().get_text()


def test_a_label_is_never_mathematics_and_never_long():
    assert r"a $\frac{ b$ c" in image(drawn(lambda ax: ax.set_title(plain("a $\\frac{\nb$\0c"))), "svg").decode()
    assert len(plain("x" * 500)) == 60


def test_saving_the_curves_loads_neither_pandas_nor_pyplot(tmp_path):
    code = (
        "import sys, pathlib, numpy; from qrl_qiskit.plots.curves import save_curves; one = numpy.ones(1);"
        "save_curves(pathlib.Path('c.png'), {'a': {'arm': 'hybrid', 'setting': 0}}, {'a': (one, one, one)});"
        "print({'pandas', 'matplotlib.pyplot'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "set()\n"
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
