import pytest
import sympy
from flint import fmpq, fmpq_mat, fmpq_mpoly_ctx
from hypothesis import given, settings
from hypothesis import strategies as st

from sosproof.kernel.witness import eliminate, rules_out

ROWS = st.lists(st.lists(st.integers(-1, 2), min_size=4, max_size=4), min_size=1, max_size=4)


@settings(max_examples=150)
@given(ROWS, st.lists(st.sampled_from([1, 1, 1, fmpq(1, 3), -1]), min_size=4, max_size=4))
def test_elimination_decides_and_factors(rows, weights):
    def gram(pairs):
        return sum(
            (w * fmpq_mat([r]).transpose() * fmpq_mat([r]) for w, r in pairs), fmpq_mat(4, 4)
        )

    matrix = gram(zip(weights, rows))
    squares = eliminate(matrix.tolist())
    # The eigenvalues are real, so none is negative just if the coefficients alternate.
    coefficients = sympy.Matrix((3 * matrix).numer_denom()[0].tolist()).charpoly().all_coeffs()
    assert (squares is not None) == all((-1) ** k * c >= 0 for k, c in enumerate(coefficients))
    if squares is not None:
        assert gram(squares) == matrix and all(w > 0 for w, _ in squares)


def test_a_matrix_that_is_not_symmetric_is_not_psd():
    assert eliminate([[1, 1], [0, 1]]) is None


X, Y = fmpq_mpoly_ctx.get(("x", 2), "degrevlex").gens()
# Two uncorrelated variables of mean 1/2, and the same with a correlation that no x, y ≥ 0 have.
APART = {(0, 0): 1, (1, 0): fmpq(1, 2), (0, 1): fmpq(1, 2), (2, 0): 1, (0, 2): 1, (1, 1): 0}
OPPOSED = {**APART, (1, 1): fmpq(-1, 4)}


@pytest.mark.parametrize(
    ("moments", "claim", "inequalities", "equalities", "expected"),
    [
        (APART, X - 1, [X, Y], [X**2 - 1], True),
        (APART, X - fmpq(1, 2), [], [], False),
        (APART, X - 1, [-X], [], False),
        (APART, X - 1, [], [2 * X - 1], False),
        (OPPOSED, X * Y, [X], [], True),
        (OPPOSED, X * Y, [X, Y], [], False),
        ({**APART, (2, 0): 0}, X - 1, [], [], False),
        ({**APART, (0, 0): 2}, X - 1, [], [], False),
        (APART, X**3 - 1, [], [], False),
    ],
)
def test_each_condition_of_a_witness_counts(moments, claim, inequalities, equalities, expected):
    assert rules_out(moments.__getitem__, 2, claim, inequalities, equalities) == expected
