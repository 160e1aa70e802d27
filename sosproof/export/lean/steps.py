"""Each step of a derivation as a Lean theorem about a point `p`, by the rules of checker.lean.

A theorem states its fact as the sign of the relation's `difference`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

from sosproof.export.identities import BUILDING_RULES, is_turned
from sosproof.export.lean import shapes
from sosproof.export.lean.expressions import Printer
from sosproof.export.lean.names import indexed, quoted
from sosproof.export.lean.shapes import Shape, Write, exactly
from sosproof.kernel.expansion import denominators
from sosproof.kernel.relations import Relation
from sosproof.kernel.terms import Term, postorder, replace
from sosproof.kernel.theorem import Theorem

_SIGNS = {">=": ".ge", ">": ".gt", "==": ".eq", "!=": ".ne"}
_MAX_INLINE_DEPTH = 20


def _balanced(items: Sequence[str], join: Callable[[str, str], str]) -> str:
    while len(items) > 1:
        items = [*map(join, items[::2], items[1::2]), *items[len(items) & ~1 :]]
    return items[0]


def _inside(step: Theorem) -> Theorem:
    """Lean needs nothing of a step that only names a fact or states more hypotheses."""
    while step.rule == "lemma":
        step = step.premises[0]
    return step


def _inline(steps: Sequence[Theorem], roots: Iterable[Theorem]) -> set[Theorem]:
    """The steps that need no theorem, since an identity takes them in whatever form they come."""
    opaque = {term for step in steps if step.rule == "rewrite" for term in step.terms}
    stated = set(map(_inside, roots))
    depths: dict[Theorem, list[int]] = {}  # for each use, how far it is from that identity
    inline = set()
    for step in reversed(steps):
        uses = depths.get(step, [])
        alone = len(uses) == 1 and uses[0] < _MAX_INLINE_DEPTH
        fits = step.rule in BUILDING_RULES and alone and step.relation.difference not in opaque
        if step not in stated and (fits or step.rule == "constant"):
            inline.add(step)
        for index, premise in enumerate(map(_inside, step.premises * (step.rule != "lemma"))):
            if step in inline or (step.rule in ("rewrite", "cancel") and index < 2):
                depths.setdefault(premise, []).append(uses[0] + 1 if step in inline else 0)
            elif not (step.rule in BUILDING_RULES and premise.rule == "constant"):
                stated.add(premise)
    return inline


def _constant(value: Term) -> str:
    return f"(constant p {abs(value.value.p)} {value.value.q})"


class Steps:
    """Writes the theorems for `roots`, and all that they need, into `lines`."""

    def __init__(
        self, roots: Sequence[Theorem], names: Mapping[Term, str], given: Iterable[Relation]
    ) -> None:
        self.lines: list[str] = []
        self.names, self.printer = names, Printer(names, self.lines)
        self.hypotheses = {each: indexed("h", index) for index, each in enumerate(given, 1)}
        self.theorems: dict[Theorem, str] = {}
        steps = postorder(roots, lambda step: step.premises)
        self.needs, self.inline = used_hypotheses(steps), _inline(steps, roots)
        for step in steps:
            if step.rule not in ("assume", "lemma") and step not in self.inline:
                self._state(step)
            elif step.name not in ("", "routine") and _inside(step) in self.theorems:
                name = self.theorems[_inside(step)]
                self.lines.append(f"-- {name} is the lemma {quoted(step.name)}.")

    def _data(self, term: Term) -> str:
        return f"⟪{self.printer.text(term)}⟫"

    def fact(self, relation: Relation, point: str = "p") -> str:
        divisors = ", ".join(map(self._data, denominators([relation.difference])))
        term = self._data(relation.difference)
        return f"Holds {point} {_SIGNS[relation.sign]} {term} [{divisors}]"

    def hypothesis(self, relation: Relation) -> str:
        return self.hypotheses.setdefault(relation, indexed("h", len(self.hypotheses) + 1))

    def comparison(self, relation: Relation) -> str:
        """The arguments of `Compares`, which is the relation as it was written."""
        return " ".join(["p", _SIGNS[relation.sign], *map(self._data, shapes.ordered(relation))])

    def assumed(self, relation: Relation, nonzero: Iterable[Theorem] = ()) -> str:
        """Restates a hypothesis, from as it was written to as the steps take it."""
        name = self.hypothesis(relation)
        given = self._with_divisors(f"(given {self.comparison(relation)} {name})", nonzero)
        shape = shapes.written_difference(relation)
        return self._from_shape(given, shape, relation.difference, relation.fractional)

    def concluded(self, step: Theorem) -> str:
        """The step's conclusion as it was written."""
        relation = step.relation
        shape = shapes.written_difference(relation)
        proof = self._to_shape(self.proof(step), relation.difference, shape, relation.fractional)
        return f"concluded {self.comparison(relation)} [] {proof}"

    def _state(self, step: Theorem) -> None:
        name = self.theorems[step] = indexed("s", len(self.theorems) + 1)
        binders = "".join(f" ({self.hypothesis(h)} : {self.fact(h)})" for h in self.needs[step])
        head = f"theorem {name} (p : Point){binders} : {self.fact(step.relation)}"
        self.lines.append(f"{head} := {self._argument(step)}")

    def proof(self, step: Theorem) -> str:
        step = _inside(step)
        if step in self.inline:
            return self._built(step)
        return self._applied(step, "p", [self.hypothesis(each) for each in self.needs[step]])

    def _applied(self, step: Theorem, point: str, proofs: Sequence[str]) -> str:
        if step.rule == "assume":
            (proof,) = proofs
            # A proof that is more than a name takes its type from where it stands.
            return f"({proof} : {self.fact(step.relation, point)})" if "(" in proof else proof
        return f"({' '.join([self.theorems[step], point, *proofs])})"

    def _built(self, step: Theorem) -> str:
        """A constant, square, sum or product, in the form that Lean's rule gives it."""
        proofs = [self.proof(premise) for premise in step.premises]
        if step.rule == "constant":
            return _constant(step.terms[0])
        if step.terms:
            return f"({step.rule} {proofs[0] if proofs else 'p'} {self._data(step.terms[0])})"
        return _balanced(proofs, lambda a, b: f"({step.rule[:3]} {a} {b})")

    def _built_shape(self, step: Theorem) -> Shape:
        inner = [self._shape(premise) for premise in step.premises]

        def text(write: Write) -> str:
            if step.rule == "constant":
                return f"{step.terms[0].value.p} / {step.terms[0].value.q}"
            texts = [f"({write(term)})" for term in step.terms]
            texts += [f"({shape.text(write)})" for shape in inner]
            operator = "+" if step.rule == "add" else "*"
            joined = _balanced(texts, lambda a, b: f"({a} {operator} {b})")
            return joined + " ^ 2" * (step.rule == "square")

        return Shape(text, [*step.terms, *(part for shape in inner for part in shape.parts)])

    def _shape(self, premise: Theorem) -> Shape:
        """The expression that `proof` proves a fact about."""
        step = _inside(premise)
        return self._built_shape(step) if step in self.inline else exactly(step.relation.difference)

    def _argument(self, step: Theorem) -> str:
        goal = step.relation
        if step.rule in BUILDING_RULES:
            shape = self._built_shape(step)
            return self._from_shape(self._built(step), shape, goal.difference, goal.fractional)
        if step.rule == "substitute":
            return self._instance(step)
        if step.rule == "cases":
            return self._split(step)
        first, *others = map(self.proof, step.premises)
        if step.rule == "strict":
            return f"strict {first} {others[0]}"
        if step.rule == "absurd":
            # A false fact about c, with the true one about -c, is a false one about zero.
            c = step.premises[0].relation.difference
            first = f"(turn {first})" if c.value > 0 else first
            return f"impossible (add {first} {_constant(c)})" if c.value else f"impossible {first}"
        return self._identity(step, first, others)

    def _identity(self, step: Theorem, fact: str, others: Sequence[str]) -> str:
        turned = is_turned(step)
        fact = f"(turn {fact})" if turned else fact
        if step.rule == "cancel":
            return f"cancel {self._with_divisors(fact, step.premises[2:])} {others[0]}"
        if not step.terms:
            return f"rewrite {fact}"
        shape = self._shape(step.premises[0])
        have = shape._replace(text=lambda write: f"{'-' * turned}({shape.text(write)})")
        sides = shapes.identity(have, exactly(step.relation.difference), step.terms, self.printer)
        return f"regroup {sides} {fact}"

    def _with_divisors(self, proof: str, facts: Iterable[Theorem]) -> str:
        for fact in facts:
            proof = f"(divisor {proof} {self.proof(fact)})"
        return proof

    def _from_shape(self, proof: str, shape: Shape, term: Term, fractional: bool) -> str:
        return self._joined(proof, shape, exactly(term), shape, fractional)

    def _to_shape(self, proof: str, term: Term, shape: Shape, fractional: bool) -> str:
        return self._joined(proof, exactly(term), shape, shape, fractional)

    def _joined(self, proof: str, have: Shape, want: Shape, shape: Shape, fractional: bool) -> str:
        if fractional:
            return f"(cancel {proof} (constant p 1 1))"
        opaque = set(shape.parts).difference(shape.inner)
        return f"(regroup {shapes.identity(have, want, opaque, self.printer)} {proof})"

    def _instance(self, step: Theorem) -> str:
        lemma = _inside(step.premises[0])
        images = dict(zip(step.terms[::2], step.terms[1::2]))
        last = max((index for index, x in enumerate(self.names, 1) if x in images), default=0)
        values = ", ".join(self._data(images.get(x, x)) for x in list(self.names)[:last])
        name = indexed("σ", len(self.theorems))
        self.lines.append(f"def {name} : List E := [{values}]")
        proofs = dict(zip(step.premises[0].hypotheses, step.premises[1:]))
        arguments = []
        for need in self.needs[lemma]:
            proof = self.proof(proofs[need])
            for divisor in replace(denominators([need.difference]), images):
                if divisor.kind == "const":
                    size = _constant(divisor)
                    proof = f"(divisor {proof} {size if divisor.value > 0 else f'(turn {size})'})"
            have, shape = proofs[need].relation, shapes.substituted(need.difference, images)
            proof = self._to_shape(proof, have.difference, shape, need.fractional)
            arguments.append(f"(enter {name} {proof})")
        proof = f"(leave {name} {self._applied(lemma, f'(p.at {name})', arguments)})"
        shape = shapes.substituted(lemma.relation.difference, images)
        return self._from_shape(proof, shape, step.relation.difference, lemma.relation.fractional)

    def _split(self, step: Theorem) -> str:
        cases = [step.relations[0], step.relations[0].negation()]
        branches = sorted(
            zip(cases, map(_inside, step.premises)), key=lambda pair: pair[0].sign in (">", "!=")
        )
        rule = "byEquality" if cases[0].sign in ("==", "!=") else "byOrder"
        sides = " ".join(map(self._data, shapes.ordered(branches[0][0])))
        proofs = []
        for case, branch in branches:
            needs = [
                self.assumed(h) if h == case else self.hypothesis(h) for h in self.needs[branch]
            ]
            proofs.append(f"(fun {self.hypothesis(case)} => {self._applied(branch, 'p', needs)})")
        return f"{rule} p {sides} {' '.join(proofs)}"


def used_hypotheses(steps: Iterable[Theorem]) -> dict[Theorem, tuple[Relation, ...]]:
    """For each step, in order, those of its hypotheses that it really uses."""
    used: dict[Theorem, tuple[Relation, ...]] = {}
    for step in steps:
        premises, found = step.premises, step.relations * (step.rule == "assume")
        if step.rule == "substitute":
            proofs = dict(zip(premises[0].hypotheses, premises[1:]))
            premises = tuple(proofs[h] for h in used[premises[0]])
        if step.rule == "cases":
            branches = zip(premises, (step.relations[0], step.relations[0].negation()))
            found = tuple(h for branch, case in branches for h in used[branch] if h != case)
        else:
            found += tuple(h for premise in premises for h in used[premise])
        used[step] = tuple(dict.fromkeys(found))
    return used
