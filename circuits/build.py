"""Rebuilds this folder's circuits and drawings from configs/: `python circuits/build.py`."""

from pathlib import Path

from qrl_qiskit import CompiledRound, Config, example
from qrl_qiskit.compiler.export import write_circuit

FOLDER = Path(__file__).parent


def rounds() -> dict[str, CompiledRound]:
    """Each file's name, and its round with k = 1."""
    configs = {name: Config.load(example(name)) for name in ("tree", "noisy_tree", "grid", "walls", "frozen_lake")}
    best_path = [int(action) for action in configs["tree"].to_dict()["environment"]["path"]]
    trained = CompiledRound(configs["tree"], rewarded=[best_path])
    return {name: CompiledRound(config) for name, config in configs.items()} | {"tree_trained": trained}


def build(folder: Path = FOLDER) -> None:
    compiled = rounds()
    for name, round_ in compiled.items():
        write_circuit(round_.circuit(), folder / f"{name}.qasm")
        if name != "tree_trained":  # its boxes are those of the fresh tree
            write_circuit(round_.diagram(), folder / f"{name}.png")
    write_circuit(compiled["tree_trained"].circuit("prepare"), folder / "tree_trained_prepare.png")
    write_circuit(compiled["grid"].circuit("environment"), folder / "grid_environment.png")


if __name__ == "__main__":
    build()
