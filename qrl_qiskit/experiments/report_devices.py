"""A report's sections on circuits and on the devices that ran them."""

from functools import partial

from qrl_qiskit.experiments.report_parts import Comparison, Parts, Picture, Table
from qrl_qiskit.experiments.text import number
from qrl_qiskit.plots.figures import drawn
from qrl_qiskit.plots.success import plot_success

PICTURES = 8  # of success against k; the table has every arm
COSTS = {"qubits": "qubits", "two_qubit_gates": "two-qubit gates", "two_qubit_depth": "two-qubit depth"}
USAGE = {
    "device": "device",
    "calibration_date": "calibration",
    "jobs": "jobs",
    "duplicates": "duplicate jobs",
    "shots": "shots",
    "qpu_seconds": "QPU seconds charged",
    "reserved_seconds": "QPU seconds still reserved",
    "max_qpu_seconds": "cap, in QPU seconds",
    "job_ids": "job ids",
}


def circuits(comparison: Comparison) -> Parts:
    rows, idle = [], []
    for name, results in comparison.runs.items():
        costs = results.circuit_costs()
        idle += [name] * (not costs)
        for label, blocks in costs.items():
            for block in blocks:
                counts = (f"{block[key]:,}" for key in COSTS)
                rows.append((comparison.label(name, label), block["stage"], block["block"], *counts))
    if rows:
        yield "The first policy's round with k = 1, as the run compiled it. A trained policy usually costs more."
        whole = [index for index, row in enumerate(rows) if row[2] == "full"]
        yield Table(("arm", "connectivity", "block", *COSTS.values()), rows, 3, whole)
    for name in idle:
        yield comparison.about(name, "The run used no circuits. “qrl compile” prints what its config's would cost.")


def success(comparison: Comparison) -> Parts:
    arms = {label: arm["success_by_k"] for label, arm in comparison.arms.items() if arm.get("success_by_k")}
    for index, label in enumerate(list(arms)[:PICTURES], 1):
        figure = drawn(partial(plot_success, arms[label]), (5, 3.4))
        yield Picture(f"success-{index}" if len(arms) > 1 else "success", f"The rounds of {label}.", figure)
    rows = [
        (
            label,
            row["k"],
            f"{row['rounds']:,}",
            *(number(row[key]) for key in ("observed", "low", "high", "ideal", "q")),
        )
        for label, by_k in arms.items()
        for row in by_k
    ]
    if rows:
        yield Table(("arm", "k", "rounds", "observed", "95% from", "to", "ideal", "Q"), rows)
        yield "The ideal success and Q are means over the same rounds. Success is per round, not per epoch."


def usage(comparison: Comparison) -> Parts:
    runs = {name: results.summary["ibm"] for name, results in comparison.runs.items() if "ibm" in results.summary}
    if runs:
        rows = [(title, *(_cell(used[key]) for used in runs.values())) for key, title in USAGE.items()]
        yield Table(("", *runs), rows, 1 + len(runs))
        yield "Over all resumes. Shots include those that were drawn in advance and not needed, which are no epochs."


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return number(value) if isinstance(value, int | float) else str(value or "unknown")
