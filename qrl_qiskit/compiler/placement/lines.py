"""Rows of good neighbouring qubits, on which a policy's staircase needs no routing."""

from qrl_qiskit.compiler.placement.graph import Graph
from qrl_qiskit.compiler.placement.route import Layout

KEPT = 400
USES = 10  # about how many gates a round puts on each coupler of the row


def good_lines(graph: Graph, length: int) -> list[Layout]:
    """The cheapest first, and one for each pair of ends. A row that cannot go on jumps to the nearest free qubit."""
    hold, distance = graph.hold.tolist(), graph.distance.tolist()
    nearest = graph.distance.argsort(kind="stable")[:, : len(graph.usable)].tolist()
    around = [graph.around(qubit) for qubit in range(len(hold))]
    lines = sorted((hold[qubit], (qubit,)) for qubit in graph.usable.tolist())
    grown: list[tuple[float, Layout]] = list(lines)
    for _ in range(length - 1):
        best: dict[tuple[int, int], tuple[float, Layout]] = {}
        for cost, line in grown:
            end = line[-1]
            for to in [q for q in around[end] if q not in line] or [next(q for q in nearest[end] if q not in line)]:
                longer = (cost + USES * distance[end][to] + hold[to], (*line, to))
                best[line[0], to] = min(longer, best.get((line[0], to), longer))
        grown = sorted(best.values())[:KEPT]
    return [line for _, line in grown]
