"""Whether one relation is another in a different form."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from itertools import product as choices

from flint import fmpq

from sosproof.errors import CertificateError, InputError
from sosproof.kernel.definitions import defined_parts, partial_parts
from sosproof.kernel.expansion import INPUT_WORK, NODE_WORK, Budget, as_fraction, expand_together
from sosproof.kernel.normal_form import NormalForm
from sosproof.kernel.relations import Relation, implies, sides
from sosproof.kernel.substitution import renamed
from sosproof.kernel.terms import (
    ONE,
    ZERO,
    Term,
    apply,
    comparison,
    number,
    product,
    rebuild,
    reciprocal,
    subterms,
    total,
)

_MAX_RENAMINGS = 256
_Scaled = tuple[fmpq, Term]  # a rational factor, and the rest


class _Sorting:
    """Forms of terms that do not depend on the order of operands, or on where constants sit.

    Nothing is multiplied out, and each form is defined just where its term is. Operands are sorted
    by identity, so forms can be compared only within one `_Sorting`.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.forms: dict[Term, _Scaled] = {}
        self._alive: list[Term] = []  # an identity is stable only while its term lives
        self._summands: dict[Term, dict[Term, fmpq]] = {}
        self._powers: dict[Term, Counter[Term]] = {ONE: Counter()}

    def __call__(self, root: Term) -> _Scaled:
        for term in subterms([root], self.forms):
            if term not in self.forms:
                self.forms[term] = self._form(term, [self.forms[arg] for arg in term.args])
        return self.forms[root]

    def _form(self, term: Term, args: Sequence[_Scaled]) -> _Scaled:
        match term.kind:
            case "const":
                return term.value, ONE
            case "add":
                return self._sum(args)
            case "mul":
                return self._product(args, 1)
            case "pow" if term.value:
                return self._product(args, term.value)
            case "inv" if args[0][0]:
                powers = self._factors(args[0][1]).items()
                inverses = [self._product([(fmpq(1), reciprocal(x))], k) for x, k in powers]
                return self._product([(1 / args[0][0], ONE), *inverses], 1)
            case "abs":
                return abs(args[0][0]), apply("abs", args[0][1])
            case "compare":
                relation = Relation(term.args[0], term.value, term.args[1])
                scale, rest = self(relation.difference)
                sign = 1 if relation.sign in ("==", "!=") or scale > 0 else -1
                return fmpq(1), comparison(rest * (sign if scale else 0), relation.sign, ZERO)
        whole = [rest * scale for scale, rest in args]
        if term.kind in ("min", "max", "and", "or"):
            whole.sort(key=id)
        self._alive += whole
        return fmpq(1), rebuild(term.kind, term.value, whole)

    def _sum(self, args: Sequence[_Scaled]) -> _Scaled:
        weights: dict[Term, fmpq] = defaultdict(fmpq)
        for scale, rest in args:
            summands = self._summands.get(rest, {rest: fmpq(1)})
            self.budget.spend(NODE_WORK * len(summands))
            for summand, weight in summands.items():
                weights[summand] += scale * weight
        kept = sorted((t for t, weight in weights.items() if weight or t.partial), key=id)
        scale = next((weights[term] for term in kept if weights[term]), fmpq(0))
        scaled = {term: weights[term] / (scale or 1) for term in kept}
        rest = total(term * weight for term, weight in scaled.items()) if kept else ONE
        if len(kept) > 1:
            self._summands[rest] = scaled
        return scale, rest

    def _factors(self, term: Term) -> Counter[Term]:
        return self._powers.get(term, Counter([term]))

    def _product(self, args: Sequence[_Scaled], exponent: int) -> _Scaled:
        powers = Counter[Term]()
        for _, rest in args:
            powers.update({x: k * exponent for x, k in self._factors(rest).items()})
            self.budget.spend(NODE_WORK * len(powers))
        rest = product(x ** powers[x] for x in sorted(powers, key=id))
        self._powers[rest] = powers
        return (product(number(scale) for scale, _ in args) ** exponent).value, rest


def _defined_wherever(have: Term, want: Term, budget: Budget) -> bool:
    """Whether `have` has each root of `want`, and each factor of each of its denominators."""
    safe = defined_parts([have])
    needed = [part for part in partial_parts([want]) if part not in safe]
    if not needed or any(part.kind != "inv" for part in needed):
        return not needed
    divisors = [part.args[0] for part in (*needed, *safe) if part.kind == "inv"]
    tops = expand_together([as_fraction(term, budget)[0] for term in divisors], budget)
    for top in tops[: len(needed)]:
        for nonzero in tops[len(needed) :]:
            while top != 0 and not (common := top.gcd(nonzero)).is_constant():
                top /= common
        if top == 0 or not top.is_constant():
            return False
    return True


def _ratio(have: Term, want: Term, budget: Budget) -> fmpq | None:
    """A nonzero r with want = r·have wherever `have` is defined, if there is one."""
    (p, a), (q, b) = map(_Sorting(budget), (have, want))
    if a is b and p and q:
        return q / p
    if not _defined_wherever(a, b, budget):
        return None
    (top_a, bottom_a), (top_b, bottom_b) = as_fraction(a * p, budget), as_fraction(b * q, budget)
    first, second = map(NormalForm(budget), (top_a * bottom_b, top_b * bottom_a))
    if first.keys() != second.keys():
        return None
    ratios = [second[monomial] / c for monomial, c in first.items()] or [fmpq(1)]
    return ratios[0] if ratios.count(ratios[0]) == len(ratios) else None


def _instances(have: Relation, want: Relation, budget: Budget) -> Iterator[Term]:
    """The difference of `have`, with its free indices named in each way as those of `want`."""
    yield have.difference
    options = [[j for j in want.free if j.args == i.args] or [ONE] for i in have.free]
    for images in islice(choices(*options), _MAX_RENAMINGS if options else 0):
        with suppress(CertificateError):  # an index is captured
            yield from renamed([have.difference], dict(zip(have.free, images)), budget)


def gives(have: Relation, want: Relation) -> bool:
    """Whether `want` is `have` in another form, up to a constant factor, or weaker in sign."""
    if not implies(have.sign, want.sign):
        return False
    written = sum(term.size for term in sides([have, want]))
    budget = Budget(INPUT_WORK + 10 * NODE_WORK * min(written, 1_000_000))
    with suppress(InputError):  # past the budget
        for difference in _instances(have, want, budget):
            ratio = _ratio(difference, want.difference, budget)
            if ratio and (ratio > 0 or have.sign == "==" or want.sign == "!="):
                return True
    return False
