"""Small random polynomials in x and y, and a check of relations that does not use sosproof."""

import sympy
from hypothesis import strategies as st

x, y = sympy.symbols("x y")
COMPARISONS = st.sampled_from([sympy.Ge, sympy.Ge, sympy.Gt, sympy.Eq, sympy.Ne])
HALVES = [sympy.Rational(i, 2) for i in range(-4, 5)]
GRID = [{x: a, y: b} for a in HALVES for b in HALVES]


def polynomials(degree):
    monomials = sorted(sympy.itermonomials([x, y], degree), key=sympy.default_sort_key)
    terms = st.tuples(st.integers(-3, 3).filter(bool), st.sampled_from(monomials))
    return st.lists(terms, min_size=1, max_size=3).map(lambda ts: sum(c * m for c, m in ts))


def holds_at(relations, point):
    return all(r.func(r.lhs.xreplace(point), r.rhs.xreplace(point)) for r in relations)
