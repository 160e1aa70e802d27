"""The Lean file: the checker, the steps, and last the user's own theorem."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from importlib import resources

from sosproof.errors import InputError
from sosproof.exact.rings import natural_order
from sosproof.export.lean.expressions import Printer
from sosproof.export.lean.names import indexed, variable_names
from sosproof.export.lean.nonzero import nonzero_denominators
from sosproof.export.lean.steps import Steps, used_hypotheses
from sosproof.kernel.expansion import denominators
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import Term, postorder, variables_of
from sosproof.kernel.theorem import Theorem

MAX_STATEMENT_SIZE = 1_000_000
_OPS = {">=": "≥", "<=": "≤", "==": "=", "!=": "≠"}
# Lean works out the types of bare exponents in time that grows faster than their number squared.
_MAX_PLAIN_POWERS = 30
_FIELD = "{R : Type u} [Field R] [LE R] [LT R] [LawfulOrderLT R] [IsLinearOrder R] [OrderedRing R]"


def _wrapped(line: str, indent: str = "") -> str:
    if line.startswith("--"):
        return line
    return textwrap.fill(
        line,
        100,
        initial_indent=indent,
        subsequent_indent="    " + indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _proposition(relation: Relation, printer: Printer) -> str:
    lhs, rhs = printer.text(relation.lhs), printer.text(relation.rhs)
    # With no variable in sight, Lean would read numerals as natural numbers.
    lhs = lhs if variables_of(sides([relation])) else f"({lhs} : R)"
    return f"{lhs} {_OPS.get(relation.op, relation.op)} {rhs}"


def _theorem(
    claims: Sequence[Relation], given: Sequence[Relation], names: Mapping[Term, str]
) -> list[str]:
    printer, labels = Printer(names), [indexed("h", i + 1) for i in range(len(given))]
    binders = [f"({' '.join(names.values())} : R)"] if names else []
    binders += [f"({h} : {_proposition(each, printer)})" for h, each in zip(labels, given)]
    claim = " ∧ ".join(_proposition(each, printer) for each in claims)
    lines = [_FIELD, " ".join([*binders, ":"]), claim + " :="]
    if sum(line.count("^") for line in lines) > _MAX_PLAIN_POWERS:
        lines = [re.sub(r"\^ ([0-9]+)", r"^ (\1 : Nat)", line) for line in lines]
    point = f"⟨R, ([{', '.join(names.values())}].getD · 0)⟩"
    return [
        "theorem claim",
        *(_wrapped(line, "    ") for line in lines),
        _wrapped(" ".join(["Proof.main", point, *labels]), "  "),
    ]


def _main(
    steps: Steps,
    claims: Sequence[Theorem],
    given: Sequence[Relation],
    nonzero: Mapping[Term, Theorem],
) -> str:
    """The theorem about a point, with its relations as they were written."""
    used = {h for root in (*claims, *nonzero.values()) for h in steps.needs[root]}
    binders = [f"({steps.hypothesis(h)} : Compares {steps.comparison(h)})" for h in given]
    claim = " ∧ ".join(f"Compares {steps.comparison(each.relation)}" for each in claims)
    # A hypothesis comes after those that its denominators need, which are smaller.
    order = sorted(
        used.intersection(given), key=lambda h: (h.fractional, h.difference.size, given.index(h))
    )
    restated = [
        f"have {steps.hypothesis(h)} : {steps.fact(h)} := "
        + steps.assumed(h, [nonzero[d] for d in denominators(sides([h]))])
        for h in order
    ]
    proofs = ", ".join(map(steps.concluded, claims))
    lines = [
        _wrapped(" ".join(["theorem main (p : Point)", *binders, ":", claim, ":="])),
        *(_wrapped(line, "  ") for line in [*restated, f"⟨{proofs}⟩" if claims[1:] else proofs]),
    ]
    return "\n".join(lines)


def to_lean(theorem: Theorem) -> str:
    statement = sides([*theorem.conclusions, *theorem.hypotheses])
    if sum(term.size for term in statement) > MAX_STATEMENT_SIZE:
        raise InputError(f"The statement is past the limit of {MAX_STATEMENT_SIZE:,} symbols.")
    claims = theorem.premises if theorem.rule == "lemma" else (theorem,)
    nonzero = nonzero_denominators(theorem, used_hypotheses(theorem.steps())[theorem])
    roots = [*claims, *nonzero.values()]
    given = list(dict.fromkeys(h for each in (theorem, *nonzero.values()) for h in each.hypotheses))

    own = sorted(variables_of(statement), key=natural_order)
    every = postorder(roots, lambda step: step.premises)
    terms = [term for step in every for term in (*step.terms, *sides(step.relations))]
    names, comments = variable_names(variables_of([*own, *terms]))
    steps = Steps(roots, names, given)
    main = _main(steps, claims, given, nonzero)

    if len(given) > len(theorem.hypotheses):
        first = indexed("h", len(theorem.hypotheses) + 1)
        comments.append(f"-- From {first} on: the hypotheses are defined. Lean reads x / 0 as 0.")
    parts = [
        resources.files(__package__).joinpath("checker.lean").read_text(encoding="utf-8"),
        "/-! ## The proof -/\n\nnoncomputable section\nnamespace Proof\nopen Sos\n",
        *(f"def Term.{name} := ⟪#{index}⟫" for index, name in enumerate(names.values())),
        *map(_wrapped, steps.lines),
        main,
        "\nend Proof\nend\n",
        *comments,
        *_theorem(theorem.conclusions, given, {x: names[x] for x in own}),
    ]
    return "\n".join(parts) + "\n"
