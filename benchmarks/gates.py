"""Counts the two-qubit gates of a round with k = 1, beside the library's: `python -m benchmarks.gates`."""

import hashlib
import json
import tomllib
from pathlib import Path
from typing import Any

import click
import numpy as np
import qiskit

from benchmarks import library, page
from qrl_qiskit import CompiledRound, Config, learned_policy
from qrl_qiskit.compiler.costs import circuit_cost
from qrl_qiskit.compiler.verification.sequences import every_sequence
from qrl_qiskit.compiler.verification.states import policy_state
from qrl_qiskit.devices.targets import load_fake

CASES = tomllib.loads(Path(__file__).with_name("gate_cases.toml").read_text(encoding="utf-8"))
STORE = Path(__file__).with_name("library_gates.json")
DEVICE = "fake_boston"
HEADER = ("case", "all-to-all", "library", "fewer", "on Boston", "library", "fewer", "qubits on Boston")


def typical_history(config: Config, rewards: int) -> list[list[int]]:
    """Each rewarded sequence is drawn from the winners by the policy so far, as an agent's would be."""
    rng, epoch = np.random.default_rng(0), config.environment.build().unroll()
    sequences, wins, history = every_sequence(2**epoch.bits, epoch.length), library.winning(epoch), []
    for _ in range(rewards):
        chances = policy_state(learned_policy(config, history).automaton) ** 2 * wins
        history.append(rng.choice(sequences, p=chances / chances.sum()).tolist())
    return history


def compiled_case(case: dict[str, Any]) -> CompiledRound:
    tables = {"environment": case["environment"], "learner": {"beta": case.get("beta", 0.1)}}
    config = Config.from_dict(tables | {"compiler": {"oracle": case["oracle"]}, "backend": {"device": DEVICE}})
    return CompiledRound(config, 1, typical_history(config, case.get("rewards", 0)))


def library_counts(name: str, compiled: CompiledRound, reuse: bool) -> list[int]:
    """The store holds each case's counts with a digest of the case, under Qiskit's version."""
    store = json.loads(STORE.read_text()) if STORE.exists() else {}
    counts = store.setdefault(qiskit.__version__, {})
    digest = hashlib.sha256(json.dumps(CASES[name], sort_keys=True).encode()).hexdigest()[:12]
    if not reuse or counts.get(name, [None])[0] != digest:
        policy, epoch = compiled.round.policy, compiled.task.environment.unroll()
        counts[name] = [digest, *library.fewest_gates(policy, epoch, CASES[name]["oracle"], load_fake(DEVICE))]
        STORE.write_text(json.dumps(store, indent=1, sort_keys=True) + "\n")
    return counts[name][1:]


def row(name: str, reuse: bool) -> str:
    compiled, cells = compiled_case(CASES[name]), [name]
    costs = [circuit_cost(name, program.circuit()) for program in (compiled.logical, compiled.routed)]
    for cost, theirs in zip(costs, library_counts(name, compiled, reuse), strict=True):
        cells += [f"{cost.two_qubit_gates:,}", f"{theirs:,}", f"{theirs / cost.two_qubit_gates:.1f}x"]
    return page.markdown_row([*cells, costs[-1].qubits])


@click.command(help="Count gates for the named cases, or for all, and put them in docs/benchmarks.md.")
@click.argument("names", metavar="[CASE]...", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--stored-baseline", is_flag=True, help="Reuse the library's counts, if stored for this Qiskit version.")
def main(names: tuple[str, ...], stored_baseline: bool) -> None:
    for name in names or CASES:
        click.echo(line := row(name, stored_baseline))
        lines = page.stored_rows("gates") | {name: line}
        caption = f"With {page.versions('qiskit', 'qiskit-ibm-runtime')}."
        page.write_table("gates", HEADER, [lines[case] for case in CASES if case in lines], caption)


if __name__ == "__main__":
    main()
