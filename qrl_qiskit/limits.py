"""Limits on input, well above real use. Anything past them is refused before work starts."""

from qrl_qiskit.errors import InputError

LAYERS = 200
LENGTH = 1_000
STATES = 250_000
ACTIONS = 4_096
TRANSITIONS = 4_000_000  # states × actions
STATE_STEPS = 25_000_000  # states × length
REWARD = 1e100  # its square must be finite
AGENTS = 10_000_000
EPOCHS = 10**12
K = 10**9
COMPILED_K = 10_000  # iterations in one circuit
FOUND_BRANCHES = 8_192  # in an agent's tree of rewarded prefixes
SETTINGS = 1_000  # in a sweep
WALK = 10_000_000  # steps of the `unrestricted` arm without a reset
CLOSED_WORLD = 20_000  # states up to which a step function is explored past the length
FILE_BYTES = 50_000_000  # a config or a map


def check(name: str, value: int, limit: int) -> None:
    if value > limit:
        raise InputError(f"{name} is {value:,}, past the limit of {limit:,}")


def check_size(states: int, actions: int, length: int) -> None:
    check("the length", length, LENGTH)
    check("the number of states", states, STATES)
    check("the number of actions", actions, ACTIONS)
    check("states × actions", states * actions, TRANSITIONS)
    check("states × length", states * length, STATE_STEPS)
