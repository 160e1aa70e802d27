"""A checker written from docs/file-format.md. It shares no code with sosproof, and has no limits.

A term is a Fraction, or a tuple that starts with its kind. A relation is (left, op, right).
"""

import json
import math
import operator
import re
from fractions import Fraction

import sympy

ZERO, ONE = Fraction(0), Fraction(1)
NEGATION = {">=": "<", ">": "<=", "==": "!=", "!=": "==", "<=": ">", "<": ">="}
TESTS = {">=": operator.ge, ">": operator.gt, "==": operator.eq, "!=": operator.ne}


class Rejected(Exception):
    pass


def need(condition):
    if not condition:
        raise Rejected


def is_constant(term):
    return isinstance(term, Fraction)


def children(term):
    if is_constant(term) or term[0] == "var":
        return ()
    return term[1:2] if term[0] == "pow" else term[1:]


def denominators(term):
    own = {term[1]} if not is_constant(term) and term[0] == "inv" else set()
    return own.union(*map(denominators, children(term)))


def build(kind, *args):
    if kind == "inv":
        need(args[0] != 0)
        return 1 / args[0] if is_constant(args[0]) else (kind, *args)
    if kind == "pow":
        base, k = args
        if is_constant(base):
            return base**k
        return base if k == 1 else ONE if k == 0 and not denominators(base) else (kind, *args)
    constants, rest = list(filter(is_constant, args)), [a for a in args if not is_constant(a)]
    value = sum(constants, ZERO) if kind == "add" else math.prod(constants, start=ONE)
    if value != (kind == "mul") or not rest:
        rest = [*rest, value] if kind == "add" else [value, *rest]
    return rest[0] if len(rest) == 1 else (kind, *rest)


def replaced(term, images):
    if not children(term):
        return images.get(term, term)
    args = [replaced(child, images) for child in children(term)]
    return build(term[0], *args, *term[1 + len(args) :])


def difference(relation):
    left, op, right = relation
    left, right = (right, left) if op in ("<=", "<") else (left, right)
    return build("add", left, build("mul", -ONE, right))


def sign(relation):
    return {"<=": ">=", "<": ">"}.get(relation[1], relation[1])


def gives(have, want):
    return have == want or (have, want) in [(">", ">="), (">", "!="), ("==", ">=")]


def to_sympy(term, atom, opaque=()):
    if is_constant(term):
        return sympy.Rational(term.numerator, term.denominator)
    if term[0] == "var" or term in opaque:
        return atom(term)
    args = [to_sympy(child, atom, opaque) for child in children(term)]
    if term[0] in ("add", "mul"):
        return (sympy.Add if term[0] == "add" else sympy.Mul)(*args)
    return args[0] ** (term[2] if term[0] == "pow" else -1)


def identical(have, want, wanted_sign, opaque=()):
    atoms = {}
    a, b = (to_sympy(t, lambda x: atoms.setdefault(x, sympy.Dummy()), opaque) for t in (have, want))
    signs = (1, -1) if wanted_sign in ("==", "!=") else (1,)
    return any(sympy.expand((a - s * b).as_numer_denom()[0]) == 0 for s in signs)


def substitute(lemma, proofs, terms):
    images = dict(zip(terms[::2], terms[1::2]))
    need(2 * len(images) == len(terms) and len(proofs) == len(lemma[1]))
    need(all(not is_constant(x) and x[0] == "var" and not denominators(images[x]) for x in images))
    conclusion, *hypotheses = (
        (replaced(left, images), op, replaced(right, images))
        for left, op, right in [*lemma[0], *lemma[1]]
    )
    for ([fact], _), wanted in zip(proofs, hypotheses):
        need(difference(fact) == difference(wanted) and gives(sign(fact), sign(wanted)))
    return [conclusion], [h for _, used in proofs for h in used]


def apply(rule, premises, terms, relations):
    """The conclusions and hypotheses of one step."""
    need(all(len(conclusions) == 1 for conclusions, _ in premises))
    facts = [conclusions[0] for conclusions, _ in premises]
    used = [h for _, hypotheses in premises for h in hypotheses]
    d, s = list(map(difference, facts)), list(map(sign, facts))
    match rule, facts, terms, relations:
        case "assume", [], [], [r]:
            return [r], [r]
        case "constant", [], [t], [] if is_constant(t) and t >= 0:
            return [(t, ">" if t else "==", ZERO)], used
        case "square", [], [t], [] if not denominators(t):
            return [(build("pow", t, 2), ">=", ZERO)], used
        case "add", [_, *_], [], [] if "!=" not in s:
            op = "==" if set(s) == {"=="} else ">" if ">" in s else ">="
            return [(build("add", *d), op, ZERO)], used
        case "multiply", [_, *_], [], [] if "==" in s or not (">=" in s and "!=" in s):
            op = next(op for op in ("==", ">=", "!=", ">") if op in s)
            return [(build("mul", *d), op, ZERO)], used
        case "equality", [_], [t], [] if s[0] == "==" and not denominators(t):
            return [(build("mul", t, d[0]), "==", ZERO)], used
        case "rewrite", [_], _, [r] if not denominators(d[0]) | denominators(difference(r)):
            need(gives(s[0], sign(r)) and identical(d[0], difference(r), sign(r), terms))
            return [r], used
        case "substitute", [_, *_], _, []:
            return substitute(premises[0], premises[1:], terms)
        case "lemma", [_, *_], [], _ if set(used) <= set(relations):
            return facts, relations
        case "strict", [_, _], [], [] if gives(s[0], ">=") and gives(s[1], "!=") and d[0] == d[1]:
            return [(d[0], ">", ZERO)], used
        case "cancel", [_, _, *_], [], [r] if gives(s[0], sign(r)) and s[1] == ">":
            nonzero = {u for u, op in zip(d[2:], s[2:]) if gives(op, "!=")}
            need(denominators(difference(r)) <= nonzero)
            need(identical(d[0], build("mul", d[1], difference(r)), sign(r)))
            return [r], used
        case "cases", [a, b], [], [r] if a == b and not denominators(difference(r)):
            splits = (r, (r[0], NEGATION[r[1]], r[2]))
            return [a], [h for (_, hs), case in zip(premises, splits) for h in hs if h != case]
        case "absurd", [_], [], [r] if is_constant(d[0]) and not TESTS[s[0]](d[0], 0):
            return [r], used
    raise Rejected


def earlier(items, index):
    need(type(index) is int and 0 <= index < len(items))
    return items[index]


def read_term(entry, terms):
    match entry:
        case str() if re.fullmatch("-?[0-9]+(/[1-9][0-9]*)?", entry):
            return Fraction(entry)
        case ["var", str(name)]:
            return ("var", name, frozenset(), -1)
        case ["var", str(name), dict(facts), int(dummy)]:
            return ("var", name, frozenset(facts.items()), dummy)
        case ["pow", base, int(k)] if k >= 0:
            return build("pow", earlier(terms, base), k)
        case ["add" | "mul", _, *_] | ["inv", _]:
            return build(entry[0], *(earlier(terms, index) for index in entry[1:]))
    raise Rejected


def check(text):
    """The conclusions and hypotheses of the last step. The head is ignored."""
    document, terms, steps = json.loads(text), [], []
    need(document["format"] == "sosproof-certificate" and document["version"] == 1)
    for entry in document["terms"]:
        terms.append(read_term(entry, terms))
    for step in document["steps"]:
        relations = step.get("relations", [])
        need(all(op in NEGATION for _, op, _ in relations))
        conclusions, hypotheses = apply(
            step["rule"],
            [earlier(steps, index) for index in step.get("premises", [])],
            [earlier(terms, index) for index in step.get("terms", [])],
            [(earlier(terms, i), op, earlier(terms, j)) for i, op, j in relations],
        )
        steps.append((conclusions, list(dict.fromkeys(hypotheses))))
    return steps[-1]
