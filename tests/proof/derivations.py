"""Random steps for the kernel: many valid, and many that miss a side condition narrowly."""

from flint import fmpq

from sosproof.errors import CertificateError, InputError
from sosproof.kernel.definitions import definition, guard, partial_parts
from sosproof.kernel.expansion import Budget
from sosproof.kernel.normal_form import NormalForm
from sosproof.kernel.relations import COMPARE, Relation, formula, sides
from sosproof.kernel.sparse import as_term
from sosproof.kernel.substitution import substituted
from sosproof.kernel.terms import (
    ONE,
    ZERO,
    algebraic,
    apply,
    delta,
    entry,
    index,
    number,
    root,
    subterms,
    summation,
    symbolic_size,
    variable,
)
from sosproof.kernel.theorem import RULES, Theorem

X, Y = variable("x"), variable("y")
N, M = symbolic_size("n"), symbolic_size("m")
I, J, L = index("i", N), index("j", N), index("i", M)
VI, VJ, V1, BIJ = entry("v", I), entry("v", J), entry("v", ONE), entry("B", I, J)
SCALARS = [X, Y, -X, X - 1, X + Y, X * Y, X**2, ZERO, ONE, -ONE, number(fmpq(1, 2)), ONE / X, Y / X]
DEFINED = [
    root(X),
    root(X * Y),
    root(X**2),
    apply("abs", X),
    apply("abs", ONE / X),
    apply("max", X, Y),
    apply("min", X, Y, ONE),
    apply("sin", X + Y),
    apply("cos", X - Y),
    ONE / Y,
    algebraic(*map(number, (0, 3, -4, 0, 1))),
    algebraic(*map(number, (-2, 5, 0, -1, 0, 1))),
]
INDEXED = [
    VI,
    VJ,
    V1,
    N,
    BIJ,
    VI - VJ,
    X * VI,
    entry("v", L),
    1 - delta(I, J),
    delta(I, J) * VJ,
    ONE / VI,
    summation(VI, I),
    summation(VI - VJ, J),
    summation(BIJ * VI, I),
    summation(X - VJ, J),
    summation(apply("abs", VI), I),
    summation(entry("v", L), L) + summation(VI, I),
]
TERMS = [*SCALARS, *SCALARS, *DEFINED[:5], *INDEXED]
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
        if self.random.random() < 0.2:
            kind, count = self.pick([("not", 1), ("and", 2), ("or", 2), ("implies", 2)])
            return formula(kind, *(self.relation() for _ in range(count)))
        return self.about(self.pick(TERMS))._replace(rhs=self.pick([ZERO, ZERO, *TERMS]))

    def suppose(self, term, likely=None):
        return self.step("assume", relations=[self.about(term, likely)])

    def guards(self, term):
        guards = [self.suppose(*guard(part)[:2]) for part in partial_parts([term])]
        return guards[self.pick([0, 0, 1]) :]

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
        p = fact.relation.difference
        opaque = self.random.sample(subterms([p]), self.pick([0, 0, 1]))
        p = self.pick([p, -p, p - 1, *[as_term(NormalForm(Budget())(p))] * 3])
        goal = self.about(p + shift, fact.relation.sign)
        self.step("rewrite", [fact], opaque, [goal._replace(rhs=shift)])

    def try_substitute(self):
        lemma, keys = self.fact(), [X, X, Y, ONE, VI, VJ, V1, BIJ]
        images = {x: self.pick(TERMS) for x in self.random.sample(keys, self.pick([1, 2]))}
        images |= self.pick([{}, {}, {N: M}, {M: N}])
        proofs = [
            self.suppose(self.pick([need.difference] * 4 + [X]), need.sign)
            for need in (
                lemma.hypotheses
                if ONE in images
                else substituted(lemma.hypotheses, images, Budget())
            )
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
        others = self.guards(goal.lhs)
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

    def try_define(self):
        term, other = self.pick(DEFINED), self.pick(DEFINED[:-1])
        angles = self.pick([(), (X, Y), (Y, X)]) if term.kind in ("sin", "cos") else ()
        facts = [*definition(term, *angles, budget=Budget()), definition(other, budget=Budget())[0]]
        self.step("define", self.guards(term), [term, *angles], [self.pick(facts)])

    def try_logic(self):
        a, b = self.relation(), self.relation()
        joined = [formula(kind, a, b) for kind in ("and", "or", "implies")]
        options = [a, b, *joined, formula("or", a, a.negation()), formula("not", a)]
        options += [each.negation() for each in options]
        *facts, goal = self.random.sample(options, self.pick([1, 2, 3]))
        self.step("logic", [self.step("assume", relations=[f]) for f in facts], relations=[goal])

    def try_sum(self):
        self.step("sum", [self.fact()], [self.pick([I, I, J, L, N])])

    def try_instance(self):
        keys = self.random.sample([I, J, L], self.pick([1, 1, 2]))
        images = [term for key in keys for term in (key, self.pick([I, J, J, ONE, L, number(2)]))]
        self.step("instance", [self.pick([self.fact(), self.suppose(self.pick(INDEXED))])], images)
