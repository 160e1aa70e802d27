"""Sines and cosines of integer combinations, in terms of those of the single angles."""

from sosproof.exact.rings import Ring, degree
from sosproof.kernel.terms import Term, apply, total
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate


def _halves(angle: Term) -> tuple[Term, ...]:
    """Two simpler angles whose sum or difference is this one, unless it is a single angle."""
    if angle.kind == "var" or angle.kinds:
        return ()
    ring = Ring.of([angle])
    poly, zeros = ring.poly(angle), [0] * len(ring.variables)
    if not zeros or degree(poly) > 1 or poly(*zeros) or any(c.q != 1 for c in poly.coeffs()):
        return ()
    counts = {x: int(poly.derivative(i)(*zeros)) for i, x in enumerate(ring.variables)}
    *others, (x, n) = [item for item in counts.items() if item[1]] or [(ring.variables[0], 0)]
    if others:
        return total(k * y for y, k in others), abs(n) * x
    if n == 1:
        return 2 * x, x
    return ((n - n // 2) * x, n // 2 * x) if n > 1 else (x, (1 - n) * x)


def circle_facts(term: Term, known: dict[Term, list[Certificate]]) -> None:
    """Add to `known` the facts about a sine or a cosine, after those of the terms that they use."""
    if term in known:
        return
    if halves := _halves(term.args[0]):
        for half in halves:
            circle_facts(apply("sin", half), known)
            circle_facts(apply("cos", half), known)
        known[term] = rules.define(term, angles=halves)[:1]
    else:
        known[apply("cos", *term.args)] = []
        known[apply("sin", *term.args)] = rules.define(term)
