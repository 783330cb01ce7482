import numpy as np
import pytest
from click.testing import CliRunner
from twin import GRID, TREE, config_of

from qrl_qiskit import Config, InputError, run
from qrl_qiskit.cli import main
from qrl_qiskit.config.files import overridden, parse_override
from qrl_qiskit.examples import example, examples

TABLE = {"kind": "table", "transitions": [[0, 1], [1, 1]], "rewards": [[0, 1], [0, 0]], "length": 2}
SOFT = {"kind": "sarsa", "rule": "softmax", "beta": 0.1}
CLEAN = 'seed = 3\n[environment]\nkind = "grid"\nmap_file = "maze.txt"\nlength = 4\n[stop]\nrewards = 1\n'


@pytest.mark.parametrize(
    ("environment", "changes", "words"),
    [
        (TREE, {"agnets": 5}, ["agnets = 5", "Did you mean agents?"]),
        (TREE, {"learner.betta": 0.1}, ["learner.betta = 0.1", "Did you mean beta?"]),
        (TREE, {"learner.beta": float("nan")}, ["learner.beta = nan", "finite"]),
        (TREE, {"learner.kind": "sarza"}, ["'sarza'", "Did you mean sarsa?"]),
        (TREE, {"learner": 3}, ["learner = 3", "table"]),
        (TREE, {"agents": 0}, ["agents = 0", "greater than or equal to 1"]),
        (TREE, {"agents": True}, ["agents = True", "integer"]),
        (TREE, {"agents": 10**9}, ["agents = 1000000000", "10000000"]),
        (TREE, {"arms": ["hybrid", "quantum"]}, ["arms[1] = 'quantum'", "'classical'"]),
        (TREE, {"arms": ["basic"]}, ["search.budget"]),
        (TREE, {"search.schedule": "bbth"}, ["search.schedule = 'bbth'", "Did you mean bbht?"]),
        (TREE, {"search.schedule": "fixed"}, ["needs k"]),
        (TREE, {"search.k_max": -1}, ["search.k_max = -1", '"auto"']),
        (TREE, {"search.shortest": 9}, ["search.shortest = 9", "length is 6"]),
        (TREE, {"stop": {}}, ["no stop rule"]),
        (TREE, {"stop.win_probability": 1.5}, ["stop.win_probability = 1.5", "less than or equal to 1"]),
        (TREE, {"backend.device": "fake_boston"}, ["no noise"]),
        (TREE, {"backend": {"kind": "ibm", "device": "ibm_boston"}}, ["max_qpu_seconds"]),
        (TREE, {"environment.layers": 10**9}, ["environment.layers = 1000000000", "200"]),
        (TREE, {"environment.path": "0102"}, ["path = '0102'", "6 characters"]),
        (TREE, {"environment.kind": "three"}, ["Did you mean tree?"]),
        (TREE, {"sweep": {"learner.beta": 0.1}}, ["sweep.learner.beta", "list"]),
        (TREE, {"sweep": {"learner.beta": [0.1, -1]}}, ["learner.beta = -1"]),
        (TREE, {"sweep": {"agents": [1, 2]}}, ["sweep.agents"]),
        (TREE, {"sweep": {"seed": list(range(50)), "learner.beta": list(range(50))}}, ["2,500", "1,000"]),
        (TREE, {"sweep": {"learner.beta": [1, 2], "learner": [{"beta": 3}]}}, ["learner.beta in two lists"]),
        (TREE, {"backend": {"error_rate": 1.5}}, ["backend.error_rate = 1.5", "0.75"]),
        (TREE, {"backend": {"error_rate": 0.1, "device": "fake_fez"}}, ["both device and error_rate"]),
        (TREE, {"backend": {"kind": "sparse", "options": {"precision": "single"}}}, ["passed to Aer"]),
        (TREE, {"search": {"k": 3}}, ["k = 3", '"fixed"']),
        (TREE, {"search.schedule": ":S"}, ["names no class"]),
        (TREE, {"learner.kind": "sarsa", "stop": {"win_probability": 0.9}}, ["epsilon = 0.1", f"{0.95**4:.4g}"]),
        (TREE, {"learner.forgetting": 0.8, "stop": {"win_probability": 0.9}}, [f"{(1 + np.exp(-1)) ** -4:.4g}"]),
        (GRID, {"learner": SOFT, "stop": {"win_probability": 0.5}}, ["beta = 0.1", "cannot be reached"]),
        (TREE, {"learner.beta": 1e308}, ["1e+308", "equal to 1e+100"]),
        (TREE, {"backend.max_qpu_seconds": float("nan")}, ["max_qpu_seconds = nan"]),
        (TREE, {"backend.session": True, "backend.wait": False}, ["needs wait = true"]),
        (TABLE, {"environment.rewards": [[0, 1e200], [0, 0]]}, ["1e+200", "1e+100"]),
        (GRID, {"environment.length": 2}, ["length = 2", "shortest length that can is 3"]),
        (GRID, {"environment.alpha_o": 1}, ["alpha_o = 1", "percepts"]),
        (GRID, {"environment.map": "S.. .G"}, ["row 1", "equally long"]),
        (GRID, {"environment.map": "S.X ..G"}, ["'X' at row 0, column 2"]),
        (GRID, {"environment.map": "... ..G"}, ["no start"]),
        (GRID, {"environment.map": "S.S ..G"}, ["2 starts", "[0, 2]"]),
        (GRID, {"environment.map": "S.. ..."}, ["no goal"]),
        (GRID, {"environment.map": "S#G"}, ["at any length"]),
        (GRID, {"environment.walls": [[[0, 0], [1, 1]]]}, ["walls[0]", "not neighbours"]),
        (GRID, {"environment.doors": [[[0, 0], [0, -1]]]}, ["doors[0]", "off the map"]),
        (GRID, {"environment.map_file": "maze.txt"}, ["both map and map_file"]),
        (TABLE, {"environment.rewards": [[0, 1], [-2, 0]]}, ["rewards[1][0] = -2", "0 or more"]),
        (TABLE, {"environment.rewards": [[0, 1], [0, float("nan")]]}, ["rewards[1][1] = nan"]),
        (TABLE, {"environment.transitions": [[0, 1], [1]]}, ["transitions[1] has 1 entries"]),
        (TABLE, {"environment.transitions": [[0, 2], [1, 1]]}, ["transitions[0][1] = 2", "0 to 1"]),
        (TABLE, {"learner.kind": "missing.py:Learner"}, ["cannot load", "missing.py"]),
    ],
)
def test_a_wrong_config_is_explained_before_its_folder_is_made(environment, changes, words, tmp_path):
    with pytest.raises(InputError) as error:
        run(overridden(config_of(environment), changes), tmp_path / "out")
    assert [word for word in words if word not in str(error.value)] == []
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n\n" + text.replace("\n", "  \n\n\t"),
        lambda text: text.lower().rstrip(),
    ],
)
def test_files_as_people_save_them_give_the_same_config(saved, tmp_path):
    def loaded(folder, change):
        folder.mkdir()
        (folder / "maze.txt").write_bytes(change("SF.\nH.G\n").encode())
        (folder / "config.toml").write_bytes(change(CLEAN).encode())
        return Config.load(folder / "config.toml")

    assert loaded(tmp_path / "saved", saved) == loaded(tmp_path / "clean", str)


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"seed = ", "not valid TOML"), (CLEAN.encode("utf-16"), "save it as UTF-8"), (CLEAN.encode(), "maze.txt")],
)
def test_an_unreadable_config_exits_with_2(content, words, tmp_path):
    (tmp_path / "config.toml").write_bytes(content)
    result = CliRunner().invoke(main, ["run", str(tmp_path / "config.toml"), "--out", str(tmp_path / "out")])
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_pythons_spelling_of_false_is_not_a_string():
    assert parse_override("environment.options.is_slippery=False") == ("environment.options.is_slippery", False)


def test_an_infinite_option_is_passed_on_and_the_run_resumes(tmp_path):
    seen = []

    class Careful:
        def __init__(self, patience):
            seen.append(patience)

        def choose(self, situation):
            return 0

        def observe(self, k, won):
            pass

    config = config_of(agents=2, search={"schedule": Careful, "options": {"patience": np.inf}}, run={"workers": 1})
    assert run(config, tmp_path).agents.equals(run(config, tmp_path).agents)
    assert set(seen) == {np.inf}


def test_the_path_of_a_tree_is_drawn_from_the_seed():
    tree = {"kind": "tree", "layers": 30, "reward_exponent": 1}
    paths = [Config.from_dict(config_of(tree, seed=seed)).environment.path for seed in (1, 1, 2)]
    assert paths[0] == paths[1] != paths[2]


def test_a_sweep_is_the_grid_of_its_values_and_a_set_value_leaves_it():
    trees = [{"layers": 4, "reward_exponent": 0}, {"layers": 5, "reward_exponent": 1}]
    config = Config.from_dict(config_of({"kind": "tree"}, sweep={"environment": trees, "learner": {"beta": [1, 2]}}))
    points = [(c.environment.layers, c.environment.reward_exponent, c.learner.beta) for _, c in config.settings]
    assert points == [(4, 0, 1), (4, 0, 2), (5, 1, 1), (5, 1, 2)]
    assert [c.learner.beta for _, c in config.with_values({"learner.beta": 3}).settings] == [3, 3]
    deeper = config.with_values({"environment.layers": 7, "learner.beta": 3}).settings
    assert [(c.environment.layers, c.environment.reward_exponent) for _, c in deeper] == [(7, 0), (7, 1)]


def test_numpy_values_and_tuples_are_taken_as_toml_values():
    natural = config_of(TABLE | {"transitions": np.array([[0, 1], [1, 1]]), "length": np.int64(2)}, arms=("hybrid",))
    swept = Config.from_dict(natural | {"sweep": {"seed": np.arange(2)}})
    assert swept == Config.from_dict(config_of(TABLE, arms=["hybrid"], sweep={"seed": [0, 1]}))


@pytest.mark.parametrize("name", examples())
def test_a_shipped_config_builds_and_survives_being_stored(name):
    for _, config in Config.load(example(name)).settings:
        assert config.environment.build().length == config.environment.length
        assert Config.from_dict(config.to_dict()) == config
