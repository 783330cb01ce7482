"""A device as a weighted graph. Costs are in units of its median two-qubit gate."""

from typing import NamedTuple

import numpy as np
from qiskit.transpiler import Target
from scipy.sparse.csgraph import connected_components, shortest_path

from qrl_qiskit.automaton import Floats, Ints
from qrl_qiskit.devices.fidelity import coherence_times, readout_errors

DEAD = 0.25  # a gate with this error or more is never used
ERROR_SHARE = 0.25  # of a median gate's cost; the rest stands for the time that the other qubits wait
RENT = 0.4  # for touching one more qubit of median coherence
HOLD = 1.0  # for keeping an action on such a qubit


class Graph(NamedTuple):
    """Only the largest connected set of working qubits has couplers."""

    usable: Ints
    neighbours: Ints  # a row a qubit, the best coupler first, filled up with −1
    cost: Floats  # of a gate between two qubits; infinite without a coupler
    distance: Floats  # the cheapest path
    rent: Floats  # of using a qubit at all
    hold: Floats  # of keeping an action on a qubit and measuring it
    unit: float  # the median gate's error

    def around(self, qubit: int) -> list[int]:
        return [other for other in self.neighbours[qubit].tolist() if other >= 0]


def device_graph(target: Target) -> Graph:
    size = target.num_qubits
    errors = _coupler_errors(target)
    labels = connected_components(np.isfinite(errors), directed=False)[1]
    inside = labels == np.bincount(labels).argmax()
    errors[~inside] = np.inf
    coupled = np.isfinite(errors)
    median = _median(errors[coupled])
    cost = 1 - ERROR_SHARE + ERROR_SHARE * errors / median
    neighbours = np.full((size, max(1, coupled.sum(1).max())), -1)
    for qubit, row in enumerate(coupled):
        neighbours[qubit, : row.sum()] = np.lexsort((abs(np.arange(size) - qubit), cost[qubit]))[: row.sum()]
    decay = np.array([0.25 / t1 + 0.5 / t2 for t1, t2 in coherence_times(target)])
    decay = np.maximum(decay / _median(decay), 0.5)
    hold = HOLD * decay + ERROR_SHARE * np.array(readout_errors(target, range(size))) / median
    distance = np.ascontiguousarray(shortest_path(np.where(coupled, cost, 0)))
    return Graph(np.flatnonzero(inside), neighbours, cost, distance, RENT * decay, hold, median)


def _coupler_errors(target: Target) -> Floats:
    """The error of each pair's best gate, with the one-qubit gates that come with it."""
    size = target.num_qubits
    single, double = np.zeros(size), np.full((size, size), np.inf)
    for name in {"sx", "u", "u3", "rx", "r"} & set(target.operation_names):
        for qubits, properties in target[name].items():
            if qubits and properties and properties.error:
                single[qubits] = max(single[qubits], properties.error)
    for name in target.operation_names:
        if target.operation_from_name(name).num_qubits == 2:
            for qubits, properties in target[name].items():
                pair = qubits or np.where(~np.eye(size, dtype=bool))  # no qubits stand for every pair
                double[pair] = np.minimum(double[pair], (properties and properties.error) or 0.0)
    errors = np.minimum(double, double.T) + single + single[:, None]
    return np.where(errors < DEAD, errors, np.inf)


def _median(values: Floats) -> float:
    """Of the values that the device reports; 1 if it reports none."""
    return float(np.median(values[values > 0])) if values.any() else 1.0
