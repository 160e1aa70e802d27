"""What ties an answer to the user's claim: a theorem for "proved", and a point for "refuted"."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from sosproof.errors import CertificateError
from sosproof.kernel.definitions import implied_by
from sosproof.kernel.evaluation import Point, truth_table
from sosproof.kernel.matching import gives
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import Term, Variable, postorder, rebuild, subterms, variables_of
from sosproof.kernel.theorem import Theorem

Checked = TypeVar("Checked", bound=Theorem)


def stated(
    kind: type[Checked],
    proofs: Sequence[Theorem],
    claims: Sequence[Relation],
    given: Sequence[Relation],
) -> Checked:
    """The theorem whose conclusions are the claims to the letter, from no more than `given`."""
    used = {hypothesis for proof in proofs for hypothesis in proof.hypotheses}
    hypotheses = dict.fromkeys([*given, *(each for each in implied_by(given) if each in used)])
    theorem = kind("lemma", tuple(proofs), (), tuple(hypotheses))
    if list(theorem.conclusions) != list(claims):
        raise CertificateError("The search proved something other than the claim.")
    return theorem


def refutes(point: Point, claim: Relation, given: Iterable[Relation]) -> bool:
    """Whether the hypotheses hold at the point, and the claim is defined there but false.

    The point names a value for each free index of the claim. The hypotheses hold for every value.
    """
    truth = claim.truth
    place = tuple(point.get(index) for index in truth.free)
    return all(each.holds_at(point) for each in given) and any(
        at == place and value == 0 for at, value in truth_table(truth, point).items()
    )


def _by_name(relations: Iterable[Relation]) -> dict[str, Variable]:
    """The symbols that have a name to themselves."""
    symbols = {t.value for t in subterms(sides(relations)) if isinstance(t.value, Variable)}
    counts = Counter(symbol.name for symbol in symbols)
    return {symbol.name: symbol for symbol in symbols if counts[symbol.name] == 1}


def _relabelled(relations: Sequence[Relation], labels: dict[Variable, Variable]) -> list[Relation]:
    new: dict[Term, Term] = {}
    for term in subterms(sides(relations)):
        value = (
            labels.get(term.value, term.value) if isinstance(term.value, Variable) else term.value
        )
        new[term] = rebuild(term.kind, value, [new[arg] for arg in term.args])
    return [Relation(new[lhs], op, new[rhs]) for lhs, op, rhs in relations]


def _not_given(have: Sequence[Relation], wanted: Iterable[Relation]) -> list[Relation]:
    """The first of `wanted` that nothing in `have` gives, if there is one."""
    exact, alike = set(have), defaultdict(list)
    left = [want for want in wanted if want not in exact]
    for each in have if left else ():
        alike[frozenset(variables_of(sides([each])))].append(each)
    for want in left:
        # Among thousands of hypotheses, those in the same variables are tried first.
        likely = alike[frozenset(variables_of(sides([want])))]
        if not any(gives(each, want) for part in (likely, have) for each in part):
            return [want]
    return []


def mismatch(
    theorem: Theorem, claims: Sequence[Relation], given: Sequence[Relation]
) -> tuple[list[Relation], list[Relation]]:
    """A claim that the theorem does not prove, and a hypothesis that it uses but is not given.

    If both lists are empty, the claims follow from `given`.
    """
    # The last steps may list more hypotheses than the proof uses.
    steps = postorder([theorem], lambda step: step.premises if step.rule == "lemma" else ())
    needed = list(dict.fromkeys(h for s in steps if s.rule != "lemma" for h in s.hypotheses))
    proved = list(theorem.conclusions)
    # A theorem holds under any renaming, so a symbol may stand for its only namesake.
    ours, theirs = _by_name([*proved, *theorem.hypotheses]), _by_name([*claims, *given])
    if labels := {x: theirs[name] for name, x in ours.items() if theirs.get(name, x) != x}:
        proved, needed = _relabelled(proved, labels), _relabelled(needed, labels)
    return _not_given(proved, claims), _not_given([*given, *implied_by(given)], needed)
