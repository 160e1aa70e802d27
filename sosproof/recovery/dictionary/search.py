"""The search for any number of atoms: polish, prune and add atoms in rounds.

The polish is accurate when codes are sparse and needs few samples. Cumulants need many but stay
unbiased when codes are dense. Both state their errors, and the better one gives the answer.
"""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from sosproof.recovery.dictionary import proposals
from sosproof.recovery.dictionary.amp import Polish
from sosproof.recovery.dictionary.dependence import STEADY, Firing, steadiest_sum
from sosproof.recovery.dictionary.diagnosis import ablate, cross_check, diagnose
from sosproof.recovery.dictionary.reliability import DOUBTFUL, TOLERANCE, Estimate
from sosproof.recovery.dictionary.starts import FOURTH_DIMENSION, filled, first_guide
from sosproof.recovery.dictionary.subsample import Subsample

_log = logging.getLogger(__name__)

ROUNDS = 40
#: The search ends after this many rounds without progress, or sooner after this much work in them.
PATIENCE = 8
STALLED_WORK = 2e8
#: A round makes progress if it adds this much to the merit.
PROGRESS = 0.5
#: Below this merit for each atom, the search starts again from a cumulant.
POOR = 0.55
#: It also does after this many rounds without progress.
RESTARTS_AT = (2, 4, 6)
#: A round is built upon, in place of the best one, if it has this share of that one's merit.
CLOSE_BEHIND = 0.8
#: Twice the samples have left an error no better if it keeps this share.
NO_BETTER = 0.6
#: Another answer is ahead of the polish if it has this many times its merit.
AHEAD = 1.05
#: The share of rounds that try a move which, made every time, would repeat its own mistakes.
MOSTLY = 0.7
#: An answer knows the atoms if this share of them are not doubtful.
KNOWN = 0.8
#: Above this dimension, atoms that ICA already knows get only this many more rounds.
CHEAP_DIMENSION = 16
FEW_ROUNDS = 1


class Round(NamedTuple):
    polish: Polish
    ranked: Estimate
    merit: float
    is_checked: bool

    @property
    def used(self) -> int:
        return len(self.polish.weights)


class AtomSearch:
    """Rounds of the polish on the first `size` rows of each half. Atoms are whitened throughout."""

    def __init__(self, subsample: Subsample, n_atoms: int | None, rng: np.random.Generator) -> None:
        self.n, self.n_atoms, self.rng = subsample.n, n_atoms, rng
        self.frames, self.guide = subsample.whitening.frames, first_guide(subsample)

    def run(
        self,
        halves: list[np.ndarray],
        size: int,
        atoms: np.ndarray,
        restarts: Iterator[Estimate],
        rivals: Sequence[Estimate] = (),
    ) -> tuple[Estimate, Polish | None]:
        """The best answer of the rounds, `restarts` and `rivals`, and its polish if it has one."""
        self.halves, self.size, self.rivals = halves, size, list(rivals)
        is_second_opinion = self.n > CHEAP_DIMENSION and any(map(_is_known, rivals))
        self.checked: list[Round] = []
        best = latest = self._round(atoms)
        record, stalls, work = best.merit, 0, 0
        for _ in range(FEW_ROUNDS if is_second_opinion else ROUNDS):
            if self._is_done(latest) or stalls >= self._patience(best, work):
                break
            restart = next(restarts, None) if self._is_poor(best) or stalls in RESTARTS_AT else None
            self.rivals += [restart] if restart else []
            if self._is_outdone(best):
                break
            previous, latest = latest, self._round(self._next_atoms(latest, best, restart))
            best = max(best, latest, key=lambda each: each.merit)
            if self._is_at_limit(previous, latest):
                break
            if latest.merit > record + PROGRESS:
                record, stalls, work = latest.merit, 0, 0
            else:
                stalls, work = stalls + 1, work + latest.polish.codes.size * (self.n + 40)
                self.size *= 2
        if not (best.is_checked or self._is_done(latest) or self._is_outdone(best)):
            best = self._checked(diagnose(best.polish), best.polish)
            self.rivals += restarts if self._is_poor(best) else []
        return self._answer()

    def _answer(self) -> tuple[Estimate, Polish | None]:
        rival = max(self.rivals, key=Estimate.merit, default=None)
        best = max(self.checked, key=lambda each: each.merit, default=None)
        if best is None or (rival and rival.merit() > best.merit):
            return cast(Estimate, rival), None
        ranked, others = best.ranked, [each.ranked for each in self.checked if each is not best]
        if len(others) > 1 and best is not self.checked[-1]:
            # The best of many rounds may have passed by luck, so another must bear it out.
            second = np.min([each.errors_at(ranked.atoms) for each in others], axis=0)
            ranked = ranked.doubted(np.maximum(second - ranked.errors(), 0)).ranked()
        answer = ranked.wanted(self.n_atoms)
        # Spare atoms can hide how the others depend on one another, unless those are too few to.
        return answer, None if 3 <= len(answer) < len(ranked) else best.polish

    def _round(self, atoms: np.ndarray) -> Round:
        """Polish the atoms. If that seems to leave enough reliable ones, cross-check them."""
        atoms = filled(atoms, self.n_atoms or self.n, self.halves[0], self.rng)
        polish = Polish(np.vstack(self._taken()), atoms, self.rng).run()
        estimate = diagnose(polish)
        ranked = estimate.ranked()
        count = ranked.reliable_count()
        _log.info("Polished %d atoms on %d samples: %d look reliable", *polish.codes.shape, count)
        if count >= (self.n_atoms or 1):
            return self._checked(estimate, polish)
        return Round(polish, ranked, ranked.wanted(self.n_atoms).merit(), False)

    def _checked(self, estimate: Estimate, polish: Polish) -> Round:
        estimate = ablate(cross_check(estimate, self._taken(), self.rng), polish)
        ranked = estimate.with_shared_blame(polish.strengths()).ranked()
        codes = polish.nearest(ranked.wanted(self.n_atoms).atoms)
        if steadiest_sum(polish.codes[codes])[0] < STEADY and not Firing(polish, codes).is_pinned():
            ranked = ranked.doubted(TOLERANCE)  # The search goes on, for a better anchor.
        self.checked.append(Round(polish, ranked, ranked.wanted(self.n_atoms).merit(), True))
        return self.checked[-1]

    def _taken(self) -> list[np.ndarray]:
        return [half[: self.size] for half in self.halves]

    def _next_atoms(self, latest: Round, best: Round, restart: Estimate | None) -> np.ndarray:
        wanted = latest.ranked.wanted(self.n_atoms)
        if not self._is_complete(latest) and self.rng.random() < MOSTLY:
            known = best.polish.nearest(best.ranked.atoms[best.ranked.errors() < DOUBTFUL])
            variance, weights = steadiest_sum(best.polish.codes[known])
            if variance < STEADY:
                return proposals.reanchored(best.polish, known, weights)
        if restart is None and self._needs_samples(latest):
            self.size *= 3
            return wanted.atoms
        if self.n_atoms is None and latest is best and len(latest.ranked) > len(wanted) >= self.n:
            return wanted.atoms  # Once more, without those that came to nothing.
        if restart is not None:
            good = best.ranked.atoms[: best.ranked.reliable_count()]
            return np.vstack([good, proposals.novel(restart.atoms, good)])
        source = latest if latest.merit > CLOSE_BEHIND * best.merit else best
        spare = (self.n_atoms or 0) > self.n or self.rng.random() > MOSTLY
        kept, count = proposals.survivors(source.ranked, self.n_atoms, spare)
        hints = self.guide.overlooked(kept.atoms, count * (self.rng.random() < MOSTLY), self.rng)
        return proposals.renewed(kept, count, source.polish, hints)

    def _needs_samples(self, latest: Round) -> bool:
        """Whether the atoms are all there, but imprecise. A few bad ones mean a local optimum."""
        errors = latest.ranked.wanted(self.n_atoms).errors()
        if self.n_atoms is None or self._used_all(latest) or errors.max() > DOUBTFUL:
            return False
        is_precise = np.median(errors) < TOLERANCE / 5
        return not (is_precise and 0 < np.mean(errors >= TOLERANCE) < 0.15)

    def _is_complete(self, latest: Round) -> bool:
        return self.n_atoms is not None and latest.ranked.reliable_count() >= self.n_atoms

    def _is_done(self, latest: Round) -> bool:
        """Whether all the atoms are found, and more samples are not needed or not to be had."""
        if not self._is_complete(latest):
            return False
        worst = latest.ranked.wanted(self.n_atoms).errors(self.frames).max()
        return worst < TOLERANCE or self._used_all(latest)

    def _used_all(self, latest: Round) -> bool:
        return latest.used == sum(map(len, self.halves))

    def _is_at_limit(self, previous: Round, latest: Round) -> bool:
        """Whether many more samples gave all the same atoms, and left the worst one no better.

        Its error is then in the data, as when a source is faint in one half of them.
        """
        before, after = (each.ranked.wanted(self.n_atoms) for each in (previous, latest))
        return (
            len(before) == len(after) == self.n_atoms
            and previous.is_checked
            and latest.is_checked
            and latest.used >= 2 * previous.used
            and NO_BETTER * before.errors().max() < after.errors().max() < DOUBTFUL
            and np.square(after.atoms @ before.atoms.T).max(axis=1).min() > 1 - TOLERANCE
        )

    def _is_poor(self, best: Round) -> bool:
        return best.merit < POOR * (self.n_atoms or max(len(best.ranked.wanted(None)), self.n))

    def _is_outdone(self, best: Round) -> bool:
        """Whether another method has found the atoms, and is ahead of the polish."""
        return self.n_atoms is not None and any(
            rival.merit() > AHEAD * best.merit and rival.errors().max() < DOUBTFUL
            for rival in self.rivals
        )

    def _patience(self, best: Round, work: int) -> int:
        """With no number of atoms given, added atoms that come to nothing are the sign to stop."""
        if self.n_atoms and self.n > FOURTH_DIMENSION and best.ranked.is_hopeless():
            return 0  # In so many dimensions, a true dictionary shows in the first round.
        if self.n_atoms or self._is_poor(best):
            return PATIENCE if work < STALLED_WORK else 3
        return PATIENCE if work < STALLED_WORK / 8 else 2


def _is_known(answer: Estimate) -> bool:
    return bool(np.mean(answer.errors() < DOUBTFUL) > KNOWN)
