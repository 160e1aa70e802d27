"""The stages of `find`: clauses, then short values or a proof that there are none."""
