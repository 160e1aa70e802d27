"""Terms and relations as one line of text that the grammar reads back."""

import json
from collections.abc import Iterable, Mapping

from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import ONE, Term, subterms, variables_of

MAX_PRINTED_SIZE = 100_000
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


def display_names(terms: Iterable[Term]) -> dict[Term, str]:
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


def show(root: Term, names: Mapping[Term, str] | None = None) -> str:
    """The term with no more brackets than it needs."""
    if root.size > MAX_PRINTED_SIZE:
        return "[an expression too long to print]"
    names = names or display_names([root])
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


def show_relation(relation: Relation, names: Mapping[Term, str] | None = None) -> str:
    names = names or display_names(sides([relation]))
    op = "=" if relation.op == "==" else relation.op
    return f"{show(relation.lhs, names)} {op} {show(relation.rhs, names)}"
