"""The failures that users are meant to read. Anything else is a bug."""


class QrlError(Exception):
    """A failure whose message says all that the user needs. `qrl` exits with 1."""


class InputError(QrlError, ValueError):
    """Bad input: the message names the cause and the fix. `qrl` exits with 2."""


class Paused(QrlError):
    """The backend cannot go on for now. The run keeps its results so far, and the same command resumes it."""
