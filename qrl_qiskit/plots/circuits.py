"""A round as named boxes, with one wire for each register."""

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from qiskit import QuantumCircuit

from qrl_qiskit.plots.figures import INK, axes_or_new

AGENT, ENVIRONMENT, MEASUREMENT = "#cfe3f5", "#fbe8b8", "#e6e8eb"
WIDTH = 0.7  # of a box, where the next one begins at 1


def plot_circuit(diagram: QuantumCircuit, ax: Axes | None = None) -> Axes:
    """Draws what `CompiledRound.diagram()` returns. The agent's boxes are blue, and the environment's are yellow."""
    ax = axes_or_new(ax)
    row_of = {qubit: row for row, register in enumerate(diagram.qregs) for qubit in register}
    boxes = [
        (item.operation.label, max(map(row_of.__getitem__, item.qubits)))
        for item in diagram.data
        if item.name not in ("barrier", "measure")
    ]
    boxes.append(("Measure", 0))
    for row, register in enumerate(diagram.qregs):
        ax.plot([-0.8, len(boxes) - (1 if row == 0 else 0.6)], [row, row], color=INK, linewidth=1.5, zorder=0)
        ax.text(-0.9, row, f"{register.name} ({register.size})  |0⟩", ha="right", va="center", fontsize="small")
    for x, (label, last_row) in enumerate(boxes):
        box = Rectangle((x - WIDTH / 2, -1), WIDTH, max(1.6, last_row + 1.4), fc=_colour(label), ec=INK, lw=0.8)
        ax.add_patch(box)
        ax.text(x, box.get_center()[1], label.replace(" (", "\n("), rotation=90, ha="center", va="center", fontsize=8)
    ax.set(xlim=(-0.9, max(len(boxes), 8)), ylim=(max(len(diagram.qregs) - 0.5, 1), -1.1))
    ax.set_box_aspect(0.16 * max(len(diagram.qregs), 2.8))
    ax.set_axis_off()
    return ax


def _colour(label: str) -> str:
    if label.startswith(("Prepare", "Reflection")):
        return AGENT
    return ENVIRONMENT if label.startswith(("U_Env", "Uncompute", "Oracle")) else MEASUREMENT
