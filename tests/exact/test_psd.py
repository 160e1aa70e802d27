from collections import defaultdict

import numpy as np
import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

from sosproof.deadline import Deadline, OutOfTime
from sosproof.exact import psd


def form_of(squares, start=()):
    form = defaultdict(fmpq, start)
    for weight, vector in squares:
        for i, a in vector.items():
            for j, b in vector.items():
                form[min(i, j), max(i, j)] += weight * a * b
    return {pair: c for pair, c in form.items() if c}


def assert_squares_of(form, squares):
    assert form_of(squares) == form and all(weight > 0 for weight, _ in squares)


@pytest.mark.parametrize("size", [4, 80])
@given(data=st.data())
def test_elimination_is_exact_on_singular_forms(size, data):
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    # Each row sums to zero, so the form vanishes at (1, …, 1).
    picks = (rng.choice(size, 3, replace=False).tolist() for _ in range(size // 2))
    form = form_of((fmpq(int(rng.integers(1, 9)), 3), dict(zip(i, (1, 2, -3)))) for i in picks)
    assert_squares_of(form, psd.ldl(form, Deadline(600)))
    form[data.draw(st.sampled_from(sorted(form)))] -= fmpq(1, 10**30)
    assert psd.ldl(form, Deadline(600)) is None


def test_a_long_chain_keeps_its_sparsity():
    form = form_of((fmpq(1), {i: 1, i + 1: -1}) for i in range(5000))
    squares = psd.ldl(form, Deadline(600))
    assert_squares_of(form, squares)
    assert max(len(vector) for _, vector in squares) == 2
    with pytest.raises(OutOfTime):
        psd.ldl(form, Deadline(0))


def test_a_product_without_squares_is_indefinite():
    assert psd.ldl({(i, i + 1): fmpq(1) for i in range(100)}, Deadline(600)) is None


@pytest.mark.parametrize(("least", "bits"), [(fmpq(1), 15), (fmpq(1, 10**8), 42)])
def test_rounding_is_exact_and_as_short_as_the_margin_allows(least, bits):
    rows = np.random.default_rng(0).integers(-3, 4, (11, 12))
    identity = {(i, i): least for i in range(12)}
    form = form_of(((fmpq(1, 7), psd.sparse(row)) for row in rows.tolist()), identity)

    def remainder(weight, factor):
        return form_of(((-weight, psd.sparse(row)) for row in factor), form)

    gram = rows.T @ rows / 7 + float(least) * np.eye(12)
    squares = psd.round_gram(gram, float(least) / 2, remainder)
    assert_squares_of(form, squares)
    assert max(abs(c) for _, vector in squares for c in vector.values()) < 2**bits
    form[0, 0] -= 100
    assert psd.round_gram(gram, float(least) / 2, remainder) is None
