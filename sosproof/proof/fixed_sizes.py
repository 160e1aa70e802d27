"""A proof for every n, rebuilt at given sizes with no rule about sums or indices.

Each step becomes one step for each value of its free indices, and a sum becomes an `add`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from sosproof.errors import CertificateError, InputError
from sosproof.kernel.claims import Checked
from sosproof.kernel.relations import implies, replace_in, sides
from sosproof.kernel.terms import ONE, Term, index, postorder, subterms, variables_of
from sosproof.kernel.theorem import Theorem
from sosproof.proof.writing_out import Place, WritingOut, restricted

MAX_WRITTEN = 2_000_000  # symbols
_Sizes = frozenset[tuple[Term, int]]
_Node = tuple[Theorem, _Sizes, Place]


def _at(step: Theorem, sizes: _Sizes, place: Iterable[tuple[Term, int]]) -> _Node:
    return step, sizes, restricted(place, step.relation.free)


class _Rebuilding:
    def __init__(self, kind: type[Theorem]) -> None:
        self.kind = kind
        self._writers: dict[_Sizes, WritingOut] = {}
        self.done: dict[_Node, Theorem] = {}

    def writer(self, sizes: _Sizes) -> WritingOut:
        return self._writers.setdefault(sizes, WritingOut({n: [1] * k for n, k in sizes}))

    def everywhere(self, steps: tuple[Theorem, ...], sizes: _Sizes) -> list[_Node]:
        places = self.writer(sizes).places
        return [(step, sizes, place) for step in steps for place in places(step.relation)]

    def _in_lemma(self, node: _Node) -> tuple[_Sizes, dict[Term, Term]]:
        """The sizes of a substitution's lemma, and what each of its indices is called outside."""
        step, sizes, _ = node
        images, values = dict(zip(step.terms[::2], step.terms[1::2])), dict(sizes)
        inner = {n: values.get(m, 1) for n, m in images.items() if n.kind == "size"}
        lemma = step.premises[0]
        free = {i for each in (lemma.relation, *lemma.hypotheses) for i in each.free}
        names = {i: index(i.value, images.get(i.args[0], i.args[0])) for i in free}
        return frozenset((values | inner).items()), names

    def below(self, node: _Node) -> list[_Node]:
        step, sizes, place = node
        values = dict(place)
        if step.rule == "sum":
            (bound,) = step.terms
            return [
                _at(step.premises[0], sizes, [*place, (bound, k)])
                for k in self.writer(sizes).values(bound)
            ]
        if step.rule == "instance":
            pairs = zip(step.terms[::2], step.terms[1::2])
            return [
                _at(step.premises[0], sizes, [*place, *((i, values.get(j, 1)) for i, j in pairs)])
            ]
        if step.rule == "substitute":
            inner, names = self._in_lemma(node)
            lemma = _at(
                step.premises[0], inner, [(i, values.get(name, 1)) for i, name in names.items()]
            )
            return [lemma, *self.everywhere(step.premises[1:], sizes)]
        # A term under a sum is defined only by the premises at every index.
        partial = step.rule in ("rewrite", "cancel", "define") and step.relation.partial
        extra = self.everywhere(step.premises, sizes) if partial else []
        return [*(_at(premise, sizes, place) for premise in step.premises), *extra]

    def build(self, node: _Node) -> Theorem:
        (step, sizes, place), make = node, self.kind
        premises, writer = tuple(map(self.done.__getitem__, self.below(node))), self.writer(sizes)
        if step.rule in ("instance", "lemma"):
            (fact,) = premises
            return make("lemma", premises, (), fact.hypotheses, step.name) if step.name else fact
        if step.rule == "sum":
            return make("add", premises, name=step.name)
        if step.rule == "substitute":
            return self._substitution(node, *premises)
        terms = tuple(writer.term(term, place) for term in step.terms)
        relations = tuple(writer.relation(each, place) for each in step.relations)
        if step.rule != "rewrite":
            return make(step.rule, premises, terms, relations, step.name)
        for opaque in (terms, ()) if len(premises) <= 2 else ():
            # Written out, an opaque term may coincide with one that has to be multiplied out.
            with suppress(CertificateError):
                return make("rewrite", premises[:1], opaque, relations, step.name)
        one = make("constant", (), (ONE,))
        return make("cancel", (premises[0], one, *premises[1:]), (), relations, step.name)

    def _substitution(self, node: _Node, lemma: Theorem, *proofs: Theorem) -> Theorem:
        step, sizes, place = node
        writer, given = self.writer(sizes), dict(zip(step.terms[::2], step.terms[1::2]))
        arrays = {(key.value, len(key.args)): key for key in given if key.free}
        images = {}
        for x in variables_of(sides([lemma.relation, *lemma.hypotheses])):
            if x in given:
                images[x] = writer.term(given[x], place)
            elif x.kind == "entry" and (key := arrays.get((x.value, len(x.args)))):
                at = [(i, int(k.value)) for i, k in zip(key.args, x.args)]
                images[x] = writer.term(given[key], restricted([*place, *at], given[key].free))
        about = defaultdict(list)
        for proof in proofs:
            about[proof.relation.difference].append(proof)
        needs = replace_in(lemma.hypotheses, images)
        met = [
            next(p for p in about[n.difference] if implies(p.relation.sign, n.sign)) for n in needs
        ]
        defining = proofs if any(image.partial for image in images.values()) else ()
        terms = tuple(term for pair in images.items() for term in pair)
        return self.kind("substitute", (lemma, *met, *defining), terms, (), step.name)


def _check_length(theorem: Theorem, sizes: Mapping[Term, int]) -> None:
    terms = subterms(sides(each for step in theorem.steps() for each in step.conclusions))
    length = sum(math.prod(sizes.get(i.args[0], 1) for i in term.free) for term in terms)
    if max([length, *sizes.values()]) > MAX_WRITTEN:
        raise InputError(f"Written out, the proof is past the limit of {MAX_WRITTEN:,} symbols.")


def at_sizes(theorem: Checked, sizes: Mapping[Term, int]) -> Checked:
    """A size that only the steps have, and not the statement, is taken to be 1."""
    _check_length(theorem, sizes)
    rebuilding, fixed = _Rebuilding(type(theorem)), frozenset(sizes.items())
    facts = theorem.premises if theorem.rule == "lemma" else (theorem,)
    roots = rebuilding.everywhere(facts, fixed)
    for node in postorder(roots, rebuilding.below):
        rebuilding.done[node] = rebuilding.build(node)
    proofs = {rebuilding.done[node].relation: rebuilding.done[node] for node in roots}
    given = rebuilding.writer(fixed).relations(theorem.hypotheses)
    return type(theorem)("lemma", tuple(proofs.values()), (), tuple(given), theorem.name)
