"""A sweep's learning times as lines over one swept key."""

from typing import Any, NamedTuple

from qrl_qiskit.experiments.text import label_of, value_text

Arm = dict[str, Any]


class Line(NamedTuple):
    arm: str
    values: dict[str, Any]  # of the other swept keys
    points: dict[str, Arm]  # by the text of the value on the axis

    @property
    def label(self) -> str:
        return label_of(self.arm, self.values)


class Sweep(NamedTuple):
    key: str
    axis: dict[str, Any]  # its values, by their text
    lines: list[Line]


def sweep_of(arms: dict[str, Arm]) -> Sweep | None:
    """The axis is the key with the most values. None unless two settings have a learning time."""
    timed = [arm for arm in arms.values() if arm["timed"]]

    def texts(key: str) -> list[str]:
        return [value_text(arm["values"].get(key, "")) for arm in timed]

    keys = [key for key in dict.fromkeys(key for arm in timed for key in arm["values"]) if len(set(texts(key))) > 1]
    if not keys:
        return None
    key = max(keys, key=lambda key: len(set(texts(key))))
    places = texts(key)
    # A key that changes in step with the axis does not tell lines apart.
    others = [other for other in keys if len(set(zip(places, texts(other), strict=True))) > len(set(places))]
    lines: dict[str, Line] = {}
    for place, arm in zip(places, timed, strict=True):
        line = Line(arm["arm"], {other: arm["values"][other] for other in others if other in arm["values"]}, {})
        lines.setdefault(line.label, line).points[place] = arm
    axis = {place: arm["values"].get(key, "") for place, arm in zip(places, timed, strict=True)}
    return Sweep(key, axis, list(lines.values()))
