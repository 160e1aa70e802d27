from itertools import combinations_with_replacement

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sosproof.sdp import forms

sizes, degrees = st.integers(1, 5), st.integers(0, 3)


@given(n=sizes, k=st.integers(0, 6))
def test_monomials_are_listed_in_order_and_located(n, k):
    rows = forms.monomials(n, k)
    assert list(map(tuple, rows)) == list(combinations_with_replacement(range(n), k))
    assert forms.locate(n, rows).tolist() == list(range(forms.dimension(n, k)))
    assert forms.exponents(n, k).tolist() == [np.bincount(r, minlength=n).tolist() for r in rows]


@given(n=sizes, k=st.integers(0, 6))
def test_lifts_raise_inner_products_to_the_degree(n, k):
    u, v = np.random.default_rng(0).normal(size=(2, 3, n))
    assert np.allclose(forms.lift(u, k) @ forms.lift(v, k).T, (u @ v.T) ** k)
    assert np.allclose(forms.lift(u, 2 * k) @ forms.norm_power(n, 2 * k), (u**2).sum(1) ** k)


@given(n=sizes, j=degrees, k=degrees)
def test_flattening_keeps_values_and_norms(n, j, k):
    rng = np.random.default_rng(1)
    form, u = rng.normal(size=forms.dimension(n, j + k)), rng.normal(size=n)
    matrix = forms.flatten(form, n, j, k)
    assert np.isclose(forms.lift(u, j) @ matrix @ forms.lift(u, k), form @ forms.lift(u, j + k))
    assert np.isclose(np.linalg.norm(matrix), np.linalg.norm(form))
    assert np.allclose(forms.unflatten(matrix, n, j, k), form)


@given(n=sizes)
def test_tensors_round_trip(n):
    a = np.random.default_rng(2).normal(size=n)
    tensor = np.einsum("i,j,k,l", a, a, a, a)
    assert np.allclose(forms.from_tensor(tensor), forms.lift(a, 4))
    assert np.allclose(forms.to_tensor(forms.lift(a, 4), n, 4), tensor)
