import numpy as np
import pytest
from strategies import all_sequences, distribution, winners
from twin import Twin, actions_of, config_of, logged

from qrl_qiskit import CompiledRound, Config, InputError, run


class DarkRoom:
    """The agent senses only which walls it touches."""

    actions, start = np.int64(4), (0, 0)

    def __init__(self, size):
        self.last = np.sum(size) - 1

    def step(self, state, action):
        moved = np.clip(np.add(state, [(0, -1), (1, 0), (0, 1), (-1, 0)][action]), 0, self.last)
        return tuple(moved.tolist()), int(moved.sum() == self.last + 1)

    def percept(self, state):
        return tuple(x in (0, self.last) for x in state)


class Flat:
    weight = 1

    def __init__(self, actions):
        self.actions = actions

    def update(self, steps, reward):
        pass

    def probabilities(self, node):
        return [self.weight] + [1] * (self.actions - 1)


class Wrong(Flat):
    weight = -1


def test_percepts_may_hide_the_state():
    room = {"kind": DarkRoom, "options": {"size": np.array([4])}, "length": 6}
    tables = {"learner": {"learn_from": "all"}, "stop": {"rewards": 4}, "agents": 5, "arms": ["hybrid"]}
    config, results = Config.from_dict(config_of(room, **tables)), logged(room, **tables)
    environment = config.environment.build()
    twin = Twin(environment, config.learner)
    for round_ in results.rounds.query("agent == 0").itertuples():
        if round_.reward:
            assert round_.q == pytest.approx(twin.distribution() @ winners(environment.unroll()))
        twin.learn(actions_of(round_.actions))
    assert len(all_sequences(environment.unroll())) == 4**6
    np.testing.assert_allclose(distribution(results.policy("hybrid", 0).automaton), twin.distribution())
    assert run(config_of(room | {"length": 30}, **tables)).agents.finished.all()


def test_a_folder_refuses_a_class_whose_constant_has_changed(tmp_path, monkeypatch):
    run(config_of(learner={"kind": Flat}, agents=2), tmp_path)
    monkeypatch.setattr(Flat, "weight", 2)
    with pytest.raises(InputError, match=r"learner\.kind is Flat"):
        run(config_of(learner={"kind": Flat}, agents=2), tmp_path)


def test_classes_can_be_swept():
    results = run(config_of(sweep={"learner.kind": ["ps", Flat]}, agents=2, arms=["classical"]))
    assert list(results.table["learner.kind"]) == ["ps", "test_plugins:Flat"]


@pytest.mark.parametrize("reference", ["never.py:Never", "never:Never"])
def test_a_file_beside_the_config_can_import_its_neighbours(reference, tmp_path):
    (tmp_path / "never_constants.py").write_text("K = 0")
    methods = "def choose(self, situation): return K\n def observe(self, k, won): pass"
    (tmp_path / "never.py").write_text(f"from never_constants import K\nclass Never:\n {methods}")
    config = Config.from_dict(config_of(search={"schedule": reference}, run={"log_rounds": True}, agents=2), tmp_path)
    assert not run(config).rounds.k.any()


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"learner": {"kind": Wrong}}, "none negative"),
        ({"learner": {"kind": type("Mute", (Flat,), {"probabilities": lambda self, node: None})}}, "returned None"),
        ({"learner": {"kind": Flat, "options": {"rate": 1}}}, "rate"),
        ({"search": {"schedule": Flat}}, "no method choose"),
    ],
)
def test_a_wrong_class_is_explained(tables, message):
    with pytest.raises(InputError, match=message):
        run(config_of(**tables))


@pytest.mark.parametrize("arguments", [{"k": 1.5}, {"rewarded": [0, 1, 1]}, {"rewarded": [[0.5]]}])
def test_wrong_arguments_for_a_round_are_explained(arguments):
    with pytest.raises(InputError, match=r"whole number|list of action sequences"):
        CompiledRound(config_of(), **arguments)
