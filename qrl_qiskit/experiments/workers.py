"""Shares blocks between processes, on one machine or on a Dask cluster."""

from __future__ import annotations

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from qrl_qiskit.config import Config
from qrl_qiskit.config.backends import RunTable
from qrl_qiskit.errors import InputError, QrlError
from qrl_qiskit.experiments.blocks import Block, Outcome, Report, Trainer

if TYPE_CHECKING:
    from qiskit.transpiler import Target

START_UP_SECONDS, START_UP_WITH_QISKIT = 1.5, 4.0  # of a worker: it must save more than that
_worker = threading.local()


def train_blocks(
    blocks: list[Block], trainer_of: Callable[[int], Trainer], table: RunTable, report: Report
) -> Iterator[tuple[Block, Outcome]]:
    """In any order. Blocks are trained here for as long as starting workers would not pay."""
    pending, share = deque(blocks), bool(table.scheduler)
    while pending and not share:
        trainer, workers = trainer_of(pending[0].setting), table.workers or _cores()
        circuits, may_share = trainer.uses_circuits(pending[0].arm), workers > 1 and len(pending) > 1
        if may_share and circuits and trainer.task.config.backend.noisy:
            break
        started, block = time.perf_counter(), pending.popleft()
        yield block, trainer.train(block, report)
        work_left = (time.perf_counter() - started) * sum(len(other.agents) for other in pending) / len(block.agents)
        saving = work_left * (1 - 1 / min(workers, len(pending) or 1))
        share = saving > (START_UP_WITH_QISKIT if circuits else START_UP_SECONDS)
    if pending:
        for block, outcome in _shared(list(pending), trainer_of, table):
            report(len(block.agents), int(outcome["epochs"].max()))
            yield block, outcome


def _cores() -> int:
    from joblib import cpu_count

    return cpu_count()


def _shared(
    blocks: list[Block], trainer_of: Callable[[int], Trainer], table: RunTable
) -> Iterator[tuple[Block, Outcome]]:
    from joblib import Parallel, delayed, parallel_config
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    run, jobs = uuid.uuid4().hex, {}
    for block in blocks:
        if block.setting not in jobs:
            trainer = trainer_of(block.setting)
            # Workers load a fake themselves, but never ask IBM for a calibration.
            real = (trainer.task.config.backend.device or "").startswith("ibm_")
            jobs[block.setting] = (trainer.task.config, trainer.target if real else None)
    with ExitStack() as stack:
        if table.scheduler:
            stack.enter_context(_cluster(table.scheduler))
            stack.enter_context(parallel_config(backend="dask"))
        workers = -1 if table.scheduler else min(table.workers or _cores(), len(blocks))
        parallel = Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        try:
            yield from parallel(delayed(_train)(run, block, *jobs[block.setting]) for block in blocks)
        except TerminatedWorkerError:
            raise QrlError(
                "a worker was killed, perhaps for lack of memory. The same command resumes; run.workers limits them"
            ) from None


def _cluster(address: str) -> AbstractContextManager[object]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("run.scheduler needs Dask: pip install 'qrl-qiskit[cluster]'") from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise QrlError(f"cannot reach the Dask scheduler at {address}: {error}") from None


def _train(run: str, block: Block, config: Config, target: Target | None) -> tuple[Block, Outcome]:
    if getattr(_worker, "key", None) != (run, block.setting):
        _worker.trainer, _worker.key = Trainer(config, block.setting, Path(), target), (run, block.setting)
    return block, _worker.trainer.train(block)
