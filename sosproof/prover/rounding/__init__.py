"""From a solver's matrices to exact squares."""
