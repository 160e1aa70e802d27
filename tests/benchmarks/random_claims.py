"""`prove` beside z3 on random claims: python -m tests.benchmarks.random_claims [COUNT [FIRST]]

The two must never disagree. Claim k depends on k alone, so any one can be run again.
"""

import random
import statistics
import sys
from collections import Counter, defaultdict

import sosproof
from sosproof.kernel.expansion import denominators
from sosproof.kernel.relations import COMPARE
from sosproof.kernel.terms import subterms
from sosproof.syntax.reading import read_problem
from tests.benchmarks.harness import publish, table, timed

SECONDS = 5
SIGNS = [">=", ">=", ">=", "<=", ">", "<", "=", "!="]


def polynomial(rng, names, degree, terms=3):
    def term():
        factors = rng.choices(names, k=rng.randint(0, degree))
        return "*".join([str(rng.choice([-3, -2, -1, -1, 1, 1, 1, 2, 3, 4])), *factors])

    leading = "*".join(rng.choices(names, k=rng.randint(1, degree)))
    return "(" + " + ".join([leading, *(term() for _ in range(rng.randint(0, terms)))]) + ")"


def hypotheses(rng, names, signs=SIGNS):
    return [
        f"{polynomial(rng, names, rng.randint(1, 2), 2)} {rng.choice(signs)} {rng.randint(-2, 3)}"
        for _ in range(rng.randint(0, 2))
    ]


def plain(rng, names):
    claim = f"{polynomial(rng, names, 4)} {rng.choice(SIGNS)} {rng.randint(-6, 6)}"
    return claim, hypotheses(rng, names)


def equalities(rng, names):
    given = [f"{polynomial(rng, names, 2)} = {rng.randint(0, 4)}", *hypotheses(rng, names)[:1]]
    return f"{polynomial(rng, names, 3)} {rng.choice(['>=', '>'])} {-rng.randint(0, 50)}", given


def denominator(rng, names):
    bottom = polynomial(rng, names, 2, 2)
    given = [*hypotheses(rng, names), f"{bottom} {rng.choice(['>', '<', '!='])} 0"]
    return f"{polynomial(rng, names, 2)}/{bottom} >= {-rng.choice([0, 1, 6, 100])}", given


def large(rng, names):
    bounds = [f"{-rng.randint(1, 9)} <= {x} <= {10 ** rng.randint(0, 4)}" for x in names]
    given = hypotheses(rng, names)[:1] + [b for b in bounds if rng.random() < 0.8]
    return f"{polynomial(rng, names, 4)} <= {10 ** rng.randint(2, 12)}", given


def tight(rng, names):
    """A true combination of squares and hypotheses, with a little more or less."""
    facts = [polynomial(rng, names, 2, 2) for _ in range(rng.randint(0, 2))]
    parts = [f"{polynomial(rng, names, 2, 2)}^2" for _ in range(rng.randint(1, 2))]
    parts += [f"{g}*{polynomial(rng, names, 1, 1)}^2" for g in facts]
    error = rng.choice(["0", "0", "1e-3", "-1e-3", "1e-9", "-1e-9", "1e-15", "-1e-15"])
    claim = f"{parts[0]} {rng.choice(['>=', '>'])} {' - '.join([error, *parts[1:]])}"
    return claim, [f"{g} {rng.choice(['>=', '>=', '>', '='])} 0" for g in facts]


def long_constants(rng, names):
    """A claim on a ball about a point with 16 digits."""
    moved = [f"({x} - {rng.uniform(0.1, 10):.15f})" for x in names]
    ball = f"{' + '.join(f'{x}^2' for x in moved)} <= {rng.choice(['1/2', '1', '2'])}"
    bound = rng.choice([" + ".join(f"{x}^2" for x in moved), "1", "4", "10"])
    return f"{polynomial(rng, moved, 2, 1)}*{polynomial(rng, moved, 2, 0)} <= {bound}", [ball]


FAMILIES = [plain, equalities, denominator, large, tight, long_constants]


def problem(number):
    rng, family = random.Random(number), FAMILIES[number % len(FAMILIES)]
    return family.__name__, *family(rng, list("xyz"[: rng.choice([1, 2, 2, 3, 3])]))


def ours(claim, given):
    result, seconds = timed(sosproof.prove, claim, given, timeout=SECONDS)
    if result.status == "proved":
        sosproof.verify(result.certificate, claim, given)
    return result.status, seconds


def peer(claim, given):
    """z3's answer and time, and whether its counterexample is rational."""
    import z3

    def value(root):
        values = {}
        for term in subterms([root]):
            args = [values[arg] for arg in term.args]
            values[term] = {
                "const": lambda t, _: z3.RealVal(str(t.value)),
                "var": lambda t, _: z3.Real(t.value.name),
                "add": lambda _, a: z3.Sum(a),
                "mul": lambda _, a: z3.Product(a),
                "pow": lambda t, a: z3.Product(a * t.value),
                "inv": lambda _, a: 1 / a[0],
            }[term.kind](term, args)
        return values[root]

    (claim,), given, _ = read_problem([claim], given)
    solver = z3.SolverFor("QF_NRA")
    solver.set(timeout=1000 * SECONDS)
    for relation in (claim.negation(), *given):
        solver.add(COMPARE[relation.op](value(relation.lhs), value(relation.rhs)))
        solver.add(*(value(term) != 0 for term in denominators([relation.difference])))
    answer, seconds = timed(solver.check)
    model = solver.model() if answer == z3.sat else {}
    rational = not any(z3.is_algebraic_value(model[x]) for x in model if x.arity() == 0)
    return {"sat": "refuted", "unsat": "proved"}.get(str(answer), "unknown"), seconds, rational


def main(count=1200, first=0):
    counts, times = defaultdict(Counter), defaultdict(list)
    ours("x^4 + y^4 + 1 >= x*y^2", [])
    for number in range(first, first + count):
        family, claim, given = problem(number)
        try:
            (mine, seconds), (theirs, z3_seconds, rational) = ours(claim, given), peer(claim, given)
        except sosproof.InputError:  # a denominator that is the number zero
            continue
        events = ["claims", mine] + ["z3 unknown"] * (theirs == "unknown")
        if {mine, theirs} == {"proved", "refuted"}:
            events.append("disagree")
        elif mine == "unknown" != theirs:
            events.append(f"missed {theirs}" if rational else "missed irrational")
        if len(events) > 2:
            print(number, events[2:], repr(claim), given, f"{seconds:.1f} s", file=sys.stderr)
        for row in (family, "**all**"):
            counts[row].update(events)
            times[row].append((seconds, z3_seconds))
    columns = {
        "claims": "Claims",
        "proved": "Proved",
        "refuted": "Refuted",
        "missed proved": "Unknown: true",
        "missed refuted": "false",
        "missed irrational": "false, irrational",
        "z3 unknown": "z3's unknown",
        "disagree": "Disagree",
    }
    rows = [
        [row, *(counts[row][key] for key in columns)]
        + [f"{1000 * statistics.median(side):.1f}" for side in zip(*times[row])]
        for row in [*(family.__name__ for family in FAMILIES), "**all**"]
    ]
    text = table(["Family", *columns.values(), "ms", "z3's ms"], rows)
    publish("random-claims.md", "z3", f"{text}\n\nClaims {first} to {first + count - 1}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
