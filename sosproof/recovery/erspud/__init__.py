"""ER-SpUD: exact recovery of a square dictionary from samples with sparse codes."""

from sosproof.recovery.erspud.learn import learn_erspud

__all__ = ["learn_erspud"]
