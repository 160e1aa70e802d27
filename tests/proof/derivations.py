"""Random steps for the kernel: many valid, and many that miss a side condition narrowly."""

from flint import fmpq

from sosproof.errors import CertificateError, InputError
from sosproof.exact.rings import Ring
from sosproof.kernel.expansion import denominators
from sosproof.kernel.relations import COMPARE, Relation, replace_in, sides
from sosproof.kernel.terms import ONE, ZERO, number, subterms, variable
from sosproof.kernel.theorem import RULES, Theorem

X, Y = variable("x"), variable("y")
TERMS = [X, Y, -X, X - 1, X + Y, X * Y, X**2, ZERO, ONE, -ONE, number(fmpq(1, 2)), ONE / X, Y / X]
MAX_SIZE = 40


class Derivation:
    """Tries steps at random, and keeps those that the kernel accepts in `accepted`."""

    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.accepted = [Theorem("constant", terms=(c,)) for c in (ZERO, ONE)]
        self.tried = []

    def step(self, rule, premises=(), terms=(), relations=()):
        parts = (rule, tuple(premises), tuple(terms), tuple(relations))
        self.tried.append(parts)
        self.accepted.append(Theorem(*parts))
        return self.accepted[-1]

    def grow(self, attempts):
        for _ in range(attempts):
            try:
                getattr(self, "try_" + self.pick(list(RULES)))()
            except (CertificateError, InputError):
                continue
        return self

    def fact(self):
        small = [t for t in self.accepted if sum(s.size for s in sides(t.conclusions)) < MAX_SIZE]
        return self.pick([t for t in small if len(t.hypotheses) < 4])

    def about(self, term, likely=None):
        return Relation(term, self.pick([*COMPARE, *[likely] * 6 * bool(likely)]), ZERO)

    def relation(self):
        return self.about(self.pick(TERMS))._replace(rhs=self.pick([ZERO, ZERO, *TERMS]))

    def suppose(self, term, likely=None):
        return self.step("assume", relations=[self.about(term, likely)])

    def try_assume(self):
        self.step("assume", relations=[self.relation()])

    def try_constant(self):
        self.step("constant", terms=[self.pick(TERMS)])

    def try_square(self):
        self.step("square", terms=[self.pick(TERMS)])

    def try_add(self):
        self.step("add", [self.fact() for _ in range(self.pick([1, 2, 2, 3]))])

    def try_multiply(self):
        self.step("multiply", [self.fact() for _ in range(self.pick([1, 2, 2, 3]))])

    def try_equality(self):
        self.step("equality", [self.fact()], [self.pick(TERMS)])

    def try_rewrite(self):
        fact, shift = self.fact(), self.pick(TERMS)
        p, ring = fact.relation.difference, Ring([X, Y])
        opaque = self.random.sample(subterms([p]), self.pick([0, 0, 1]))
        p = self.pick([p, -p, p - 1, p if p.fractional else ring.term(ring.poly(p))])
        goal = self.about(p + shift, fact.relation.sign)
        self.step("rewrite", [fact], opaque, [goal._replace(rhs=shift)])

    def try_substitute(self):
        lemma = self.fact()
        images = {x: self.pick(TERMS) for x in self.random.sample([X, Y, ONE], self.pick([1, 2]))}
        proofs = [
            self.suppose(self.pick([need.difference] * 4 + [X]), need.sign)
            for need in replace_in(lemma.hypotheses, images)
        ]
        pairs = [term for pair in images.items() for term in pair]
        self.step("substitute", [lemma, *proofs[self.pick([0, 0, 0, 1]) :]], pairs)

    def try_lemma(self):
        facts = [self.fact() for _ in range(self.pick([1, 1, 2]))]
        stated = [h for fact in facts for h in fact.hypotheses] + [self.relation()]
        self.step("lemma", facts, relations=stated[self.pick([0, 1]) :])

    def try_strict(self):
        fact = self.fact()
        other = self.suppose(self.pick([fact.relation.difference, self.pick(TERMS)]), "!=")
        self.step("strict", [fact, other])

    def try_cancel(self):
        multiplier, p = self.suppose(self.pick(TERMS), ">"), self.pick(TERMS)
        fact = self.suppose(self.pick([1, 1, -1]) * multiplier.relation.difference * p)
        goal = self.about(self.pick([p, p, p * Y / Y]), fact.relation.op)
        others = [self.suppose(u, "!=") for u in denominators([goal.lhs])][self.pick([0, 0, 1]) :]
        self.step("cancel", [fact, multiplier, *others], relations=[goal])

    def try_cases(self):
        case, fact = self.relation(), self.fact()
        other = self.pick([case.negation(), case._replace(op=self.relation().op)])
        branches = [self.step("assume", relations=[each]) for each in (case, other)]
        if self.pick([True, True, False]):
            # Zero times the case is zero, so both branches can end alike and still depend on it.
            zeros = [self.step("multiply", [self.accepted[0], branch]) for branch in branches]
            goal = self.about(fact.relation.difference)._replace(op=fact.relation.sign)
            sums = [self.step("add", [zero, fact]) for zero in zeros]
            branches = [self.step("rewrite", [each], relations=[goal]) for each in sums]
        elif self.pick([True, False]):
            # A fact that rests on a hypothesis, split on something like that hypothesis.
            case, branches = self.pick([*fact.hypotheses, case]), [fact, fact]
            case = self.pick([case, case.negation(), case._replace(op=other.op)])
        self.step("cases", branches, relations=[case])

    def try_absurd(self):
        fact = self.suppose(self.pick([ZERO, ONE, -ONE, X]))
        self.step("absurd", [fact], relations=[self.relation()])
