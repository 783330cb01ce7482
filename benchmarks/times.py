"""Times every feature, through the command and through Python: `python -m benchmarks.times`."""

import random
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import click

import qrl_qiskit
from benchmarks import by_hand, page
from benchmarks import time_cases as cases
from benchmarks.clocks import Usage, qrl, qrl_on, saved, timed
from benchmarks.time_cases import TREE, Tables
from qrl_qiskit import CompiledRound, Config, Results, learned_policy
from qrl_qiskit.compiler.logical import LogicalCompiler
from qrl_qiskit.compiler.routed import DeviceCompiler
from qrl_qiskit.devices.targets import load_fake
from qrl_qiskit.experiments.text import number
from qrl_qiskit.rounds import Round, RoundForm

Rows = Iterator[Sequence[object]]  # the header comes first

SMALL, LARGE, EPOCHS = 10, 2_000, 1_000
ONE_CORE = {"run": {"workers": 1}}
# With a second stop rule, even one that never fires, a certain agent's repeats are played and not multiplied out.
EVERY_EPOCH = {"stop": {"epochs": EPOCHS, "rewards": EPOCHS + 1}}


def seconds(value: float) -> str:
    return f"{number(float(f'{value:.3g}'))} s" if value >= 0.1 else f"{1000 * value:.2g} ms"


def ratio(value: float) -> str:
    return f"{value:.1f}x" if value < 10 else f"{value:,.0f}x"


def used(usage: Usage) -> tuple[str, str]:
    return seconds(usage.seconds), f"{usage.peak >> 20:,} MiB"


def in_python(config: Tables, agents: int) -> tuple[float, float]:
    """The seconds of a run, and of one step of one agent."""
    took, results = timed(qrl_qiskit.run, config | ONE_CORE | {"agents": agents})
    return took, took / sum(arm["agents"] * arm["steps"]["mean"] for arm in results.summary["arms"].values())


def small_and_large(configs: dict[str, tuple[Tables, int]]) -> Rows:
    yield "", "small, command", "small, Python", "large: agents", "large, Python", "ns a step", "against the first row"
    first = None
    for name, (config, agents) in configs.items():
        small = min(SMALL, agents // 10)
        in_python(config | {"seed": 1}, 2)  # imports, and kernels that Numba has not yet compiled
        command, (took, step) = qrl_on("run", config | {"agents": small}), in_python(config, agents)
        first = first or step
        times = seconds(command.seconds), seconds(in_python(config, small)[0]), f"{agents:,}", seconds(took)
        yield name, *times, number(float(f"{step * 1e9:.3g}")), ratio(step / first)


def features() -> Rows:
    sizes = dict.fromkeys(cases.FEATURES, LARGE) | dict.fromkeys(cases.SLOW_FEATURES, LARGE // 20)
    configs = {name: TREE | tables | EVERY_EPOCH for name, tables in cases.FEATURES.items()}
    return small_and_large({name: (config, sizes[name]) for name, config in configs.items()})


def backends() -> Rows:
    return small_and_large({n: (TREE | {"arms": ["hybrid"]} | c, size) for n, (c, size) in cases.BACKENDS.items()})


def baselines() -> Rows:
    yield "", "`qrl run`", "baseline", "faster"
    rng = random.Random(0)

    def compared(name: str, usage: Usage, baseline: float) -> Sequence[object]:
        return name, seconds(usage.seconds), seconds(baseline), ratio(baseline / usage.seconds)

    each = timed(lambda: [by_hand.plain_python_agent(12, 5, 0.1, EPOCHS, rng) for _ in range(500)])[0] / 500
    usage = qrl_on("run", TREE | {"agents": 50_000, "stop": {"epochs": EPOCHS}})
    yield compared("`exact`: 2 × 50,000 agents, 1,000 epochs, against plain Python", usage, 2 * 50_000 * each)
    usage = qrl_on("run", TREE | {"agents": 50_000} | EVERY_EPOCH)
    yield compared("the same, playing every epoch", usage, 2 * 50_000 * each)

    config = Config.from_dict(TREE)
    each = timed(lambda: [by_hand.job_per_round_agent(config, rng) for _ in range(20)])[0] / 20
    for kind in ("aer", "auto"):
        usage = qrl_on("run", TREE | {"agents": 200, "arms": ["hybrid"], "backend": {"kind": kind}})
        yield compared(f"`{kind}`: 200 agents, against an Aer job per round", usage, 200 * each)

    noisy = TREE | cases.NOISY | {"agents": 100, "arms": ["hybrid"]}
    circuit, fake = CompiledRound(noisy).circuit(), load_fake("fake_boston")
    each = min(timed(by_hand.local_mode_job, circuit, fake)[0] for _ in range(2))
    with tempfile.TemporaryDirectory() as folder:
        usage = qrl("run", saved(noisy, folder), "--out", Path(folder, "run"))
        jobs = (Results(Path(folder, "run")).rounds["k"] > 0).sum()
    yield compared("Boston's noise: 100 agents, 8 layers, against Runtime's local mode", usage, jobs * each)


def commands() -> Rows:
    yield "", "command", "peak memory", "Python"
    yield "`qrl --help`", seconds(statistics.median(qrl("--help").seconds for _ in range(5))), "", ""
    rounds = {
        "12 layers, on Boston": (TREE | {"backend": {"device": "fake_boston"}}, [[0] * 12]),
        "40 layers after 20 rewards": (cases.LONG_TREE, cases.LONG_TREE_WINS),
        "FrozenLake 8×8 with percepts after 3 rewards": (TREE | cases.LARGE_LAKE, cases.LARGE_LAKE_WINS),
    }
    calls = {"compile": lambda *given: CompiledRound(*given).circuit(), "verify": qrl_qiskit.verify}
    for command, call in calls.items():
        call(TREE | cases.tree(4, 1) | {"backend": {"device": "fake_boston"}})
        for name, (config, wins) in rounds.items():
            usage = qrl_on(command, config, *(f"--rewarded={','.join(map(str, win))}" for win in wins))
            yield f"{command}: {name}", *used(usage), seconds(timed(call, config, 1, wins)[0])
    noisy = TREE | cases.NOISY
    yield "plan: 8 layers, on Boston", *used(qrl_on("plan", noisy)), seconds(timed(qrl_qiskit.plan, noisy)[0])
    folder = population(100_000)[1].name
    run = Path(folder, "run")
    yield "report: 2 × 100,000 agents", *used(qrl("report", run)), seconds(timed(qrl_qiskit.report, run)[0])


def policies() -> Rows:
    yield "", "first policy", "each later one"
    config, rng = Config.from_dict(TREE), random.Random(0)
    histories = [[[0] * 7 + rng.choices((0, 1), k=5) for _ in range(1 + n % 4)] for n in range(24)]
    distinct = dict.fromkeys(learned_policy(config, history).automaton for history in histories)
    epoch, target = config.environment.build().unroll(), load_fake("fake_boston").target
    CompiledRound(TREE | cases.tree(4, 1), 1, [[0] * 4], load_fake("fake_boston")).circuit()
    compilers = {"all-to-all": LogicalCompiler(epoch, "compact"), "on Boston": DeviceCompiler(epoch, "compact", target)}
    for name, compiler in compilers.items():
        first, *later = (timed(compiler.program, Round(policy, 1, RoundForm(1)))[0] for policy in distinct)
        yield name, seconds(first), seconds(statistics.mean(later))


@cache
def population(agents: int) -> tuple[Usage, tempfile.TemporaryDirectory]:
    """A run of the tree, whose folder lasts until the benchmarks end."""
    folder = tempfile.TemporaryDirectory()
    return qrl("run", saved(TREE | {"agents": agents}, folder.name), "--out", Path(folder.name, "run")), folder


def scale() -> Rows:
    yield "", "`qrl run`", "peak memory"
    for agents in (100_000, 1_000_000):
        yield f"12 layers, 2 × {agents:,} agents", *used(population(agents)[0])
    long = TREE | {"agents": 1_000, "arms": ["hybrid"], "stop": {"rewards": 3}}
    yield "40 layers, 1,000 hybrid agents to 3 rewards", *used(qrl_on("run", long | cases.tree(40, 5)))
    yield "FrozenLake 8×8 with 20 steps, the same", *used(qrl_on("run", long | cases.LARGE_LAKE))


TABLES = {table.__name__: table for table in (features, backends, baselines, commands, policies, scale)}


@click.command(help="Measure the named tables, or all, and put them in docs/benchmarks.md. Keep the machine idle.")
@click.argument("names", metavar="[TABLE]...", nargs=-1, type=click.Choice(list(TABLES)))
def main(names: tuple[str, ...]) -> None:
    qrl_on("run", TREE | {"agents": 2})  # fills Numba's cache
    for name in names or TABLES:
        rows, lines = TABLES[name](), []
        click.echo(page.markdown_row(header := next(rows)))
        for row in rows:
            lines.append(page.markdown_row(row))
            click.echo(lines[-1])
        caption = f"On {page.machine()}, {page.versions('qiskit', 'qiskit-aer', 'numba')}."
        page.write_table(name, header, lines, caption)


if __name__ == "__main__":
    main()
