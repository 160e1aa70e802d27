"""`prove_all`: many problems on joblib. The caller checks every answer again.

By default joblib runs threads, each of which waits for an isolated worker. So a fatal problem
costs only its own answer, and no process outlives the caller.
"""

import logging
import pickle
import warnings
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import joblib
import sympy

from sosproof.deadline import Deadline
from sosproof.errors import CertificateError, InputError, SosproofError
from sosproof.isolation.calls import CRASHED, Cancellation, isolated, start_workers
from sosproof.isolation.worker import detached
from sosproof.kernel.claims import refutes
from sosproof.proof.certificate import Certificate, require_statement
from sosproof.prover.proving import as_values, check_jobs, prove, start_clock
from sosproof.prover.results import ProofResult
from sosproof.syntax.reading import Problem, as_list, read_problem

logger = logging.getLogger(__name__)
Answer = ProofResult | InputError

_INSTANT = 1e-9  # a timeout must be positive


def _packed(pair: Any) -> bytes:
    """Bytes go both ways, so that one bad message cannot break a pool."""
    if isinstance(pair, str | bool | sympy.Basic):
        pair = (pair, ())
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"Expected a pair (claim, given), got {pair!r:.60}.")
    try:
        return pickle.dumps((pair[0], as_list(pair[1])))
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"The problem cannot be sent to a worker: {error}.") from error


def _unpacked(task: bytes) -> tuple[Any, list[Any]]:
    # Unpickling calls sympy's constructors, which would turn Ge(x**2, 0, evaluate=False) to true.
    with sympy.evaluate(False):
        return pickle.loads(task)


def _unknown(reason: str) -> ProofResult:
    return ProofResult("unknown", reason=reason.rstrip("."))


def _search(task: bytes, options: dict[str, Any], deadline: Deadline) -> bytes:
    timeout = max(deadline.left, _INSTANT)
    try:
        return pickle.dumps(prove(*_unpacked(task), **{**options, "timeout": timeout}))
    except InputError as error:
        return pickle.dumps(detached(error))
    except Exception as error:  # a fault in one search is reported, and costs no other answer
        return pickle.dumps(_unknown(f"the prover failed with {error!r}"))


def _work(
    index: int, task: bytes, options: dict[str, Any], cancelled: Cancellation
) -> tuple[int, bytes]:
    """joblib's task. A worker may die through no fault of the problem, so it gets a second."""
    for _ in range(2):
        reply: Any = isolated(
            _search,
            task,
            options,
            deadline=start_clock(**options),
            stopped=lambda reason, _: reason,
            cancelled=cancelled,
        )
        if isinstance(reply, bytes) or not reply.startswith(CRASHED):
            break
    return index, reply if isinstance(reply, bytes) else pickle.dumps(_unknown(reply))


def _checked_point(answer: ProofResult, problem: Problem) -> ProofResult:
    with suppress(InputError):  # a variable has no value
        point = answer.point
        if point is not None and any(refutes(point, c, problem.given) for c in problem.claims):
            return replace(answer, counterexample=as_values(point))
    return _unknown("the worker's counterexample does not check")


def _checked(reply: bytes, task: bytes) -> Answer:
    try:
        answer = pickle.loads(reply)  # which runs a certificate's steps through the kernel
        if isinstance(answer, InputError) or answer.status == "unknown":
            return answer
        claim, given = _unpacked(task)
        problem = read_problem([claim], given)
        if answer.status == "refuted":
            return _checked_point(answer, problem)
        if not isinstance(answer.certificate, Certificate):
            raise CertificateError("there is none")
        require_statement(answer.certificate, problem.claims, problem.given)
    except CertificateError as error:
        return _unknown(f"the worker's certificate does not check: {error}")
    return answer


def _backend() -> Any:
    return joblib.parallel.get_active_backend(prefer="threads")[0]


def _as_they_end(calls: Iterable[Any], n_jobs: int | None) -> Generator[Any, None, None]:
    if not _backend().supports_return_generator:  # the multiprocessing back end
        yield from joblib.Parallel(n_jobs, batch_size=1)(calls)
        return
    parallel = joblib.Parallel(
        n_jobs, prefer="threads", return_as="generator_unordered", batch_size=1
    )
    outputs = parallel(calls)
    try:
        for output in outputs:  # noqa: UP028 (`yield from` would close it, with a warning)
            yield output
    finally:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            outputs.close()


def _replies(
    tasks: dict[int, bytes], n_jobs: int | None, options: dict[str, Any]
) -> Generator[tuple[int, bytes], None, None]:
    """A reply to each task. If a pool of processes breaks, what is left is tried again in halves.

    So a problem that breaks every pool which takes it ends up alone, and only it is lost.
    """
    groups = [list(tasks)] if tasks else []
    while groups:
        group, cancelled = groups.pop(), Cancellation()
        left = set(group)
        calls = (joblib.delayed(_work)(i, tasks[i], options, cancelled) for i in group)
        try:
            with closing(_as_they_end(calls, n_jobs)) as replies:
                for index, reply in replies:
                    left.remove(index)
                    yield index, reply
        except SosproofError:  # no worker can be started
            raise
        except Exception as error:  # each back end has its own error for a lost worker
            if len(group) == 1:
                reason = f"its worker was lost ({type(error).__name__})"
                yield group[0], pickle.dumps(_unknown(reason))
            else:
                groups += filter(None, (sorted(left)[::2], sorted(left)[1::2]))
        finally:
            cancelled.set()


def _answers(
    problems: list[Any], n_jobs: int | None, options: dict[str, Any]
) -> Generator[tuple[int, Answer], None, None]:
    tasks = {}
    for index, pair in enumerate(problems):
        try:
            tasks[index] = _packed(pair)
        except InputError as error:
            yield index, error
    with closing(_replies(tasks, n_jobs, options)) as replies:
        for count, (index, reply) in enumerate(replies, 1):
            logger.info("%d of %d problems answered", count, len(tasks))
            yield index, _checked(reply, tasks[index])


def answer_each(
    problems: Iterable[Any], *, n_jobs: int | None, **options: Any
) -> Generator[tuple[int, Answer], None, None]:
    """Each problem's index and answer, as it ends. Bad input is answered with its error."""
    start_clock(**options)
    check_jobs(n_jobs)
    if isinstance(problems, str) or not isinstance(problems, Iterable):
        raise InputError(f"Expected a list of (claim, given) pairs, got {problems!r:.60}.")
    pairs = list(problems)
    # Preferring threads would make joblib forget the count that `parallel_config` has set.
    n_jobs = n_jobs or joblib.parallel.get_active_backend()[1]
    if isinstance(_backend(), joblib.parallel.ThreadingBackend):
        start_workers(min(joblib.effective_n_jobs(n_jobs), len(pairs)))
    return _answers(pairs, n_jobs, options)


def prove_all(
    problems: Iterable[Any],
    *,
    n_jobs: int | None = None,
    timeout: float | None = 60,
    degree: int | None = None,
    solver: str | None = None,
) -> list[ProofResult]:
    """The result of `prove` for each `(claim, given)` pair, in order; `timeout` is for each.

    `n_jobs` is joblib's, so `joblib.parallel_config(backend="dask")` reaches a cluster. Each proof
    and counterexample is checked again here. A problem that is bad input, or that kills its
    workers, is "unknown" with that reason, and the others are still answered.

    >>> results = prove_all([("x^3 >= 1", ["x >= 1"]), ("x^3 >= 1", []), ("exp(x) >= 0", [])])
    >>> [result.status for result in results]
    ['proved', 'refuted', 'unknown']
    """
    each = answer_each(problems, n_jobs=n_jobs, timeout=timeout, degree=degree, solver=solver)
    with closing(each):
        answers = dict(each)
    return [
        _unknown(f"bad input: {answer}") if isinstance(answer, InputError) else answer
        for _, answer in sorted(answers.items())
    ]
