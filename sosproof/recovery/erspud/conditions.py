"""The conditions P0 to P3 on the codes, which together imply that ER-SpUD(DCv2) is exact."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sosproof.errors import InputError
from sosproof.recovery import checks
from sosproof.recovery.erspud.equilibration import CHUNK_ENTRIES, runs
from sosproof.recovery.erspud.linear_programs import is_only_solution, solve_program

MAX_ENTRIES = 10**7
MAX_ATOMS = 2000
# A sum this small beside its terms is zero.
CANCELLED = 1e-9


@dataclass(frozen=True)
class CodeCondition:
    """A failure always rests on a counterexample. A sampled success is evidence only."""

    holds: bool
    checked: Literal["full", "sampled"]
    detail: str

    def __bool__(self) -> bool:
        return self.holds


def erspud_conditions(
    X: np.ndarray,
    density: float | None = None,
    *,
    trials: int = 100,
    random_state: checks.RandomState = None,
) -> dict[str, CodeCondition]:
    """Check P0 to P3 on the codes X, one sample a row, with θ = `density` or X's share of nonzeros.

    A condition with more than `trials` cases is sampled, unless a bound settles it.

    >>> report = erspud_conditions(np.tile(np.eye(8), (2, 1)), trials=300)
    >>> [(name, c.holds, c.checked) for name, c in report.items()]
    [('P0', True, 'full'), ('P1', True, 'full'), ('P2', True, 'full'), ('P3', True, 'full')]
    """
    X = _codes(X)
    density = np.count_nonzero(X) / X.size if density is None else density
    if not 0 < (theta := checks.nonnegative_number(density, "density")) <= 1:
        raise InputError(f"density={theta} is not a share of nonzeros. It must be in (0, 1].")
    trials = checks.positive_count(trials, "trials")
    rng = checks.generator(random_state)
    q = int(min(1 / (8 * theta) + 1e-9, X.shape[1]))
    return {
        "P0": _p0(X, theta, trials, rng),
        "P1": _p1(X, q, trials, rng),
        "P2": _p2(X, q, trials, rng),
        "P3": _p3(X, q),
    }


def _codes(X: np.ndarray) -> np.ndarray:
    array = checks.numeric_array(X, "X")
    if array.ndim != 2:
        raise InputError(f"X has shape {array.shape}. Pass a matrix, one sample's codes a row.")
    if array.size > MAX_ENTRIES or array.shape[1] > MAX_ATOMS:
        raise InputError(
            f"X has shape {array.shape}, past the limit of {MAX_ENTRIES} entries and "
            f"{MAX_ATOMS} atoms. Check a part of it."
        )
    X = checks.real_array(array, "X")
    # A power of two keeps ties exact, and brings the entries into the range that HiGHS expects.
    return np.ldexp(X, -np.frexp(np.abs(X).max())[1])


def _p0(X: np.ndarray, theta: float, trials: int, rng: np.random.Generator) -> CodeCondition:
    """Each atom has 1 to 10θp/9 nonzeros, and each combination of two or more has 11θp/9."""
    p, n = X.shape
    most, least = 10 * theta * p / 9, 11 * theta * p / 9
    used = (X != 0).astype(np.float64)
    sizes = used.sum(axis=0)
    for atom in (sizes.argmin(), sizes.argmax()):
        if not 0 < sizes[atom] <= most:
            detail = f"atom {atom} has {sizes[atom]:.0f} nonzeros, outside 1 to {most:.1f}"
            return CodeCondition(False, "full", detail)
    # A sample that uses exactly one of the atoms is nonzero in all their combinations.
    alone = sizes + sizes[:, None] - 2 * used.T @ used
    for pair in np.argwhere(np.triu(alone < least, 1)):
        if (size := _sparsest_combination(X[:, pair], rng)) < least:
            return CodeCondition(False, "full", f"atoms {pair.tolist()} combine to {size} nonzeros")
    full = 2**n - 1 - n - math.comb(n, 2) <= trials
    for atoms in _larger_sets(n, full, trials, rng):
        if np.count_nonzero(used[:, atoms].sum(axis=1) == 1) < least:
            full = False
            if (size := _sparsest_combination(X[:, atoms], rng)) < least:
                return CodeCondition(False, "sampled", f"atoms {atoms} combine to {size} nonzeros")
    if full:
        return CodeCondition(True, "full", "every atom and every combination")
    return CodeCondition(True, "sampled", "every atom and pair; larger combinations sampled")


def _larger_sets(n: int, full: bool, trials: int, rng: np.random.Generator) -> Iterator[list[int]]:
    """Sets of three or more atoms: all, or a sample that favours the small ones."""
    if full:
        for size in range(3, n + 1):
            yield from map(list, itertools.combinations(range(n), size))
    else:
        for size in np.exp(rng.uniform(np.log(3), np.log(n + 1), trials)):
            yield sorted(rng.choice(n, max(3, int(size)), replace=False).tolist())


def _sparsest_combination(X: np.ndarray, rng: np.random.Generator) -> int:
    """The fewest nonzeros of a combination of two or more columns: exact for two, else a try."""
    X = X[X.any(axis=1)]
    if X.shape[1] == 2:
        both = X[X.all(axis=1)]
        return len(X) - int(runs(np.arctan(both[:, 0] / both[:, 1]), 1e-12)[1].max(initial=0))
    fewest = len(X)
    mixed = X[np.count_nonzero(X, axis=1) > 1]
    for _ in range(4 if len(mixed) else 0):
        z = np.linalg.svd(rng.choice(mixed, X.shape[1] - 1))[2][-1]
        z[np.abs(z) < CANCELLED] = 0
        if np.count_nonzero(z) > 1:
            nonzero = np.abs(X @ z) > CANCELLED * (np.abs(X) @ np.abs(z))
            fewest = min(fewest, int(nonzero.sum()))
    return fewest


def _p1(X: np.ndarray, q: int, trials: int, rng: np.random.Generator) -> CodeCondition:
    """If b has at most q nonzeros, every solution of min ‖Xz‖₁, b·z = 1 is zero where b is."""
    n = X.shape[1]
    if q == 0 or n == 1:
        return CodeCondition(True, "full", f"nothing to check, as q = {q} and n = {n}")
    full = q == 1 and n <= trials
    checked: Literal["full", "sampled"] = "full" if full else "sampled"
    for case in range(n if full else trials):
        atoms = [case] if full else rng.choice(n, rng.integers(min(q, n - 1)) + 1, replace=False)
        b, z = np.zeros((2, n))
        b[atoms] = rng.normal(size=len(atoms))
        # For a random b the restricted solution is unique, so P1 says that there is no other.
        z[atoms] = solve_program(X[:, atoms], b[atoms])
        if not is_only_solution(X, b, z):
            support = np.flatnonzero(b).tolist()
            return CodeCondition(False, checked, f"a b on atoms {support} has a solution off them")
    return CodeCondition(True, checked, f"{n if full else trials} vectors b, with q = {q}")


def _p2(X: np.ndarray, q: int, trials: int, rng: np.random.Generator) -> CodeCondition:
    """On any q atoms, if b's largest entry is twice the others, the solution is that atom alone."""
    n = X.shape[1]
    if q < 2 or _p2_bound_holds(X, q):
        return CodeCondition(True, "full", f"by a bound on the overlaps, with q = {q}")
    # The b for which one atom is the only solution form a convex set, so the corners decide.
    full = n * math.comb(n - 1, q - 1) * 2 ** (q - 1) <= trials
    checked: Literal["full", "sampled"] = "full" if full else "sampled"
    for atoms, signs in _corners(n, q, full, trials, rng):
        b = np.array([1, *signs])
        if not is_only_solution(X[:, atoms], b, np.eye(q)[0]):
            return CodeCondition(
                False, checked, f"b = {b.tolist()} on atoms {atoms} is a counterexample"
            )
    return CodeCondition(True, checked, f"{'all' if full else trials} corners b, with q = {q}")


def _p2_bound_holds(X: np.ndarray, q: int) -> bool:
    """Whether adding any atom j costs more, where it is alone, than it can save on atom i."""
    sizes = np.abs(X)
    mass = sizes.sum(axis=0)
    shared = sizes.T @ (X != 0)
    np.fill_diagonal(shared, 0)
    alone = mass - np.sort(shared, axis=1)[:, 1 - q :].sum(axis=1)
    margins = alone[:, None] - np.abs(X.T @ np.sign(X)) - mass / 2
    np.fill_diagonal(margins, np.inf)
    return bool(margins.min() > CANCELLED * mass.max())


def _corners(
    n: int, q: int, full: bool, trials: int, rng: np.random.Generator
) -> Iterator[tuple[list[int], tuple[float, ...]]]:
    """q atoms, the one with b = 1 first, and b = ±1/2 on the others."""
    if full:
        for first in range(n):
            for rest in itertools.combinations(sorted(set(range(n)) - {first}), q - 1):
                for signs in itertools.product((-0.5, 0.5), repeat=q - 1):
                    yield [first, *rest], signs
    else:
        for _ in range(trials):
            yield rng.choice(n, q, replace=False).tolist(), tuple(rng.choice((-0.5, 0.5), q - 1))


def _p3(X: np.ndarray, q: int) -> CodeCondition:
    """Each atom is twice the others in some sum of two samples with at most q nonzeros."""
    X = X[np.argsort(np.count_nonzero(X, axis=1))]
    used = (X != 0).astype(np.float32)
    for atom in range(X.shape[1]):
        if q == 0 or not any(_leads(atom, b, q) for b in _short_sums(X, used, atom, q)):
            detail = f"atom {atom} leads no sum of two samples with at most q = {q} nonzeros"
            return CodeCondition(False, "full", detail)
    return CodeCondition(True, "full", f"a pair for every atom, with q = {q}")


def _short_sums(X: np.ndarray, used: np.ndarray, atom: int, q: int) -> Iterator[np.ndarray]:
    """In batches, the sums that involve `atom`, of samples whose supports differ by at most q."""
    sizes = used.sum(axis=1)
    for first in np.flatnonzero(used[:, atom]):
        close = sizes + sizes[first] - 2 * (used @ used[first]) <= q
        close[first] = False
        seconds = np.flatnonzero(close)
        for part in np.array_split(seconds, 1 + len(seconds) * X.shape[1] // CHUNK_ENTRIES):
            yield np.abs(X[first] + X[part])


def _leads(atom: int, sums: np.ndarray, q: int) -> bool:
    short = np.count_nonzero(sums, axis=1) <= q
    rivals = np.count_nonzero(2 * sums > sums[:, [atom]], axis=1)
    return bool((short & (sums[:, atom] > 0) & (rivals == 1)).any())
