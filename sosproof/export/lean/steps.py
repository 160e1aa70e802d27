"""Each step of a derivation as a Lean theorem about a point `p`, by the rules in library/."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sosproof.errors import InputError
from sosproof.export.identities import BUILDING_RULES, is_turned
from sosproof.export.lean.functions import Law, X, Y, arguments, slot
from sosproof.export.lean.names import indexed, quoted
from sosproof.export.lean.needs import Need, inside, law_of, premises
from sosproof.export.lean.notation import Data, listed
from sosproof.export.lean.plans import Plans, atoms_of
from sosproof.export.lean.propagation import propagated
from sosproof.export.lean.statement import LeanStatement
from sosproof.kernel.definitions import defined_parts, guard, partial_parts
from sosproof.kernel.expansion import (
    Budget,
    arithmetic_nodes,
    atoms_among,
    denominators,
    expand_nodes,
)
from sosproof.kernel.relations import implies, sides
from sosproof.kernel.terms import (
    ARITHMETIC,
    ONE,
    Term,
    reciprocal,
    replace,
    replacements,
    subterms,
)
from sosproof.kernel.theorem import Theorem

_MAX_INLINE_DEPTH = 20
_TRUE = "(constant p 0 1)"
# Below these, multiplying a term out costs Lean less than keeping its parts opaque.
_SMALL_SIZE, _SMALL_DEGREE = 40, 4


def _balanced(rule: str, proofs: Sequence[str]) -> str:
    while len(proofs) > 1:
        pairs = [f"({rule} {a} {b})" for a, b in zip(proofs[::2], proofs[1::2])]
        proofs = [*pairs, *proofs[len(proofs) & ~1 :]]
    return proofs[0]


def _inline(steps: Sequence[Theorem], roots: Iterable[Theorem]) -> set[Theorem]:
    """The steps that need no theorem, since the one rule that uses them takes any form."""
    uses = Counter(premise for step in steps for premise in premises(step))
    stated = set(roots)
    stated.update(p for step in steps if step.rule in ("cases", "logic") for p in premises(step))
    stated.update(premises(step)[0] for step in steps if step.rule == "substitute")
    depths: dict[Theorem, int] = {}
    for step in steps:
        once = uses[step] == 1 or step.rule == "constant"
        if step.rule in BUILDING_RULES and once and step not in stated:
            depth = 1 + max((depths.get(premise, 0) for premise in premises(step)), default=0)
            if depth <= _MAX_INLINE_DEPTH and not partial_parts(sides(step.conclusions)):
                depths[step] = depth
    return set(depths)


def _slotted(
    have: Term, want: Term, opaque: Iterable[Term]
) -> tuple[list[Term], Term, Term] | None:
    """An identity's atoms and its sides in slots, if it is worth leaving terms unexpanded."""
    hidden = {term for term in opaque if term.kind in ARITHMETIC}
    small = have.size < _SMALL_SIZE and have.degree <= _SMALL_DEGREE
    if small or not hidden:
        return None
    nodes = arithmetic_nodes([have, want], hidden)
    atoms = atoms_among(nodes, hidden)
    if any(atom.kind in ("sum", "delta") for atom in atoms):
        first, second = expand_nodes([have, want], nodes, atoms, Budget())
        if first != second:
            return None
    new = replacements(nodes, {atom: slot(number) for number, atom in enumerate(atoms)})
    return atoms, new[have], new[want]


class Steps:
    """Writes a theorem for each step into `lines`, and notes the library `parts` that they use."""

    def __init__(self, statement: LeanStatement) -> None:
        self.lines: list[str] = []
        self.parts: set[str] = set()
        self.data = Data(statement.symbols, self.lines)
        self._plans = Plans(self.data, self.lines)
        self._needs, self._labels = statement.needs, dict(statement.labels)
        self._inline = _inline(statement.steps, statement.roots)
        self._theorems: dict[Theorem, str] = {}
        self._lemma_names = _lemma_names(statement.steps)
        for step in statement.steps:
            if step.rule != "assume" and step not in self._inline:
                self._state(step)

    def label(self, need: Need) -> str:
        return self._labels.setdefault(need, indexed("h", len(self._labels) + 1))

    def binder(self, need: Need) -> str:
        if isinstance(need, Law):
            return f"({self.label(need)} : Always M {self.data.written(need.relation)})"
        return f"({self.label(need)} : Holds p {self.data.fact(need, named=True)})"

    def proof(self, step: Theorem) -> str:
        if step in self._inline:
            return self._built(step)
        return self._applied(step, "p", map(self.label, self._needs[step]))

    def _applied(self, step: Theorem, point: str, proofs: Iterable[str]) -> str:
        if step.rule == "assume":
            return next(iter(proofs))
        return f"({' '.join([self._theorems[step], point, *proofs])})"

    def _state(self, step: Theorem) -> None:
        binders = " ".join(["{M} (p : Point M)", *map(self.binder, self._needs[step])])
        proof, fact = self._argument(step), self.data.fact(step.relation)
        name = self._theorems[step] = indexed("s", len(self._theorems) + 1)
        if step in self._lemma_names:
            self.lines.append(f"-- The lemma {quoted(self._lemma_names[step])}.")
        self.lines += f"theorem {name} {binders} : Holds p {fact} := {proof}".split("\n")

    def _argument(self, step: Theorem) -> str:
        known = premises(step)
        match step.rule:
            case "rewrite":
                return self._rewritten(step)
            case "cancel":
                return self._cancelled(step)
            case "cases":
                return self._split(step)
            case "absurd":
                return f"impossible {self.proof(known[0])}"
            case "logic":
                self.parts.add("logic")
                proofs = {premise.relation: self.proof(premise) for premise in known}
                return propagated(step.relation, proofs, self.data)
            case "define":
                return self._restated(step, self._defined(step))
            case "substitute":
                return self._restated(step, self._substituted(step), *self._instances(step))
            case "instance":
                _check_ones(step)
                renamed = self._renamed(self.proof(known[0]), step.terms[::2], step.terms[1::2])
                return self._restated(step, [renamed])
            case "strict":
                return self._restated(step, [f"(strict {' '.join(map(self.proof, known))})"])
            case "sum":
                self.parts.add("sums")
                index = self.data.index(step.terms[0])
                return self._restated(step, [f"(sum {index} {self.proof(known[0])})"])
        return self._restated(step, [self._built(step)])

    def _sources(self, parts: Iterable[Term], step: Theorem) -> list[str]:
        """Proofs of the premises that show these reciprocals and roots to be defined."""
        missing, proofs = set(parts), []
        for premise in premises(step)[step.rule == "substitute" :] if missing else ():
            fact = premise.relation
            shown = set(defined_parts(sides([fact]))) & missing
            guarded = (part for part in missing if part.args[0] is fact.difference)
            shown.update(part for part in guarded if implies(fact.sign, guard(part).op))
            if shown:
                proofs.append(self.proof(premise))
                missing -= shown
        return proofs

    def _restated(self, step: Theorem, proofs: Sequence[str], *more: str) -> str:
        """The conclusion to the letter and with its guards, from proofs of it in any form."""
        sources = self._sources(partial_parts(sides([step.relation])), step)
        return f"restate _ {_balanced('both', [*proofs, *sources, *more] or [_TRUE])}"

    def _built(self, step: Theorem) -> str:
        """A constant, square, sum or product, in the form that Lean's rule gives it."""
        if step.rule == "constant":
            return f"(constant p {step.terms[0].value.p} {step.terms[0].value.q})"
        proofs = [
            self.proof(premise) if premise in self._inline else f"(fact {self.proof(premise)})"
            for premise in premises(step)
        ]
        if step.terms:
            return f"({step.rule} {proofs[0] if proofs else 'p'} {self.data.term(step.terms[0])})"
        return _balanced(step.rule, proofs)

    def _turned(self, step: Theorem) -> str:
        proof = self.proof(premises(step)[0])
        return f"(turn {proof})" if is_turned(step) else proof

    def _compared(self, step: Theorem, proof: str) -> str:
        """The conclusion, from a rule that gives the comparison without its guards."""
        if not partial_parts(sides([step.relation])):
            return proof
        return self._restated(step, [f"({proof} : Holds p {self.data.written(step.relation)})"])

    def _plan(self, gap: Term, atoms: Sequence[Term] = ()) -> str:
        if not gap.kinds.isdisjoint(("sum", "delta")):
            self.parts.add("sums")
        return self._plans.plan(gap, atoms)

    def _rewritten(self, step: Theorem) -> str:
        have, want = step.premises[0].relation.difference, step.relation.difference
        have = -have if is_turned(step) else have
        if step.relation.is_formula or step.premises[0].relation.is_formula:
            raise InputError("The Lean export cannot write a truth value that is used as a number.")
        if found := _slotted(have, want, step.terms):
            return self._restated(step, [self._regrouped(*found, self._turned(step))])
        return self._compared(step, f"rewrite {self._plan(have - want)} {self._turned(step)}")

    def _regrouped(self, atoms: Sequence[Term], have: Term, want: Term, proof: str) -> str:
        forms = f"{self.data.term(have)} {self.data.term(want)}"
        return f"(regroup {self.data.terms(atoms)} {forms} {proof})"

    def _cancelled(self, step: Theorem) -> str:
        self.parts.add("fractions")
        fact, multiplier = (premise.relation.difference for premise in step.premises[:2])
        scaled = multiplier * step.relation.difference
        gap = (-fact if is_turned(step) else fact) - scaled
        divisors = denominators([gap])
        atoms = [atom for atom in atoms_of([gap, *divisors]) if atom.kind != "inv"]
        plan = self._plan(ONE - ONE if divisors else gap, atoms * bool(divisors))
        positive = self.proof(premises(step)[1])
        defined = _balanced("both", self._sources(map(reciprocal, divisors), step) or [positive])
        return self._compared(step, f"cancel {plan} {self._turned(step)} {positive} {defined}")

    def _split(self, step: Theorem) -> str:
        self.parts.add("substitution")
        cases = [step.relations[0], step.relations[0].negation()]
        facts = [self.data.fact(case, named=True) for case in cases]
        branches = [
            f"(fun {self.label(case)} => {self.proof(branch)})"
            for case, branch in zip(cases, premises(step))
        ]
        return " ".join(["byCases", *facts, *branches])

    def _renamed(self, proof: str, indices: Sequence[Term], images: Sequence[Term]) -> str:
        self.parts.add("substitution")
        return f"(«instance» {self.data.indices(indices)} {self.data.indices(images)} {proof})"

    def _substitution(self, images: dict[Term, Term]) -> str:
        self.parts.add("substitution")
        data, rows = self.data, dict[str, list[str]](variable=[], array=[], size=[])
        for key, image in images.items():
            sort, _, number, *_ = data.symbols[key]
            if sort == "array" and not key.free:
                raise InputError(
                    "The Lean export cannot replace one entry of an array that is also read at an "
                    "index."
                )
            value = data.symbols[image].number if sort == "size" else data.term(image)
            places = f"{data.indices(key.args)}, " if sort == "array" else ""
            rows[sort].append(f"({number}, {places}{value})")
        parameters = {i: None for key, image in images.items() for i in image.free - key.free}
        integers = [
            each
            for term in subterms(images.values())
            if data.symbols.sort(term) == "array" or term.kind == "delta"
            for each in term.args
            if each.kind == "const"
        ]
        names = listed(sorted({data.index(each) for each in (*parameters, *integers)}))
        return f"⟨{', '.join(map(listed, rows.values()))}, {names}⟩"

    def _substituted(self, step: Theorem) -> list[str]:
        lemma, *others = premises(step)
        proofs = dict(zip(step.premises[0].hypotheses, others))
        entered = [
            self.label(need)
            if isinstance(need, Law)
            else f"(enter σ {self.data.fact(need)} {self.proof(proofs[need])})"
            for need in self._needs[lemma]
        ]
        images = self._substitution(dict(zip(step.terms[::2], step.terms[1::2])))
        use = f"fun q σ => {self._applied(lemma, 'q', entered)}"
        return [f"(substitute {images} {self.data.fact(lemma.relation)} {use})"]

    def _instances(self, step: Theorem) -> list[str]:
        """That the image of a whole array is defined at each place where the lemma reads it."""
        entries = [t for t in subterms(sides([step.premises[0].relation])) if t.kind == "entry"]
        return [
            self._renamed(source, key.args, entry.args)
            for key, image in zip(step.terms[::2], step.terms[1::2])
            if key.free
            for source in self._sources(partial_parts([image]), step)
            for entry in entries
            if entry.value == key.value and entry is not key and len(entry.args) == len(key.args)
        ]

    def _defined(self, step: Theorem) -> list[str]:
        law = law_of(step)
        if law is None:
            return self._sources(step.terms, step)
        self.parts.add("functions")
        term, *angles = step.terms
        data, number, name = self.data, self.data.symbols[term].number, self.label(law)
        if term.kind in ("max", "min"):
            first, *rest = arguments(term)
            which = f"{number} {str(term.kind == 'max').lower()}"
            return [f"(extremum p {which} {name} {data.term(first)} {data.terms(rest)})"]
        proof = f"(specialise p {name} {data.terms(angles or arguments(term))})"
        if term.kind == "root":
            sources = self._sources([term], step) or [_TRUE]
            return [f"(detach {proof} {sources[0]})"]
        if not angles:
            return [proof]
        (summed,) = replace([law.relation.lhs], dict(zip((X, Y), angles)))
        forms = [term.args[0], summed.args[0]]
        plan = self._plan(forms[0] - forms[1])
        same = f"(congruent p {plan} {number} {' '.join(map(data.term, forms))})"
        value = slot(2)
        chain = [term, summed, step.relation.rhs], X - Y + (Y - value), X - value
        return [self._regrouped(*chain, f"(add (fact {same}) (fact {proof}))")]


def _check_ones(step: Theorem) -> None:
    """The library's `instance` does not fold the number that an index becomes."""
    ones = {index for index, image in zip(step.terms[::2], step.terms[1::2]) if image is ONE}
    nodes = subterms([step.premises[0].relation.truth])
    for term in nodes:
        numbers = (
            ()
            if term.kind in ("entry", "delta")
            else term.args[: 1 if term.kind == "sum" else None]
        )
        if ones.intersection(numbers):
            raise InputError("The Lean export cannot put 1 for an index that is used as a number.")


def _lemma_names(steps: Iterable[Theorem]) -> dict[Theorem, str]:
    named = (premise for step in steps for premise in step.premises)
    return {inside(each): each.name for each in named if each.name not in ("", "routine")}
