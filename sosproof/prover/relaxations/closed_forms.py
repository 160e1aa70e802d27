"""Sums of squares that need no SDP, and so no margin: quadratics, and one variable."""

from flint import fmpq, fmpq_poly

from sosproof.deadline import Deadline
from sosproof.exact import psd
from sosproof.exact.rings import Poly, content, degree, sparse_monomials, variables_in
from sosproof.prover.points.grid import complex_roots, dyadic, univariate

_MAX_DEGREE, _MAX_BITS = 200, 5_000

Pairs = list[tuple[fmpq, Poly]]


def closed_form(p: Poly, deadline: Deadline) -> Pairs | None:
    """Pairs with p = Σ weight·q², if p is a nonnegative quadratic or has one variable."""
    if degree(p) <= 2:
        pairs = _complete_squares(p, deadline)
    elif len(variables_in(p)) == 1 and degree(p) <= _MAX_DEGREE:
        pairs = _one_variable(p, deadline)
    else:
        return None
    return pairs and [(c * content(q) ** 2, q / content(q)) for c, q in pairs if c and q != 0]


def _complete_squares(p: Poly, deadline: Deadline) -> Pairs | None:
    basis = [*p.context().gens(), p**0]
    one, form = len(basis) - 1, {}
    for factors, coefficient in zip(sparse_monomials(p), p.coeffs()):
        i, j, *_ = *(i for i, power in factors for _ in range(power)), one, one
        form[i, j] = coefficient
    squares = psd.ldl(form, deadline)
    return None if squares is None else [(w, psd.combination(row, basis)) for w, row in squares]


def _one_variable(p: Poly, deadline: Deadline) -> Pairs | None:
    """With p = g²·h and h > 0: lower h a little, factor that numerically as |s|², and absorb the
    error in what was taken off."""
    x = p.context().gen(variables_in(p)[0])
    lead, factors = univariate(p).factor_squarefree()
    g, h = fmpq_poly([1]), fmpq_poly([lead])
    for factor, power in factors:
        g, h = g * factor ** (power // 2), h * factor ** (power % 2)
    if h.leading_coefficient() < 0 or _upper_roots(h) is None:
        return None
    even = fmpq_poly([1 - k % 2 for k in range(h.degree() + 1)])
    room = h.leading_coefficient() / 2
    while (roots := _upper_roots(h - room * even)) is None:
        deadline.check()
        room *= min(room / h.leading_coefficient(), fmpq(1, 4))
        if room.height_bits() > _MAX_BITS:
            return None
    bits = 8
    while not (pairs := _absorbed(h, room, roots, bits)):
        deadline.check()
        bits += bits // 2
        if bits > _MAX_BITS:
            return None
    return [(c, sum(a * x**k for k, a in enumerate((g * q).coeffs())) + 0 * x) for c, q in pairs]


def _upper_roots(h: fmpq_poly) -> list[tuple[fmpq, fmpq]] | None:
    """The roots above the real axis, with multiplicity, unless one is real or out of reach."""
    roots = complex_roots(h)
    if roots is None or any(root.imag.is_zero() for root in roots):
        return None
    return [(dyadic(root.real), dyadic(root.imag)) for root in roots if root.imag > 0]


def _absorbed(
    h: fmpq_poly, room: fmpq, roots: list[tuple[fmpq, fmpq]], bits: int
) -> list[tuple[fmpq, fmpq_poly]] | None:
    x = fmpq_poly([0, 1])
    lowered = h - room * fmpq_poly([1 - k % 2 for k in range(h.degree() + 1)])
    real, imaginary = fmpq_poly([1]), fmpq_poly()
    for k, root in enumerate(roots):
        a, b = roots[k] = _newton_step(lowered, *root, 2 * bits + 60)
        real, imaginary = real * (x - a) + imaginary * b, imaginary * (x - a) - real * b
    parts = [fmpq_poly([_to_bits(c, bits) for c in s.coeffs()]) for s in (real, imaginary)]
    pairs = [(lowered.leading_coefficient(), part) for part in parts]
    rest = h - sum(c * q**2 for c, q in pairs)
    form = {(k // 2, (k + 1) // 2): c for k, c in enumerate(rest.coeffs())}
    if (binomials := psd.dominant_squares(form)) is None:
        return None
    powers = [x**k for k in range(h.degree() // 2 + 1)]
    return pairs + [(c, psd.combination(vector, powers)) for c, vector in binomials]


def _to_bits(value: fmpq, bits: int) -> fmpq:
    return fmpq((value * 2**bits).round(), 2**bits)


def _newton_step(h: fmpq_poly, a: fmpq, b: fmpq, bits: int) -> tuple[fmpq, fmpq]:
    """One step toward a root from a + bi, in rationals: FLINT's own precision is a global."""
    minimal = fmpq_poly([a * a + b * b, -2 * a, 1])
    (u, v), (s, t) = ((r(a), r[1] * b) for r in (h % minimal, h.derivative() % minimal))
    norm = s * s + t * t or 1
    return _to_bits(a - (u * s + v * t) / norm, bits), _to_bits(b - (v * s - u * t) / norm, bits)
