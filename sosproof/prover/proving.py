"""`prove`: search for a proof and for a counterexample in turn, until one is found."""

import numbers
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sosproof.deadline import Deadline, OutOfTime
from sosproof.errors import CertificateError, InputError
from sosproof.exact.rings import Ring
from sosproof.kernel.relations import Relation, sides
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.proof.signs import nonnegative
from sosproof.prover.denominators import Clearing, Obstacle
from sosproof.prover.points.grid import Point
from sosproof.prover.points.refutation import Refuter
from sosproof.prover.relaxations.ladder import Effort
from sosproof.prover.results import ProofResult
from sosproof.prover.search import Search
from sosproof.syntax.reading import implied_by, read_problem
from sosproof.syntax.symbolic import rational, to_symbol
from sosproof.threads import one_blas_thread

_REFUTATION_SHARE = 0.15  # of the time, once the first tries at a proof have failed
MAX_SEARCHED = 500_000  # terms × (variables + 10), in one polynomial of a problem
_LAST_DESCENTS = 40  # when the ladder has ended


@dataclass(frozen=True)
class Undecided:
    """Why there is no answer. It is `final` if more tries or another constant cannot help."""

    reason: str
    final: bool = False


class Refuted(Exception):
    def __init__(self, point: Point) -> None:
        self.point = point


def start_clock(degree: Any, timeout: Any) -> Deadline:
    """Check the two options that the prover's functions share."""
    whole = isinstance(degree, numbers.Integral) and not isinstance(degree, bool)
    if degree is not None and not (whole and degree >= 0):
        raise InputError(f"degree={degree!r} is not a nonnegative integer.")
    if timeout is not None and not (isinstance(timeout, numbers.Real) and float(timeout) > 0):
        raise InputError(f"timeout={timeout!r} is not a positive number of seconds.")
    return Deadline(float("inf") if timeout is None else float(timeout))


def as_values(ring: Ring, point: Point) -> dict[Any, Any]:
    return {to_symbol(x): rational(value) for x, value in zip(ring.variables, point)}


def respects_assumptions(ring: Ring, point: Point) -> bool:
    """Whether the point has what the symbols assume beyond signs, such as being integers."""
    return all(
        getattr(rational(value), f"is_{fact}", None) == truth
        for x, value in zip(ring.variables, point)
        for fact, truth in x.value.assumptions
    )


class _Interleaving:
    """Gives the search for counterexamples its share of the time."""

    def __init__(self, refuters: Sequence[Refuter]) -> None:
        self._descents = [refuter.descents() for refuter in refuters]
        self._start, self._spent = time.monotonic(), 0.0

    def descend(self, count: int) -> bool:
        """Whether any search was left to do; Refuted if one succeeds."""
        outcomes = [each for descents in self._descents for each in islice(descents, count)]
        for point in outcomes:
            if point is not None:
                raise Refuted(point)
        return bool(outcomes)

    def __call__(self) -> None:
        # A head start lets a quick proof finish undisturbed.
        while self._spent < _REFUTATION_SHARE * ((now := time.monotonic()) - self._start - 0.06):
            if not self.descend(1):
                return
            self._spent += time.monotonic() - now


def _why(effort: Effort, degree: int | None, refuters: Sequence[Refuter]) -> str:
    if near := next((refuter.suspect for refuter in refuters if refuter.suspect), None):
        return f"the claim seems false near {near}, but no rational counterexample was found"
    if degree is not None:
        return f"no plain SOS proof of degree at most {degree} was found, and no counterexample"
    tried = f" up to degree {effort.degree}" if effort.degree else ""
    limit = "; larger relaxations are past the limit of SDP size" if effort.too_large else ""
    return f"no proof{tried} and no rational counterexample was found{limit}"


def _stated(
    proofs: Sequence[Certificate], claims: Sequence[Relation], given: Sequence[Relation]
) -> Certificate:
    """The user's own statement. The kernel refuses it if a search has slipped in an assumption."""
    used = {h for proof in proofs for h in proof.hypotheses}
    theorem = rules.lemma(*proofs, given=[*given, *(h for h in implied_by(given) if h in used)])
    if list(theorem.conclusions) != list(claims):
        raise CertificateError(f"The search proved {theorem.statement}, which is not the claim.")
    return theorem


def _by_form(claims: Sequence[Relation], given: Sequence[Relation]) -> Certificate | None:
    """A proof of claims that are already written as sums and products of what is nonnegative."""
    if any(claim.fractional or claim.sign != ">=" for claim in claims):
        return None
    facts = [rules.assume(h) for h in given if h.sign in (">=", ">") and not h.fractional]
    signs = nonnegative([claim.difference for claim in claims], facts)
    if not all(set(sign.hypotheses) <= set(given) for sign in signs):
        return None
    proofs = [rules.rewrite(s, c, [c.difference]) for s, c in zip(signs, claims)]
    return _stated(proofs, claims, given)


def decide(
    ring: Ring,
    claims: Sequence[Relation],
    given: Sequence[Relation],
    deadline: Deadline,
    degree: int | None = None,
    tries: int | None = None,
) -> Certificate | Point | Undecided:
    """A proof of all the claims, a counterexample to one, or the reason why there is neither."""
    if (proof := _by_form(claims, given)) and (degree is None or proof.degree in range(degree + 1)):
        return proof
    refuters = [Refuter(ring, claim, given, deadline) for claim in claims]
    size = max(len(c.poly) for refuter in refuters for c in (refuter.violation, *refuter.others))
    if size * (len(ring.variables) + 10) > MAX_SEARCHED:
        found = (point for refuter in refuters for point in refuter.on_few_points())
        return next(
            found,
            Undecided(
                f"a polynomial of {size:,} terms is past the limit of the search", final=True
            ),
        )
    for refuter in refuters:
        if (point := refuter.on_grid()) is not None:
            return point
    pause = _Interleaving(refuters)
    search = Search(ring, [], deadline, degree, tries, pause)
    outcome = None
    try:
        try:
            clearing = Clearing(search, list(given))
            proofs = []
            for claim in claims:
                if degree is not None and (claim.fractional or claim.sign == "!="):
                    raise Obstacle(
                        "a claim with a denominator or != has no plain SOS proof; omit degree"
                    )
                if (proof := clearing.prove(claim)) is None:
                    break
                proofs.append(proof)
            else:
                return _stated(proofs, claims, given)
        except Obstacle as obstacle:
            outcome = Undecided(str(obstacle), final=True)
        for _ in range(_LAST_DESCENTS if tries is None else min(tries, 3)):
            pause.descend(1)
    except Refuted as refuted:
        return refuted.point
    except OutOfTime:
        return outcome or Undecided(
            f"the timeout was reached, and {_why(search.effort, degree, refuters)}"
        )
    return outcome or Undecided(_why(search.effort, degree, refuters))


@one_blas_thread()
def prove(
    claim: Any, given: Any = (), *, degree: int | None = None, timeout: float | None = 60
) -> ProofResult:
    """Prove that `claim` holds at every real point that satisfies `given`, or refute it.

    Relations are sympy objects or text. `degree=k` asks for a plain SOS proof of degree at most k.
    After `timeout` seconds the status is "unknown".

    >>> prove("a^3 + b^3 >= a^2*b + a*b^2", given="a, b >= 0").status
    'proved'
    >>> prove("x^3 >= x^2", given="x >= 0").counterexample
    {x: 1/2}
    """
    deadline = start_clock(degree, timeout)
    claims, hypotheses, _ = read_problem([claim], given)
    ring = Ring.of(sides([*claims, *hypotheses]))
    outcome = decide(ring, claims, hypotheses, deadline, degree)
    if isinstance(outcome, Certificate):
        return ProofResult("proved", certificate=outcome)
    if isinstance(outcome, Undecided):
        return ProofResult("unknown", reason=outcome.reason)
    if not respects_assumptions(ring, outcome):
        return ProofResult(
            "unknown",
            reason=f"the claim fails at the real point {as_values(ring, outcome)}, which the "
            "symbols' assumptions exclude; only assumptions of sign are used",
        )
    reason = "the claim is false at the counterexample" if outcome else "the claim is false"
    return ProofResult("refuted", counterexample=as_values(ring, outcome), reason=reason)
