"""Exact algebra for the searches. None of it is trusted."""
