"""Exact polynomials and relations, read from sympy objects or text."""
