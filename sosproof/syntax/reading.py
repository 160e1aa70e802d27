"""The edge: whatever a user passes as a polynomial or a relation becomes terms, once."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sympy
from flint import fmpq

from sosproof.collector import no_cycle_collection
from sosproof.errors import InputError
from sosproof.kernel.relations import Relation, asserted, sides
from sosproof.kernel.terms import ARITHMETIC, Term, entry, index, number, subterms, variables_of
from sosproof.syntax import matrices
from sosproof.syntax.drafts import Node, conjuncts, drafts_in, labels_in
from sosproof.syntax.printing import show
from sosproof.syntax.sums.expectations import without_expectations
from sosproof.syntax.sums.indices import settled
from sosproof.syntax.sums.orbits import without_orbits
from sosproof.syntax.sums.vectors import without_vectors
from sosproof.syntax.symbolic import expression_draft, sign_hypothesis, size_hints, truth_draft
from sosproof.syntax.text import intent
from sosproof.syntax.text.functions import integer_combination
from sosproof.syntax.text.reader import Reader

MAX_VARIABLES = 100_000
_RATIONAL = ARITHMETIC | {"const", "var", "entry", "inv"}


class Problem(NamedTuple):
    """`given` ends with the hypotheses that come from sign assumptions on symbols."""

    claims: list[Relation]
    given: list[Relation]
    expressions: list[Term]

    @property
    def terms(self) -> list[Term]:
        return [*self.expressions, *sides([*self.claims, *self.given])]

    @property
    def variables(self) -> list[Term]:
        return variables_of(self.terms)

    def of_fixed_size(self) -> "Problem":
        """The problem itself, for a caller that cannot take one about every n."""
        if any("size" in term.kinds for term in self.terms):
            raise InputError(
                "Only prove takes a symbolic size or a free index. Here each sum needs a number "
                "as its limit, as in Sum(x[i]^2, (i, 1, 5))."
            )
        return self


def _expression(value: Any) -> list[Node]:
    if isinstance(value, Term):
        return [value]
    return [number(value) if type(value) in (int, fmpq) else expression_draft(value)]


def _truths(value: Any) -> list[Node]:
    return [value.truth] if isinstance(value, Relation) else conjuncts(truth_draft(value))


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def as_list(values: Any) -> list[Any]:
    """One item, None or several, as a list."""
    if values is None:
        return []
    single = isinstance(values, str | bytes | Relation | sympy.Indexed | sympy.IndexedBase)
    single |= not isinstance(values, Iterable | sympy.MatrixBase)
    return [values] if single else list(values)


def _drafts(
    claims: Sequence[Any], given: Sequence[Any], expressions: Sequence[Any], known: list[Term]
) -> tuple[list[list[Node]], set[str]]:
    """The claims, the hypotheses and the expressions, and the names that only their text has."""
    parts: list[list[Any]] = [
        [value if isinstance(value, str) else read(value) for value in values]
        for values, read in [(claims, _truths), (given, _truths), (expressions, _expression)]
    ]
    written: set[str] = set()
    if texts := [part for group in parts for part in group if isinstance(part, str)]:
        others = [x for group in parts for part in group if not isinstance(part, str) for x in part]
        reader = Reader(texts, [*known, *others])
        for group, read in zip(parts, [reader.truths, reader.truths, reader.expression]):
            group[:] = [read(part) if isinstance(part, str) else part for part in group]
        written = reader.written
    return [[x for part in group for x in part] for group in parts], written


def _without_notation(groups: list[list[Node]], known: list[Term]) -> list[list[Node]]:
    """The claims, hypotheses and expressions, with sums in place of the notation for them."""
    roots = [root for group in groups for root in group]
    kinds = {draft.kind for draft in drafts_in(roots)}
    distribution: list[Node] = []
    if "orbit" in kinds:
        roots = without_orbits(roots, groups[1])
    if kinds & {"inner", "norm"}:
        roots = without_vectors(roots, known)
    if "expectation" in kinds:
        roots, distribution = without_expectations(roots, labels_in(roots))
    rest = iter(roots)
    claims, given, expressions = ([next(rest) for _ in group] for group in groups)
    given = [each for each in given if each.kind != "real"]
    if "real" in kinds and any(draft.kind == "real" for draft in drafts_in([*claims, *given])):
        raise InputError("Every variable is real. Say so only in a hypothesis of its own.")
    return [claims, given + distribution, expressions]


def _sign_hypotheses(nodes: Sequence[Term]) -> list[Relation]:
    """An array's assumption is stated once, for indices that are all different."""
    general: dict[Any, Term] = {}
    for term in nodes:
        if term.kind in ("var", "entry") and term.value.assumptions:
            shape = tuple(i.args[0] if i.free else i for i in term.args)
            positions = [
                index(f"{i.value.name}{k}", i.args[0]) if i.free and i in term.args[:k] else i
                for k, i in enumerate(term.args)
            ]
            general.setdefault(
                (term.value, shape), entry(term.value, *positions) if shape else term
            )
    return [each for term in general.values() for each in sign_hypothesis(term)]


def _check_angles(terms: Sequence[Term], nodes: Sequence[Term]) -> None:
    """A sine and a cosine are a point on the circle, which says nothing of the angle itself."""
    circular = {term for term in nodes if term.kind in ("sin", "cos")}
    angles = {x for term in circular for x in integer_combination(term.args[0])}
    for term in subterms(terms, circular) if angles else ():
        if term in angles:
            name = term.value.name
            raise InputError(
                f"The angle {name} also occurs outside sin and cos, which is not supported. State "
                f"its range by signs, such as sin({name}) >= 0, or replace it by other angles."
            )


def _read(
    claims: Sequence[Any], given: Sequence[Any], expressions: Sequence[Any], known: list[Term]
) -> tuple[Problem, set[str], list[list[Term]]]:
    drafts, written = _drafts(claims, given, expressions, known)
    if drafts_in(root for group in drafts for root in group):
        known = known + [x for value in (*claims, *given, *expressions) for x in size_hints(value)]
    wanted, assumed, values = _without_notation(drafts, known)
    mirrors: list[Node] = []
    vectors: list[list[Term]] = []
    if found := matrices.matrices_in([*wanted, *assumed]):
        mirrors = [x for matrix in found for pair in matrices.mirrored(matrix) for x in pair]
        labels = labels_in([*wanted, *assumed, *values, *known])
        wanted, vectors = matrices.as_quadratic_forms(wanted, assumed, labels)
    groups = [wanted, assumed, values, mirrors]
    results = iter(settled([root for group in groups for root in group], set(assumed), known))
    truths, facts, terms, entries = ([x for _ in group for x in next(results)] for group in groups)
    if len(terms) != len(values):
        raise InputError("An expression has a free index on an axis of numeric size. Write it out.")
    for above, below in zip(entries[::2], entries[1::2]):
        matrices.check_symmetric(above, below)
    return Problem([*map(asserted, truths)], [*map(asserted, facts)], terms), written, vectors


@no_cycle_collection()
def read_problem(
    claims: Sequence[Any] = (),
    given: Any = (),
    expressions: Sequence[Any] = (),
    known: Iterable[Term] = (),
) -> Problem:
    """Read the parts of one problem together.

    A name in a text means the symbol, size, index or array of that name among the other parts or
    the `known` terms, if there is one.
    """
    return read_with_vectors(claims, given, expressions, known)[0]


def read_with_vectors(
    claims: Sequence[Any], given: Any, expressions: Sequence[Any] = (), known: Iterable[Term] = ()
) -> tuple[Problem, list[list[Term]]]:
    """The problem, and the vector y of each `psd` claim, which it states as yᵀMy ≥ 0."""
    # sympy turns `x > 0` into true for a positive x, whose assumption says it again.
    hypotheses = [h for h in as_list(given) if h is not sympy.true and not _is_blank(h)]
    problem, written, vectors = _read(claims, hypotheses, expressions, list(known))
    nodes = subterms(problem.terms)
    if (count := sum(term.kind in ("var", "entry") for term in nodes)) > MAX_VARIABLES:
        raise InputError(f"{count:,} variables are past the limit of {MAX_VARIABLES:,}.")
    intent.check_pi(problem.terms, sides(problem.given), written)
    if arrays := {term.value.name for term in nodes if term.kind == "entry"}:
        intent.check_arrays([term for term in nodes if term.kind == "var"], arrays, written)
    _check_angles(problem.terms, nodes)
    facts = list(dict.fromkeys(problem.given + _sign_hypotheses(nodes)))
    return problem._replace(given=facts), vectors


def require_rational(terms: Sequence[Term], caller: str) -> None:
    """For a caller that would take a root, a function or a formula for a free variable."""
    for term in subterms(terms) if any(term.kinds for term in terms) else ():
        if term.kind not in _RATIONAL:
            raise InputError(
                f"{caller} takes rational coefficients and no root, function or formula, but got "
                f"{show(term):.60}. Give it a variable of its own."
            )


def read_terms(values: Sequence[Any], known: Iterable[Term] = ()) -> list[Term]:
    """Expressions as terms, for a step of a proof: no hypothesis comes with them."""
    if all(type(value) in (Term, int, fmpq) for value in values):
        return [value if isinstance(value, Term) else number(value) for value in values]
    return _read((), (), values, list(known))[0].expressions


def read_relation(value: Any, known: Iterable[Term] = ()) -> Relation:
    """One relation, for a step of a proof."""
    if isinstance(value, Relation):
        return value
    relations = _read([value], (), (), list(known))[0].claims
    if len(relations) != 1:
        raise InputError(f"Expected one relation, got {len(relations)}.")
    return relations[0]
