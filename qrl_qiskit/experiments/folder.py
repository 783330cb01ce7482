"""The run folder. Only the process that holds its lock writes to it, and every file is written whole."""

import json
import platform
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from qrl_qiskit.config import Config
from qrl_qiskit.errors import InputError, QrlError
from qrl_qiskit.experiments.identity import first_difference
from qrl_qiskit.storage import whole_file

FORMAT = 1
MANIFEST, SUMMARY, AGENTS, CURVE, PLOT = "run.json", "summary.json", "agents.csv", "curve.csv", "curve.png"
CIRCUITS, INDEX = "circuits.json", "blocks/index.json"
FIGURES = (PLOT, "sweep.png", "histories.png", "phases.png")
WRITTEN = (SUMMARY, AGENTS, CURVE, CIRCUITS, *FIGURES, "blocks", "ibm")
LIBRARIES = ("qrl-qiskit", "qiskit", "qiskit-aer", "qiskit-ibm-runtime", "numpy", "numba")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def read(self, name: str) -> Any:
        try:
            return json.loads((self.path / name).read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {self.path / name}: {getattr(error, 'strerror', error)}") from None

    def write(self, name: str, data: Any) -> None:
        with whole_file(self.path / name) as file:
            file.write(json.dumps(data, indent=1, ensure_ascii=False, allow_nan=False) + "\n")

    def manifest(self) -> dict[str, Any]:
        if not (self.path / MANIFEST).is_file():
            raise InputError(f"{self.path} is not a run folder: it has no {MANIFEST}")
        manifest = self.read(MANIFEST)
        if not isinstance(manifest, dict) or "format" not in manifest:
            raise InputError(f"{self.path} is not a run folder: its {MANIFEST} is someone else's")
        if manifest["format"] != FORMAT:
            raise InputError(
                f"{self.path} has format {manifest['format']}, and this version reads {FORMAT}: upgrade it"
            )
        return manifest

    @contextmanager
    def claimed(self, config: Config, identities: list[dict[str, Any]]) -> Iterator[None]:
        """Holds the folder for this experiment. A refusal touches nothing."""
        self._earlier_versions(identities)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / ".lock", blocking=False).acquire()
        except Timeout:
            raise QrlError(f"another process is running in {self.path}: wait for it, or use another folder") from None
        except NotADirectoryError:
            raise InputError(f"cannot use {self.path} as a run folder: one of its folders is a file") from None
        except OSError as error:
            raise QrlError(f"cannot use {self.path} as a run folder: {error.strerror}") from None
        with lock:
            earlier = self._earlier_versions(identities)  # again: another run may have come and gone
            versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
            settings = [
                {"values": values, "config": resolved.to_dict(), "identity": identity}
                for (values, resolved), identity in zip(config.settings, identities, strict=True)
            ]
            history = earlier if versions in earlier else [*earlier, versions]
            self.write(MANIFEST, {"format": FORMAT, "versions": history, "settings": settings})
            yield

    def _earlier_versions(self, identities: list[dict[str, Any]]) -> list[dict[str, str]]:
        """Refuses a folder that holds anything of another experiment."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file: give a folder for the run")
        held = [name for name in WRITTEN if (self.path / name).exists()]
        if not (self.path / MANIFEST).exists():
            if held:
                raise InputError(f"{self.path} is not a run folder, and a run would replace its {held[0]}: use another")
            return []
        manifest = self.manifest()
        if difference := first_difference([setting["identity"] for setting in manifest["settings"]], identities):
            if held:
                raise InputError(f"{self.path} holds a different experiment: {difference}. Use another folder")
            return []  # that experiment never got as far as a result
        return manifest["versions"]

    def _block(self, name: str) -> Path:
        return self.path / "blocks" / f"{name}.npz"

    def has_block(self, name: str, logged: bool) -> bool:
        """A damaged block counts as missing, so it is simply trained again."""
        try:
            with zipfile.ZipFile(self._block(name)) as archive:
                return archive.testzip() is None and (not logged or "rounds.npy" in archive.namelist())
        except (OSError, zipfile.BadZipFile):
            return False

    def save_block(self, name: str, arrays: dict[str, Any]) -> None:
        with whole_file(self._block(name), binary=True) as file:
            np.savez(file, **arrays)

    def load_block(self, name: str, keys: Sequence[str]) -> list[np.ndarray]:
        try:
            with np.load(self._block(name)) as arrays:
                return [arrays[key] for key in keys]
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise QrlError(f"cannot read {self._block(name)} ({error}): run the same command to restore it") from None
