"""Large sparse minimisations, each as an objective and its hypotheses. All are multiplied out."""

import itertools

import numpy as np
from flint import fmpq

from sosproof.kernel.expansion import Budget
from sosproof.kernel.relations import Relation
from sosproof.kernel.sparse import as_term, sparse
from sosproof.kernel.terms import ONE, ZERO, number, total, variable


def _variables(n, letter="x"):
    return [variable(f"{letter}{i + 1}") for i in range(n)]


def _expanded(terms):
    return as_term(sparse(total(terms), Budget()))


def _between(low, term, high):
    return [Relation(term, ">=", number(low)), Relation(term, "<=", number(high))]


def rosenbrock(n):
    pairs = itertools.pairwise(_variables(n))
    return _expanded([ONE, *(100 * (b - a**2) ** 2 + (1 - b) ** 2 for a, b in pairs)]), []


def wood(n):
    x, terms = _variables(n), [ONE]
    for a, b, c, d in (x[i : i + 4] for i in range(0, n - 3, 2)):
        terms += [100 * (b - a**2) ** 2, (1 - a) ** 2, 90 * (d - c**2) ** 2, (1 - c) ** 2]
        terms += [10 * (b + d - 2) ** 2, (b - d) ** 2 / 10]
    return _expanded(terms), []


def broyden(n):
    x = [ZERO, *_variables(n), ZERO]
    return _expanded(((3 - 2 * b) * b - a - 2 * c + 1) ** 2 for a, b, c in zip(x, x[1:], x[2:])), []


def chained_quartic(n, seed=0):
    """Random terms of degree up to 3 in each pair of neighbours, under their fourth powers."""
    x, rng = _variables(n), np.random.default_rng(seed)
    powers = [(i, j) for i in range(4) for j in range(4) if 0 < i + j <= 3]
    pairs = itertools.product(itertools.pairwise(x), powers)
    terms = [a**i * b**j * fmpq(int(rng.integers(-10, 11)), 10) for (a, b), (i, j) in pairs]
    return _expanded([*terms, *(2 * v**4 for v in x)]), []


def box_quadratic(n, seed=0):
    x, rng = _variables(n), np.random.default_rng(seed)
    pairs = itertools.combinations_with_replacement([ONE, *x], 2)
    objective = _expanded(a * b * int(rng.integers(-50, 51)) for a, b in pairs)
    return objective, [h for v in x for h in _between(0, v, 1)]


def max_cut(n, density, seed=0):
    """Minus the size of a cut of a random graph."""
    x, rng = _variables(n), np.random.default_rng(seed)
    edges = [pair for pair in itertools.combinations(x, 2) if rng.random() < density]
    return _expanded((a * b - 1) / 2 for a, b in edges), [Relation(v**2, "==", ONE) for v in x]


def power_flow(n, limit):
    """A path of buses with a cheap generator at one end and a dear one at the other."""
    e, f, (cheap, dear) = _variables(n, "e"), _variables(n, "f"), _variables(2, "p")
    supply = [cheap, *[number(fmpq(-1, 5))] * (n - 2), dear]
    hypotheses = [Relation(f[0], "==", ZERO), *_between(0, cheap, 2), *_between(0, dear, 2)]
    for i in range(n):
        norm, flows = e[i] ** 2 + f[i] ** 2, []
        hypotheses += _between(fmpq(81, 100), norm, fmpq(121, 100))
        for j in sorted({i - 1, i + 1} & set(range(n))):
            drop, turn = norm - e[i] * e[j] - f[i] * f[j], f[i] * e[j] - e[i] * f[j]
            flows.append(drop + 10 * turn)
            if limit:
                load = _expanded([flows[-1] ** 2, (10 * drop - turn) ** 2])
                hypotheses.append(Relation(load, "<=", number(limit**2)))
        hypotheses.append(Relation(total(flows), "==", supply[i]))
    return cheap + 5 * dear, hypotheses
