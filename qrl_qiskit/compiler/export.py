"""Writes circuits to files, and draws a round with its blocks named as in the paper."""

import io
import math
from pathlib import Path

from qiskit import ClassicalRegister, QuantumCircuit, qasm3, qpy
from qiskit.circuit import Gate

from qrl_qiskit.compiler.logical import LogicalCompiler
from qrl_qiskit.errors import InputError
from qrl_qiskit.rounds import Round
from qrl_qiskit.storage import whole_file

PICTURES = (".png", ".svg", ".pdf", ".txt")
FORMATS = (".qpy", ".qasm", *PICTURES)
DRAWN_GATES = 2_000  # past this a picture takes minutes and nobody can read it
DRAWN_ITERATIONS = 3


def write_circuit(circuit: QuantumCircuit, path: str | Path) -> None:
    """Writes QPY, OpenQASM 3 or a picture, as the file's suffix says, and makes its folder."""
    path = Path(path)
    content = _serialised(circuit, path.suffix.lower())
    with whole_file(path, binary=True) as file:
        file.write(content)


def _serialised(circuit: QuantumCircuit, suffix: str) -> bytes:
    if suffix not in FORMATS:
        raise InputError(f"cannot write a circuit as {suffix or 'a file with no suffix'}: use {', '.join(FORMATS)}")
    if suffix in PICTURES and len(circuit) > DRAWN_GATES:
        raise InputError(
            f"the circuit has {len(circuit):,} gates and a picture can show {DRAWN_GATES:,}: "
            "write it as .qasm or .qpy, or draw a smaller part"
        )
    if suffix == ".qasm":
        return qasm3.dumps(circuit).encode()
    if suffix == ".txt":
        return "".join(f"{line}\n" for line in circuit.draw("text", fold=120, idle_wires=False).lines()).encode()
    file = io.BytesIO()
    if suffix == ".qpy":
        qpy.dump(circuit, file)
    else:
        _draw(circuit, file, suffix[1:])
    return file.getvalue()


def _draw(circuit: QuantumCircuit, file: io.BytesIO, kind: str) -> None:
    from matplotlib import pyplot, rc_context

    figure = circuit.draw("mpl", fold=40, idle_wires=False)
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with rc_context({"svg.hashsalt": "qrl"}):  # the same circuit then gives the same bytes
        figure.savefig(file, format=kind, bbox_inches="tight", metadata=undated)
    pyplot.close(figure)


def diagram(compiler: LogicalCompiler, round_: Round) -> QuantumCircuit:
    """The round as named boxes, for pictures only. Past three iterations, one box stands for those in the middle."""
    program = compiler.program(round_)
    circuit = program.prepare.copy_empty_like("round")
    action, iterations = circuit.qregs[0], round_.iterations()

    def box(label: str, qubits: list) -> None:
        circuit.append(Gate(label, len(qubits), [], label=label), qubits)

    box("Prepare |ψ⟩", action[:])
    skipped = range(1, round_.k - 1) if round_.k > DRAWN_ITERATIONS else range(0)
    for index, ((length, oracle_phase, reflection_phase), step) in enumerate(
        zip(iterations, program.steps, strict=True)
    ):
        if index in skipped:
            if index == skipped.start:
                box(f"Iterations 2 to {round_.k - 1}", circuit.qubits)
            continue
        busy = {qubit for item in step.oracle.data for qubit in item.qubits}
        seen = action[: length * round_.policy.bits]
        seen += [qubit for qubit in circuit.qubits[action.size :] if qubit in busy]
        detail = f", {length} steps" * (length < round_.policy.length) + _angle(oracle_phase)
        circuit.barrier()
        if compiler.form == "epochs":
            box(f"U_Env, kickback{detail}", seen)
            circuit.barrier()
            box("Uncompute epoch", seen)
        else:
            box(f"Oracle O_E{detail}", seen)
        circuit.barrier()
        box(f"Reflection R{_angle(reflection_phase)}", action[:])
    circuit.add_register(actions := ClassicalRegister(action.size, "actions"))
    circuit.measure(action, actions)
    return circuit


def _angle(phase: float) -> str:
    return "" if phase == math.pi else f" ({phase:.2f})"
