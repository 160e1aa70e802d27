"""The terms of the second checker, and when two are identical.

A term is a Fraction or (kind, value, arguments).
"""

import math
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import permutations

import sympy

ZERO, ONE = Fraction(0), Fraction(1)
TRUTH_VALUES = {"compare", "not", "implies", "and", "or"}


class Rejected(Exception):
    pass


def need(condition):
    if not condition:
        raise Rejected


def kind(term):
    return "const" if isinstance(term, Fraction) else term[0]


def children(term):
    return () if kind(term) == "const" else term[2]


def nodes(term, stop=()):
    return {term}.union(*(nodes(child, stop) for child in children(term) if kind(term) not in stop))


def partial(term, stop=()):
    return {node for node in nodes(term, stop) if kind(node) in ("inv", "root")}


def free(term):
    if kind(term) == "sum":
        return free(term[2][0]) - {term[2][1]}
    return {term} if kind(term) == "index" else set().union(*map(free, children(term)))


def _well_formed(name, value, args):
    kinds = list(map(kind, args))
    match name, kinds:
        case (
            ("var" | "size", []) | ("index", ["size"]) | ("sum", [_, "index"]) | ("compare", [_, _])
        ):
            return True
        case ("abs" | "sin" | "cos", [_]) | ("min" | "max", [_, *_]):
            return True
        case "root", [_]:
            return value >= 2
        case "algebraic", [_, _, *_]:
            return set(kinds) == {"const"}
        case "entry", [_, *_]:
            return all(kind(a) == "index" or (kind(a) == "const" and a % 1 == 0) for a in args)
        case "delta", [_, _]:
            indices = [a for a in args if a != ONE]
            return all(kind(i) == "index" and i[2] == indices[0][2] for i in indices)
        case ("not", [_]) | ("implies", [_, _]) | ("and" | "or", [_, *_]):
            return set(kinds) <= TRUTH_VALUES
    return False


def build(name, *args, value=None):
    if name in ("inv", "pow"):
        need(len(args) == 1 and (name, *args) != ("inv", 0))
        if kind(args[0]) == "const":
            return args[0] ** (-1 if name == "inv" else value)
        if value == 1 or (value == 0 and not partial(args[0])):
            return args[0] if value else ONE
    elif name in ("add", "mul"):
        constants, rest = ([a for a in args if (kind(a) == "const") == c] for c in (True, False))
        number = sum(constants, ZERO) if name == "add" else math.prod(constants, start=ONE)
        if number != (name == "mul") or not rest:
            rest = [*rest, number] if name == "add" else [number, *rest]
        return rest[0] if len(rest) == 1 else (name, None, tuple(rest))
    else:
        need(_well_formed(name, value, args))
    return (name, value, args)


def mapped(term, change):
    return term if kind(term) == "const" else build(term[0], *map(change, term[2]), value=term[1])


def instance(term, images):
    for index, image in images.items():
        need(kind(index) == "index" and (image == ONE or children(image) == index[2]))
        need(kind(image) in ("const", "index"))
    images = {index: image for index, image in images.items() if index in free(term)}
    if kind(term) == "sum":
        need(term[2][1] not in images.values())
    return images.get(term) or mapped(term, lambda child: instance(child, images))


class Identities:
    """Each atom is a sympy symbol. `sums` has the bound indices and the entries of a normal sum."""

    def __init__(self, opaque=()):
        self.opaque, self.atoms, self.sums = opaque, {}, {}
        self.expression = cache(self._expression)

    def symbol(self, atom):
        symbol = self.atoms.setdefault(atom, sympy.Dummy())
        self.atoms[symbol] = atom
        return symbol

    def _expression(self, term):
        name = kind(term)
        if name == "const":
            return sympy.Rational(term.numerator, term.denominator)
        if term in self.opaque or name not in ("add", "mul", "pow", "sum"):
            return self.symbol(term)
        if name == "sum":
            inner = self.summed(self.expression(term[2][0]), [term[2][1]])
            return self.symbol(term) if inner is None else inner
        args = list(map(self.expression, term[2]))
        return args[0] ** term[1] if name == "pow" else getattr(sympy, name.title())(*args)

    def summed(self, body, bound=()):
        parts = []
        for monomial, coefficient in sympy.expand(body).as_coefficients_dict().items():
            labels = {i: ("index", object(), i[2]) for i in bound}
            indices, factors = list(labels.values()), []
            for symbol, power in monomial.as_powers_dict().items() if monomial != 1 else ():
                for _ in range(power):
                    atom = self.atoms[symbol]
                    own, entries = self.sums.get(symbol, ((), [atom]))
                    if symbol not in self.sums and kind(atom) not in ("entry", "delta"):
                        if free(atom) & set(bound):
                            return None
                        coefficient *= symbol
                        continue
                    fresh = {i: ("index", object(), i[2]) for i in own}
                    indices += fresh.values()
                    factors += [_moved(each, labels | fresh) for each in entries]
            parts.append(coefficient * self._monomial(indices, factors))
        return sympy.Add(*parts)

    def _monomial(self, bound, factors):
        kept = {}  # free indices, each with the one that stands for it
        while deltas := [factor for factor in factors if factor[0] == "delta"]:
            factors.remove(deltas[0])
            stays, goes = sorted(deltas[0][2], key=lambda i: (i != ONE, i in bound, repr(i)))
            factors = [_moved(each, {goes: stays}) for each in factors]
            if goes != stays and goes in bound:
                bound.remove(goes)
            elif goes != stays:
                kept = {i: stays if j == goes else j for i, j in kept.items()} | {goes: stays}
        result = sympy.Mul(*(self.symbol(("delta", None, (j, i))) for i, j in kept.items()))
        result *= sympy.Mul(*(self.symbol(f) for f in factors if not set(f[2]) & set(bound)))
        while bound:
            group = {bound[0]}
            for factor in factors * len(bound):
                group |= set(factor[2]) & set(bound) if set(factor[2]) & group else set()
            entries = [factor for factor in factors if set(factor[2]) & group]
            result *= self._sum(group, entries) if entries else self.symbol(bound[0][2][0])
            bound = [i for i in bound if i not in group]
        return result

    def _sum(self, bound, entries):
        namings = ({i: (k, i[2]) for k, i in enumerate(order)} for order in permutations(bound))
        forms = (Counter(_moved(entry, naming) for entry in entries) for naming in namings)
        symbol = self.symbol(frozenset(frozenset(form.items()) for form in forms))
        self.sums[symbol] = bound, entries
        return symbol

    def is_zero(self, term):
        return self.summed(self.expression(term)) == 0

    def fraction(self, term):
        """A numerator and a denominator."""
        name, parts = kind(term), [self.fraction(child) for child in children(term)]
        if name == "inv":
            return parts[0][::-1]
        if name in ("mul", "pow"):
            return [build(name, *side, value=term[1]) for side in zip(*parts)]
        if name != "add":
            return term, ONE
        bottoms = [bottom for _, bottom in parts]
        tops = [build("mul", t, *bottoms[:k], *bottoms[k + 1 :]) for k, (t, _) in enumerate(parts)]
        return build("add", *tops), build("mul", *bottoms)


def _moved(factor, images):
    return (*factor[:2], tuple(images.get(i, i) for i in factor[2]))
