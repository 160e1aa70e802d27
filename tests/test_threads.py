import numpy  # noqa: F401
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sosproof.threads import one_blas_thread


def counts():
    return {lib["num_threads"] for lib in threadpool_info() if "scipy_openblas" in lib["prefix"]}


def test_overlapping_calls_restore_the_setting_once():
    with threadpool_limits(2):
        before = counts()
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() <= {1}
        second.__exit__(None, None, None)
        assert counts() == before


def test_an_error_restores_it_and_a_large_call_leaves_it():
    with threadpool_limits(2):
        before = counts()
        with pytest.raises(KeyError), one_blas_thread():
            raise KeyError
        with one_blas_thread(when=False):
            assert counts() == before
