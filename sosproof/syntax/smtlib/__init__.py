"""SMT-LIB scripts in the logic QF_NRA: their commands, their terms, and values for a model."""
