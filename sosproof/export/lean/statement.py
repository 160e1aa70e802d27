"""The user's theorem as Lean states it, which is all that a reader has to trust."""

import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from sosproof.errors import InputError
from sosproof.export.lean.functions import Law, arity, defining_law
from sosproof.export.lean.guards import guard_proofs, with_guards
from sosproof.export.lean.names import indexed
from sosproof.export.lean.needs import Need, inside, needs_of, steps_behind
from sosproof.export.lean.notation import Written, typed_powers
from sosproof.export.lean.symbols import Symbols
from sosproof.kernel.relations import Relation, formula, sides
from sosproof.kernel.terms import Term, subterms
from sosproof.kernel.theorem import Theorem

MAX_STATEMENT_SIZE = 1_000_000
WIDTH = 100
# Lean works out the types of bare exponents in time that grows faster than their number squared.
_MAX_PLAIN_POWERS = 30
# With their full names, since Mathlib has classes with the same short ones.
_FIELD = [
    "{R : Type} [Lean.Grind.Field R] [LE R] [LT R]",
    "[Std.LawfulOrderLT R] [Std.IsLinearOrder R] [Lean.Grind.OrderedRing R]",
]
_UNBROKEN = re.compile(r"«[^»]*»| [*/^] | : (Nat|R)\)| := by|\| [^|]*[^| ]|\([a-z]+[₀-₉]+ : ")
_SUM = [
    "(sum : Nat → (Nat → R) → R) (sum₀ : ∀ f, sum 0 f = 0)",
    "(sum₁ : ∀ n f, sum (n + 1) f = sum n f + f (n + 1))",
]


def wrapped(line: str) -> str:
    """The line within the width, broken between summands where it can be."""
    indent = line[: len(line) - len(line.lstrip())]
    if line.lstrip().startswith("--"):
        return line
    unbroken = _UNBROKEN.sub(lambda found: found[0].replace(" ", "\0"), line)
    return textwrap.fill(
        unbroken,
        WIDTH,
        subsequent_indent=indent if line.lstrip().startswith("|") else indent + "    ",
        break_long_words=False,
        break_on_hyphens=False,
    ).replace("\0", " ")


def with_typed_powers(lines: Sequence[str]) -> list[str]:
    if sum(line.count("^") for line in lines) <= _MAX_PLAIN_POWERS:
        return list(lines)
    return [typed_powers(line) for line in lines]


class LeanStatement:
    """A theorem's claims, and what it is `given`: its hypotheses, then any guards that they lack.

    `guards` prove that the reciprocals and roots of the hypotheses are defined.
    """

    def __init__(self, theorem: Theorem) -> None:
        stated = sides([*theorem.conclusions, *theorem.hypotheses])
        if sum(term.size for term in stated) > MAX_STATEMENT_SIZE:
            raise InputError(f"The statement is past the limit of {MAX_STATEMENT_SIZE:,} symbols.")
        self.claims = [*map(inside, theorem.premises if theorem.rule == "lemma" else [theorem])]
        self.needs = needs_of(steps_behind(self.claims))
        used = [need for need in self.used(self.claims) if isinstance(need, Relation)]
        self.guards = {part: inside(proof) for part, proof in guard_proofs(theorem, used).items()}
        self.roots = [*self.claims, *self.guards.values()]
        self.steps = steps_behind(self.roots)
        if self.guards:
            self.needs = needs_of(self.steps)
        needs = self.used(self.roots)
        extra = [need for need in needs if isinstance(need, Relation)]
        self.given = list(dict.fromkeys([*theorem.hypotheses, *extra]))
        self._own = len(theorem.hypotheses)

        inner = [term for step in self.steps for term in (*step.terms, *sides(step.relations))]
        self.symbols = Symbols(stated, inner)
        self.written = Written(self.symbols)
        defining = [defining_law(each.example) for each in self.symbols.stated("function")]
        self.laws = list(dict.fromkeys([*defining, *(n for n in needs if isinstance(n, Law))]))
        self.has_sums = any("sum" in term.kinds for term in stated)
        claims = theorem.conclusions
        self.claim = formula("and", *claims) if claims[1:] else claims[0]
        self.labels: dict[Need, str] = {h: indexed("h", i) for i, h in enumerate(self.given, 1)}
        self.labels |= {law: indexed("law", i) for i, law in enumerate(self.laws, 1)}

    def used(self, steps: Iterable[Theorem]) -> list[Need]:
        return list(dict.fromkeys(need for step in steps for need in self.needs[step]))

    def free(self, relation: Relation) -> list[Term]:
        return sorted(relation.free, key=lambda i: (self.symbols[i].number, i.args[0].value))

    def functions(self) -> list[Term]:
        """A term for each function that the theorem takes as a parameter."""
        mentioned = subterms(sides(law.relation for law in self.laws))
        symbols = {
            self.symbols[term] for term in mentioned if self.symbols.sort(term) == "function"
        }
        return [each.example for each in self.symbols.of_sort("function") if each in symbols]

    def _proposition(self, relation: Relation) -> str:
        ranges = []
        for index in self.free(relation):
            name, size = self.written.index(index), self.symbols[index.args[0]].name
            ranges.append(f"∀ {name} : Nat, 1 ≤ {name} ∧ {name} ≤ {size} → ")
        return "".join(ranges) + self.written.proposition(relation)

    def _law(self, law: Law) -> str:
        slots = f"∀ {' '.join('xy'[: law.arity])} : R, " if law.arity else ""
        return f"({self.labels[law]} : {slots}{self.written.proposition(law.relation)})"

    def _unknowns(self) -> list[str]:
        sizes = self.symbols.stated("size")
        typed = [(each.name, "Nat") for each in sizes]
        for each in self.symbols.stated("array"):
            typed.append((each.name, "Nat → " * len(each.example.args) + "R"))
        typed += [(each.name, "R") for each in self.symbols.stated("variable")]
        groups = groupby(typed, lambda pair: pair[1])
        binders = [f"({' '.join(name for name, _ in group)} : {kind})" for kind, group in groups]
        return binders + [f"({indexed('size', each.number)} : 1 ≤ {each.name})" for each in sizes]

    def head(self, name: str, unused: Collection[Need] = ()) -> list[str]:
        """The theorem up to its tactics. An underscore tells Lean that a hypothesis is `unused`."""
        functions = [
            f"({self.symbols[each].name} : {'R → ' * arity(each)}R)" for each in self.functions()
        ]
        hypotheses = [
            f"({'_' * (h in unused)}{self.labels[h]} : {self._proposition(with_guards(h))})"
            for h in self.given
        ]
        lines = [_FIELD[1], *_SUM * self.has_sums, " ".join(functions), *map(self._law, self.laws)]
        lines += [" ".join([*self._unknowns(), *hypotheses, ":"])]
        lines += [self._proposition(self.claim) + " := by"]
        comments = list(self.symbols.comments)
        if len(self.given) > self._own:
            first = self.labels[self.given[self._own]]
            comments.append(f"-- From {first} on: the hypotheses before it are defined.")
        lines = [wrapped("    " + line) for line in with_typed_powers(lines) if line]
        return [*comments, f"theorem {name} {_FIELD[0]}", *lines]
