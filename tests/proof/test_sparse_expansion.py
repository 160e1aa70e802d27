from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

from sosproof.kernel.expansion import Budget, expand_together
from sosproof.kernel.sparse import as_term, sparse
from sosproof.kernel.terms import number, power, product, reciprocal, subterms, total, variable

X, Y = variable("x"), variable("y")
LEAVES = [X, Y, X * Y, reciprocal(X), power(reciprocal(Y), 0), *map(number, (0, -1, fmpq(2, 3)))]
TERMS = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: (
        st.builds(power, inner, st.integers(0, 3))
        | st.builds(
            lambda f, args: f(args), st.sampled_from([total, product]), st.lists(inner, max_size=4)
        )
    ),
    max_leaves=8,
)


@given(TERMS, st.data())
def test_it_agrees_with_flint_whatever_is_opaque(term, data):
    opaque = data.draw(st.sets(st.sampled_from(subterms([term])), max_size=2))
    poly = sparse(term, Budget(), opaque)
    (expected,) = expand_together([term], Budget(), opaque)
    assert sorted(poly.values()) == sorted(expected.coeffs())
    found, whole = expand_together([as_term(poly), term], Budget())
    assert found == whole
