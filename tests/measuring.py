"""The outcome probabilities of a circuit that ends in measurements."""

import numpy as np

from qrl_qiskit.simulation import simulate


def measured_distribution(circuit):
    reads = sorted(circuit.get_instructions("measure"), key=lambda item: circuit.find_bit(item.clbits[0]).index)
    gates = circuit.copy_empty_like()
    gates.data = [item for item in circuit.data if item.name != "measure"]
    bits, amplitudes = simulate(gates)
    values = bits[:, [circuit.find_bit(item.qubits[0]).index for item in reads]] @ (1 << np.arange(len(reads)))
    return np.bincount(values, abs(amplitudes) ** 2, 2 ** len(reads))
