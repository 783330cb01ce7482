"""The `qrl` command. Each subcommand imports what it needs, so that `--help` loads nothing heavy."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qrl_qiskit.errors import InputError, Paused, QrlError, interruptible

if TYPE_CHECKING:
    from qrl_qiskit.config import Config
    from qrl_qiskit.experiments.circuits import Part

PATH = click.Path(path_type=Path)


class Commands(click.Group):
    @interruptible()
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except QrlError as error:
            click.echo(f"{'Paused' if isinstance(error, Paused) else 'Error'}: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="qrl-qiskit")
def main() -> None:
    """Hybrid quantum reinforcement learning, compiled to gates."""


def with_config(command: Callable[..., None]) -> Callable[..., None]:
    @click.argument("file", metavar="CONFIG", type=PATH)
    @click.option(
        "--set", "overrides", multiple=True, metavar="TABLE.KEY=VALUE", help="Change one value of the config."
    )
    @functools.wraps(command)
    def loading(file: Path, overrides: tuple[str, ...], **options: Any) -> None:
        from qrl_qiskit.config import Config
        from qrl_qiskit.config.files import parse_override

        command(Config.load(file, dict(map(parse_override, overrides))), **options)

    return loading


def _sequences(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[list[int]]:
    try:
        return [[int(action) for action in text.split(",")] for text in texts]
    except ValueError:
        raise click.BadParameter(f"{' '.join(texts)}: write each sequence as action numbers, such as 0,1,1,0") from None


k_option = click.option("-k", default=1, show_default=True, help="Grover iterations.")
rewarded_option = click.option(
    "--rewarded",
    multiple=True,
    callback=_sequences,
    metavar="0,1,1,0",
    help="A sequence that the agent has learned from.",
)


@main.command()
@with_config
@click.option("--out", required=True, type=PATH, metavar="DIR", help="The run folder.")
def run(config: Config, out: Path) -> None:
    """Train the config's agents, or resume their run."""
    from qrl_qiskit.experiments import runner
    from qrl_qiskit.experiments.folder import FIGURES, SUMMARY
    from qrl_qiskit.experiments.results import Results

    try:
        click.echo(runner.run(config, out, progress=True))
    except Paused:
        if (out / SUMMARY).exists():
            click.echo(Results(out))
        raise
    except KeyboardInterrupt:
        raise QrlError("interrupted. The same command resumes the run") from None
    click.echo(f"Results are in {out}, with {', '.join(name for name in FIGURES if (out / name).exists())}")


@main.command("compile")
@with_config
@k_option
@rewarded_option
@click.option("--part", default="full", type=click.Choice(["full", "prepare", "environment", "oracle", "reflection"]))
@click.option("-o", "--output", type=PATH, help="A .qpy, .qasm, .png, .svg, .pdf or .txt file.")
def compile_(config: Config, k: int, rewarded: list[list[int]], part: Part, output: Path | None) -> None:
    """Compile one round, and print what it costs."""
    from qrl_qiskit.compiler.export import PICTURES, write_circuit
    from qrl_qiskit.experiments.circuits import CompiledRound
    from qrl_qiskit.experiments.text import columns

    compiled = CompiledRound(config, k, rewarded)
    if output:
        boxes = part == "full" and output.suffix.lower() in PICTURES
        write_circuit(compiled.diagram() if boxes else compiled.circuit(part), output)
    rows = [tuple(row.values()) for row in compiled.cost_rows(part)]
    click.echo(columns([("", "block", "qubits", "two-qubit gates", "two-qubit depth"), *rows], names=2))


@main.command()
@with_config
@k_option
@rewarded_option
def verify(config: Config, k: int, rewarded: list[list[int]]) -> None:
    """Prove a compiled round against the environment and the policy."""
    from qrl_qiskit.experiments.verification import verify

    click.echo(verification := verify(config, k, rewarded))
    if not verification.ok:
        raise QrlError("the circuit is wrong")


@main.command()
@with_config
@click.option("--device", "devices", multiple=True, metavar="NAME", help="Rank these devices, not the config's.")
def plan(config: Config, devices: tuple[str, ...]) -> None:
    """Predict a run on a device. Spends nothing."""
    from qrl_qiskit.experiments.plan import plan

    click.echo(plan(config, devices))


@main.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--cancel", is_flag=True, help="Cancel the jobs that have not ended.")
def jobs(folder: Path, cancel: bool) -> None:
    """Show a run's IBM jobs."""
    from qrl_qiskit.backends.ibm import cancel_jobs, list_jobs

    if cancel:
        click.echo(f"Cancelled: {', '.join(cancel_jobs(folder)) or 'none'}")
    table = list_jobs(folder)
    click.echo(table.to_string(index=False) if len(table) else "This run has sent no job.")


@main.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, help="The page. By default, report.html in the first folder.")
@click.option("--figures", type=click.Choice(["pdf", "png"]), help="Also save each figure beside the page.")
def report(folders: tuple[Path, ...], output: Path | None, figures: str | None) -> None:
    """Write one self-contained HTML page about some runs."""
    from qrl_qiskit.experiments.report import report

    click.echo(f"Wrote {report(folders, output, figures)}")


@main.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--to", default=".", type=PATH, metavar="DIR", help="Where to copy them.")
def init(names: tuple[str, ...], to: Path) -> None:
    """List the example configs, or copy the named ones."""
    from qrl_qiskit.examples import copy_examples, examples

    if names:
        click.echo("\n".join(f"Wrote {path}" for path in copy_examples(names, to)))
    else:
        click.echo("\n".join(f"{name:<22}{about}" for name, about in examples().items()))
