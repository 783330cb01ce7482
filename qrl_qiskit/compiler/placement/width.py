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
    actions = length * epoch.bits
    needs = f"{actions} qubits for its actions alone"
    if actions <= room:
        needs = f"{qubits_needed(compiler, length, phase)} qubits ({actions} for the actions)"
    fixes = []
    compact = LogicalCompiler(epoch, "compact")
    if compiler.form == "epochs" and fits(compact, graph, length, phase):
        fixes.append(f'[compiler] oracle = "compact", which needs {qubits_needed(compact, length, phase)} qubits')
    winnable = [shorter for shorter in range(1, length) if epoch.won[shorter].any()]
    fitting = bisect_left(winnable, True, key=lambda shorter: not fits(compiler, graph, shorter, phase))
    if fitting:
        longest = winnable[fitting - 1]
        fixes.append(
            f"length = {longest}, the longest that fits, which needs {qubits_needed(compiler, longest, phase)}"
        )
    elif not fixes:
        fixes.append(
            f"a task with at most {(room - work_needed(room)) // epoch.bits} steps and an oracle that fits beside them"
        )
    return InputError(
        f"the circuit is too wide for the device: with the {compiler.form} oracle at length {length} it needs {needs}, "
        f"and {_room(graph)}. Use {', or '.join(fixes)}, or a larger device"
    )


def policy_too_wide(qubits: int, actions: int, graph: Graph) -> InputError:
    return InputError(
        f"the circuit is too wide for the device: preparing this policy needs {qubits} qubits ({actions} for the "
        f"actions), and {_room(graph)}. Use a shorter length, or a larger device"
    )


def _room(graph: Graph) -> str:
    return f"the device has {len(graph.usable)} that work and are connected, out of {len(graph.rent)}"
