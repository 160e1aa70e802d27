"""Multiplying terms out, with the size of each result bounded before it is computed."""

import math
import operator
from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence

from flint import fmpq_mpoly, fmpq_mpoly_ctx

from sosproof.errors import InputError
from sosproof.kernel.terms import ARITHMETIC, ONE, Term, postorder, product, total

MAX_VARIABLES = 5_000
MAX_WORDS = 20_000_000  # of 8 bytes, in one expanded polynomial
MAX_HELD_WORDS = 100_000_000  # in all the parts of one expansion
INPUT_WORK = 50_000_000  # to expand what a user typed: about a second
STEP_WORK = 2_000_000_000  # for one step of a proof that is built in memory
NODE_WORK = 400  # to visit one node in Python
_EDGE_WORK = 100  # and each of its arguments
_WORD_WORK = 4  # to store one word
_TOO_LARGE = "Multiplied out, the expression is past the limit of expanded size."


class Budget:
    """The work that may still be done. The unit is one product of two small monomials."""

    def __init__(self, work: float = STEP_WORK) -> None:
        self.left = work

    def spend(self, work: float, words: float = 0) -> None:
        self.left -= work + _WORD_WORK * words
        if self.left < 0 or words > MAX_WORDS:
            raise InputError(_TOO_LARGE)

    def visit(self, terms: Sequence[Term], opaque: Container[Term] = ()) -> None:
        """Pay for one pass over these nodes and their arguments."""
        edges = sum([len(term.args) for term in terms if term not in opaque])
        self.spend(NODE_WORK * len(terms) + _EDGE_WORK * edges)

    def fold(self, terms: Iterable[Term]) -> None:
        """Pay for arithmetic on the constants among these terms."""
        sizes = [term.value.height_bits() / 64 for term in terms if term.kind == "const"]
        if sizes:
            self.spend(sum([size**1.5 for size in sizes]), 4 * max(sizes))


class _Sized:
    """A polynomial, a common denominator, and log2 of a bound on the sum of its |coefficients|.

    `bits` bounds the length of one coefficient, numerator and denominator together.
    """

    __slots__ = ("bits", "denominator", "length", "norm", "poly")

    def __init__(self, poly: fmpq_mpoly, denominator: int, norm: float) -> None:
        self.poly, self.length, self.denominator, self.norm = poly, len(poly), denominator, norm
        self.bits = (norm if norm > 0 else 0) + denominator.bit_length() - 1


def check_variables(count: int) -> None:
    if count > MAX_VARIABLES:
        raise InputError(f"{count:,} variables are past the limit of {MAX_VARIABLES:,}.")


def context(count: int) -> fmpq_mpoly_ctx:
    check_variables(count)
    return fmpq_mpoly_ctx.get(("x", count), "degrevlex")


class _Arithmetic:
    """Sums, products and powers that pay the budget first."""

    def __init__(self, count: int, budget: Budget) -> None:
        self.budget, self.exponents, self.held = budget, 1 + count / 8, 0.0

    def hold(self, value: _Sized) -> _Sized:
        """Count a result that stays in memory, which a large budget alone would not bound."""
        self.held += value.length * (1 + value.bits / 64 + self.exponents)
        if self.held > MAX_HELD_WORDS:
            raise InputError(_TOO_LARGE)
        return value

    def pay(self, work: int, monomials: int, bits: float) -> None:
        digits, exponents = 1 + bits / 64, self.exponents
        self.budget.spend(work * (digits**1.5 + exponents) / 3, monomials * (digits + exponents))

    def room(self, degree: int, *polys: fmpq_mpoly) -> int:
        """How many monomials of at most this degree there are in the variables of `polys`."""
        used = sum(max(each) > 0 for each in zip(*(poly.degrees() for poly in polys)))
        return math.comb(used + degree, used)

    def add(self, args: list[_Sized]) -> _Sized:
        denominator, norm, polys, others = 1, -math.inf, [], set()
        for arg in args:
            polys.append(arg.poly)
            others.add(arg.denominator)
            norm = arg.norm if arg.norm > norm else norm
        for each in others - {1}:
            denominator = math.lcm(denominator, each)
            self.budget.spend(denominator.bit_length() * each.bit_length() / 64**2)
        norm += math.log2(len(args))
        bits = max(norm, 0) + denominator.bit_length()
        # In halves, since adding one at a time is quadratic.
        while len(polys) > 1:
            self.pay(0, sum(map(len, polys)), bits)
            polys = [*map(operator.add, polys[::2], polys[1::2]), *polys[len(polys) & ~1 :]]
        return _Sized(polys[0], denominator, norm)

    def multiply(self, a: _Sized, b: _Sized) -> _Sized:
        monomials = work = a.length * b.length
        if work > 1000:
            degree = int(a.poly.total_degree() + b.poly.total_degree())
            monomials = min(work, self.room(degree, a.poly, b.poly))
        self.pay(work + 1, monomials, a.bits + b.bits)
        return _Sized(a.poly * b.poly, a.denominator * b.denominator, a.norm + b.norm)

    def power(self, base: _Sized, exponent: int) -> _Sized:
        length = base.length or 1
        monomials = math.comb(length + exponent - 1, exponent)
        if monomials > 1000:
            degree = int(base.poly.total_degree()) * exponent
            # The cap keeps the floats finite; any count that large is refused.
            monomials = min(monomials, self.room(degree, base.poly), 2**62)
        work = length**2 if exponent == 2 else monomials * length
        self.pay(work, monomials, exponent * base.bits)
        return _Sized(base.poly**exponent, base.denominator**exponent, base.norm * exponent)


def arithmetic_nodes(terms: Iterable[Term], opaque: Container[Term] = ()) -> list[Term]:
    """The subterms, without looking inside an atom: whatever is opaque or not +, × or a power."""
    return postorder(terms, lambda t: t.args if t.kind in ARITHMETIC and t not in opaque else ())


def atoms_among(nodes: Iterable[Term], opaque: Container[Term] = ()) -> list[Term]:
    return [t for t in nodes if t.kind != "const" and (t.kind not in ARITHMETIC or t in opaque)]


def expand(terms: Sequence[Term], atoms: Sequence[Term], budget: Budget) -> list[fmpq_mpoly]:
    """The terms as polynomials in `atoms`, which must cover all but numbers and arithmetic."""
    return expand_nodes(terms, arithmetic_nodes(terms, set(atoms)), atoms, budget)


def expand_nodes(
    terms: Sequence[Term], order: Sequence[Term], atoms: Sequence[Term], budget: Budget
) -> list[fmpq_mpoly]:
    """As `expand`, for a caller that has the terms' `arithmetic_nodes` already."""
    ring, arithmetic = context(len(atoms)), _Arithmetic(len(atoms), budget)
    place = {atom: index for index, atom in enumerate(atoms)}
    budget.visit(order, place)
    values: dict[Term, _Sized] = {}
    for term in order:
        if term.kind == "const":
            top, bottom = int(term.value.p), int(term.value.q)
            norm = math.log2(abs(top) or 1) - math.log2(bottom)
            value = _Sized(ring.constant(term.value), bottom, norm)
        elif term in place:
            value = _Sized(ring.gen(place[term]), 1, 0.0)
        elif term.kind == "add":
            value = arithmetic.add([values[arg] for arg in term.args])
        elif term.kind == "mul":
            value = values[term.args[0]]
            for arg in term.args[1:]:
                value = arithmetic.multiply(value, values[arg])
        elif term.kind == "pow":
            value = arithmetic.power(values[term.args[0]], term.value)
        else:
            found = (
                "a variable is in a denominator" if term.kind == "inv" else f"it has {term.kind}"
            )
            raise InputError(f"A polynomial is needed here, but {found}.")
        values[term] = arithmetic.hold(value)
    return [values[term].poly for term in terms]


def expand_together(
    terms: Sequence[Term], budget: Budget, opaque: Collection[Term] = ()
) -> list[fmpq_mpoly]:
    """The terms as polynomials in their atoms."""
    hidden = set(opaque)
    order = arithmetic_nodes(terms, hidden)
    return expand_nodes(terms, order, atoms_among(order, hidden), budget)


def _rational_args(term: Term) -> Sequence[Term]:
    return term.args if term.kind in ARITHMETIC or term.kind == "inv" else ()


def denominators(terms: Sequence[Term]) -> list[Term]:
    """Everything that the terms divide by, outside their atoms, inner denominators first."""
    nodes = postorder([term for term in terms if term.fractional], _rational_args)
    return [term.args[0] for term in nodes if term.kind == "inv"]


def as_fraction(root: Term, budget: Budget) -> tuple[Term, Term]:
    """Polynomials n and d in the atoms, with d ≠ 0 and root = n/d wherever `root` is defined."""

    def joined(factors: Counter[Term]) -> Term:
        budget.spend(NODE_WORK * (1 + len(factors)))
        powers = [factor**count for factor, count in factors.items()]
        budget.fold(powers)
        return product(powers)

    # Each value is a product of factors over a product of factors, so a sum can share them.
    top: dict[Term, Counter[Term]] = {}
    bottom: dict[Term, Counter[Term]] = {}
    for term in postorder([root], _rational_args) if root.fractional else ():
        up, down, args = Counter[Term](), Counter[Term](), _rational_args(term)
        budget.spend(_EDGE_WORK * sum(1 + len(top[arg]) + len(bottom[arg]) for arg in args))
        if term.kind == "inv":
            up, down = bottom[term.args[0]], top[term.args[0]]
        elif term.kind in ("mul", "pow"):
            times = term.value if term.kind == "pow" else 1
            for arg in term.args:
                up.update({factor: count * times for factor, count in top[arg].items()})
                down.update({factor: count * times for factor, count in bottom[arg].items()})
        elif term.kind == "add" and term.fractional:
            for arg in term.args:
                down |= bottom[arg]
            up[total(joined(top[arg] + (down - bottom[arg])) for arg in term.args)] = 1
        else:
            up[term] = 1
        budget.spend(NODE_WORK * (1 + len(up) + len(down)))
        top[term], bottom[term] = up, down
    return (joined(top[root]), joined(bottom[root])) if root.fractional else (root, ONE)
