from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sosproof.threads import one_blas_thread


def counts():
    return {lib["num_threads"] for lib in threadpool_info() if "scipy_openblas" in lib["prefix"]}


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_calls_that_overlap_in_threads_restore_the_setting(order):
    calls = [one_blas_thread(), one_blas_thread()]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        threads = first, second
        # A thread that has ended no longer keeps the others from changing the setting.
        with ThreadPoolExecutor(1) as setter:
            limiter = setter.submit(threadpool_limits, 2).result()
        before = counts()
        for thread, call in zip(threads, calls):
            thread.submit(call.__enter__).result()
            assert counts() <= {1}
        for k in order:
            threads[k].submit(calls[k].__exit__, None, None, None).result()
        after = counts()
    with limiter:
        assert after == before


def test_a_nested_call_keeps_the_limit():
    with threadpool_limits(2), one_blas_thread():
        with one_blas_thread():
            pass
        assert counts() <= {1}


def test_an_error_restores_it_and_a_large_call_leaves_it():
    with threadpool_limits(2):
        before = counts()
        with pytest.raises(KeyError), one_blas_thread():
            raise KeyError
        with one_blas_thread(when=False):
            assert counts() == before
