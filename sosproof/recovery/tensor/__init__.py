"""Symmetric tensor decomposition: the stages of `decompose`, and proofs about its answer."""
