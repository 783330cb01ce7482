"""A real device's calibration, kept with the run so that every resume compiles the same circuits."""

import json
from datetime import datetime
from functools import cached_property
from pathlib import Path

from qiskit.transpiler import Target
from qiskit_ibm_runtime.utils.backend_converter import convert_to_target
from qiskit_ibm_runtime.utils.backend_decoder import configuration_from_server_data, properties_from_server_data

from qrl_qiskit.backends.ibm.account import Account
from qrl_qiskit.backends.ibm.failures import retrying
from qrl_qiskit.errors import InputError, QrlError
from qrl_qiskit.storage import whole_file


class Calibration:
    """A device's configuration and properties, from their JSON."""

    def __init__(self, text: str) -> None:
        data = json.loads(text)
        self._configuration = configuration_from_server_data(data["configuration"])
        self._properties = data["properties"]
        self.device: str = self._configuration.backend_name
        self.date: str = self._properties["last_update_date"]
        self.rep_delay: float = self._configuration.default_rep_delay  # seconds between shots

    @cached_property
    def target(self) -> Target:
        return convert_to_target(self._configuration, properties_from_server_data(self._properties))


def fetch_calibration(device: str, instance: str | None = None, folder: Path | None = None) -> Calibration:
    """The current calibration. With a run's `folder` it is stored there once, and read back ever after."""
    if folder is None:
        return Calibration(_download(device, instance))
    path = folder / "ibm" / "calibration.json"
    if not path.exists():
        text = _download(device, instance)
        with whole_file(path) as file:
            file.write(text)
    try:
        calibration = Calibration(path.read_text())
    except (ValueError, KeyError, TypeError, AttributeError):
        raise QrlError(f"{path} is damaged. Restore it, or start in a new folder") from None
    if calibration.device != device:
        raise InputError(f"{folder} holds a run on {calibration.device}, not on {device}. Use another folder")
    return calibration


def fetch_target(device: str, instance: str | None = None, folder: Path | None = None) -> Target:
    return fetch_calibration(device, instance, folder).target


def _download(device: str, instance: str | None) -> str:
    account = Account()
    backend = retrying(lambda: account.device(device, instance))
    data = {"configuration": backend.configuration().to_dict(), "properties": backend.properties().to_dict()}
    return json.dumps(data, default=_plain)


def _plain(value: datetime | complex) -> str | list[float]:
    return value.isoformat() if isinstance(value, datetime) else [value.real, value.imag]
