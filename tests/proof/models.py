"""Whether a relation holds at a point, by arithmetic that the kernel does not use."""

import math
from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import product

import sympy

from sosproof.kernel.relations import COMPARE

GRID = list(product(map(Fraction, (-1, 0, 1, 4)), repeat=2))
_TURN = (3 + 4 * sympy.I) / 5  # the angle 1, in units that keep every sine rational


class Irrational(Exception):
    pass


class Model:
    """Values for x and y, with sizes and entries drawn at random."""

    def __init__(self, x, y, random):
        low = random.choice([-1, 0, 1])
        self.values = defaultdict(lambda: Fraction(random.randint(low, 2)), x=x, y=y)
        self.sizes = defaultdict(lambda: random.randint(1, 3))
        self.holds, self.value = cache(self._holds), cache(self._value)

    def range(self, index):
        return [Fraction(k + 1) for k in range(self.sizes[index.args[0]])]

    def _holds(self, relation):
        free = list(relation.free)
        places = (frozenset(zip(free, values)) for values in product(*map(self.range, free)))
        return all(self.value(relation.truth, at) == 1 for at in places)

    def _value(self, term, at):
        """None where the term is undefined."""
        if term.kind == "sum":
            body, bound = term.args
            places = ({**dict(at), bound: k} for k in self.range(bound))
            args = [self.value(body, frozenset(place.items())) for place in places]
        else:
            args = [self.value(arg, at) for arg in term.args]
        if term.kind in ("not", "implies", "and", "or"):
            # Kleene's logic, with undefined halfway between false and true.
            first, *rest = (0.5 if arg is None else arg for arg in args)
            first = 1 - first if term.kind in ("not", "implies") else first
            truth = (min if term.kind == "and" else max)([first, *rest])
            return None if truth == 0.5 else truth
        return None if None in args else self._apply(term, args, at)

    def _apply(self, term, args, at):
        match term.kind:
            case "const":
                return Fraction(str(term.value))
            case "var" | "entry":
                return self.values[(term.value.name, *args) if args else term.value.name]
            case "size":
                return Fraction(self.sizes[term])
            case "index":
                return dict(at)[term]
            case "add" | "sum" | "mul" | "min" | "max":
                return {"mul": math.prod, "min": min, "max": max}.get(term.kind, sum)(args)
            case "pow":
                return Fraction(args[0]) ** term.value
            case "inv":
                return 1 / Fraction(args[0]) if args[0] else None
            case "abs":
                return abs(args[0])
            case "delta" | "compare":
                return int(COMPARE[term.value or "=="](*args))
            case "root":
                return _rational(sympy.root(args[0], term.value)) if args[0] >= 0 else None
            case "sin" | "cos":
                if Fraction(args[0]).denominator != 1 or abs(args[0]) > 20:
                    raise Irrational
                turned = sympy.expand(_TURN ** abs(int(args[0]))).as_real_imag()
                return _rational(
                    turned[0] if term.kind == "cos" else turned[1] * sympy.sign(args[0])
                )
            case "algebraic":
                roots = sympy.Poly(args[:1:-1], sympy.Symbol("t")).real_roots()
                return _rational(min(r for r in roots if args[0] < r < args[1]))


def _rational(value):
    if not value.is_Rational:
        raise Irrational
    return Fraction(value.p, value.q)
