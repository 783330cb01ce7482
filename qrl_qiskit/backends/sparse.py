"""The compiled circuits on the sparse simulator. With noise, each shot is a trajectory with its own Pauli errors."""

import numpy as np
from qiskit import QuantumCircuit

from qrl_qiskit.automaton import Ints
from qrl_qiskit.backends.stepping import ByIdentity, Chain, Outcomes, SteppingBackend, misread
from qrl_qiskit.compiler.program import Compiler
from qrl_qiskit.devices.noise import DeviceNoise, Noise
from qrl_qiskit.memory import TooLarge, require
from qrl_qiskit.rounds import Round, RoundForm
from qrl_qiskit.simulation.gates import read_gates
from qrl_qiskit.simulation.state import SparseState, working_bytes
from qrl_qiskit.simulation.trajectory import FusedBlock
from qrl_qiskit.streams import Seeds

USE_EXACT = 'Use [backend] kind = "exact", which needs no circuits and runs any length, without noise'


def sparse_bytes(round_: Round) -> int:
    """The least that a round needs: an amplitude for each action sequence, and twice that in the middle of an AND."""
    return working_bytes(2 * round_.policy.actions**round_.policy.length, 1)


class SparseBackend(SteppingBackend[SparseState]):
    name = "sparse"

    def __init__(self, compiler: Compiler, form: RoundForm, noise: Noise | None = None) -> None:
        super().__init__(compiler, form, noise)
        self._fused = ByIdentity()

    def check_fits(self, round_: Round) -> None:
        sequences = f"{round_.policy.actions}^{round_.policy.length} action sequences"
        require(sparse_bytes(round_), f"simulating {sequences} gate by gate", USE_EXACT)

    def _advance(self, state: SparseState | None, chain: Chain, start: int, stop: int) -> SparseState:
        state = SparseState.zero() if state is None else state
        try:
            for index in range(start, stop):
                state = self._block(chain, index).apply(state)
        except TooLarge as error:
            raise TooLarge(f"{error}. {USE_EXACT}") from None
        return state

    def _measured(self, state: SparseState, qubits: Ints) -> Outcomes:
        return Outcomes.of(state.values(qubits), state.probabilities())

    def _values(self, round_: Round, seeds: Seeds) -> Ints:
        if not self.noise:
            return super()._values(round_, seeds)
        chain = self._chain(round_)
        blocks = [self._block(chain, index) for index in range(len(chain.blocks))]
        measured, values = np.array(chain.program.measured), np.empty(len(seeds), np.int64)
        for shot, seed in enumerate(seeds.tolist()):
            rng = np.random.default_rng(seed)
            state = self._trajectory(chain, blocks, rng)
            outcomes = self.ideal_outcomes(round_) if state is None else self._measured(state, measured)
            values[shot] = outcomes.draw(rng.random())
        return values ^ misread(self.noise.readout(chain.program.measured), seeds)

    def _trajectory(self, chain: Chain, blocks: list[FusedBlock], rng: np.random.Generator) -> SparseState | None:
        """One shot's state, which is the ideal one up to its first error. None if it has no error."""
        state = None
        for index, block in enumerate(blocks):
            faults = block.draw_faults(rng)
            if faults and state is None:
                state = self._state_before(chain, index)
            if state is not None:
                try:
                    state = block.apply(state, faults)
                except TooLarge as error:
                    raise TooLarge(
                        f"errors spread one shot over too many basis states: {error}. Use a smaller k_max, less "
                        'noise or, where the oracle has percept registers, [compiler] oracle = "compact"'
                    ) from None
        return state

    def _state_before(self, chain: Chain, index: int) -> SparseState:
        return self._state_after(chain, index) if index else SparseState.zero()

    def _block(self, chain: Chain, index: int) -> FusedBlock:
        def make(block: QuantumCircuit) -> FusedBlock:
            if not self.noise:
                return FusedBlock(read_gates(block))
            noisy = self.noise.gates(block, chain.held(index))
            routed = isinstance(self.noise, DeviceNoise)
            return FusedBlock(noisy.gates, noisy.twirled(), self._state_before(chain, index) if routed else None)

        return self._fused.get(chain.blocks[index], make)
