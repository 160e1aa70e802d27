"""Checks of the model itself, which resampling cannot make: every part of the samples may mislead.

Atoms are singled out by codes that are independent, or else sparse with sizes that vary freely.
With any other codes, different atoms fit as well.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import iqr

from sosproof.numeric.ascent import climb
from sosproof.recovery.dictionary.amp import Polish, peaks_of
from sosproof.recovery.dictionary.pursuit import FEW_DIMENSIONS
from sosproof.recovery.dictionary.reliability import Estimate, across, leak_errors
from sosproof.recovery.dictionary.samples import RUNS, spread_rows
from sosproof.recovery.dictionary.whitening import inverse_root, looks_gaussian, norms
from sosproof.recovery.rows import row_dots, unit_rows

#: The error of atoms that others would replace just as well.
ARBITRARY = 0.5
#: Codes depend on one another if a sum of them has less than this share of its usual variance,
STEADY = 0.6
#: or if the size of a typical one has this correlation with that of another.
LINKED = 0.15
#: Sizes vary freely if their quartiles are this many deviations of the noise apart,
RESOLVED = 4.0
#: and a steady sum follows each of them with this slope, where the others might make up for it.
FOLLOWS = 0.8
#: That sum must give each code this share of the usual weight.
EVEN = 0.65
#: Squared errors from dependence are stated this many times over.
CAUTION = 2.0
#: Whitening magnifies a direction of mere noise, so there they count for this much.
WHITENED = 0.1
#: Clusters are sought among this many whitened samples, at these distances.
POINT_ROWS = 400
POINT_RADII = (0.0625, 0.125, 0.25, 0.5)
#: In few dimensions, many sets of atoms fit samples that gather at fewer points than this.
FEW_POINTS = 400
#: Atoms with less than this share of the usual strength are left out of these checks.
IDLE = 0.05
#: Codes have one size if their quartiles are this near, and are dense if this share of them fire.
ONE_SIZE = 1.5
DENSE = 0.35
#: Two sources have rivals if, turned by 45°, they keep this share of their kurtosis.
RIVAL = 0.75
#: A feature of the samples is no chance if it is this many standard errors from none.
SIGNIFICANT = 4.0
#: Two sources belong to a simplex from this curvature on: 1 for clusters, 0 if independent.
CURVED = 0.1
#: In more dimensions than this, the other checks see a simplex.
SIMPLEX_DIMENSIONS = 8
#: The search for an overlooked source makes this many climbs, of this many steps.
CLIMBS = 8
STEPS = 8


class Move(NamedTuple):
    """The weight with which some evidence adds atom j to atom i, and its variance by chance."""

    weights: np.ndarray
    variances: np.ndarray


class Firing:
    """Some of the polished codes: how far each is from rest, and where that counts as firing."""

    def __init__(self, polish: Polish, chosen: np.ndarray) -> None:
        self.codes = polish.codes[chosen]
        self.values = self.codes - peaks_of(self.codes)
        self.fires = np.abs(self.values) > polish.thresholds()[chosen]
        sizes = (np.abs(row[fires]) for row, fires in zip(self.values, self.fires))
        #: How much the size of a typical code varies when it fires, in deviations of the noise.
        self.spread = np.median([iqr(each) if each.size else 0 for each in sizes])
        self.links = _correlations(np.abs(self.values)) - np.eye(len(self.codes))
        self.steadiness, self._weights = steadiest_sum(self.codes)

    def is_pinned(self) -> bool:
        """Whether sizes vary freely, and the steadiest sum follows each of its terms as they do."""
        terms = unit_rows(self.codes) * self._weights[:, None]
        means = row_dots(terms, self.fires) / np.maximum(self.fires.sum(axis=1), 1)
        changes = (terms - means[:, None]) * self.fires
        slopes = changes @ terms.sum(axis=0) / (row_dots(changes, changes) + 1e-20)
        # A code outside the sum may be the offset from which all the others are differences.
        has_all = np.abs(self._weights).min() > EVEN * np.median(np.abs(self._weights))
        return has_all and self.spread > RESOLVED and np.median(slopes) > FOLLOWS

    def is_linked(self) -> bool:
        """Whether codes fire together, or apart unless they are plainly sparse and symmetric."""
        leanings = np.abs(row_dots(np.sign(self.values), self.fires))
        is_sparse = self.spread > 2 * RESOLVED and leanings.sum() < self.fires.sum() / 2
        link = np.median((self.links if is_sparse else np.abs(self.links)).max(axis=1))
        return link > LINKED + 2 / np.sqrt(self.codes.shape[1])

    def is_lattice(self) -> bool:
        """Dense codes of one size leave a few points, which many sets of atoms fit."""
        return self.spread < ONE_SIZE and self.fires.mean() > DENSE


def checked(answer: Estimate, polish: Polish, frames: list[np.ndarray]) -> Estimate:
    """The answer of a search, with more doubt if the codes of its polish do not single it out."""
    (m, n), strengths = answer.atoms.shape, polish.strengths()
    firing = Firing(polish, strengths > IDLE * np.median(strengths))
    if firing.steadiness < STEADY:  # Then all the atoms may shift together.
        is_whole = firing.is_pinned() and answer.reliable_count() == m >= len(firing.codes)
        return answer if is_whole else answer.doubted(ARBITRARY)
    if n <= FEW_DIMENSIONS:  # Then a few lines fit almost any samples.
        white = polish.samples.T
        is_discrete = firing.is_lattice() or count_points(white) < FEW_POINTS
        if is_discrete or firing.is_linked() or _is_featureless(white, answer.atoms):
            return answer.doubted(ARBITRARY)
    count = min(m, len(firing.codes))
    if count > n:
        # Atoms that overlap, and whose codes swell together, pull on one another.
        overlaps = np.sum((answer.atoms @ answer.atoms.T) ** 4, axis=1) - 1
        return answer.doubted(np.median(firing.links.max(axis=1)) ** 2 * overlaps)
    if firing.spread > RESOLVED and n > FEW_DIMENSIONS:
        return answer
    # Denoisers can make dependent codes look independent. Read linearly, they cannot.
    atoms = answer.atoms[:count]
    sources = np.linalg.pinv(atoms).T @ polish.samples
    sources -= sources.mean(axis=1, keepdims=True)
    deviations = sources.std(axis=1, keepdims=True) + 1e-20
    sources /= deviations
    errors = dependence_errors(sources, atoms * deviations, frames, polish.rng)
    if m <= n <= FEW_DIMENSIONS:
        errors += rivalry(sources).max(axis=1) + simplex_errors(polish.samples).max()
    return answer.doubted(np.append(errors, np.ones(m - count)))


def dependence_errors(
    sources: np.ndarray,
    atoms: np.ndarray,
    frames: list[np.ndarray],
    rng: np.random.Generator,
    *others: Move,
) -> np.ndarray:
    """How far each atom is from the way that the samples move with its standardised source.

    If the sources are independent, every function of one of them gives the same direction.
    """
    moves = [*_regressions(sources), *others]
    whitened, *framed = (
        np.max([beyond_chance(move, each) for move in moves], axis=0)
        for each in (atoms, *(atoms @ frame for frame in frames))
    )
    return CAUTION * np.max([WHITENED * whitened, *framed], axis=0) + _overlooked(sources, rng)


def beyond_chance(move: Move, atoms: np.ndarray) -> np.ndarray:
    """The squared angle by which the move turns each atom, less what chance would give."""
    turns = across(move.weights @ atoms, unit_rows(atoms))
    mean, deviation = leak_errors(move.variances, atoms)
    squares = row_dots(turns, turns) / (row_dots(atoms, atoms) + 1e-150)
    return np.maximum(squares - mean - deviation, 0)


def steadiest_sum(codes: np.ndarray) -> tuple[float, np.ndarray]:
    """The least variance of a sum over most of the codes, and its weights on standardised ones.

    The variance is relative to that of independent codes. It is small for proportions, and for
    positive codes with a fixed number of nonzeros.
    """
    m, count = codes.shape
    if m < 3:
        return np.inf, np.ones(m)
    values, vectors = np.linalg.eigh(_correlations(codes))
    values[np.sum(vectors**4, axis=0) > 2.5 / m] = np.inf
    by_chance = max(1 - np.sqrt(m / count), 1e-3) ** 2  # The Marchenko-Pastur edge.
    return float(values.min() / by_chance), vectors[:, values.argmin()]


def _correlations(rows: np.ndarray) -> np.ndarray:
    units = unit_rows(rows - rows.mean(axis=1, keepdims=True))
    return (units @ units.T).astype(float)


def _is_featureless(white: np.ndarray, atoms: np.ndarray) -> bool:
    """Whether the whitened samples lie no more and no less along any atom than at random.

    In a few dimensions, a few lines fit even Gaussian samples well, so no test of the fit will do.
    """
    n = white.shape[1]
    if n == 1:
        return looks_gaussian(white)
    weights = np.minimum(row_dots(white, white), 2 * n)
    cosines = atoms.astype(white.dtype) @ unit_rows(white).T
    power = np.square(cosines)
    departures = [cosines * power]
    for k in (4, 8, 16, 32):
        power = np.square(power)
        departures.append(power - float(np.prod(np.arange(1, k, 2) / np.arange(n, n + k, 2))))
    return not any(
        np.any(np.square(part @ weights) > 30 * np.square(part) @ np.square(weights))
        for part in departures
    )


def count_points(white: np.ndarray) -> float:
    """About how many points the samples gather at, the central ones aside. Infinite if they spread.

    On a line, twice the distance holds twice the pairs. Past a cluster it adds none.
    """
    rows = spread_rows(white, POINT_ROWS)
    distances = np.sort(pdist(rows[norms(rows) > 1]))
    pairs = np.searchsorted(distances, POINT_RADII)
    flat = pairs[1:][(pairs[1:] < 1.3 * pairs[:-1]) & (pairs[1:] > 50)]
    return len(distances) / flat.max() if flat.size else np.inf


def unevenness(sources: np.ndarray) -> np.ndarray:
    """An error for each source whose size follows some others more than the rest.

    Atoms that are lacking have that effect, and a volume that all the sources share does not.
    """
    links, pairs = _correlations(np.abs(sources)), ~np.eye(len(sources), dtype=bool)
    excess = np.square(links - np.median(links[pairs])) - SIGNIFICANT**2 / sources.shape[1]
    return np.sum(np.maximum(excess, 0) * pairs, axis=1)


def simplex_errors(sources: np.ndarray) -> np.ndarray:
    """An error for each source that is an axis of proportions, or of clusters.

    A simplex has axes of symmetry, along which no function of one source moves the others. But its
    whitened third moment T has the same curvature Σₖ Tᵢⱼₖ² − TᵢᵢₖTⱼⱼₖ > 0 in every plane (i, j),
    and that of independent sources has none.
    """
    n, size = len(sources), sources.shape[1] // RUNS
    if n > SIMPLEX_DIMENSIONS or not size:
        return np.zeros(n)
    centred = sources - sources.mean(axis=1, keepdims=True)
    white = inverse_root(centred @ centred.T / centred.shape[1]) @ centred
    runs = np.split(white[:, : RUNS * size], RUNS, axis=1)
    moments = np.stack([(run[:, None] * run) @ run.T / size for run in runs])
    others = (moments.sum(axis=0) - moments) / (RUNS - 1)  # A run's own square would be biased.
    crossed = np.einsum("riik,rjjk->rij", moments, others)
    curvatures = np.vecdot(moments, others) - (crossed + crossed.mT) / 2
    chance = SIGNIFICANT * 2 * curvatures.std(axis=0) / np.sqrt(RUNS)
    return ARBITRARY * (curvatures.mean(axis=0) > np.maximum(chance, CURVED)).any(axis=1)


def _regressions(sources: np.ndarray) -> Iterator[Move]:
    """On an odd and an even function of each source. With mean slope zero, they ignore noise."""
    count = sources.shape[1]
    odd, even = np.tanh(2 * sources), np.abs(sources)
    odd -= (2 - 2 * row_dots(odd, odd)[:, None] / count) * sources
    even -= np.sign(sources).mean(axis=1, keepdims=True) * sources
    even -= even.mean(axis=1, keepdims=True)
    # On a source with two values a function may be constant, and is then not magnified.
    for values, gaussian_variance in ((odd, 0.1), (even, 0.36)):
        variances = row_dots(values, values)[:, None] / count
        scales = np.maximum(variances, gaussian_variance)
        yield Move(values @ sources.T / count / np.sqrt(scales), variances / scales / count)


def turned_kurtoses(sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A column with the kurtosis of each standardised source, and that of each pair at 45°."""
    squares = np.square(sources)
    cross = squares @ squares.T / sources.shape[1] - 1
    own = np.diag(cross)[:, None] - 2
    return own, (own + own.T) / 4 + 1.5 * cross


def rivalry(sources: np.ndarray) -> np.ndarray:
    """For each pair of standardised sources, an error if their sum and difference would do too."""
    (own, turned), fourths = turned_kurtoses(sources), np.square(np.square(sources))
    deviations = 1.5 * np.sqrt(fourths @ fourths.T) / sources.shape[1]
    is_linked = np.abs(turned - (own + own.T) / 4) > SIGNIFICANT * deviations
    return ARBITRARY * (is_linked & (np.abs(turned) > RIVAL * np.maximum(abs(own), abs(own.T))))


def _overlooked(sources: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An error for each source that overlaps a peak of the kurtosis which they do not explain.

    The peak is climbed on the even samples and measured on the odd ones. A volume that all the
    sources share is no peak.
    """
    even, odd = sources[:, ::2].copy(), sources[:, 1::2].copy()
    count, squares = even.shape[1], np.square(even)
    covariance, variances = even @ even.T / count, squares.mean(axis=1)
    moments = squares @ squares.T / count
    ratios = moments / (np.outer(variances, variances) + 2 * covariance**2 + 1e-20)
    volume = np.median(ratios[np.triu_indices(len(ratios), len(ratios) > 1)])
    own = np.diag(moments) - 3 * volume * variances**2

    def derivatives(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        readings, moved = points @ even, points @ covariance
        pulls = (readings * readings * readings) @ even.T / count - own * points**3
        pulls -= 3 * volume * row_dots(moved, points)[:, None] * moved
        return row_dots(pulls, points), pulls

    def kurtoses(readings: np.ndarray) -> np.ndarray:
        """Each sample's part in the kurtosis of each row."""
        energies = np.square(readings)
        usual = energies.mean(axis=1, keepdims=True)
        return energies * (energies - 6 * volume * usual) + 3 * volume * usual**2

    peaks, signs = climb(derivatives, rng.choice(even.T, CLIMBS) + np.float32(1e-3), STEPS)
    parts = kurtoses(peaks @ odd) - peaks**4 @ kurtoses(odd)
    heights = np.sign(signs) * parts.mean(axis=1)
    heights *= heights > SIGNIFICANT * parts.std(axis=1) / np.sqrt(count)
    shares = heights / (peaks**2 @ np.abs(own) + 1e-20)
    return np.max(np.minimum(shares, 1)[:, None] ** 2 * peaks**2, axis=0)
