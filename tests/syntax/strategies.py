"""Random terms in three variables, and points to evaluate them at."""

from flint import fmpq
from hypothesis import strategies as st

from sosproof.kernel.terms import ZERO, number, product, reciprocal, total, variable

VARIABLES = [variable(name) for name in "xyz"]
rationals = st.builds(fmpq, st.integers(-6, 6), st.integers(1, 4))
points = st.fixed_dictionaries(dict.fromkeys(VARIABLES, rationals))


def _polynomial_operations(terms):
    several = st.lists(terms, min_size=2, max_size=3)
    return several.map(total) | several.map(product) | st.builds(pow, terms, st.integers(0, 3))


def _all_operations(terms):
    return _polynomial_operations(terms) | terms.filter(lambda t: t is not ZERO).map(reciprocal)


_leaves = st.sampled_from(VARIABLES) | rationals.map(number)
polynomials = st.recursive(_leaves, _polynomial_operations, max_leaves=10)
fractions = st.recursive(_leaves, _all_operations, max_leaves=10)
