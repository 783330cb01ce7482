"""The user's IBM Quantum account: which instance pays, and the devices that it has."""

import json
import time

from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit_ibm_runtime import IBMBackend, QiskitRuntimeService

from qrl_qiskit.backends.ibm.failures import Unavailable, talking, without_token
from qrl_qiskit.errors import InputError, Paused

FRESH_SECONDS = 600  # how long a device's calibration is taken to be current


class Account:
    """Connects on first use, so that replaying stored shots needs no network."""

    def __init__(self) -> None:
        self._services: dict[str | None, QiskitRuntimeService] = {}
        self._devices: dict[tuple[str, str | None], tuple[float, IBMBackend]] = {}

    @property
    def connected(self) -> bool:
        return bool(self._services)

    def service(self, instance: str | None) -> QiskitRuntimeService:
        """For an instance's name or CRN, or for the account's default."""
        if instance not in self._services:
            try:
                with talking():
                    service = QiskitRuntimeService(instance=instance or "auto")
            except json.JSONDecodeError as error:
                raise InputError(
                    f"the saved account, ~/.qiskit/qiskit-ibm.json, is damaged at line {error.lineno}: "
                    "delete the file and save the account again"
                ) from None
            except InputError:
                raise
            except ValueError as error:  # such as for a key that was pasted with its quotes
                raise InputError(f"the IBM Quantum account cannot be used: {without_token(str(error))}") from None
            self._services[instance] = self._services[_chosen_instance(service)] = service
        return self._services[instance]

    def device(self, name: str, instance: str | None) -> IBMBackend:
        """The device with its current calibration. Unless the user has chosen an instance, only a free one will do."""
        fetched, device = self._devices.get((name, instance), (0.0, None))
        if device is None or time.time() - fetched > FRESH_SECONDS:
            with talking():
                device = self._find(name, instance)
                if device.properties() is None:
                    raise Unavailable(f"it gave no calibration for {name}")
            self._devices[name, instance] = time.time(), device
        return device

    def _find(self, name: str, instance: str | None) -> IBMBackend:
        service = self.service(instance)
        chosen = _chosen_instance(service)
        instances = [chosen] if chosen else [i["crn"] for i in service.instances() if i["pricing_type"] == "free"]
        known = ", ".join(f"{i['name']} ({i['pricing_type']})" for i in service.instances()) or "none"
        advice = f"A paid instance is used only if you name it, as [backend] instance. Your instances: {known}"
        if not instances:
            raise InputError(f"your IBM Quantum account has no free instance. {advice}")
        others: set[str] = set()
        for crn in instances:
            try:
                return self.service(crn).backend(name)
            except QiskitBackendNotFoundError:
                listed = {device.name for device in self.service(crn).backends()}
                if not listed or name in listed:
                    raise
                others |= listed
        where = "this instance" if chosen else "your free instances"
        raise InputError(f"device = {name!r} is not among those of {where}: {', '.join(sorted(others))}. {advice}")


def _chosen_instance(service: QiskitRuntimeService) -> str | None:
    return service.active_account().get("instance")


def check_quota(service: QiskitRuntimeService, seconds: float) -> None:
    """The client only warns of an exhausted quota, and the job then waits in the queue until time is granted."""
    with talking():
        usage = service.usage()
    left = 0 if usage.get("usage_limit_reached") else usage.get("usage_remaining_seconds", seconds)
    if left < seconds:
        raise Paused(
            f"the instance's QPU quota is exhausted: {left:.0f} s are left, and the next job needs about "
            f"{seconds:.0f} s. The same command goes on when the quota is renewed, or with another [backend] instance"
        )
