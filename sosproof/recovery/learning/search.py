"""The search for a dictionary: start from the cumulant, then polish, prune and add atoms."""

import logging

import numpy as np

from sosproof.recovery.flattening import unit_rows
from sosproof.recovery.learning.cumulants import Cumulant
from sosproof.recovery.learning.polish import Polish, cross_check
from sosproof.recovery.learning.reliability import TOLERANCE, Estimate
from sosproof.recovery.learning.whitening import fit_whitening
from sosproof.recovery.samples import Samples

logger = logging.getLogger(__name__)

#: Above this dimension the cumulant costs more than it saves, and atoms start from samples.
CUMULANT_DIMENSION = 40
#: The polish holds a code for each atom and sample: about this many, or SAMPLES_PER_ATOM each.
CODE_ENTRIES = 2**20
SAMPLES_PER_ATOM = 150
ROUNDS = 30
PATIENCE = 5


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
        self.n_atoms, self.rng = n_atoms, rng
        expected = n_atoms or 2 * samples.features
        size = max(CODE_ENTRIES // max(expected, samples.features), SAMPLES_PER_ATOM * expected)
        halves = samples.draw(size, rng)
        self.whitening = fit_whitening(halves, n_atoms)
        self.halves = [self.whitening.inliers(half) for half in halves]
        self.cumulant = None
        if 2 <= self.whitening.rank <= CUMULANT_DIMENSION:
            logger.info("Gathering the moments of %d samples", samples.count)
            self.cumulant = Cumulant(samples, self.whitening)

    def run(self) -> Estimate:
        n = self.whitening.rank
        atoms, found = np.empty((0, n)), []
        if self.cumulant:
            atoms = self.cumulant.decompose(self.n_atoms, self.rng)
            found.append(self.cumulant.estimate(atoms))
        count = (self.n_atoms or max(n, len(atoms))) - len(atoms)
        atoms = np.vstack([atoms, self.rng.standard_normal((count, n))])
        size, stalls = max(3000, SAMPLES_PER_ATOM * len(atoms)), 0
        best = None
        for number in range(ROUNDS):
            halves = [half[: size // 2] for half in self.halves]
            polish = Polish(np.vstack(halves), atoms).run(40)
            estimate = cross_check(polish, halves, self.rng)
            before = self._merit(best) if best else -1
            best = max([*found, self._trimmed(estimate)], key=self._merit)
            found = [best]
            reliable = np.sum(best.errors() < TOLERANCE)
            logger.info(
                "Round %d: %d reliable; now %d of %d, merit %.1f %.1f size %d",
                number + 1,
                reliable,
                np.sum(estimate.errors() < TOLERANCE),
                len(atoms),
                self._merit(self._trimmed(estimate)),
                self._merit(best),
                size,
            )
            if self._merit(best) > before + 0.5:
                stalls = 0
            else:
                stalls, size = stalls + 1, 2 * size
            if reliable == self.n_atoms or stalls == PATIENCE:
                break
            atoms = self._renewed(estimate, polish)
        return best

    def _trimmed(self, estimate: Estimate) -> Estimate:
        ranked = estimate.ranked(0.8)
        if self.n_atoms:
            return ranked[np.arange(min(self.n_atoms, len(ranked.atoms)))]
        good = np.flatnonzero(ranked.errors() < TOLERANCE)
        return ranked[good] if good.size else ranked

    def _merit(self, estimate: Estimate) -> float:
        return float(np.sum(1 / (1 + estimate.errors() / TOLERANCE)))

    def _renewed(self, estimate: Estimate, polish: Polish) -> np.ndarray:
        ranked = estimate.ranked(0.8)
        errors = ranked.errors()
        reliable = np.sum(errors < TOLERANCE)
        if self.n_atoms:
            total = self.n_atoms + 1 + (self.n_atoms - reliable) // 3
            keep = min(self.n_atoms, max(np.sum(errors < 0.3), 1))
        else:
            keep = max(np.sum(errors < 0.1), 1)
            total = max(keep + max(3, keep // 3), self.whitening.rank)
        kept = ranked[np.arange(keep)]
        atoms, splits = kept.atoms.copy(), kept.doubts[0]
        widths = np.linalg.norm(splits, axis=1)
        wide = np.argsort(-widths)[: min((total - keep + 1) // 2, np.sum(widths**2 > TOLERANCE))]
        steps = 0.4 * unit_rows(splits[wide])
        twins = atoms[wide] - steps
        atoms[wide] += steps
        count = total - keep - len(wide)
        worst = np.argsort(-polish.misfits)[: max(4 * count, len(polish.misfits) // 100)]
        fresh = polish.samples.T[self.rng.choice(worst, count)]
        return unit_rows(np.vstack([atoms, twins, fresh]))
