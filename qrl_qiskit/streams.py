"""Random numbers as hashes of their place, so that no result depends on the order in which the work is done.

An agent has a key, each of its rounds a seed, and each random choice in a round a number.
"""

import zlib

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Seeds = NDArray[np.uint64]

LENGTH_DRAW, DOUBLING_DRAW, K_DRAW, OUTCOME_DRAW, ACTION_DRAWS = range(5)  # action t takes ACTION_DRAWS + t


def agent_keys(seed: int, setting: int, arm: str, agents: range) -> Seeds:
    generator = np.random.PCG64([seed, setting, zlib.crc32(arm.encode())])
    return generator.advance(agents.start).random_raw(len(agents))


@register_jitable
def derive(seed: np.uint64, index: int) -> np.uint64:
    """Output `index` of the SplitMix64 generator. Call it from kernels only: Python warns where it wraps around."""
    x = seed + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@register_jitable
def uniform(seed: np.uint64, draw: int) -> float:
    return float(np.int64(derive(seed, draw) >> np.uint64(11))) * 2.0**-53
