"""Strategies for the lemmas' parameters, and one judge of a certificate that works in sympy."""

import pickle
import random
from itertools import islice

import pytest
import sympy
from hypothesis import strategies as st
from sympy import Rational

from sosproof import CertificateError, am_gm, holder_lift, verify
from sosproof.lemmas import decomposition, learning, overview, refined, sampling
from sosproof.lemmas.examples import A, X
from sosproof.lemmas.models import Distribution, stereographic
from sosproof.syntax.symbolic import rational

# The second and third have the names of variables inside the lemmas.
SYMBOLS = sympy.symbols("x w1 a")
INSTANCES = {
    "amgm": lambda: am_gm(["w1", "w2", "w3", "w4"]),
    "averaging": lambda: refined.averaging(A, 2, "1/2", [1]),
    "binomial": lambda: refined.binomial(3, "1/8"),
    "boost": lambda: sampling.sharp_boost(8, 10, "4/5"),
    "column": lambda: decomposition.column(A, 4, 3, 1),
    "cubic-example": overview.cubic_example,
    "gaussian-round": lambda: sampling.gaussian_round(2),
    "holder-lift": lambda: holder_lift(["v1", "v2", "v3"], 4, 3),
    "moment-sandwich": lambda: learning.moment_sandwich(A, X, 4),
    "monomial": lambda: overview.monomial(["w1", "w2", "w3"], [2, 1, 1]),
    "ratio": lambda: sampling.ratio("1/10", 2, 3),
    "sample-boost": lambda: refined.sample_boost(A, X, 1, "1/2", 2),
    "second-moment": lambda: sampling.second_moment(A.atoms[2], 2, 14),
    "triangle": lambda: decomposition.triangle(2),
}


def fractions(low=-3, high=3):
    return st.fractions(low, high, max_denominator=4).map(Rational)


@st.composite
def polynomials(draw):
    factors = st.lists(st.sampled_from(SYMBOLS), max_size=2).map(sympy.prod)
    return sum(
        (c * m for c, m in draw(st.lists(st.tuples(fractions(), factors), max_size=2))), sympy.S(0)
    )


def vectors(low=1, high=4):
    return st.lists(polynomials(), min_size=low, max_size=high)


def unit_vectors(n):
    if n == 1:
        return st.sampled_from([[sympy.S(1)], [sympy.S(-1)]])
    points = st.lists(fractions(), min_size=n - 1, max_size=n - 1)
    return points.map(lambda point: [rational(x) for x in stereographic(point)])


def dictionaries():
    return st.integers(1, 3).flatmap(lambda n: st.lists(unit_vectors(n), min_size=1, max_size=3))


@st.composite
def nice(draw, m):
    """Cyclic shifts with random signs have equal pure moments and no non-square ones."""
    rows = st.lists(st.integers(0, 2), min_size=m, max_size=m).filter(any)
    points = draw(st.lists(rows, min_size=1, max_size=2))
    return Distribution.signed([point[i:] + point[:i] for point in points for i in range(m)])


@st.composite
def models(draw):
    atoms = draw(dictionaries())
    return atoms, draw(nice(len(atoms)))


def mean(x, function):
    pairs = zip(x.probabilities, x.points)
    return sum(rational(p) * function([rational(e) for e in point]) for p, point in pairs)


def symbols(prefix, n):
    return sympy.symbols(f"{prefix}1:{n + 1}")


def inner(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def norm(v, k=2):
    return sum(entry**k for entry in v)


def le(small, large):
    return sympy.Le(small, large, evaluate=False)


def on_sphere(u):
    return sympy.Eq(norm(u), 1, evaluate=False)


def sample(names, spheres, rng):
    point = {x: Rational(rng.randint(-6, 12), 6) for x in names}
    for u in spheres:
        chart = [Rational(rng.randint(-9, 9), 4) for _ in u[1:]]
        point.update(zip(u, map(rational, stereographic(chart)) if chart else [sympy.S(1)]))
    return point


def holds(relation, point):
    values = (sympy.S(side.xreplace(point)) for side in relation.args)
    return bool(relation.func(*values))


def judge(certificate, small, large, given=(), spheres=()):
    """The certificate proves small ≤ large, which sympy finds true, and nothing stronger."""
    claim, given = le(small, large), [*given, *map(on_sphere, spheres)]
    verify(pickle.loads(pickle.dumps(certificate)), claim, given)
    assert certificate.degree is not None
    names = sorted(set().union(*(each.free_symbols for each in (claim, *given))), key=str)
    rng = random.Random(0)
    points = (sample(names, spheres, rng) for _ in range(40))
    feasible = (point for point in points if all(holds(each, point) for each in given))
    tried = list(islice(feasible, 3))
    assert all(holds(claim, point) for point in tried)
    for point in tried[:1]:
        # Stronger by just enough to be false at this point.
        gap = sympy.S((claim.rhs - claim.lhs).xreplace(point)) + Rational(1, 10**30)
        with pytest.raises(CertificateError):
            verify(certificate, le(small + gap, large), given)
