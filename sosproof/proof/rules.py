"""The kernel's rules as functions, for composing proofs by hand.

Polynomials and relations may be sympy objects, text or terms. Each function returns a certificate,
or raises CertificateError if the step does not follow.

>>> x_at_least_1 = assume("x >= 1")
>>> rewrite(add(square("x - 1"), scale(2, x_at_least_1)), "x^2 >= 1")
<Certificate: x^2 >= 1, given x >= 1>
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sosproof.errors import CertificateError, InputError
from sosproof.kernel.definitions import definition, undefined_parts
from sosproof.kernel.expansion import Budget
from sosproof.kernel.relations import Relation, implies, sides
from sosproof.kernel.substitution import substituted
from sosproof.kernel.terms import ZERO, Term, index, subterms, symbolic_size
from sosproof.kernel.theorem import Theorem
from sosproof.proof.certificate import Certificate
from sosproof.syntax.reading import as_list, read_relation, read_terms


def _known(*facts: Theorem) -> Iterator[Term]:
    """What the facts speak of, so that a name in a text means their symbol of that name."""
    for fact in facts:
        if not isinstance(fact, Theorem):
            raise InputError(f"Expected a certificate, got {type(fact).__name__}.")
        yield from sides([*fact.conclusions, *fact.hypotheses])


def assume(relation: Any) -> Certificate:
    """A relation, with itself as a hypothesis."""
    return Certificate("assume", relations=(read_relation(relation),))


def constant(value: Any) -> Certificate:
    """c > 0 for a positive rational c, and 0 = 0."""
    return Certificate("constant", terms=tuple(read_terms([value])))


def square(polynomial: Any) -> Certificate:
    """p² ≥ 0."""
    return Certificate("square", terms=tuple(read_terms([polynomial])))


def add(*facts: Theorem) -> Certificate:
    """The sum of the facts. With none, 0 = 0."""
    return Certificate("add", facts) if facts else constant(0)


def multiply(*facts: Theorem) -> Certificate:
    """The product of the facts. With none, 1 > 0."""
    return Certificate("multiply", facts) if facts else constant(1)


def scale(factor: Any, fact: Theorem) -> Certificate:
    """A fact times a nonnegative rational."""
    return multiply(constant(factor), fact)


def equality(fact: Theorem, multiplier: Any) -> Certificate:
    """From h = 0, that q·h = 0."""
    return Certificate("equality", (fact,), tuple(read_terms([multiplier], _known(fact))))


def rewrite(fact: Theorem, relation: Any, opaque: Iterable[Any] = ()) -> Certificate:
    """The same fact as `relation`, by a ring identity that leaves `opaque` terms unexpanded."""
    hidden = tuple(read_terms(list(opaque), _known(fact)))
    return Certificate("rewrite", (fact,), hidden, (read_relation(relation, _known(fact)),))


def identity(relation: Any, opaque: Iterable[Any] = ()) -> Certificate:
    """A relation whose two sides are the same polynomial."""
    return rewrite(constant(0), relation, opaque)


def _proof_of(need: Relation, proofs: Mapping[Term, Sequence[Theorem]]) -> Theorem:
    for exact in reversed(proofs.get(need.difference, ())):
        if implies(exact.relation.sign, need.sign):
            return exact
    for proof in (proof for group in proofs.values() for proof in group):
        try:
            return rewrite(proof, need)
        except CertificateError:
            continue
    return assume(need)


def _like(key: Term, image: Term) -> Term:
    """A new name in place of a size is another size."""
    if (key.kind, image.kind) == ("size", "const"):
        raise InputError(f"A size is set by certificate.at({key.value.name}={image.value}).")
    return symbolic_size(image.value) if (key.kind, image.kind) == ("size", "var") else image


def _check_keys(keys: Iterable[Any], terms: Sequence[Term], lemma: Theorem) -> None:
    """The bare name of an array would be a new variable, and so replace nothing."""
    named = [t for key, t in zip(keys, terms) if isinstance(key, str) and t.kind == "var"]
    nodes = set(subterms(_known(lemma))) if named else set()
    arrays = {term.value for term in nodes if term.kind == "entry"}
    for term in named:
        if term.value in arrays and term not in nodes:
            name = term.value.name
            raise InputError(f"{name} is an array. Write the key with indices, as in {name}[i].")


def substitute(
    lemma: Theorem, images: Mapping[Any, Any], proofs: Iterable[Theorem] = ()
) -> Certificate:
    """The lemma with terms for its variables, whole arrays such as x[i], or sizes.

    `proofs` prove its hypotheses there, in any order. One left unproved stays a hypothesis. They
    also show that an image with a root or a denominator is defined.
    """
    proofs = list(proofs)
    variables = read_terms(list(images), _known(lemma))
    _check_keys(images, variables, lemma)
    # The indices of a key such as x[i] mean the same in its image.
    indices = [index for key in variables for index in key.free]
    values = list(
        map(_like, variables, read_terms([*images.values()], [*indices, *_known(*proofs)]))
    )
    pairs = dict(zip(variables, values))
    by_term: dict[Term, list[Theorem]] = {}  # p ≥ 0 and p ≠ 0 may both be needed
    for proof in proofs:
        by_term.setdefault(proof.relation.difference, []).append(proof)
    needs = substituted(lemma.hypotheses, pairs, Budget())
    premises = [_proof_of(need, by_term) for need in needs]
    if undefined_parts(values, [premise.relation for premise in premises], Budget()):
        premises += proofs
    terms = tuple(term for pair in pairs.items() for term in pair)
    return Certificate("substitute", (lemma, *premises), terms)


def lemma(*facts: Theorem, name: str = "", given: Any = None) -> Certificate:
    """The facts as one statement, with a name for proofs to cite and its hypotheses in order."""
    if given is None:
        stated = [h for fact in facts for h in fact.hypotheses]
    else:
        stated = [read_relation(each, _known(*facts)) for each in as_list(given)]
    return Certificate("lemma", facts, (), tuple(dict.fromkeys(stated)), str(name))


def strict(nonnegative: Theorem, nonzero: Theorem) -> Certificate:
    """From p ≥ 0 and p ≠ 0, that p > 0."""
    p = nonnegative.relation.difference
    if nonzero.relation.difference is not p:
        nonzero = rewrite(nonzero, Relation(p, "!=", ZERO))
    return Certificate("strict", (nonnegative, nonzero))


def cancel(
    fact: Theorem, multiplier: Theorem, relation: Any, denominators: Iterable[Theorem] = ()
) -> Certificate:
    """From a fact about m·p and m > 0, the `relation` about p.

    If p has denominators, `denominators` prove that each is not zero.
    """
    goal = read_relation(relation, _known(fact, multiplier))
    return Certificate("cancel", (fact, multiplier, *denominators), (), (goal,))


def cases(relation: Any, if_true: Theorem, if_false: Theorem) -> Certificate:
    """What follows both from `relation` and from its negation, without either as a hypothesis."""
    case = read_relation(relation, _known(if_true, if_false))
    return Certificate("cases", (if_true, if_false), (), (case,))


def absurd(fact: Theorem, relation: Any) -> Certificate:
    """Any relation, from a false fact about a number such as −1 ≥ 0."""
    return Certificate("absurd", (fact,), (), (read_relation(relation, _known(fact)),))


def define(term: Any, *facts: Theorem, angles: Iterable[Any] = ()) -> list[Certificate]:
    """The facts that define a root, `abs`, `min`, `max`, an algebraic number, `sin` or `cos`.

    `facts` show that the term is defined: one contains it, or says that its base is at least 0.
    Two `angles` whose sum or difference is the term's own give the addition formula.
    """
    terms = tuple(read_terms([term, *angles], _known(*facts)))
    relations = definition(*terms, budget=Budget())
    return [Certificate("define", facts, terms, (each,)) for each in relations]


def logic(relation: Any, *facts: Theorem) -> Certificate:
    """What the facts give by unit propagation: a part of an `and`, say, or modus ponens."""
    return Certificate("logic", facts, (), (read_relation(relation, _known(*facts)),))


def _as_index(value: Any, fact: Theorem, sizes: Sequence[Term] = ()) -> Term:
    """The fact's free index of that name, or else a new one of the only size in sight."""
    term = value if isinstance(value, Term) else read_terms([value])[0]
    if term.kind != "var":
        return term
    nodes = subterms(_known(fact))
    indices = [i for i in nodes if i.kind == "index" and i.value.name == term.value.name]
    own = [i for i in indices if i in fact.relation.free] or indices
    sizes = sizes or [i.args[0] for i in own] or [n for n in nodes if n.kind == "size"]
    if len(set(sizes)) > 1:
        raise InputError(f"The index {term.value.name} could run over any of {len(sizes)} sizes.")
    size = next(iter(sizes), symbolic_size("n"))
    return next((i for i in own if i.args[0] is size), index(term.value, size))


def sum_over(fact: Certificate, *indices: Any) -> Certificate:
    """From a fact for every value of some indices, the fact summed over them."""
    for each in reversed(indices):
        fact = Certificate("sum", (fact,), (_as_index(each, fact),))
    return fact


def instance(fact: Theorem, images: Mapping[Any, Any]) -> Certificate:
    """A fact for every value of some indices, with other indices or 1 in their place."""
    terms: list[Term] = []
    for key, image in images.items():
        terms += [old := _as_index(key, fact), _as_index(image, fact, old.args)]
    return Certificate("instance", (fact,), tuple(terms))


def by_contradiction(relation: Any, false_fact: Theorem) -> Certificate:
    """A relation whose negation leads to a false fact about a number."""
    goal = read_relation(relation, _known(false_fact))
    return cases(goal, assume(goal), absurd(false_fact, goal))
