"""The head of a version 1 file, which states its claim as text that a reader must compare.

This is that format's printer. It never changes, whatever becomes of the one that users see.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sosproof.errors import InputError
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import ONE, Term, subterms, variables_of
from sosproof.kernel.theorem import Theorem

_MAX_SIDE, _MAX_STATEMENT = 100_000, 1_000_000  # nodes, as a tree
_MAX_BYTES = 100_000_000  # held while a statement is printed
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


def _names(terms: Sequence[Term]) -> dict[Term, str]:
    """A different name for each variable. Odd names are quoted; namesakes get primes."""
    names: dict[Term, str] = {}
    taken = set()
    for term in variables_of(terms):
        name = term.value.name
        plain = name.translate(_SUBSCRIPTS).isidentifier() and name.isprintable()
        name = name if plain else json.dumps(name)
        while name in taken:
            name += "'"
        taken.add(name)
        names[term] = name
    return names


def _show(root: Term, names: Mapping[Term, str]) -> str:
    """The term with no more brackets than it needs."""
    if root.size > _MAX_SIDE:
        return "[an expression too long to print]"
    # Each term is a sign, the text of its magnitude, and how tightly that text binds.
    shown: dict[Term, tuple[bool, str, int]] = {}

    def operand(term: Term, binding: int) -> str:
        negative, text, own = shown[term]
        if negative:
            text, own = f"-({text})" if own == _SUM else "-" + text, _SUM
        return text if own >= binding else f"({text})"

    def magnitude(term: Term) -> str:
        return shown[term][1] if shown[term][2] > _SUM else f"({shown[term][1]})"

    for term in subterms([root]):
        if term.kind == "const":
            shown[term] = term.value < 0, str(abs(term.value)), _PRODUCT + 2 * (term.value.q == 1)
        elif term.kind == "var":
            shown[term] = False, names[term], _ATOM
        elif term.kind == "pow":
            shown[term] = False, f"{operand(term.args[0], _ATOM)}^{term.value}", _POWER
        elif term.kind == "inv":
            shown[term] = False, "1/" + operand(term.args[0], _POWER), _PRODUCT
        elif term.kind == "add":
            rest = [(" - " if shown[arg][0] else " + ") + magnitude(arg) for arg in term.args[1:]]
            shown[term] = False, operand(term.args[0], _SUM) + "".join(rest), _SUM
        else:
            scale = abs(term.args[0].value) if term.args[0].kind == "const" else ONE.value
            factors = [arg for arg in term.args if arg.kind != "const"]
            top = [magnitude(arg) for arg in factors if arg.kind != "inv"]
            bottom = [operand(arg.args[0], _POWER) for arg in factors if arg.kind == "inv"]
            text = "*".join([str(scale.p)] * (scale.p != 1 or not top) + top)
            text = "/".join([text, *[str(scale.q)] * (scale.q != 1), *bottom])
            shown[term] = sum(shown[arg][0] for arg in term.args) % 2 == 1, text, _PRODUCT
    return operand(root, _SUM)


def _check_printable(terms: list[Term], names: dict[Term, str]) -> None:
    """A small file can repeat a long number or name, or nest so that its parts print at length."""
    if sum(term.size for term in terms) > _MAX_STATEMENT:
        raise InputError(f"The statement is past the limit of {_MAX_STATEMENT:,} symbols.")
    printed = [term for term in terms if term.size <= _MAX_SIDE]
    length: dict[Term, int] = {}
    for term in subterms(printed):
        own = (
            term.value.height_bits() * 2 // 3 if term.kind == "const" else len(names.get(term, ""))
        )
        length[term] = 3 + own + sum(length[arg] for arg in term.args)
    if sum(length.values()) + sum(length[term] for term in printed) > _MAX_BYTES:
        raise InputError("The statement is past the limit of printed size.")


def head(theorem: Theorem) -> dict[str, Any]:
    terms = sides([*theorem.conclusions, *theorem.hypotheses])
    if any(term.kinds - {"inv"} for term in terms):
        raise InputError("A version 1 file states only polynomials and their quotients.")
    names = _names(terms)
    _check_printable(terms, names)

    def text(relation: Relation) -> str:
        op = "=" if relation.op == "==" else relation.op
        return f"{_show(relation.lhs, names)} {op} {_show(relation.rhs, names)}"

    claims = map(text, theorem.conclusions)
    return {"claim": "; ".join(claims), "given": [text(each) for each in theorem.hypotheses]}
