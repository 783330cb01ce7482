"""Times a call in this process, or a whole `qrl` command with its memory."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil

from qrl_qiskit.config.files import flattened

Result = TypeVar("Result")
QRL = Path(sys.executable).with_name("qrl")


class Usage(NamedTuple):
    seconds: float
    peak: int  # resident bytes, with the workers'


def timed(work: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def qrl(*words: object) -> Usage:
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([QRL, *map(str, words)], stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            if time.perf_counter() - start > 0.5:  # looking takes a millisecond, which a short command would feel
                peak = max(peak, _resident(process))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.05)
        seconds = time.perf_counter() - start
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"qrl {' '.join(map(str, words))} failed:\n{output.read()[-2000:]}")
    return Usage(seconds, peak)


def _resident(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.NoSuchProcess):
        return sum(member.memory_info().rss for member in (process, *process.children(recursive=True)))
    return 0


def saved(config: Mapping[str, Any], folder: str | Path) -> Path:
    path = Path(folder, "config.toml")
    path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in flattened(config).items()))
    return path


def qrl_on(command: str, config: Mapping[str, Any], *words: object) -> Usage:
    """A run gets a new folder, so that it never resumes."""
    with tempfile.TemporaryDirectory() as folder:
        return qrl(command, saved(config, folder), *words, *["--out", Path(folder, "run")] * (command == "run"))
