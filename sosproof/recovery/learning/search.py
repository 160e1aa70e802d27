"""The search for a dictionary: start from the cumulant, then polish, prune and add atoms."""

import logging
from dataclasses import replace

import numpy as np

from sosproof.recovery.flattening import row_dots, unit_rows
from sosproof.recovery.learning.cumulants import Cumulant
from sosproof.recovery.learning.polish import Polish, cross_check
from sosproof.recovery.learning.reliability import OVERLAP, TOLERANCE, Estimate
from sosproof.recovery.learning.whitening import fit_whitening
from sosproof.recovery.samples import Samples

logger = logging.getLogger(__name__)

#: Above this dimension the cumulant costs more than it saves, and atoms start from samples.
CUMULANT_DIMENSION = 40
#: The polish holds a code for each atom and sample: about this many, or SAMPLES_PER_ATOM each.
CODE_ENTRIES = 2**20
SAMPLES_PER_ATOM = 150
ROUNDS = 40
PATIENCE = 8
STALLED_WORK = 2e8


def learn_sos(
    samples: Samples, n_atoms: int | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Atoms among the features, best supported first, and the estimated error of each."""
    search = Search(samples, n_atoms, rng)
    best = search.run()
    errors = best.errors_in(search.whitening)
    order = np.argsort(errors, kind="stable")
    return search.whitening.restore(best.atoms[order]), errors[order]


class Search:
    def __init__(self, samples: Samples, n_atoms: int | None, rng: np.random.Generator) -> None:
        self.samples, self.n_atoms, self.rng = samples, n_atoms, rng
        expected = n_atoms or 2 * samples.features
        size = max(CODE_ENTRIES // max(expected, samples.features), 2 * SAMPLES_PER_ATOM * expected)
        halves = samples.draw(size, rng)
        self.whitening = fit_whitening(halves, n_atoms)
        self.halves = [self.whitening.inliers(half) for half in halves]
        self.n = self.whitening.rank
        self.has_moments = 2 <= self.n <= CUMULANT_DIMENSION
        self.available = 2 * max(map(len, self.halves))

    def _filled(self, atoms: np.ndarray) -> np.ndarray:
        count = max((self.n_atoms or self.n) - len(atoms), 0)
        picks = self.halves[0][self.rng.integers(len(self.halves[0]), size=count)]
        return unit_rows(np.vstack([atoms, picks + 0.1 * self.rng.standard_normal(picks.shape)]))

    def _start(self, cut: bool) -> np.ndarray:
        if not self.has_moments:
            return np.empty((0, self.n))
        radius = np.median(np.linalg.norm(self.halves[0][:1000], axis=1)) + 1e-6

        def treated(rows: np.ndarray) -> np.ndarray:
            norms = np.sqrt(row_dots(rows, rows)) / radius
            return rows[norms <= 1] if cut else rows / np.maximum(norms, 1)[:, None]

        chunks = self._white() if cut else [self.halves]
        cumulant = Cumulant((list(map(treated, halves)) for halves in chunks), self.n)
        return cumulant.decompose(self.n_atoms, self.rng)

    def _white(self):
        return (list(map(self.whitening.inliers, halves)) for halves in self.samples.halves())

    def _subsample(self) -> list[np.ndarray]:
        return [half[: self.size // 2] for half in self.halves]

    def run(self) -> Estimate:
        atoms = self._filled(self._start(False))
        self.size, stalls, work = max(4000, SAMPLES_PER_ATOM * len(atoms)), 0, 0
        best, finalists, self.cumulant = None, [], None
        merit, record = -1, -1
        for number in range(ROUNDS):
            polish = Polish(np.vstack(self._subsample()), atoms, self.rng).run(32)
            estimate = polish.estimate().ranked()
            grow = False
            if self._complete(estimate):
                estimate = cross_check(estimate, self._subsample(), self.rng).ranked()
                worst = self._trimmed(estimate).errors_in(self.whitening).max()
                if self._complete(estimate) and (worst < TOLERANCE / 2 or self.size >= self.available):
                    return self._trimmed(estimate)
                finalists.append(self._trimmed(estimate))
                grow = True
            now = self._trimmed(estimate).merit()
            logger.info("Round %d: %d of %d, merit %.1f %.1f size %d", number + 1, np.sum(estimate.errors() < TOLERANCE), len(atoms), now, merit, self.size)
            if now > merit:
                best, best_polish, merit = estimate, polish, now
            if now > record + 0.5:
                stalls, work, record = 0, 0, now
            else:
                stalls, work = stalls + 1, work + polish.codes.size * (self.n + 40)
            if stalls == PATIENCE or work > STALLED_WORK:
                break
            if grow and self._complete(estimate):
                self.size *= 4
                atoms = self._trimmed(estimate).atoms
                continue
            if stalls or grow:
                self.size *= 2
            poor = np.sum(best.errors() < TOLERANCE) < 0.7 * len(atoms)
            if self.has_moments and self.cumulant is None and (poor or stalls):
                self.cumulant = Cumulant(self._white(), self.n)
                new = self.cumulant.decompose(self.n_atoms, self.rng)
                whole = self._trimmed(self.cumulant.estimate(new).ranked())
                logger.info("cumulant merit %.1f", whole.merit())
                if len(whole) == (self.n_atoms or len(whole)):
                    finalists.append(whole)
                    if self.n_atoms and whole.errors().max() < 4 * TOLERANCE and whole.merit() > merit:
                        return whole
                if whole.merit() > merit:
                    atoms = self._merged(best, new)
                    continue
            if self.has_moments and number == 2 and poor:
                atoms = self._merged(best, self._start(True))
                continue
            if now < 0.8 * merit:
                estimate, polish = best, best_polish
            atoms = self._renewed(estimate, polish, number)
        finalists.append(self._trimmed(cross_check(best, self._subsample(), self.rng).ranked()))
        return max(finalists, key=Estimate.merit)

    def _merged(self, estimate: Estimate, new: np.ndarray) -> np.ndarray:
        good = estimate.atoms[estimate.errors() < TOLERANCE]
        return self._filled(np.vstack([good, new[((new @ good.T) ** 2 < OVERLAP).all(axis=1)]]))

    def _complete(self, estimate: Estimate) -> bool:
        return self.n_atoms is not None and np.sum(estimate.errors() < TOLERANCE) >= self.n_atoms

    def _trimmed(self, ranked: Estimate) -> Estimate:
        if self.n_atoms:
            return ranked[: self.n_atoms]
        errors = ranked.errors()
        likely = errors[errors < 5 * TOLERANCE]
        if not likely.size:
            return ranked[: self.n]
        return ranked[errors < np.clip(5 * np.median(likely), TOLERANCE, 5 * TOLERANCE)]

    def _renewed(self, ranked: Estimate, polish: Polish, number: int) -> np.ndarray:
        errors = ranked.errors()
        reliable = np.sum(errors < TOLERANCE)
        sheared = np.linalg.norm(ranked.doubts[1], axis=1) > 0.1
        if self.n_atoms:
            total = self.n_atoms + 1 + number % 2 + max(self.n_atoms - reliable, 0) // 4
            keep = np.flatnonzero((errors < 0.3) | sheared & np.isfinite(errors))[: self.n_atoms]
        else:
            keep = np.flatnonzero((errors < 0.1) | sheared & np.isfinite(errors))
            total = max(len(keep) + max(3, len(keep) // 4), self.n)
        kept = ranked[keep]
        atoms, splits = unit_rows(kept.atoms + kept.doubts[1]), kept.doubts[0]
        widths = np.linalg.norm(splits, axis=1)
        wide = np.argsort(-widths)[: min((total - len(keep) + 1) // 2, np.sum(widths**2 > TOLERANCE))]
        steps = 0.3 * unit_rows(splits[wide])
        twins = atoms[wide] - steps
        atoms[wide] += steps
        count = total - len(keep) - len(wide)
        worst = np.argsort(-polish.misfits)[: max(4 * count, len(polish.misfits) // 100)]
        values, vectors = np.linalg.eigh(polish.couplings())
        bar = 3 * np.sqrt(len(values) / len(polish.misfits)) + 0.1
        joint = (vectors[:, values > bar].T[::-1] * np.sqrt(polish.strengths())) @ unit_rows(polish.atoms)
        sources = [joint, polish.samples.T[self.rng.choice(worst, count)]]
        if self.cumulant and count and len(atoms) and number % 2 == 0:
            sources.insert(0, self.cumulant.overlooked(atoms, count, self.rng))
        fresh = unit_rows(np.vstack(sources))
        fresh = fresh[((fresh @ atoms.T) ** 2 < 0.9).all(axis=1)]
        fresh = np.vstack([fresh, self.rng.standard_normal((count, atoms.shape[1]))])[:count]
        return unit_rows(np.vstack([atoms, twins, fresh]))
