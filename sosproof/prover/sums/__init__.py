"""SOS proofs for every n: sums over indices of squares, as in a flag algebra.

The method is that of Klep, Magron and Volčič for moment inequalities, with several axes, and with
sums over distinct indices.
"""
