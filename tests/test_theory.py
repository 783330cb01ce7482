import numpy as np
import pytest
from scipy.optimize import brentq

from qrl_qiskit import theory


def grover(q, k):
    """The success of k iterations, from the two reflections as matrices."""
    psi = np.sqrt([q, 1 - q])
    iteration = (np.eye(2) - 2 * np.outer(psi, psi)) @ np.diag([-1, 1])
    return (np.linalg.matrix_power(iteration, k) @ psi)[0] ** 2


def bbht_wait(q, alpha_o):
    """The expected epochs of steps 2(a) to 2(e), with Q_min = Q."""
    epochs, searching, m = 0.0, 1.0, 1.0
    while searching > 1e-9:
        k = np.arange(np.ceil(m))
        epochs += searching * (alpha_o * k + 1).mean()
        searching *= 1 - theory.amplified(q, k).mean()
        m = min(1.2 * m, q**-0.5)
    return epochs


@pytest.mark.parametrize("q", [0, 1e-6, 0.01, 0.25, 0.7, 1])
def test_equation_11_is_what_the_reflections_do(q):
    assert theory.amplified(q, np.arange(40)) == pytest.approx([grover(q, k) for k in range(40)], abs=1e-12)


@pytest.mark.parametrize(("alpha_o", "printed"), [(1, 0.3964), (2, 0.3170)])
def test_q_max_is_where_no_round_beats_classical_play(alpha_o, printed):
    def gain(q):
        return max(grover(q, k) / (alpha_o * k + 1) for k in range(1, 12)) - q

    assert theory.q_max(alpha_o) == pytest.approx(brentq(gain, 0.05, 0.9))
    assert theory.q_max(alpha_o) == pytest.approx(printed, abs=5e-5)


@pytest.mark.parametrize("k_max", [1, 2, 7, 30])
def test_q_k_max_is_the_least_q_with_certain_success(k_max):
    success = [grover(q, k_max) for q in np.linspace(0, theory.q_k_max(k_max), 30)]
    assert success[-1] == pytest.approx(1)
    assert (np.diff(success) > 0).all()


@pytest.mark.parametrize("alpha_o", [1, 2])
def test_theorem_2_bounds_the_exact_waits_and_is_within_a_factor_of_three(alpha_o):
    qs = np.geomspace(1e-6, 0.3, 25)
    for q in qs:
        assert 1 / 3 < 3 * bbht_wait(q, alpha_o) / theory.theorem_2_bound(3 / q, 3, alpha_o) < 1
    total = sum(bbht_wait(q, alpha_o) for q in qs)
    assert total < theory.theorem_2_bound((1 / qs).sum(), len(qs), alpha_o)


@pytest.mark.parametrize("alpha_o", [1, 2])
def test_theorem_3_is_tight_at_q_k_max_and_equation_27_far_below(alpha_o):
    def wait(q, k):
        return (alpha_o * k + 1) / grover(q, k)

    for k in (1, 3, 100):
        for q in theory.q_k_max(k) * np.geomspace(1e-4, 1, 20):
            assert wait(q, k) <= theory.theorem_3_bound(1 / q, k, alpha_o)
    q = theory.q_k_max(100)
    assert wait(q, 100) == pytest.approx(theory.theorem_3_bound(1 / q, 100, alpha_o), rel=0.01)
    assert wait(1e-8, 100) == pytest.approx(theory.limited_time(1e8, 100, alpha_o), rel=0.01)
    # k_max ≪ 1/Q, as the paper has it, is not enough.
    assert wait(q, 100) > 2 * theory.limited_time(1 / q, 100, alpha_o)
