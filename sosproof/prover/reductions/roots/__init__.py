"""Roots, pieces and angles: `naming` gives each a variable, and the others remove those again."""
