from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, Statevector

from qrl_qiskit.compiler.logic import append_gates, two_qubit_count
from qrl_qiskit.compiler.oracle.lookup import Nest, Walk, cheapest_lookup


def circuit_of(lookup, width, shuffler=None):
    gates = lookup.circuit.gates(lookup.bits, width, shuffler)
    assert two_qubit_count(gates) == lookup.cost
    return append_gates(QuantumCircuit(width + 1), gates)


def written(circuit):
    """For each input, the chance that the target becomes 1."""
    inputs = 2 ** (circuit.num_qubits - 1)
    return Statevector(np.repeat([1, 0], inputs)).evolve(circuit).probabilities()[inputs:]


@given(st.integers(0, 2**32))
def test_a_lookup_writes_its_function_in_any_order_of_its_parts(seed):
    rng = np.random.default_rng(seed)
    width = int(rng.integers(1, 8))
    points = rng.permutation(2**width)[: rng.integers(1, 2**width + 1)]
    values = rng.random(len(points)) < rng.random()
    lookup = cheapest_lookup(points, values, 100)
    for shuffler in (None, Random(seed)):
        assert np.allclose(written(circuit_of(lookup, width, shuffler))[points], values)
    assert cheapest_lookup(points, values, 500).cost <= lookup.cost


def test_a_nest_takes_basis_states_to_basis_states_even_where_it_is_not_specified():
    rng = np.random.default_rng(0)
    lookup = cheapest_lookup(rng.permutation(32)[:24], rng.random(24) < 0.5, 100)
    assert isinstance(lookup.circuit, Nest)
    assert np.allclose(abs(Operator(circuit_of(lookup, 5)).data).max(0), 1)


def test_a_table_too_large_for_the_search_is_a_multiplexed_rotation():
    values = np.random.default_rng(0).random(128) < 0.5
    lookup = cheapest_lookup(np.arange(128), values, 100)
    assert isinstance(lookup.circuit, Walk)
    assert lookup.cost <= 128
    assert np.allclose(written(circuit_of(lookup, 7)), values)


@pytest.mark.parametrize(
    ("function", "cost"),
    [
        (lambda a, b, c: a ^ c, 2),
        (lambda a, b, c: a & ~b, 3),
        (lambda a, b, c: np.where(a, b, c), 4),
        (lambda a, b, c: a & b & c, 6),
    ],
)
def test_the_search_finds_the_known_short_circuits(function, cost):
    points = np.arange(8)
    assert cheapest_lookup(points, function(*(points >> bit & 1 == 1 for bit in range(3))), 500).cost == cost


def test_inputs_that_never_occur_are_free():
    points = np.array([0b00, 0b01, 0b11])
    assert cheapest_lookup(points, points == 0b11, 100).cost == 1


def test_a_large_table_reads_only_the_inputs_that_it_needs():
    points = np.random.default_rng(0).permutation(2**14)
    rare = points & 0b1111111110 == 0b0101100110  # so that a sample of the pairs misses some of these bits
    assert cheapest_lookup(points, rare ^ (points >> 12 & 1 == 1), 100).bits == [*range(1, 10), 12]
