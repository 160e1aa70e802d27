"""The Lean file: the rules that its long proofs share, their steps, and last the theorems."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress

from sosproof.errors import InputError
from sosproof.export.lean.calculations import TooLong
from sosproof.export.lean.functions import Law, arity
from sosproof.export.lean.guards import with_guards
from sosproof.export.lean.names import LIBRARY, indexed, quoted, theorem_name
from sosproof.export.lean.notation import listed
from sosproof.export.lean.short import short_theorem
from sosproof.export.lean.statement import LeanStatement, wrapped
from sosproof.export.lean.steps import Steps
from sosproof.kernel.definitions import defined_parts
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.theorem import Theorem

# The parts of the library in order: those of every long proof, and the others with their needs.
_CORE = ("terms", "polynomials", "identities", "folding", "rules")
_PARTS = {
    "fractions": (),
    "logic": (),
    "substitution": (),
    "functions": ("substitution",),
    "sums": ("substitution", "fractions"),
}


def _library(used: set[str], namespace: str) -> str:
    used = used.union(*(_PARTS[part] for part in used))
    parts = [*_CORE, *(part for part in _PARTS if part in used), "notation"]
    text = "\n".join(LIBRARY.joinpath(f"{part}.lean").read_text(encoding="utf-8") for part in parts)
    return re.sub(r"\bSos\b", namespace, text)


def _main(statement: LeanStatement, steps: Steps) -> str:
    """The theorem about a point, with its relations as they were written."""
    data, used = steps.data, statement.used(statement.roots)
    laws = [need for need in used if isinstance(need, Law)]
    given = [need for need in used if isinstance(need, Relation)]
    binders = [*map(steps.binder, laws)]
    binders += [f"({steps.label(h)} : Given p {data.written(with_guards(h))})" for h in given]
    claim = data.written(statement.claim)
    lines = [" ".join(["theorem main {M} (p : Point M)", *binders, f": Holds p {claim} :="])]
    # A hypothesis comes after those that its guards need, which are total or smaller.
    for h in sorted(given, key=lambda h: (h.partial, h.difference.size)):
        proof = f"(assumed {data.written(with_guards(h))} {steps.label(h)})"
        for part in defined_parts(sides([h])):
            proof = f"(both {proof} {steps.proof(statement.guards[part])})"
        lines.append(f"have {steps.label(h)} := restate {data.fact(h)} {proof}")
    *others, proof = map(steps.proof, statement.claims)
    for other in reversed(others):
        proof = f"(both {other} {proof})"
    lines.append(f"concluded {claim} {proof}")
    return "\n".join([wrapped(lines[0]), *(wrapped("  " + line) for line in lines[1:])])


def _point(statement: LeanStatement) -> str:
    """The point at which the data evaluates to the statement."""
    symbols, parameters = statement.symbols, statement.functions()
    functions = [
        " ".join(["fun y₁ y₂ =>", each.name, *["y₁", "y₂"][: arity(each.example)]])
        if each.example in parameters
        else "fun _ _ => 0"
        for each in symbols.of_sort("function")
    ]
    arrays = [
        " ".join(["fun y₁ =>", a.name, *(f"(y₁.getD {k} 0)" for k in range(len(a.example.args)))])
        for a in symbols.stated("array")
    ]
    sizes = [f"⟨{each.name}, {indexed('size', each.number)}⟩" for each in symbols.stated("size")]
    values = " ".join(map(listed, [[x.name for x in symbols.stated("variable")], arrays, sizes]))
    return f"(.of (.of R {listed(functions)}) {values})"


def _applied(statement: LeanStatement, steps: Steps, library: str, proof: str) -> list[str]:
    """The proof of the user's theorem, which is `main` at the user's own variables."""
    index, used = steps.data.index, statement.used(statement.roots)

    def hypothesis(h: Relation) -> str:
        at = "".join(f" (ρ₁ {index(i)}) (v₁ {index(i)})" for i in statement.free(h))
        return f"(fun ρ₁ v₁ => {steps.label(h)}{at})" if at else f"(fun _ _ => {steps.label(h)})"

    def law(each: Law) -> str:
        values = "".join(f" (p₁.var {k})" for k in range(each.arity))
        return f"(fun p₁ _ _ => {steps.label(each)}{values})"

    proofs = [law(need) for need in used if isinstance(need, Law)]
    proofs += [hypothesis(need) for need in used if isinstance(need, Relation)]
    valid, binders = f"({library}.start _)", []
    for number, free in enumerate(statement.free(statement.claim), 1):
        name, within = statement.written.index(free), indexed("range", number)
        binders += [name, within]
        valid = f"({library}.choose {index(free)} {name} {valid} {within})"
    term = " ".join([f"{library}.{proof}.main {_point(statement)}", *proofs, "_", valid])
    lines = [f"intro {' '.join(binders)}"] * bool(binders) + [f"exact {term}"]
    if statement.has_sums:
        steps.parts.add("sums")
        lines.insert(0, f"cases {library}.total_unique sum₀ sum₁")
    return lines


def to_lean(theorems: Mapping[str, Theorem]) -> str:
    """One Lean 4 file that proves each certificate's claim, under the name that is its key.

    The rules that long proofs need come once, and the theorems stand together at the end.

    >>> from sosproof import rules
    >>> source = to_lean({"first": rules.square("x - 1"), "second": rules.square("y")})
    >>> [line.split()[1] for line in source.splitlines() if line.startswith("theorem")]
    ['first', 'second']
    """
    if not (isinstance(theorems, Mapping) and theorems):
        raise InputError("to_lean takes a dict of names to certificates, with at least one.")
    names = [theorem_name(name) for name in theorems]
    # Named after the theorems, so that the rules of two files do not clash when they are joined.
    namespace = "Sos_" + hashlib.sha256("\n".join(names).encode()).hexdigest()[:8]
    library = f"Lean.Grind.{namespace}"
    proofs, statements, parts = list[str](), list[str](), set[str]()
    for name, (key, theorem) in zip(names, theorems.items()):
        if not isinstance(theorem, Theorem):
            raise InputError(f"Expected a certificate for {name}, got {type(theorem).__name__}.")
        statement, scope = LeanStatement(theorem), indexed("Proof", len(proofs) + 1)
        with suppress(TooLong):
            statements.append(short_theorem(statement, name))
            continue
        steps = Steps(statement)
        main = _main(statement, steps)
        lines = [f"-- The steps of {quoted(key)}.", f"namespace {scope}", *steps.lines]
        proofs.append("\n".join([*map(wrapped, lines), main, f"end {scope}"]))
        body = [wrapped("  " + line) for line in _applied(statement, steps, library, scope)]
        statements.append("\n".join([*statement.head(name), *body]))
        parts |= steps.parts
    if proofs:
        statements = [_library(parts, namespace), *proofs, f"end {library}", *statements, "end"]
    return "\n\n".join(piece.strip("\n") for piece in statements) + "\n"
