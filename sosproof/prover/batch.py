"""`prove_all`: many problems on joblib. The caller checks every answer again."""

import logging
import numbers
import pickle
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import Any, NamedTuple

import joblib
import sympy

from sosproof.errors import CertificateError, InputError
from sosproof.proof.certificate import verify
from sosproof.prover.proving import prove, start_clock
from sosproof.prover.results import ProofResult
from sosproof.syntax.reading import Problem, as_list, read_problem
from sosproof.syntax.symbolic import from_expression, to_symbol

logger = logging.getLogger(__name__)
Answer = ProofResult | InputError


class _Task(NamedTuple):
    claim: Any
    given: list[Any]
    problem: Problem


def _read(pair: Any) -> _Task:
    if isinstance(pair, str | bool | sympy.Basic):
        pair = (pair, ())
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"Expected a pair (claim, given), got {pair!r:.60}.")
    claim, given = pair[0], as_list(pair[1])
    return _Task(claim, given, read_problem([claim], given))


def _unknown(reason: str) -> ProofResult:
    return ProofResult("unknown", reason=reason.rstrip("."))


def _work(index: int, task: bytes, options: dict[str, Any]) -> tuple[int, bytes]:
    """Runs in a worker. Bytes go both ways, so that one bad message cannot break the pool."""
    # Unpickling calls sympy's constructors, which would turn Ge(x**2, 0, evaluate=False) to true.
    with sympy.evaluate(False):
        claim, given = pickle.loads(task)
    try:
        return index, pickle.dumps(prove(claim, given, **options))
    except InputError as error:
        return index, pickle.dumps(error)
    except Exception as error:  # a fault in one search is reported, and costs no other answer
        return index, pickle.dumps(_unknown(f"the prover failed with {error!r}"))


def _refutes(values: dict[Any, Any] | None, problem: Problem) -> bool:
    found = [(values or {}).get(to_symbol(x)) for x in problem.variables]
    if values is None or not all(isinstance(value, sympy.Rational) for value in found):
        return False
    point = {x: from_expression(value).value for x, value in zip(problem.variables, found)}
    return all(each.holds_at(point) for each in problem.given) and not all(
        each.holds_at(point) for each in problem.claims
    )


def _checked(reply: bytes, task: _Task) -> Answer:
    try:
        answer = pickle.loads(reply)
        if isinstance(answer, InputError):
            return answer
        if answer.status == "proved":
            verify(answer.certificate, task.claim, task.given)
        elif answer.status == "refuted" and not _refutes(answer.counterexample, task.problem):
            return _unknown("the worker's counterexample does not check")
    except CertificateError as error:
        return _unknown(f"the worker's certificate does not check: {error}")
    return answer


def _replies(
    tasks: dict[int, bytes], n_jobs: int | None, options: dict[str, Any]
) -> Generator[tuple[int, bytes], None, None]:
    """A reply to each task. If the pool breaks, what is left is tried again in halves.

    So a problem that kills every worker which takes it ends up alone, and only it is lost.
    """
    groups = [list(tasks)] if tasks else []
    while groups:
        group = groups.pop()
        left = set(group)
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        try:
            for index, reply in parallel(
                joblib.delayed(_work)(i, tasks[i], options) for i in group
            ):
                left.remove(index)
                yield index, reply
        except Exception as error:  # each back end has its own error for a lost worker
            if len(group) == 1:
                reason = f"its worker was lost ({type(error).__name__})"
                yield group[0], pickle.dumps(_unknown(reason))
            else:
                groups += filter(None, (sorted(left)[::2], sorted(left)[1::2]))


def answer_all(problems: Iterable[Any], *, n_jobs: int | None, **options: Any) -> list[Answer]:
    """As `prove_all`, but bad input is answered with its error."""
    start_clock(options.get("degree"), options.get("timeout"))
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and n_jobs):
        raise InputError(f"n_jobs={n_jobs!r} is not a number of workers. Use -1 for one a core.")
    if isinstance(problems, str) or not isinstance(problems, Iterable):
        raise InputError(f"Expected a list of (claim, given) pairs, got {problems!r:.60}.")
    answers: dict[int, Answer] = {}
    tasks = {}
    for index, pair in enumerate(problems):
        try:
            tasks[index] = _read(pair)
        except InputError as error:
            answers[index] = error
    count = len(answers) + len(tasks)
    messages = {index: pickle.dumps((task.claim, task.given)) for index, task in tasks.items()}
    with closing(_replies(messages, n_jobs, options)) as replies:
        for index, reply in replies:
            answers[index] = _checked(reply, tasks[index])
            logger.info("%d of %d problems answered", len(answers), count)
    return [answers[index] for index in range(count)]


def prove_all(
    problems: Iterable[Any],
    *,
    n_jobs: int | None = None,
    timeout: float | None = 60,
    degree: int | None = None,
) -> list[ProofResult]:
    """The result of `prove` for each `(claim, given)` pair, in order; `timeout` is for each.

    `n_jobs` is joblib's, so `joblib.parallel_config(backend="dask")` reaches a cluster. Each proof
    and counterexample is checked again here. A problem that is bad input, or that kills its
    workers, is "unknown" with that reason, and the others are still answered.

    >>> results = prove_all([("x^3 >= 1", ["x >= 1"]), ("x^3 >= 1", []), ("sin(x) <= 1", [])])
    >>> [result.status for result in results]
    ['proved', 'refuted', 'unknown']
    """
    return [
        _unknown(f"bad input: {answer}") if isinstance(answer, InputError) else answer
        for answer in answer_all(problems, n_jobs=n_jobs, timeout=timeout, degree=degree)
    ]
