"""Proofs for Lean 4.

A small proof is a few lines on Lean's own library (`short`). Any other is written step by step
(`steps`), by rules that the files in library/ prove. Both end in the same `statement`.
"""
