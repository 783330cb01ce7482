"""A policy's success under a device's noise, by simulation, where that takes a second or a few.

A trajectory gives its whole chance of a win and not one shot, and does so after every iteration, so a few hundred of
them serve all k.
"""

from collections.abc import Sequence

import numpy as np

from qrl_qiskit.automaton import Automaton, Floats, decode_actions
from qrl_qiskit.backends.sparse import SparseBackend
from qrl_qiskit.rounds import Round

TRAJECTORIES = 600
MOST_WORK = 2.5e6  # basis states times two-qubit gates: about 3 s
PRECISION = 0.08  # with a larger relative standard error, the fidelity model is the better guess
LEAST_FIDELITY = 0.1  # below this, that precision is out of reach


def is_quick(round_: Round, two_qubit_gates: int, fidelity: float) -> bool:
    return (
        fidelity >= LEAST_FIDELITY and 2 ** (round_.policy.length * round_.policy.bits) * two_qubit_gates <= MOST_WORK
    )


class NoisySuccess(SparseBackend):
    def successes(self, rounds: Sequence[Round], environment: Automaton) -> dict[int, float]:
        """By k, for those of one policy's rounds that begin the longest one and are estimated precisely enough."""
        if not rounds:
            return {}
        longest = max(rounds, key=lambda round_: round_.k)
        chances = self._chances(longest, environment)
        mean, error = chances.mean(0), chances.std(0) / TRAJECTORIES**0.5
        ks = [round_.k for round_ in rounds if round_.iterations() == longest.iterations()[: round_.k]]
        return {k: float(mean[k]) for k in ks if error[k] < PRECISION * mean[k]}

    def _chances(self, round_: Round, environment: Automaton) -> Floats:
        """Each trajectory's chance of a win, if it were measured after 0, 1, … k iterations."""
        assert self.noise
        chain, rng = self._chain(round_), np.random.default_rng(0)
        blocks = [self._block(chain, index) for index in range(len(chain.blocks))]
        measured, readout = np.array(chain.program.measured), self.noise.readout(chain.program.measured)
        places = 1 << np.arange(len(measured))
        codes = decode_actions(np.arange(2 ** len(measured))[:, None] & places > 0, environment.bits)
        wins = (environment.weights_along(codes).max(1) > 0) & (codes.max(1) < environment.actions)
        chances = np.empty((TRAJECTORIES, round_.k + 1))
        for row in chances:
            misread, harmed = (rng.random(len(measured)) < readout) @ places, None
            for index, block in enumerate(blocks):
                faults = block.draw_faults(rng)
                if faults or harmed is not None:
                    harmed = block.apply(self._state_before(chain, index) if harmed is None else harmed, faults)
                if index % 2 == 0:
                    state = self._state_after(chain, index + 1) if harmed is None else harmed
                    row[index // 2] = state.probabilities() @ wins[state.values(measured) ^ misread]
        return chances
