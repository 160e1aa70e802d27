"""The recovery algorithms of Barak, Kelner and Steurer, as printed."""
