import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from sosproof.exact.rings import exactly
from sosproof.kernel.expansion import context
from sosproof.numeric.polynomials import Polynomials

TERMS = st.dictionaries(st.tuples(*[st.integers(0, 3)] * 3), st.integers(-9, 9), max_size=6)
POINTS = st.tuples(*[st.sampled_from([0.0, 1.0, -0.5, 3.0])] * 3).map(np.array)


@given(TERMS, TERMS, POINTS)
def test_derivatives_match_exact_ones(first, second, x):
    p, q = map(context(3).from_dict, (first, second))
    polys = Polynomials.from_exact([p]).joined(Polynomials.from_exact([q]))

    def at(poly):
        return float(poly(*map(exactly, x)))

    jacobian = np.array([[at(poly.derivative(i)) for i in range(3)] for poly in (p, q)])
    hessian = [[at((2 * p - q).derivative(i).derivative(j)) for i in range(3)] for j in range(3)]
    values, gradients = polys.values_and_gradients(x)
    weights = np.array([2.0, -1.0])
    assert np.allclose([polys(x), values], [at(p), at(q)])
    assert np.allclose([gradients, polys.jacobian(x).toarray()], jacobian)
    assert np.allclose(polys.gradient(x, weights), weights @ jacobian)
    assert np.allclose(polys.hessian(x, weights).toarray(), hessian)


@given(TERMS, POINTS)
def test_the_fast_reading_of_a_poly(terms, x):
    poly = sympy.Poly.from_dict(terms or {(0, 0, 0): 0}, *sympy.symbols("a b c"))
    read = Polynomials.from_sympy(poly, [2, 0, 1], 3)
    assert read(x)[0] == pytest.approx(float(poly(*x[[2, 0, 1]])))
    assert read.degree == poly.total_degree()


def test_high_indices_powers_and_fractions_are_read():
    x = context(12).gens()
    polys = Polynomials.from_exact(
        [-(x[1] ** 11) * x[11] / 4 - x[10] ** 10 + 3, 0 * x[0], x[0] ** 0]
    )
    assert polys(np.arange(1.0, 13)).tolist() == [-(2**11) * 3 - 11**10 + 3, 0, 1]


def test_a_million_variables_cost_no_more_than_their_terms():
    n = 10**6
    factors = np.array([[0, 5, 2], [0, n - 1, 1], [1, 7, 1]])
    polys = Polynomials.from_factors(n, [1, 1], np.array([3.0, 1.0]), factors)
    x = np.full(n, 2.0)
    assert polys.jacobian(x).data.tolist() == [24, 12, 1]
    assert polys.hessian(x, np.ones(2))[5, n - 1] == 12
