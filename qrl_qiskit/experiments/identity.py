"""What makes two runs the same experiment: all that decides an agent's results, and nothing else."""

import hashlib
from typing import Any

from qrl_qiskit.config import Config, plugins
from qrl_qiskit.config.files import flattened
from qrl_qiskit.environments.environment import Environment

FREE_TO_CHANGE = ("agents", "run.", "backend.max_qpu_seconds", "backend.wait", "backend.session", "backend.instance")


def identity(config: Config, environment: Environment) -> dict[str, Any]:
    """By dotted key. A user's code counts by its content, wherever it lies, and an environment by its tables."""
    values = {key: value for key, value in flattened(config.to_dict()).items() if not key.startswith(FREE_TO_CHANGE)}
    values["arms"] = sorted(config.arms)
    references = {"learner.kind": config.learner.kind, "search.schedule": config.search.schedule}
    values |= {key: plugins.fingerprint(value) for key, value in references.items() if plugins.is_plugin(value)}
    if plugins.is_plugin(config.environment.kind):
        values["environment.kind"] = "custom"
    digest = hashlib.blake2b(digest_size=8)
    for table in (environment.transitions, environment.rewards, environment.percepts):
        digest.update(table.tobytes())
    shown = {
        key: value for key, value in values.items() if key not in ("environment.transitions", "environment.rewards")
    }
    return shown | {"the environment's tables": digest.hexdigest()}


def first_difference(stored: list[dict[str, Any]], wanted: list[dict[str, Any]]) -> str | None:
    """Between two experiments' settings, in words."""
    if len(stored) != len(wanted):
        return f"it has {len(stored)} settings, and this one has {len(wanted)}"
    for old, new in zip(stored, wanted, strict=True):
        for key in new | old:
            if old.get(key) != new.get(key):
                return f"{key} is {old.get(key, 'not set')} there and {new.get(key, 'not set')} here"
    return None
