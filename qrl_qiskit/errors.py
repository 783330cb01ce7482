"""The failures that users are meant to read. Anything else is a bug."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class QrlError(Exception):
    """A failure whose message says all that the user needs. `qrl` exits with 1."""


class InputError(QrlError, ValueError):
    """Bad input: the message names the cause and the fix. `qrl` exits with 2."""


class Paused(QrlError):
    """The backend cannot go on for now. The run keeps its results so far, and the same command resumes it."""


@contextmanager
def interruptible() -> Iterator[None]:
    """Numba wraps a Ctrl-C in SystemErrors if it comes while a kernel returns an array. This unwraps it."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise


def choices(given: str, allowed: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    allowed = list(allowed)
    guesses = difflib.get_close_matches(given.lower(), allowed, n=1)
    return "".join(f"Did you mean {guess}? " for guess in guesses) + f"Allowed: {', '.join(allowed)}"
