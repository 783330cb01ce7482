"""Refuses what is too wide for a device, and works out what would fit."""

import math
from bisect import bisect_left

from qrl_qiskit.compiler.logical import LogicalCompiler
from qrl_qiskit.compiler.placement.graph import Graph
from qrl_qiskit.compiler.reflection import work_needed
from qrl_qiskit.errors import InputError


def qubits_needed(compiler: LogicalCompiler, length: int, phase: float = math.pi) -> int:
    """For the narrowest oracle and the reflection."""
    actions = length * compiler.epoch.bits
    oracles = compiler.oracles(length)
    narrowest = actions if oracles.cube else min(oracle.num_qubits for oracle in oracles.candidates(phase))
    return max(narrowest, actions + work_needed(actions))


def fits(compiler: LogicalCompiler, graph: Graph, length: int, phase: float = math.pi) -> bool:
    room = len(graph.usable)
    return length * compiler.epoch.bits <= room and qubits_needed(compiler, length, phase) <= room


def oracle_too_wide(compiler: LogicalCompiler, graph: Graph, length: int, phase: float = math.pi) -> InputError:
    epoch, room = compiler.epoch, len(graph.usable)
    if room == 1 < len(graph.rent):
        return InputError("this device's calibration shows no working coupler: use another device")
    actions = length * epoch.bits
    needs = f"{actions} qubits for the actions alone"
    if actions <= room:
        needs = f"{qubits_needed(compiler, length, phase)} qubits ({actions} for the actions)"
    fixes = []
    for other in [compiler, *[LogicalCompiler(epoch, "compact")] * (compiler.form != "compact")]:
        if longest := _longest_fitting(other, graph, length, phase):
            changes = [f'oracle = "{other.form}"'] * (other is not compiler)
            changes += [f"length = {longest}, the longest that fits"] * (longest < length)
            fixes.append(f"{' with '.join(changes)} ({qubits_needed(other, longest, phase)} qubits)")
    steps = (room - work_needed(room)) // epoch.bits
    fixes = fixes or [f"a smaller task (no length that can be won fits; the actions alone allow {steps} steps)"]
    return InputError(
        f"the circuit is too wide for the device: with the {compiler.form} oracle at length {length} it needs {needs}, "
        f"and {_room(graph)}. Use {', or '.join(fixes)}, or a larger device"
    )


def _longest_fitting(compiler: LogicalCompiler, graph: Graph, length: int, phase: float) -> int:
    """Of the lengths that can be won, or 0."""
    winnable = [0, *(shorter for shorter in range(1, length + 1) if compiler.epoch.won[shorter].any())]
    return winnable[bisect_left(winnable, True, 1, key=lambda shorter: not fits(compiler, graph, shorter, phase)) - 1]


def policy_too_wide(qubits: int, actions: int, graph: Graph) -> InputError:
    return InputError(
        f"the circuit is too wide for the device: preparing this policy needs {qubits} qubits ({actions} for the "
        f"actions), and {_room(graph)}. Use a shorter length, or a larger device"
    )


def _room(graph: Graph) -> str:
    usable, size = len(graph.usable), len(graph.rent)
    return f"the device has {size}" + f", of which {usable} are joined by working couplers" * (usable < size)
