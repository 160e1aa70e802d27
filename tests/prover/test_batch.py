import os
import pickle
import signal
import threading
import time

import joblib
import pytest
import sympy

from sosproof import InputError, prove, prove_all, verify
from sosproof.prover import batch
from sosproof.prover.results import ProofResult

x, y = sympy.symbols("x y")
real_work = batch._work


def alternating(count):
    """Problem k is true for even k, and its certificate or counterexample fits no other."""
    return [(f"x^3 >= {k**3 + k % 2}", [f"x >= {k}"]) for k in range(count)]


def assert_answered(problems, results):
    assert [r.status for r in results] == ["proved", "refuted"] * (len(problems) // 2)
    for k, ((claim, given), result) in enumerate(zip(problems, results)):
        if result:
            verify(result.certificate, claim, given)
        else:
            assert k**3 <= result.counterexample[x] ** 3 < k**3 + 1


def test_one_bad_problem_loses_no_other():
    problems = [
        ("x >=", []),
        (x**2 >= x, None),
        7,
        (x == y, ()),
        ("(x+y+z)^90000 >= 1", []),
        "1 > 0",
    ]
    results = prove_all(iter(problems))
    assert [r.status for r in results] == ["unknown", "refuted", *["unknown"] * 3, "proved"]
    assert all(r.reason.startswith("bad input") for r in results if r.status == "unknown")
    assert prove_all([]) == []


def test_unevaluated_relations_and_assumptions_reach_the_worker():
    r, p = sympy.Symbol("r", real=True), sympy.Symbol("p", positive=True)
    quotient = sympy.Mul(x, 1 / x, evaluate=False)
    problems = [
        (sympy.Ge(r**2, 0, evaluate=False), ()),
        (p + 1 / p >= 2, ()),
        (sympy.And(x * y >= 0, x + y >= 0), (v >= 0 for v in (x, y))),
        (sympy.Ge(quotient, 1, evaluate=False), ()),
        (p**2 >= p, ()),
    ]
    results = prove_all(problems)
    assert [bool(result) for result in results] == [True, True, True, False, False]
    assert 0 < results[-1].counterexample[p] < 1


@pytest.mark.parametrize(
    "options", [{"n_jobs": 0}, {"n_jobs": 1.5}, {"timeout": -1}, {"degree": -2}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        prove_all(["x^2 >= 0"], **options)


@pytest.mark.parametrize(
    "lie",
    [
        lambda: prove("x^2 >= 0"),
        lambda: prove("x^3 >= 8", "x >= 2"),
        lambda: ProofResult("proved"),
        lambda: ProofResult("refuted"),
        lambda: ProofResult("refuted", counterexample={x: sympy.Integer(1)}),
        lambda: prove("x > 0", "x = 0"),
        lambda: prove("x < 0", "x = 3"),
        lambda: prove("y < 0", "y = 1"),
    ],
)
def test_a_wrong_answer_from_a_worker_is_caught(monkeypatch, lie):
    monkeypatch.setattr(batch, "prove", lambda *args, **options: lie())
    (result,) = prove_all([("x^3 >= 8", ["x >= 1"])])
    assert (result.status, result.certificate, result.counterexample) == ("unknown", None, None)
    assert "does not check" in result.reason


def test_a_certificate_damaged_on_the_way_is_caught(monkeypatch):
    def work(*args):
        index, reply = real_work(*args)
        return index, reply.replace(b'"7"', b'"8"')

    monkeypatch.setattr(batch, "_work", work)
    damaged, whole = prove_all(["x^2 + 7 >= 2*x", "x^2 + 1 >= 2*x"])
    assert ("does not check" in damaged.reason, whole.status) == (True, "proved")


def test_a_fault_in_one_search_is_reported(monkeypatch):
    monkeypatch.setattr(
        batch, "prove", lambda claim, *a, **k: prove(claim) if "x" in claim else 1 / 0
    )
    failed, proved = prove_all(["y^2 >= 0", "x^2 >= 0"])
    assert ("ZeroDivisionError" in failed.reason, proved.status) == (True, "proved")


def test_a_problem_that_breaks_the_pool_is_the_only_one_lost(monkeypatch):
    def work(index, *_):
        if index == 2:
            os._exit(1)
        return index, pickle.dumps(ProofResult("unknown", reason=str(index)))

    monkeypatch.setattr(batch, "_work", work)
    with joblib.parallel_config(backend="loky"):
        reasons = [result.reason for result in prove_all(alternating(4), n_jobs=2)]
    assert reasons == ["0", "1", "its worker was lost (TerminatedWorkerError)", "3"]


class Fatal:
    """A claim that ends the process which reads it, unless that is the test's own."""

    def __reduce__(self):
        return fatal, (os.getpid(),)


def fatal(caller):
    return "x >= 0" if os.getpid() == caller else os._exit(7)


@pytest.mark.parametrize(
    ("backend", "n_jobs"), [(None, 1), (None, 2), ("loky", 2), ("multiprocessing", 2)]
)
def test_a_fatal_problem_is_the_only_one_lost(backend, n_jobs):
    problems = alternating(4)
    with joblib.parallel_config(n_jobs=n_jobs, **({"backend": backend} if backend else {})):
        lost, *results = prove_all([(Fatal(), []), *problems])
    assert (lost.status, lost.reason) == ("unknown", "the search crashed (exit status 7)")
    assert_answered(problems, results)


def test_the_configured_number_of_jobs_is_used(monkeypatch):
    both = threading.Barrier(2, timeout=60)
    monkeypatch.setattr(batch, "_work", lambda *args: (both.wait(), real_work(*args))[1])
    with joblib.parallel_config(n_jobs=2):
        assert all(prove_all(["1 > 0", "2 > 0"]))


def test_a_dask_worker_killed_midway(monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    marker = tmp_path / "pid"

    def work(index, *args):
        from sosproof.prover.batch import _work

        # The first worker to take problem 5 says who it is, and waits to be killed.
        if index == 5 and not marker.exists():
            (tmp_path / "new").write_text(str(os.getpid()))
            (tmp_path / "new").rename(marker)
            time.sleep(600)
        return _work(index, *args)

    def kill():
        while not marker.exists() and not finished.wait(0.01):
            pass
        os.kill(int(marker.read_text()), signal.SIGKILL)

    monkeypatch.setattr(batch, "_work", work)
    problems, finished, killer = alternating(12), threading.Event(), threading.Thread(target=kill)
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with distributed.Client(n_workers=2, threads_per_worker=1, **local) as client:
        workers = set(client.run(os.getpid).values())
        killer.start()
        try:
            with joblib.parallel_config(backend="dask"):
                results = prove_all(problems)
        finally:
            finished.set()
            killer.join()
    assert len(workers) == 2
    assert int(marker.read_text()) in workers
    assert_answered(problems, results)
