"""The OpenQASM files in circuits/ load, and still do what their configs say."""

import numpy as np
import pytest
from measuring import measured_distribution
from qiskit import qasm3
from strategies import ideal_outcomes

from circuits.build import FOLDER, rounds

ROUNDS = rounds()


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.qasm")), ids=lambda path: path.stem)
def test_a_stored_round_gives_the_ideal_outcomes(path):
    circuit, compiled = qasm3.load(path), ROUNDS[path.stem]
    expected = ideal_outcomes(compiled.round, compiled.task.environment.unroll())
    assert [register.name for register in circuit.cregs] == ["actions"]
    np.testing.assert_allclose(measured_distribution(circuit), expected, atol=1e-9)
