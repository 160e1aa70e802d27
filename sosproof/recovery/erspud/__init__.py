"""ER-SpUD: exact recovery of independent atoms from samples with sparse codes."""

from sosproof.recovery.erspud.learn import learn_erspud

__all__ = ["learn_erspud"]
