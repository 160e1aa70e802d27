"""The edge: whatever a user passes as a polynomial or a relation becomes terms, once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sympy
from flint import fmpq

from sosproof.errors import InputError
from sosproof.kernel.relations import Relation, replace_in, sides
from sosproof.kernel.terms import Term, number, replace, variable, variables_of
from sosproof.syntax import grammar
from sosproof.syntax.symbolic import from_expression, from_relational, sign_hypothesis


class Problem(NamedTuple):
    """`given` ends with the hypotheses that come from sign assumptions on symbols."""

    claims: list[Relation]
    given: list[Relation]
    expressions: list[Term]

    @property
    def variables(self) -> list[Term]:
        return variables_of([*self.expressions, *sides([*self.claims, *self.given])])


def _term(value: Any) -> Term:
    if isinstance(value, Term):
        return value
    if isinstance(value, str):
        return grammar.parse_expression(value)
    if isinstance(value, int | fmpq) and not isinstance(value, bool):
        return number(value)
    return from_expression(value)


def _relations(value: Any) -> list[Relation]:
    if isinstance(value, Relation):
        return [value]
    return grammar.parse_relations(value) if isinstance(value, str) else from_relational(value)


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def as_list(values: Any) -> list[Any]:
    """One item, None or several, as a list."""
    if values is None:
        return []
    single = isinstance(values, str | bytes | Relation)
    single |= not isinstance(values, Iterable | sympy.MatrixBase)
    return [values] if single else list(values)


def read_problem(
    claims: Sequence[Any] = (),
    given: Any = (),
    expressions: Sequence[Any] = (),
    known: Iterable[Term] = (),
) -> Problem:
    """Read the parts of one problem together.

    A name in a text means the sympy symbol of that name among the other parts or the `known`
    variables, if there is one.
    """
    # sympy turns `x > 0` into true for a positive x, whose assumption says it again.
    hypotheses = [h for h in as_list(given) if h is not sympy.true and not _is_blank(h)]
    stated = [*claims, *hypotheses]
    relations = {i: _relations(v) for i, v in enumerate(stated) if not isinstance(v, str)}
    terms = {i: _term(v) for i, v in enumerate(expressions) if not isinstance(v, str)}
    if texts := [value for value in (*stated, *expressions) if isinstance(value, str)]:
        others = [*known, *terms.values(), *(s for part in relations.values() for s in sides(part))]
        meanings = defaultdict(list)
        for term in variables_of(others):
            meanings[term.value.name].append(term)
        grammar.check_names(texts, meanings.keys())
        for i, text in enumerate(stated):
            if i not in relations:
                parsed = _relations(text)
                relations[i] = replace_in(parsed, _images(sides(parsed), meanings))
        for i, text in enumerate(expressions):
            if i not in terms:
                term = _term(text)
                (terms[i],) = replace([term], _images([term], meanings))
    problem = Problem(
        [each for i in range(len(claims)) for each in relations[i]],
        [each for i in range(len(claims), len(stated)) for each in relations[i]],
        [terms[i] for i in range(len(expressions))],
    )
    signs = [each for term in problem.variables for each in sign_hypothesis(term)]
    return problem._replace(given=list(dict.fromkeys(problem.given + signs)))


def _images(parsed: list[Term], meanings: dict[str, list[Term]]) -> dict[Term, Term]:
    images = {}
    for term in variables_of(parsed) if meanings else ():
        name = term.value.name
        if len(meanings.get(name, ())) > 1:
            raise InputError(f"Two different symbols are named {name}, so the text is ambiguous.")
        if name in meanings:
            images[variable(name)] = meanings[name][0]
    return images


def read_terms(values: Sequence[Any], known: Iterable[Term] = ()) -> list[Term]:
    if all(isinstance(value, Term | int | fmpq) for value in values):
        return [_term(value) for value in values]
    return read_problem(expressions=values, known=known).expressions


def read_relation(value: Any, known: Iterable[Term] = ()) -> Relation:
    if isinstance(value, Relation):
        return value
    relations = read_problem([value], known=known).claims
    if len(relations) != 1:
        raise InputError(f"Expected one relation, got {len(relations)}.")
    return relations[0]
