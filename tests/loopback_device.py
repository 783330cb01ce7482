"""What the loopback server does with a job: decodes it with IBM's own schemas and runs its gates on Aer."""

import numpy as np
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor import version_2_0 as schema
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.quantum_program.converters.converters_2_0 import quantum_program_from_2_0


class Device:
    """Each two-qubit gate scrambles a shot with probability `error`. `shots` holds every shot that it has taken."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.aer = AerSimulator(fusion_enable=False, max_parallel_threads=1)
        self.error = 0.0
        self.shots = []

    def run(self, params):
        """A job's decoded program, its executions, and the service's reply with its results."""
        model = schema.ParamsModel.model_validate(params)
        program, _ = quantum_program_from_2_0(model)
        results = [self._results(item, program.shots) for item in program.items]
        reply = schema.QuantumProgramResultModel(
            data=[
                {"results": {name: CompressedTensorModel.from_numpy(a) for name, a in result.items()}, "metadata": {}}
                for result in results
            ],
            metadata={"chunk_timing": []},
            passthrough_data=model.quantum_program.passthrough_data,
            semantic_role=model.quantum_program.semantic_role,
        )
        return program, sum(result["actions"][..., 0].size for result in results), reply.model_dump_json()

    def _results(self, item, shots):
        results = {}
        if hasattr(item, "samplex"):
            item.samplex.finalize()
            rows = item.samplex_arguments["parameter_values"]
            drawn = [item.samplex.sample({"parameter_values": row}, 1, rng=self.rng, max_workers=1) for row in rows]
            angles = np.array([sample["parameter_values"][0] for sample in drawn], float)
            flips = np.array([sample["measurement_flips.actions"][0] for sample in drawn])
            results["measurement_flips.actions"] = flips.reshape(*item.shape, 1, -1)
        else:
            angles = item.circuit_arguments.reshape(item.size(), -1)
        circuit = item.circuit  # Aer leaves out the qubits that it does not use
        distinct, which = np.unique(angles, axis=0, return_inverse=True)
        bits = np.zeros((len(angles), shots, circuit.num_clbits), bool)
        for index, row in enumerate(distinct):
            rows = np.flatnonzero(which == index)
            bits[rows] = self._sample(circuit.assign_parameters(row), len(rows) * shots).reshape(len(rows), shots, -1)
        self.shots += ["".join(map(str, shot)) for shot in bits.reshape(-1, circuit.num_clbits).astype(int)]
        return results | {"actions": bits.reshape(*item.shape, shots, -1)}

    def _sample(self, circuit, shots):
        job = self.aer.run(circuit, shots=shots, memory=True, seed_simulator=int(self.rng.integers(2**62)))
        bits = np.array([[bit == "1" for bit in shot[::-1]] for shot in job.result().get_memory()])
        scrambled = self.rng.random(shots) > (1 - self.error) ** circuit.num_nonlocal_gates()
        return np.where(scrambled[:, None], self.rng.random(bits.shape) < 0.5, bits)
