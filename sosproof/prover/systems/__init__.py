"""Deciding a conjunction of polynomial constraints in exact arithmetic, with no SDP.

`search.decide` gives a point that meets them all, or derives a contradiction. Each other module is
one method, or what the methods share.
"""
