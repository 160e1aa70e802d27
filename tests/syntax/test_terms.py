from concurrent.futures import ThreadPoolExecutor

import pytest
from flint import fmpq
from hypothesis import given, settings

from sosproof import InputError
from sosproof.exact.rings import Ring, content
from sosproof.kernel.evaluation import evaluate
from sosproof.kernel.expansion import Budget, as_fraction, expand_together
from sosproof.kernel.terms import ONE, Variable, number, replace, total, variable
from sosproof.syntax.printing import display_names, show
from sosproof.syntax.reading import read_terms
from tests.syntax.strategies import VARIABLES, fractions, points, polynomials

x, y, z = VARIABLES


def parse_expression(text):
    return read_terms([text])[0]


def value(term, point):
    return evaluate([term], point)[0]


def test_only_constants_are_folded():
    assert 1 + x + 2 is not x + 3
    assert total([ONE, x, number(2)]) is x + 3
    assert (1 * x + 0) ** 1 is x
    assert x**0 is ONE
    assert x + y is not y + x
    assert all(term.fractional for term in (x / x, 0 * (ONE / x), (ONE / x) ** 0))


def test_equal_terms_are_one_object_across_threads():
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda _: total(x**k for k in range(500)), range(8)))
    assert len(set(map(id, sums))) == 1


def test_deep_and_shared_terms_need_no_recursion():
    term = x
    for _ in range(5000):
        term = term + term
    assert evaluate(replace([term], {x: y}), {y: fmpq(1)}) == [2**5000]
    assert ", where @1 := " in show(term) and len(show(term)) < 200_000


@given(polynomials, points)
def test_expanding_keeps_the_value(term, point):
    ring = Ring(VARIABLES)
    poly = ring.poly(term)
    assert poly(*(point[v] for v in VARIABLES)) == value(term, point)
    assert value(ring.term(poly), point) == value(term, point)
    assert poly.total_degree() <= term.degree
    assert all(c.q == 1 for c in (poly / content(poly)).coeffs())


@settings(max_examples=150)
@given(fractions, points)
def test_one_fraction_keeps_the_value_wherever_there_is_one(term, point):
    top, bottom = as_fraction(term, Budget())
    assert not (top.fractional or bottom.fractional)
    if (expected := value(term, point)) is not None:
        assert value(top, point) / value(bottom, point) == expected


@settings(max_examples=200)
@given(fractions, points)
def test_printing_keeps_the_value_and_the_domain(term, point):
    assert value(parse_expression(show(term)), point) == value(term, point)


def test_names_cannot_pass_for_formulas_or_each_other():
    terms = [x, variable(Variable("x", dummy=3)), variable("x + 1"), variable("\x1b[2J")]
    assert list(display_names(terms).values()) == ["x", "x'", '"x + 1"', '"\\u001b[2J"']


def test_variables_are_in_natural_order():
    ring = Ring.of([parse_expression("x10 + y + x2")])
    assert [term.value.name for term in ring.variables] == ["x2", "x10", "y"]


def test_opaque_terms_stay_whole():
    (poly,) = expand_together([((x + y) ** 9000 + 1) * 2], Budget(), [(x + y) ** 9000])
    assert len(poly) == 2


@pytest.mark.parametrize(
    "text",
    [
        "(x + y + z)^10000",
        "(a + b + c + d + e + f)^200",
        "(x + y + z)^150*(u + v + w)^150",
        "(1e99999*x)^10000",
        "(x/1e99999)^10000",
        "(x + 1e-99999)^1000",
    ],
)
def test_expansions_past_the_limit_are_refused(text):
    term = parse_expression(text)
    with pytest.raises(InputError, match="past the limit of expanded size"):
        Ring.of([term]).poly(term)


@pytest.mark.parametrize(
    ("text", "length"), [("(x + y + z)^100", 5151), ("(x + 1)^2000", 2001), ("x^10000 - 1", 2)]
)
def test_large_expansions_that_users_bring_are_allowed(text, length):
    term = parse_expression(text)
    assert len(Ring.of([term]).poly(term)) == length
