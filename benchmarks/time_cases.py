"""The configs that are timed. Each is the paper's tree with some tables replaced."""

import random
from pathlib import Path
from typing import Any

Tables = dict[str, Any]

OWN = Path(__file__).with_name("own.py")


def tree(layers: int, exponent: int) -> Tables:
    return {"environment": {"kind": "tree", "layers": layers, "reward_exponent": exponent, "path": "0" * layers}}


def grid(rows: str, length: int) -> Tables:
    return {"environment": {"kind": "grid", "map": rows, "length": length}, "learner": {"beta": 1.0}}


def search(**values: Any) -> Tables:
    return {"search": {"schedule": "bbht"} | values}


TREE = tree(12, 5) | search() | {"stop": {"win_probability": 0.3}, "backend": {"kind": "exact"}}
LAKE = grid("SFFF FHFH FFFH HFFG", 8)
LARGE_LAKE = grid("SFFFFFFF FFFFFFFF FFFHFFFF FFFFFHFF FFFHFFFF FHHFFFHF FHFFHFHF FFFHFFFG", 20)
RING = {
    "kind": "table",
    "transitions": [[(state + jump) % 16 for jump in (0, 1, 15)] for state in range(16)],
    "rewards": [[0, int(state == 7), 0] for state in range(16)],
    "length": 10,
}
GYMNASIUM = {"kind": "gymnasium", "id": "FrozenLake-v1", "options": {"is_slippery": False}, "length": 8}

FEATURES: dict[str, Tables] = {
    "tree, `ps`, `bbht`": {},
    "grid": LAKE,
    "table": LAKE | {"environment": RING},
    "gymnasium": LAKE | {"environment": GYMNASIUM},
    "own environment": LAKE | {"environment": {"kind": f"{OWN}:Corridor", "length": 12}},
    "`linear` rule": {"learner": {"rule": "linear"}},
    "glow and forgetting": {"learner": {"glow": 0.2, "forgetting": 0.01}},
    "`q-learning`": {"learner": {"kind": "q-learning"}},
    "`sarsa`, softmax": {"learner": {"kind": "sarsa", "rule": "softmax"}},
    "learning from all epochs": LAKE | {"learner": {"kind": "q-learning", "learn_from": "all"}},
    "own learner": {"learner": {"kind": f"{OWN}:Repeater"}},
    "`adaptive`": search(schedule="adaptive"),
    "`fixed` schedule": search(schedule="fixed", k=3),
    "`known`": search(schedule="known"),
    "`fixed-point`": search(schedule="fixed-point"),
    "own schedule": search(schedule=f"{OWN}:Steady"),
    "`stochastic` length": LAKE | search(lengths="stochastic"),
    "`alternating` length": LAKE | search(lengths="alternating"),
    "`doubling` length": LAKE | search(lengths="doubling", shortest=2),
    "`basic` arm": search(budget=200) | {"arms": ["basic"]},
    "`early-stop` arm": LAKE | {"arms": ["early-stop"]},
    "`unrestricted` arm": LAKE | {"arms": ["unrestricted"]},
}
SLOW_FEATURES = ("own learner", "own schedule")  # plain Python, so they get fewer agents

NOISY = tree(8, 3) | search(schedule="adaptive") | {"backend": {"device": "fake_boston"}}
BACKENDS: dict[str, tuple[Tables, int]] = {  # with the agents of a large run
    "`exact`": ({}, 20_000),
    "`aer`": ({"backend": {"kind": "aer"}}, 200),
    "`sparse`": ({"backend": {"kind": "sparse"}}, 200),
    "`auto`": ({"backend": {"kind": "auto"}}, 200),
    "`auto`, FrozenLake with percepts": (grid("SFFF FHFH FFFH HFFG", 6) | {"backend": {}, "stop": {"rewards": 3}}, 20),
    "`auto`, 8 layers, `error_rate`": (NOISY | {"backend": {"error_rate": 0.001}}, 100),
    "`auto`, 8 layers, Boston's noise": (NOISY, 100),
}

# The tree's twenty winners part early and go their own ways, which makes the map wide.
LONG_TREE = TREE | tree(40, 30)
LONG_TREE_WINS = [[0] * 10 + [1] + random.Random(seed).choices((0, 1), k=29) for seed in range(20)]
LARGE_LAKE_WINS = [[2] * 7 + [1] * 7, [1] + [2] * 7 + [1] * 6, [2] * 5 + [1, 1, 2, 2] + [1] * 5]
