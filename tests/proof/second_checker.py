"""A checker written from docs/file-format.md. It shares no code with sosproof, and has no limits.

A relation is (left, op, right).
"""

import json
import operator
import re
from fractions import Fraction
from itertools import pairwise, takewhile

import sympy

from tests.proof.second_terms import (
    ONE,
    TRUTH_VALUES,
    ZERO,
    Identities,
    Rejected,
    build,
    children,
    free,
    instance,
    kind,
    mapped,
    need,
    nodes,
    partial,
)

NEGATION = {">=": "<", ">": "<=", "==": "!=", "!=": "==", "<=": ">", "<": ">="}
TESTS = {">=": operator.ge, ">": operator.gt, "==": operator.eq, "!=": operator.ne}


def negation(relation):
    return relation[0], NEGATION[relation[1]], relation[2]


def difference(relation):
    left, op, right = relation
    left, right = (right, left) if op in ("<=", "<") else (left, right)
    return build("add", left, build("mul", -ONE, right))


def sign(relation):
    return {"<=": ">=", "<": ">"}.get(relation[1], relation[1])


def gives(have, want):
    return have == want or (have, want) in [(">", ">="), (">", "!="), ("==", ">=")]


def defined(terms, facts):
    safe = {part for fact in facts for part in partial(difference(fact), TRUTH_VALUES)}
    for name, _, (u,) in {part for term in terms for part in partial(term)} - safe:
        op = "!=" if name == "inv" else ">="
        known = any(difference(fact) == u and gives(sign(fact), op) for fact in facts)
        need(known or (kind(u) == "const" and TESTS[op](u, 0)))
    return True


def identical(have, want, wanted_sign, opaque=(), as_fractions=False):
    identities = Identities(opaque)
    factors = (-ONE, ONE) if wanted_sign in ("==", "!=") else (-ONE,)
    gaps = [build("add", have, build("mul", s, want)) for s in factors]
    return any(identities.is_zero(identities.fraction(g)[0] if as_fractions else g) for g in gaps)


def pairs(terms):
    images = dict(zip(terms[::2], terms[1::2]))
    need(2 * len(images) == len(terms))
    return images


def substitute(lemma, proofs, terms):
    images, arrays = pairs(terms), {}
    need(len(proofs) >= len(lemma[1]))
    defined(images.values(), [fact for [fact], _ in proofs])
    for key, image in images.items():
        if free(key):
            need(kind(key) == "entry" and len(free(key)) == len(key[2]))
            arrays[key[1], len(key[2])] = key
        else:
            need(kind(key) in ("var", "entry") or kind(key) == kind(image) == "size")

    def replaced(term):
        if term in images and not free(term):
            return images[term]
        new = mapped(term, replaced)
        if kind(term) == "entry":
            single = [key for key in images if key[:2] == term[:2] and not free(key)]
            need(not (single and free(term)))
            if key := arrays.get((term[1], len(term[2]))):
                return instance(images[key], dict(zip(key[2], new[2])))
        return new

    statement = [*lemma[0], *lemma[1]]
    used = {node for left, _, right in statement for node in nodes(left) | nodes(right)}
    indices = [replaced(node) for node in used if kind(node) == "index"]
    indices += {index for key, image in images.items() for index in free(image) - free(key)}
    need(len(set(indices)) == len(indices))
    conclusion, *hypotheses = ((replaced(a), op, replaced(b)) for a, op, b in statement)
    for ([fact], _), wanted in zip(proofs, hypotheses):
        need(difference(fact) == difference(wanted) and gives(sign(fact), sign(wanted)))
    return [conclusion], [h for _, used in proofs for h in used]


def isolated(low, high, *coefficients):
    t = sympy.Symbol("t")
    p = sum(sympy.Rational(c) * t**k for k, c in enumerate(coefficients))
    moved = sympy.cancel(p.subs(t, (high + low * t) / (1 + t)) * (1 + t) ** sympy.degree(p, t))
    changes = sum(bool(a * b < 0) for a, b in pairwise(sympy.Poly(moved, t).coeffs()))
    return low < high and p.subs(t, low) * p.subs(t, high) < 0 and changes == 1


def definition(t, *angles):
    args = children(t)
    match kind(t), angles:
        case "inv", ():
            return [(args[0], "!=", ZERO)]
        case "root", ():
            return [
                (*args, ">=", ZERO),
                (t, ">=", ZERO),
                (build("pow", t, value=t[1]), "==", *args),
            ]
        case "abs" | "max" | "min", ():
            options = (*args, build("mul", -ONE, *args)) if kind(t) == "abs" else args
            one = build("or", *(build("compare", t, x, value="==") for x in options))
            return [(one, "==", ONE), *((t, "<=" if t[0] == "min" else ">=", x) for x in options)]
        case "algebraic", () if any(args[3:]) and isolated(*args):
            powers = [
                build("mul", c, build("pow", t, value=k)) for k, c in enumerate(args[2:]) if c
            ]
            return [(t, ">", args[0]), (t, "<", args[1]), (build("add", *powers), "==", ZERO)]
        case "sin" | "cos", ():
            squares = [build("pow", build(f, *args), value=2) for f in ("sin", "cos")]
            return [(build("add", *squares), "==", ONE)]
        case "sin" | "cos", (a, b):
            other, turn = ("cos", 1) if kind(t) == "sin" else ("sin", -1)
            first = build("mul", build(t[0], a), build("cos", b))
            return [
                (
                    t,
                    "==",
                    build(
                        "add",
                        first,
                        build("mul", build("mul", turn * s, build(other, a)), build("sin", b)),
                    ),
                )
                for s in (ONE, -ONE)
                if identical(args[0], build("add", a, build("mul", s, b)), ">=")
            ]
    return []


def clauses(relation, seen):
    """Each as a list of (relation, whether it holds)."""
    if relation in seen:
        return
    seen.add(relation)
    f, op, right = relation
    yield [(relation, False), (negation(relation), False)]
    if not partial(f) | partial(right):
        yield [(relation, True), (negation(relation), True)]
    yield from clauses(negation(relation), seen)
    if kind(f) in TRUTH_VALUES and right == ONE and op in ("==", "!="):
        parts = [
            (g[2][0], g[1], g[2][1]) if kind(g) == "compare" else (g, "==", ONE)
            for g in ([f] if kind(f) == "compare" else f[2])
        ]
        flips = [(op == "!=") != (k == 0 and f[0] in ("not", "implies")) for k in range(len(parts))]
        parts = [negation(part) if flip else part for part, flip in zip(parts, flips)]
        every = (f[0] in ("or", "implies")) == (op == "!=")
        yield [(relation, every), *((part, not every) for part in parts)]
        for part in parts:
            yield [(relation, not every), (part, every)]
            yield from clauses(part, seen)


def propagates(facts, goal):
    seen, known = set(), set()
    every = [[(goal, False)], *([(fact, True)] for fact in facts)]
    every += [clause for relation in (*facts, goal) for clause in clauses(relation, seen)]
    while True:
        left = [{(r, v) for r, v in clause if (r, not v) not in known} for clause in every]
        units = {literal for clause in left if len(clause) == 1 for literal in clause}
        if not all(left) or units <= known:
            return not all(left)
        known |= units


def apply(rule, premises, terms, relations):
    """The conclusions and hypotheses of one step."""
    need(all(len(conclusions) == 1 for conclusions, _ in premises))
    facts = [conclusions[0] for conclusions, _ in premises]
    used = [h for _, hypotheses in premises for h in hypotheses]
    d, s = list(map(difference, facts)), list(map(sign, facts))
    match rule, facts, terms, relations:
        case "assume", [], [], [r]:
            return [r], [r]
        case "constant", [], [t], [] if kind(t) == "const" and t >= 0:
            return [(t, ">" if t else "==", ZERO)], used
        case "square", [], [t], [] if defined(terms, facts):
            return [(build("pow", t, value=2), ">=", ZERO)], used
        case "add", [_, *_], [], [] if "!=" not in s:
            op = "==" if set(s) == {"=="} else ">" if ">" in s else ">="
            return [(build("add", *d), op, ZERO)], used
        case "multiply", [_, *_], [], [] if "==" in s or not (">=" in s and "!=" in s):
            op = next(op for op in ("==", ">=", "!=", ">") if op in s)
            return [(build("mul", *d), op, ZERO)], used
        case "equality", [_], [t], [] if s[0] == "==" and defined(terms, facts):
            return [(build("mul", t, d[0]), "==", ZERO)], used
        case "rewrite", [_], _, [r] if defined(r[::2], facts) and gives(s[0], sign(r)):
            need(identical(d[0], difference(r), sign(r), terms))
            return [r], used
        case "substitute", [_, *_], _, []:
            return substitute(premises[0], premises[1:], terms)
        case "lemma", [_, *_], [], _ if set(used) <= set(relations):
            return facts, relations
        case "strict", [_, _], [], [] if gives(s[0], ">=") and gives(s[1], "!=") and d[0] == d[1]:
            return [(d[0], ">", ZERO)], used
        case "cancel", [_, _, *_], [], [r] if gives(s[0], sign(r)) and s[1] == ">":
            defined(r[::2], facts)
            need(identical(d[0], build("mul", d[1], difference(r)), sign(r), as_fractions=True))
            return [r], used
        case "cases", [a, b], [], [r] if a == b and defined(r[::2], []) and not free(difference(r)):
            splits = (r, negation(r))
            return [a], [h for (_, hs), case in zip(premises, splits) for h in hs if h != case]
        case "absurd", [_], [], [r] if kind(d[0]) == "const" and not TESTS[s[0]](d[0], 0):
            return [r], used
        case "define", _, [_, *_], [r] if defined(terms, facts) and r in definition(*terms):
            return [r], used
        case "logic", _, [], [r] if propagates(facts, r):
            return [r], used
        case "sum", [_], [t], [] if s[0] != "!=":
            return [(build("sum", d[0], t), s[0], ZERO)], used
        case "instance", [(left, op, right)], _, []:
            return [(instance(left, pairs(terms)), op, instance(right, pairs(terms)))], used
    raise Rejected


def earlier(items, index):
    need(type(index) is int and 0 <= index < len(items))
    return items[index]


def read_term(entry, terms):
    match entry:
        case str() if re.fullmatch("-?[0-9]+(/[1-9][0-9]*)?", entry):
            return Fraction(entry)
        case ["pow" | "root" as name, base, k] if type(k) is int and k >= 0:
            return build(name, earlier(terms, base), value=k)
        case ["compare", i, j, str(op)] if op in NEGATION:
            return build("compare", earlier(terms, i), earlier(terms, j), value=op)
        case ["var" | "size" | "index" | "entry" as name, *fields]:
            args = [earlier(terms, i) for i in takewhile(lambda i: type(i) is int, fields)]
            match [*fields[len(args) :], *([{}, -1] if len(fields) == len(args) + 1 else [])]:
                case [str(label), dict(facts), int(dummy)]:
                    return build(name, *args, value=(label, tuple(sorted(facts.items())), dummy))
        case [str(name), _, *_] if name not in ("pow", "root", "compare"):
            return build(name, *(earlier(terms, index) for index in entry[1:]))
    raise Rejected


def check(text):
    """The conclusions and hypotheses of the last step. The head is ignored."""
    document, terms, steps = json.loads(text), [], []
    need(document["format"] == "sosproof-certificate" and document["version"] in (1, 2))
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
