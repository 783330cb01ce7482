"""What a researcher would write for the binary tree alone, without qrl-qiskit's driver and backends."""

import math
import random

from qiskit import QuantumCircuit, generate_preset_pass_manager
from qiskit.providers import BackendV2
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.executor_sampler import Sampler

from benchmarks import library
from qrl_qiskit import Config, learned_policy
from qrl_qiskit.compiler.verification.sequences import every_sequence
from qrl_qiskit.compiler.verification.states import policy_state


def plain_python_agent(layers: int, exponent: int, beta: float, epochs: int, rng: random.Random) -> list[int]:
    """A classical agent's reward in each epoch. Action 0 is always correct, and a prefix is a node of a binary heap."""
    bias, chance_of_one, rewards, draw = [0.0] * 2**layers, [0.5] * 2**layers, [], rng.random
    for _ in range(epochs):
        node = 1
        for _ in range(layers):
            node += node + (draw() < chance_of_one[node])
        reward = 2**exponent >> (node - 2**layers).bit_length()
        rewards.append(reward)
        if reward:
            gains = -beta * reward, beta * reward
            while node > 1:
                gain, node = gains[node & 1], node >> 1
                bias[node] += gain
                chance_of_one[node] = 0.5 + 0.5 * math.tanh(bias[node])
    return rewards


def job_per_round_agent(config: Config, rng: random.Random) -> int:
    """A hybrid agent's learning time under the paper's schedule. It lowers its circuit once for each policy."""
    epoch, simulator = config.environment.build().unroll(), AerSimulator(fusion_enable=False, max_parallel_threads=1)
    lowering = generate_preset_pass_manager(0, simulator, qubits_initially_zero=False)
    oracle, wins, sequences = library.cube_oracle(epoch), library.winning(epoch), every_sequence(2, epoch.length)
    history, epochs, policy = [], 0, learned_policy(config).automaton
    while (chances := policy_state(policy) ** 2) @ wins < config.stop.win_probability:
        prepare, m, value = lowering.run(library.corrected_preparation(policy)), 1.0, None
        while value is None or not wins[value]:
            k = rng.randrange(math.ceil(m))
            if k:
                circuit = library.amplified(prepare, oracle, k, spare=0)
                job = simulator.run(circuit, shots=1, memory=True, seed_simulator=rng.getrandbits(62))
                value = int(job.result().get_memory()[0], 2)
            else:
                value = rng.choices(range(len(chances)), chances.tolist())[0]
            epochs, m = epochs + k + 1, min(1.2 * m, math.sqrt(len(chances)))
        history.append(sequences[value].tolist())
        policy = learned_policy(config, history).automaton
    return epochs


def local_mode_job(circuit: QuantumCircuit, fake: BackendV2) -> None:
    """One shot in Runtime's local mode. Nothing leaves the machine."""
    Sampler(mode=fake).run([circuit], shots=1).result()
