"""Writes a file whole or not at all, whether the process is killed or the disk fills up."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from qrl_qiskit.errors import InputError, QrlError


@contextmanager
def whole_file(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` once it is complete. Makes its folder."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") if binary else draft.open("w", encoding="utf-8", newline="") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"cannot write {path}: one of its folders is a file") from None
    except IsADirectoryError:
        raise InputError(f"cannot write {path}: it is a folder") from None
    except OSError as error:
        raise QrlError(f"cannot write {path}: {error.strerror}. Put that right, and run the same command") from error
