"""The search for a dictionary: start from a cumulant, then polish, prune and add atoms in rounds.

The polish is accurate when codes are sparse and needs few samples. Cumulants need many but stay
unbiased when codes are dense. Both state their errors, and the better one gives the answer.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sosproof.recovery.dictionary import proposals
from sosproof.recovery.dictionary.amp import Polish
from sosproof.recovery.dictionary.coding import fit_by_coding
from sosproof.recovery.dictionary.cumulants import Cumulant
from sosproof.recovery.dictionary.diagnosis import (
    ablate,
    are_dependent,
    cross_check,
    diagnose,
    steadiest_sum,
)
from sosproof.recovery.dictionary.pursuit import Pursuit
from sosproof.recovery.dictionary.reliability import TOLERANCE, Estimate, is_featureless
from sosproof.recovery.dictionary.repeats import count_clusters, without_copies
from sosproof.recovery.dictionary.samples import Samples
from sosproof.recovery.dictionary.whitening import fit_whitening
from sosproof.recovery.rows import unit_rows

_log = logging.getLogger(__name__)

#: The highest dimensions in which fourth cumulants, their relaxation and sixth cumulants pay.
FOURTH_DIMENSION = 40
RELAXATION_DIMENSION = 20
SIXTH_DIMENSION = 16
#: Up to this dimension cumulants hold few atoms, and the first ones come from the samples.
FEW_DIMENSIONS = 5
#: The polish starts on this many samples for each atom, and takes more as it needs them.
SAMPLES_PER_ATOM = 150
#: Dense codes are polished on the shortest samples: this many an atom from each half, in turn.
SHORT_SAMPLES = (40, 75, 150, 40, 75)
#: The first cumulant is taken on about this many numbers.
GUIDE_ENTRIES = 2**19
#: The polish never takes more samples than this, unless it starts on more.
DRAWN = 50_000
#: Nor does it hold many more codes than this, which bounds its memory.
DRAWN_ENTRIES = 2**24
#: Below these shares of its variance, a sum of codes is nearly constant and constant.
STEADY_SUM = 0.35
CONSTANT_SUM = 0.015
#: An answer whose median error is above this is no better than a guess.
HOPELESS = 0.12
#: Samples that gather at more points than this single out a dictionary as others do.
CLUSTERS = 400
ROUNDS = 40
#: The search ends after this many rounds without progress, or this much work in them.
PATIENCE = 8
STALLED_WORK = 2e8


def learn_sos(
    samples: Samples, n_atoms: int | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Atoms among the features, best supported first, and the estimated error of each."""
    search = Search(samples, n_atoms, rng)
    best = search.run()
    if not best.reliable_count() and search.outliers > 0.015:
        # The atoms may be so rare that they passed for outliers.
        search = Search(samples, n_atoms, rng, trim=False)
        best = search.run()
    whitening, errors = search.whitening, best.errors_in(search.whitening)
    order = np.argsort(errors, kind="stable")
    atoms, errors, count = best.atoms[order], errors[order], int(np.sum(errors < TOLERANCE))
    if _is_hopeless(best):
        # The samples single out hardly any atoms, so the most useful ones code them best.
        rows = np.vstack([half[:5000] for half in search.drawn]) @ whitening.backward
        atoms = fit_by_coding(rows, atoms @ whitening.backward, count, -(-search.n // 12))
        atoms, errors[count:] = atoms @ whitening.forward, 1
    return whitening.restore(atoms), errors


def _is_hopeless(estimate: Estimate) -> bool:
    few = estimate.reliable_count() <= len(estimate) // 10
    return few and bool(np.median(estimate.errors()) > HOPELESS)


class Round(NamedTuple):
    polish: Polish
    ranked: Estimate
    merit: float
    is_checked: bool
    steady_sum: tuple[np.ndarray, np.ndarray] | None  # Atoms, and weights on their codes.


class Search:
    """The state of one search. Atoms are in whitened coordinates throughout."""

    def __init__(
        self, samples: Samples, n_atoms: int | None, rng: np.random.Generator, trim: bool = True
    ) -> None:
        self.samples, self.n_atoms, self.rng = samples, n_atoms, rng
        width = max(n_atoms or 2 * samples.features, samples.features)
        affordable = max(DRAWN_ENTRIES // width, 2 * width)
        size = min(max(DRAWN, SAMPLES_PER_ATOM * width), affordable)
        drawn = samples.draw(size, rng)
        if (distinct := without_copies(np.vstack(drawn))) is not None:
            self.samples = Samples(distinct)
            drawn = self.samples.draw(size, rng)
        self.whitening = fit_whitening(drawn, n_atoms, trim)
        self.n = self.whitening.rank
        self.drawn = [self.whitening.inliers(half) for half in drawn]
        self.outliers = 1 - sum(map(len, self.drawn)) / sum(map(len, drawn))
        self.radius = float(np.median(np.linalg.norm(self.drawn[0][:1000], axis=1))) + 1e-6
        self.size = 0  # How many rows of each half the polish takes.
        self.guide = self._first_guide()
        self.has_constant_sum = False
        self.answers: list[Estimate] = []
        self.hints = np.empty((0, self.n))  # The latest atoms from a cumulant of all the samples.

    def run(self) -> Estimate:
        atoms = self._filled(self._first_atoms())
        self.size = max(2000, SAMPLES_PER_ATOM * len(atoms) // 2)
        best = self._improved(atoms, self._restarts())
        answer = self._answer()
        if self._is_void(answer, best):
            return answer.doubted(5 * TOLERANCE)
        if self._needs_sparser_samples(best):
            return self._on_short_samples(answer, self._expected(best))
        return answer

    def _on_short_samples(self, first: Estimate, expected: int) -> Estimate:
        """Add what the polish finds in the shortest samples, which use the fewest atoms.

        They show the weak atoms best, and the cumulants the strong ones, so the answers are pooled.
        """
        shortest, atoms = self._shortest(max(SHORT_SAMPLES) * expected), self.hints
        answer = first
        for per_atom in SHORT_SAMPLES:
            self.size, self.answers = per_atom * expected, []
            halves = [self.rng.permutation(half[: self.size]) for half in shortest]
            self.drawn = [half / (np.vstack(halves).std() + 1e-6) for half in halves]
            self._improved(self._filled(atoms), iter(()))
            answer = self._wanted(answer.pooled(self._answer()))
            if self._is_complete(answer) or not answer.reliable_count():
                break
            atoms = answer.atoms
        # Choosing the samples biases the atoms in both halves alike, so no test can vouch for them.
        return first.pooled(answer.doubted(1.5 * TOLERANCE))[: len(answer)]

    def _improved(self, atoms: np.ndarray, restarts: Iterator[np.ndarray]) -> Round:
        """The best of the rounds that start from these atoms."""
        best = latest = self._round(atoms)
        record, stalls, work = best.merit, 0, 0
        for _ in range(ROUNDS):
            if self._is_done(latest) or stalls >= self._patience(best, work):
                break
            restart = next(restarts, None) if self._is_poor(best) or stalls in (2, 4, 6) else None
            if self._is_settled(best):
                break
            previous, latest = latest, self._round(self._next_atoms(latest, best, restart))
            best = max(best, latest, key=lambda candidate: candidate.merit)
            if self._is_at_limit(previous, latest):
                break
            if latest.merit > record + 0.5:
                record, stalls, work = latest.merit, 0, 0
            else:
                stalls, work = stalls + 1, work + latest.polish.codes.size * (self.n + 40)
                self.size *= 2
        if not (best.is_checked or self._is_done(latest) or self._is_settled(best)):
            self._checked(diagnose(best.polish), best.polish)
        return best

    def _answer(self) -> Estimate:
        return max(self.answers, key=Estimate.merit)

    def _needs_sparser_samples(self, best: Round) -> bool:
        """Whether the codes seem too dense to polish, and there are samples enough to choose."""
        expected = self._expected(best)
        return (
            self.n > FEW_DIMENSIONS
            and len(self.hints) > 0
            and self._answer().reliable_count() < 0.75 * expected
            and self.samples.count >= 10 * SAMPLES_PER_ATOM * expected
            and not self._is_settled(best)
        )

    def _shortest(self, count: int) -> list[np.ndarray]:
        """The shortest samples of each half, shortest first."""
        kept = [half[:0] for half in self.drawn]
        for halves in self._chunks():
            pools = map(np.vstack, zip(kept, halves))
            kept = [rows[np.argsort(self._lengths(rows))[:count]] for rows in pools]
        return kept

    def _is_void(self, answer: Estimate, best: Round) -> bool:
        """Whether all the atoms may be wrong together, which the tests of each one miss."""
        if self.has_constant_sum or (
            best.steady_sum and self.n_atoms and not self._is_complete(answer)
        ):
            return True
        # Any atoms code a few points well, so only independence would single out the true ones.
        white = self.drawn[0][:600]
        points = min(count_clusters(white), count_clusters(white @ self.whitening.backward))
        is_partial = answer.reliable_count() < min(self.n_atoms or self.n, self.n)
        if points < CLUSTERS and (is_partial or are_dependent(best.polish, answer.atoms)):
            return True
        if points < 3 * self.n and self.n_atoms is None:  # Each point may be an atom of its own.
            return True
        return self.n <= FEW_DIMENSIONS and is_featureless(np.vstack(self.drawn), answer.atoms)

    def _round(self, atoms: np.ndarray) -> Round:
        """Polish the atoms. If that seems to leave enough reliable ones, cross-check them."""
        polish = Polish(np.vstack(self._halves()), atoms, self.rng).run()
        estimate = diagnose(polish)
        ranked = estimate.ranked()
        is_checked = ranked.reliable_count() >= (self.n_atoms or 1)
        if is_checked:
            ranked = self._checked(estimate, polish)
        count, used = ranked.reliable_count(), len(polish.weights)
        _log.info("Polished %d atoms on %d samples: %d look reliable", len(atoms), used, count)
        other = self._steady_sum(polish, estimate)
        return Round(polish, ranked, self._wanted(ranked).merit(), is_checked, other)

    def _steady_sum(
        self, polish: Polish, estimate: Estimate
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """A nearly constant sum of codes. With a constant one, any shift of all atoms fits."""
        strengths = polish.strengths()
        chosen = np.flatnonzero(strengths > 0.05 * np.median(strengths))
        variance, weights = steadiest_sum(polish, chosen)
        self.has_constant_sum |= variance < CONSTANT_SUM
        if variance > STEADY_SUM:
            return None
        chosen = np.flatnonzero(estimate.errors() < 5 * TOLERANCE)
        variance, weights = steadiest_sum(polish, chosen)
        return (chosen, weights) if variance <= STEADY_SUM else None

    def _checked(self, estimate: Estimate, polish: Polish) -> Estimate:
        is_crowded = 2 <= self.n <= FEW_DIMENSIONS and len(estimate) > self.n
        estimate = ablate(cross_check(estimate, self._halves(), is_crowded, self.rng), polish)
        ranked = estimate.with_shared_blame(polish.strengths()).ranked()
        self.answers.append(self._wanted(ranked))
        return ranked

    def _halves(self) -> list[np.ndarray]:
        return [half[: self.size] for half in self.drawn]

    def _wanted(self, ranked: Estimate) -> Estimate:
        """The best `n_atoms` atoms; with no number given, those that are not far behind."""
        errors = ranked.errors()
        likely = errors[errors < 5 * TOLERANCE]
        if self.n_atoms or not ranked.reliable_count():
            return ranked[: self.n_atoms or max(self.n, likely.size)]
        return ranked[errors < np.clip(5 * np.median(likely), TOLERANCE, 5 * TOLERANCE)]

    def _is_complete(self, ranked: Estimate) -> bool:
        return self.n_atoms is not None and ranked.reliable_count() >= self.n_atoms

    def _is_done(self, latest: Round) -> bool:
        """Whether all the atoms are found, and more samples are not needed or not to be had."""
        if not self._is_complete(latest.ranked):
            return False
        worst = self._wanted(latest.ranked).errors_in(self.whitening).max()
        return worst < 0.9 * TOLERANCE or self._used_all(latest)

    def _used_all(self, latest: Round) -> bool:
        return len(latest.polish.weights) == sum(map(len, self.drawn))

    def _is_at_limit(self, previous: Round, latest: Round) -> bool:
        """Whether many more samples gave all the same atoms, and left the worst one no better.

        Its error is then in the data, as when a source is faint in one half of them.
        """
        before, after = self._wanted(previous.ranked), self._wanted(latest.ranked)
        return (
            len(before) == len(after) == self.n_atoms
            and previous.is_checked
            and latest.is_checked
            and len(latest.polish.weights) >= 2 * len(previous.polish.weights)
            and 0.6 * before.errors().max() < after.errors().max() < 5 * TOLERANCE
            and np.square(after.atoms @ before.atoms.T).max(axis=1).min() > 1 - TOLERANCE
        )

    def _expected(self, best: Round) -> int:
        return self.n_atoms or max(len(self._wanted(best.ranked)), self.n)

    def _is_poor(self, best: Round) -> bool:
        return best.merit < 0.55 * self._expected(best)

    def _is_settled(self, best: Round) -> bool:
        """Whether a cumulant has found all the atoms, and is ahead of the polish."""
        return self.n_atoms is not None and any(
            answer.errors().max() < 4 * TOLERANCE and answer.merit() > 1.05 * best.merit
            for answer in self.answers
        )

    def _patience(self, best: Round, work: int) -> int:
        """With no number of atoms given, added atoms that come to nothing are the sign to stop."""
        if self.n_atoms and self.n > FOURTH_DIMENSION and _is_hopeless(best.ranked):
            return 0  # In so many dimensions, a true dictionary shows in the first round.
        if self.n_atoms or best.steady_sum or self._is_poor(best):
            return PATIENCE if work < STALLED_WORK else 3
        return PATIENCE if work < STALLED_WORK / 8 else 2

    def _next_atoms(self, latest: Round, best: Round, restart: np.ndarray | None) -> np.ndarray:
        if best.steady_sum and not self._is_complete(latest.ranked) and self.rng.random() < 0.7:
            return self._filled(proposals.reanchored(best.polish, *best.steady_sum))
        wanted = self._wanted(latest.ranked)
        if restart is None and self._needs_samples(latest):
            self.size *= 3
            return wanted.atoms
        if self.n_atoms is None and latest is best and len(latest.ranked) > len(wanted) >= self.n:
            return wanted.atoms  # Once more, without those that came to nothing.
        if restart is not None:
            good = best.ranked.atoms[: best.ranked.reliable_count()]
            return self._filled(np.vstack([good, proposals.novel(restart, good)]))
        return self._renewed(latest if latest.merit > 0.8 * best.merit else best)

    def _needs_samples(self, latest: Round) -> bool:
        """Whether the atoms are all there, but imprecise. A few bad ones mean a local optimum."""
        errors = self._wanted(latest.ranked).errors()
        if self.n_atoms is None or self._used_all(latest) or errors.max() > 5 * TOLERANCE:
            return False
        is_precise = np.median(errors) < TOLERANCE / 5
        return not (is_precise and 0 < np.mean(errors >= TOLERANCE) < 0.15)

    def _renewed(self, source: Round) -> np.ndarray:
        spare = (self.n_atoms or 0) > self.n or self.rng.random() < 0.3
        kept, count = proposals.survivors(source.ranked, self.n_atoms, spare)
        # Asked every time, the guide would fill every free place with the same false peaks.
        hints = self.guide.overlooked(kept.atoms, count * (self.rng.random() < 0.7), self.rng)
        return proposals.renewed(kept, count, source.polish, hints)

    def _filled(self, atoms: np.ndarray) -> np.ndarray:
        """The atoms, and random samples for those that are lacking."""
        count = max((self.n_atoms or self.n) - len(atoms), 0)
        rows = self.rng.choice(self.drawn[0], count)
        return unit_rows(np.vstack([atoms, rows + 0.1 * self.rng.standard_normal(rows.shape)]))

    def _first_atoms(self) -> np.ndarray:
        if 2 <= self.n <= FEW_DIMENSIONS and (self.n_atoms is None or self.n_atoms > self.n):
            rows = np.vstack([half[:1500] for half in self.drawn])
            return proposals.dense_lines(rows, self.n_atoms)
        return self.guide.decompose(self.n_atoms, self.rng)

    def _first_guide(self) -> Cumulant | Pursuit:
        """Shortening long samples biases the cumulant a little and removes most of its noise."""
        halves = [half[: max(GUIDE_ENTRIES // 2 // self.n, 200 * self.n)] for half in self.drawn]
        if not 2 <= self.n <= FOURTH_DIMENSION:
            return Pursuit(np.vstack(halves))
        shortened = [half / np.maximum(self._lengths(half), 1)[:, None] for half in halves]
        return Cumulant([shortened], self.n, 4)

    def _lengths(self, rows: np.ndarray) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", rows, rows)) / self.radius

    def _restarts(self) -> Iterator[np.ndarray]:
        """Atoms from the cumulants of all the samples, cheapest first."""
        if isinstance(self.guide, Pursuit):
            return
        fourth = Cumulant(self._chunks(), self.n, 4)
        atoms = self._answered(fourth, fourth.decompose(self.n_atoms, self.rng))
        yield atoms
        yield proposals.dense_lines(np.vstack(self._halves()), self.n_atoms)
        # Codes of zero kurtosis, such as ±1 at density 1/3, are sparser in the short samples.
        short = ([rows[self._lengths(rows) <= 1] for rows in halves] for halves in self._chunks())
        self.hints = Cumulant(short, self.n, 4).decompose(self.n_atoms, self.rng)
        yield self.hints
        if self.n <= SIXTH_DIMENSION and self.samples.count >= 5000:
            sixth = Cumulant(self._chunks(), self.n, 6)
            self.hints = self._answered(sixth, sixth.decompose(self.n_atoms, self.rng))
            yield self.hints
            yield from self._thorough(sixth)
        yield from self._thorough(fourth)

    def _thorough(self, cumulant: Cumulant) -> Iterator[np.ndarray]:
        if self.n <= RELAXATION_DIMENSION and self.n_atoms and self.n_atoms <= cumulant.capacity:
            yield self._answered(cumulant, cumulant.decompose_fully(self.n_atoms, self.rng))

    def _chunks(self) -> Iterator[list[np.ndarray]]:
        _log.info("Gathering the moments of %d samples", self.samples.count)
        return (list(map(self.whitening.inliers, halves)) for halves in self.samples.halves())

    def _answered(self, cumulant: Cumulant, atoms: np.ndarray) -> np.ndarray:
        """Fit the atoms to the cumulant, and keep the result as a possible answer."""
        lacking = max((self.n_atoms or 0) - len(atoms), 0)
        atoms = self._filled(np.vstack([atoms, cumulant.overlooked(atoms, lacking, self.rng)]))
        if len(atoms) > cumulant.capacity:
            return atoms
        self.answers.append(self._wanted(cumulant.estimate(atoms).ranked()))
        return self.answers[-1].atoms
