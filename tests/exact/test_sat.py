import random
from itertools import product

import pytest

from sosproof.exact.sat import SatClause, SatSolver
from sosproof.kernel.terms import postorder
from sosproof.prover.scheduler import finish


def propagates_to_conflict(clauses, true):
    while True:
        left = [[x for x in clause.literals if -x not in true] for clause in clauses]
        if [] in left:
            return True
        if not (units := {each[0] for each in left if len(each) == 1} - true):
            return False
        true.add(units.pop())


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_brute_force_and_each_clause_follows_from_its_sources(seed):
    rng, count = random.Random(seed), 9
    solver, clauses = SatSolver(count), []
    models = [set(signs) for signs in product(*((v, -v) for v in range(1, count + 1)))]
    while models:
        for _ in range(6):
            width = rng.choice([2, 3, 3, 3, 4])
            clauses.append(
                SatClause(rng.choice([v, -v]) for v in rng.choices(range(1, 10), k=width))
            )
            solver.add(clauses[-1])
            models = [model for model in models if model & set(clauses[-1].literals)]
        empty = finish(solver.solve())
        assert set(solver.true) in models if empty is None else not models
    for clause in postorder([empty], lambda clause: clause.sources):
        negation = {-literal for literal in clause.literals}
        assert clause in clauses or propagates_to_conflict(clause.sources, negation)
