import sympy
from flint import fmpq_poly
from hypothesis import given
from hypothesis import strategies as st

from sosproof.exact.real_roots import between, isolate
from sosproof.syntax.symbolic import rational


@given(st.lists(st.lists(st.integers(-20, 20), max_size=6).filter(any), min_size=1, max_size=3))
def test_roots_agree_with_sympy(lists):
    product = sympy.prod(sympy.Poly(each[::-1], sympy.Symbol("x")) for each in lists)
    roots = isolate(map(fmpq_poly, lists))
    assert len(roots) == product.count_roots() == len(samples := between(roots)) - 1
    for root, before, after in zip(roots, samples, samples[1:]):
        assert before < root.low <= root.high < after
        assert product.count_roots(rational(root.low), rational(root.high)) == 1
