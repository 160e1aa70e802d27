"""A subgoal that a symmetry maps to one already proved takes that proof, permuted."""

from collections.abc import Sequence

from sosproof.exact.rings import Poly
from sosproof.kernel.relations import implies, replace_in
from sosproof.proof import rules
from sosproof.proof.certificate import Certificate
from sosproof.prover.goals import Attempt, Goal, Subgoal
from sosproof.prover.reductions.roots.tower import Tower
from sosproof.prover.relaxations.symmetry import Permutation, permute


class Mirror:
    """For subgoals of one tower's goal, each of which is told from the others by its mark.

    `marks` are those to come, if they are known.
    """

    def __init__(self, tower: Tower, marks: Sequence[Poly] | None = None) -> None:
        self.tower, self.ring, self.marks = tower, tower.ring, marks
        self._lemmas: list[tuple[Poly, Certificate]] = []

    def proof(self, wanted: Subgoal, mark: Poly) -> Attempt:
        goal = wanted.goal
        for known, lemma in self._lemmas:
            for perm in (p for p in self.tower.symmetries if permute(known, p) == mark):
                if proof := self._moved(goal, lemma, perm):
                    return proof
        images = [image for p in self.tower.symmetries if (image := permute(mark, p)) != mark]
        if not any(self.marks is None or image in self.marks for image in images):
            return (yield wanted) or None
        assumed = goal.claiming(goal.claim, map(rules.assume, goal.hypotheses))
        if not (outcome := (yield wanted._replace(goal=assumed))):
            return None
        self._lemmas.append((mark, outcome))
        derived = [proof for proof in goal.given if proof.rule != "assume"]
        needed = any(proof.relation in outcome.hypotheses for proof in derived)
        return rules.substitute(outcome, {}, goal.given) if needed else outcome

    def _moved(self, goal: Goal, lemma: Certificate, perm: Permutation) -> Certificate | None:
        ring, claim = self.ring, lemma.relation
        image = permute(ring.poly(claim.difference), perm)
        if claim.sign != goal.claim.sign or image != ring.poly(goal.claim.difference):
            return None
        images = {x: ring.variables[k] for x, k in zip(ring.variables, perm)}
        facts, proofs = [(ring.poly(p.relation.difference), p) for p in goal.given], []
        for need, moved in zip(lemma.hypotheses, replace_in(lemma.hypotheses, images)):
            poly = permute(ring.poly(need.difference), perm)
            either = (poly, -poly) if need.sign in ("==", "!=") else (poly,)
            same = [p for own, p in facts if own in either and implies(p.relation.sign, need.sign)]
            if not same:
                return None
            proofs.append(same[0] if same[0].relation == moved else rules.rewrite(same[0], moved))
        return rules.rewrite(rules.substitute(lemma, images, proofs), goal.claim)
