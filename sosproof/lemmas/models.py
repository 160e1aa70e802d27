"""The paper's objects, in rationals or as symbols: unit vectors, dictionaries and distributions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product as cartesian
from math import factorial, prod
from typing import Any

from flint import fmpq, fmpq_mat

from sosproof.errors import InputError
from sosproof.exact.rings import Ring, coefficients
from sosproof.kernel.terms import Term, entry, number, total, variable
from sosproof.lemmas import inputs
from sosproof.lemmas.outcomes import COLUMNS, SymbolicDistribution
from sosproof.lemmas.quadratic import MAX_ROWS, top_eigenvalue
from sosproof.lemmas.ranges import ListedRange, SymbolicRange
from sosproof.lemmas.steps import dot, variables

MAX_POINTS = inputs.MAX_LENGTH
_TAKEN = "B N m n p u v w rho sigma t tau"  # names in the statements about a dictionary


def stereographic(point: Any) -> list[fmpq]:
    """The rational unit vector in n + 1 dimensions that a rational point in n projects to.

    >>> stereographic([2])
    [4/5, 3/5]
    """
    t = inputs.rationals("point", point)
    size = sum(x**2 for x in t)
    return [y / (size + 1) for y in (*(2 * x for x in t), size - 1)]


def unit_vector(name: str, values: Any) -> list[fmpq]:
    vector = inputs.rationals(name, values)
    if (size := sum(x**2 for x in vector)) != 1:
        raise InputError(
            f"{name} has squared norm {size}, not exactly 1. Use `stereographic` to make one."
        )
    return vector


class Dictionary:
    """A σ-dictionary. `atoms` has a rational unit row for each column of the paper's A.

    σ defaults to the largest eigenvalue of AAᵀ, rounded up. `v` is Aᵀu, in the variables `u`.

    >>> Dictionary([[1, 0], [0, 1], ["3/5", "4/5"]])
    <3 atoms in R^2, sigma=2>
    """

    def __init__(self, atoms: Any, sigma: Any = None) -> None:
        rows = inputs.matrix("atoms", atoms, MAX_ROWS)
        self.atoms = [unit_vector(f"Atom {i}", row) for i, row in enumerate(rows)]
        self.gram = (fmpq_mat(rows).transpose() * fmpq_mat(rows)).tolist()
        self.sigma = (
            top_eigenvalue(self.gram) if sigma is None else inputs.rational("sigma", sigma, 1)
        )
        self.rows, self.columns = ListedRange(len(rows[0])), ListedRange(len(rows))
        self.u = self.rows.vector("u")
        self.v = [dot(atom, self.u) for atom in self.atoms]

    def atom(self, i: int) -> list[Term]:
        return list(map(number, self.atoms[i]))

    def __repr__(self) -> str:
        return f"<{len(self.v)} atoms in R^{len(self.u)}, sigma={self.sigma}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Dictionary, (self.atoms, self.sigma)


class SymbolicDictionary:
    """Any dictionary: the array A[r, i] of n rows and m columns, and the symbol sigma."""

    def __init__(self, name: str) -> None:
        self.name, self.sigma = name, variable("sigma")
        self.rows, self.columns = SymbolicRange.named("n", "rqk"), COLUMNS
        self.u = self.rows.vector("u")
        self.v = [self.rows.dot(self.atom(0), self.u)]

    def atom(self, i: int) -> list[Term]:
        return [entry(self.name, self.rows.index, self.columns.index)]


AnyDictionary = Dictionary | SymbolicDictionary


def as_dictionary(A: Any) -> AnyDictionary:
    """A dictionary, its atoms as rows, or a name that stands for every dictionary."""
    if inputs.is_name(A):
        return SymbolicDictionary(inputs.symbol_name("A", A, _TAKEN))
    return A if isinstance(A, AnyDictionary) else Dictionary(A)


class Distribution:
    """Finitely many rational points, equally likely unless `probabilities` are given.

    >>> Distribution.signed([[1, 0], [0, 1], [1, 1]]).niceness(4)
    1/2
    """

    def __init__(self, points: Any, probabilities: Any = None) -> None:
        self.points = inputs.matrix("points", points, MAX_POINTS)
        count = len(self.points)
        chances = [fmpq(1, count)] * count if probabilities is None else probabilities
        self.probabilities = inputs.rationals("probabilities", chances)
        if len(self.probabilities) != count:
            raise InputError(f"There are {count} points, so {count} probabilities are needed.")
        if min(self.probabilities) < 0 or sum(self.probabilities) != 1:
            raise InputError("The probabilities must be nonnegative and sum to exactly 1.")
        self.dimension = len(self.points[0])

    @classmethod
    def signed(cls, points: Any, probabilities: Any = None) -> "Distribution":
        """The points with independent random signs, so that every non-square moment is zero."""
        base = cls(points, probabilities)
        choices = [[(x, -x) if x else (x,) for x in point] for point in base.points]
        counts = [prod(map(len, each)) for each in choices]
        if sum(counts) > MAX_POINTS:
            raise InputError(f"With their signs, the points are past the limit of {MAX_POINTS:,}.")
        return cls(
            [point for each in choices for point in cartesian(*each)],
            [p / count for p, count in zip(base.probabilities, counts) for _ in range(count)],
        )

    def moment(self, alpha: Sequence[int]) -> fmpq:
        """E x^α."""
        values = (prod(x**a for x, a in zip(point, alpha)) for point in self.points)
        return sum((p * value for p, value in zip(self.probabilities, values)), fmpq())

    def power(self, v: Sequence[Term], d: int, weight: Sequence[int] = ()) -> Term:
        """E x^weight · ⟨x, v⟩ᵈ for an even d, as a sum over the points."""
        if len(v) != self.dimension:
            raise InputError(f"The points have {self.dimension} entries, for {len(v)} atoms.")
        mass: dict[tuple[fmpq, ...], fmpq] = defaultdict(fmpq)
        for p, point in zip(self.probabilities, self.points):
            up_to_sign = tuple(max(point, [-x for x in point]))
            mass[up_to_sign] += p * prod(x**a for x, a in zip(point, weight))
        return total(p * dot(point, v) ** d for point, p in mass.items() if p and any(point))

    def scaled_power(self, v: Sequence[Term], d: int, weighted: int | None = None) -> Term:
        """E⟨x, v⟩ᵈ, or E xᵢ²⟨x, v⟩ᵈ for i = `weighted`, with x rescaled as in Definition 4.1."""
        weight = [] if weighted is None else [0] * weighted + [2]
        return self.power(v, d, weight) / self.moment([d + sum(weight)])

    def niceness(self, d: int) -> fmpq:
        """The least τ of Definition 4.1 at degree d, after rescaling so that E xᵢᵈ = 1."""
        d, v = inputs.even("d", d), variables("v", self.dimension)
        moments = {
            alpha: coefficient * prod(map(factorial, alpha)) / factorial(d)
            for alpha, coefficient in coefficients(Ring(v).poly(self.power(v, d))).items()
        }
        pure = [moment for alpha, moment in moments.items() if d in alpha]
        if len(pure) < len(v) or len(set(pure)) > 1:
            raise InputError(
                f"The distribution is not nice: each E x_i^{d} must be one number > 0."
            )
        for alpha, moment in moments.items():
            if any(a % 2 for a in alpha):
                raise InputError(f"The distribution is not nice: E x^{alpha} is {moment}, not 0.")
        return max((m for alpha, m in moments.items() if d not in alpha), default=fmpq()) / pure[0]

    def __repr__(self) -> str:
        return f"<{len(self.points)} points in R^{self.dimension}>"


def as_model(A: Any, x: Any) -> tuple[AnyDictionary, Distribution | SymbolicDistribution]:
    """A dictionary and a distribution of coefficients, both in numbers or both symbols."""
    A = as_dictionary(A)
    if isinstance(A, SymbolicDictionary) != inputs.is_name(x):
        raise InputError("A and x must both be names, or both be given in numbers.")
    if isinstance(A, SymbolicDictionary):
        return A, SymbolicDistribution(inputs.symbol_name("x", x, f"{_TAKEN} {A.name}"))
    return A, x if isinstance(x, Distribution) else Distribution(x)


def gaussian_moments(variance: fmpq | int = 1) -> list[Any]:
    """The moments of orders 0 to 4 of a centred Gaussian."""
    return [1, 0, variance, 0, 3 * variance**2]


def expectation(term: Term, moments: Mapping[Term, Sequence[Any]]) -> Term:
    """The mean of a polynomial over independent variables, each with its list of moments."""
    ring = Ring.of([term])
    random = {i: moments[x] for i, x in enumerate(ring.variables) if x in moments}
    mean: dict[tuple[int, ...], fmpq] = defaultdict(fmpq)
    for exponents, coefficient in coefficients(ring.poly(term)).items():
        rest = tuple(0 if i in random else e for i, e in enumerate(exponents))
        mean[rest] += coefficient * prod(each[exponents[i]] for i, each in random.items())
    return ring.term(ring.context.from_dict({key: value for key, value in mean.items() if value}))
