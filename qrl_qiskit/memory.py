"""How much a simulation may allocate."""

import math

import psutil

from qrl_qiskit.errors import InputError

ALWAYS_FITS = 2**27  # bytes that are not worth asking the system about


class TooLarge(InputError):
    """A simulation that was refused because it would not fit in memory."""


def memory_budget() -> int:
    """Bytes: half of what is free now, which leaves room for caches and for other workers."""
    return psutil.virtual_memory().available // 2


def fits(size: int) -> bool:
    return size <= ALWAYS_FITS or size <= memory_budget()


def require(size: int, task: str, fix: str) -> None:
    if not fits(size):
        raise TooLarge(f"{task} needs {in_words(size)}, and {in_words(memory_budget())} can be used. {fix}")


def in_words(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB" if size < 2**50 else f"2^{math.log2(size):.0f} bytes"
