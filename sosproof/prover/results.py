"""What the prover's functions return."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, Self

import sympy
from flint import fmpq

from sosproof.isolation.calls import TIMED_OUT as TIMED_OUT
from sosproof.syntax.constants import to_number

if TYPE_CHECKING:
    from sosproof.kernel.algebraic import Real
    from sosproof.kernel.evaluation import Point
    from sosproof.proof.certificate import Certificate
    from sosproof.prover.witness import Witness

    Values = dict[sympy.Symbol, sympy.Expr]

NOT_TIGHT = "no relaxation within reach closes the gap"
_MOST_SHOWN = 40  # coordinates of a minimiser

_LISTED = 4  # points; more are only counted


class _AnyLength(sympy.StrPrinter):
    def _print_Rational(self, number: sympy.Rational) -> str:
        return str(fmpq(number.p, number.q))

    _print_Integer = _print_Rational


def as_text(value: sympy.Expr) -> str:
    """As `str`, which refuses a number of more than 4,300 digits."""
    return _AnyLength().doprint(value)


def _assignment(values: Values) -> str:
    """Different symbols that print alike, as two dummies may, are told apart by primes."""
    namesakes, parts = Counter[str](), []
    for symbol, value in values.items():
        name = str(symbol)
        sign = "≈" if value.is_Float else "="
        parts.append(name + "'" * namesakes[name] + f" {sign} {as_text(value)}")
        namesakes[name] += 1
    return ", ".join(parts)


class _Deferred:
    """A result's certificate. One from another process is rebuilt, by the kernel, on first use.

    The worker's kernel has checked it, and a second check at once could outlast the timeout.
    """

    def __get__(self, result: object, _: type) -> Certificate | None:
        fields = getattr(result, "__dict__", {})
        if isinstance(fields.get("certificate"), bytes):
            fields["certificate"] = pickle.loads(fields["certificate"])
        return fields.get("certificate")

    def __set__(self, result: object, certificate: Certificate | None) -> None:
        vars(result)["certificate"] = certificate


class _Readable:
    """A result shows itself, at a prompt too, as the text that a person wants to read."""

    def __repr__(self) -> str:
        return str(self)

    def __getstate__(self) -> dict[str, Any]:
        certificate = vars(self).get("certificate")
        is_live = certificate is not None and not isinstance(certificate, bytes)
        return vars(self) | ({"certificate": pickle.dumps(certificate)} if is_live else {})

    @classmethod
    def stopped(cls: Any, reason: str, best: Any) -> Any:
        """The result of a search that was cut short: its best so far, or else "unknown"."""
        if best is None:
            return cls("unknown", reason=reason)
        return best.updated(reason=reason) if best.reason else best

    def updated(self, **fields: Any) -> Self:
        """As `dataclasses.replace`, which would rebuild the certificate."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), **fields)
        return other


@dataclass(frozen=True, repr=False)
class ProofResult(_Readable):
    """The outcome of `prove`. It is true only when proved.

    `witness` may show that no proof of the asked degree exists. `point` is the counterexample in
    the kernel's terms, so that another process can check it. `vectors` has the variables y of each
    `psd` claim, which is read as yᵀMy ≥ 0.
    """

    status: Literal["proved", "refuted", "unknown"]
    certificate: _Deferred = _Deferred()
    counterexample: Values | None = None
    reason: str = ""
    witness: Witness | None = field(default=None, kw_only=True, compare=False)
    point: Point | None = field(default=None, kw_only=True, compare=False)
    vectors: Sequence[list[sympy.Symbol]] = field(default=(), kw_only=True, compare=False)

    def __bool__(self) -> bool:
        return self.status == "proved"

    def _failure(self, values: Values) -> str:
        entries = self.vectors[0] if len(self.vectors) == 1 else []
        vector = [values.get(x, sympy.S.Zero) for x in entries]
        if not any(vector):
            return f"the claim is false at {_assignment(values)}"
        place = _assignment({x: value for x, value in values.items() if x not in entries})
        where, y = f" at {place}" if place else "", ", ".join(map(as_text, vector))
        return f"the matrix is not positive semidefinite{where}: yᵀMy < 0 for y = ({y})"

    def __str__(self) -> str:
        if self.certificate is not None:
            return f"Proved.\n{self.certificate}"
        if self.counterexample:
            return f"Refuted: {self._failure(self.counterexample)}."
        return f"{self.status.capitalize()}: {self.reason}."

    def _repr_latex_(self) -> str | None:
        return None if self.certificate is None else self.certificate._repr_latex_()


@dataclass(frozen=True, repr=False)
class Minimum(_Readable):
    """The outcome of `minimize`: `lower` is proved by `certificate`, and `points` reach `upper`.

    `attained` says whether some point has the infimum `lower` as its value, where that is known.
    """

    status: Literal["bounded", "unbounded", "infeasible", "unknown"]
    lower: sympy.Expr | None = None
    upper: sympy.Expr | None = None
    points: list[Values] = field(default_factory=list)
    certificate: _Deferred = _Deferred()
    reason: str = ""
    attained: bool | None = None

    @property
    def approximate(self) -> bool:
        """Whether the points are floats, which satisfy the hypotheses only to within rounding."""
        return any(value.is_Float for point in self.points for value in point.values())

    @property
    def gap(self) -> float | None:
        """`upper` − `lower`, as a share of |`upper`| or of 1, if both are known."""
        if self.status != "bounded" or self.upper is None:
            return None
        return float((self.upper - self.lower) / max(abs(self.upper), 1))

    def progress(self) -> str:
        lower, upper = ("?" if b is None else b.evalf(8) for b in (self.lower, self.upper))
        return f"{lower} ≤ minimum ≤ {upper}" + (f", gap {100 * self.gap:.2g}%" if self.gap else "")

    def __str__(self) -> str:
        if self.attained is False:
            return f"The infimum is {as_text(self.lower)}. It is not attained: {self.reason}."
        if self.status != "bounded":
            lines = [f"{self.status.capitalize()}: {self.reason}."]
        elif self.lower == self.upper:
            lines = [f"The minimum is {_exact_text(self.lower)}."]
        else:
            lines = [f"The minimum is at least {_with_decimal(self.lower)}."]
            lines += [f"The bound may not be tight: {self.reason}."] * bool(self.reason)
        if self.points and self.status != "unbounded":
            shown = _decimal(self.upper)
            value = (
                "It is reached"
                if self.lower == self.upper
                else f"The value is {'about ' * shown.is_Float}{as_text(shown)}"
            )
            places = list(map(_place, self.points))
            lines += [f"{value} at {'; '.join(places)}."] * any(places)
            if self.approximate:
                lines += ["That is approximate: the hypotheses hold there to within rounding."]
            if self.reason and self.gap:
                lines += [f"The gap is {100 * self.gap:.2g}%."]
        return "\n".join(lines)


def _place(point: Values) -> str:
    shown = {x: _short(value) for x, value in islice(point.items(), _MOST_SHOWN)}
    return _assignment(shown) + f", … ({len(point):,} variables)" * (len(point) > len(shown))


def _decimal(value: sympy.Expr) -> sympy.Expr:
    """A simple rational as it is, and anything else to ten digits."""
    return value if value.is_Rational and value.q <= 10_000 else value.evalf(10)


def _short(value: sympy.Expr) -> sympy.Expr:
    """A radical or an angle as it is too."""
    return _decimal(value) if value.is_Number or value.has(sympy.CRootOf) else value


def _exact_text(value: sympy.Expr) -> str:
    return as_text(value) if value.is_Rational else _with_decimal(value)


def _with_decimal(value: sympy.Expr) -> str:
    return as_text(value) + ("" if _decimal(value) is value else f" (about {_decimal(value)})")


@dataclass(frozen=True, repr=False)
class Squares(_Readable):
    """The outcome of `sum_of_squares`. It is true only when the squares were found."""

    status: Literal["sos", "not-sos", "unknown"]
    terms: list[tuple[sympy.Rational, sympy.Expr]] | None = None
    witness: Witness | None = None
    certificate: _Deferred = _Deferred()
    reason: str = ""

    def __bool__(self) -> bool:
        return self.status == "sos"

    def __str__(self) -> str:
        if self.certificate is not None:
            return f"A sum of squares.\n{self.certificate}"
        return f"{'Unknown' if self.witness is None else 'Not a sum of squares'}: {self.reason}."

    _repr_latex_ = ProofResult._repr_latex_


@dataclass(frozen=True, repr=False)
class Found(_Readable):
    """The outcome of `find`: the values, and a certificate for each claim at those values.

    If it is infeasible, `certificate` derives −1 ≥ 0 from the claims at the `points`.
    """

    status: Literal["found", "infeasible", "unknown"]
    values: Values = field(default_factory=dict)
    certificates: list[Certificate] = field(default_factory=list)
    reason: str = ""
    certificate: _Deferred = _Deferred()
    points: list[Values] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.status == "found"

    def __str__(self) -> str:
        if self:
            caveat = f"\nThey may not be the best: {self.reason}." if self.reason else ""
            return f"Found {_assignment(self.values)}.{caveat}"
        places = [*dict.fromkeys(_assignment(point) for point in self.points if point)]
        where = "; ".join(places) if len(places) <= _LISTED else f"{len(places)} points"
        return f"{self.status.capitalize()}: {self.reason}{where and ' at '}{where}."


@dataclass(frozen=True, repr=False)
class SatResult(_Readable):
    """The outcome of `check_sat`: a `model` for "sat", and a `certificate` for "unsat".

    `values` is the model in the kernel's numbers, and `point` also has the fresh variables.
    """

    status: Literal["sat", "unsat", "unknown"]
    certificate: _Deferred = _Deferred()
    reason: str = ""
    values: dict[str, Real | bool] | None = field(default=None, kw_only=True, compare=False)
    point: Point | None = field(default=None, kw_only=True, compare=False)

    @cached_property
    def model(self) -> dict[str, sympy.Expr | bool] | None:
        """For each declared name, a bool or an exact sympy number."""
        if self.values is None:
            return None
        return {name: x if isinstance(x, bool) else to_number(x) for name, x in self.values.items()}

    def __str__(self) -> str:
        details = _assignment(self.model) if self.model else self.reason
        return f"{self.status}: {details}" if details else self.status
