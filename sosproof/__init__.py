"""Exact sum-of-squares proofs, and the recovery algorithms built on them."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that checking a certificate loads no solver.
_EXPORTS = {
    "CertificateError": "errors",
    "InputError": "errors",
    "RecoveryError": "errors",
    "SolverError": "errors",
    "SosproofError": "errors",
    "Certificate": "proof.certificate",
    "load": "proof.certificate",
    "verify": "proof.certificate",
    "rules": "proof.rules",
    "am_gm": "lemmas.means",
    "holder_lift": "lemmas.holder",
    "power_mean": "lemmas.holder",
    "cauchy_schwarz": "lemmas.toolbox",
    "raise_both": "lemmas.toolbox",
    "squared_triangle": "lemmas.toolbox",
    "quadratic_bound": "lemmas.quadratic",
    "pseudo_expectation": "sdp.pseudo",
    "PseudoExpectation": "sdp.expectation",
    "round_to_vectors": "recovery.rounding",
    "models": "recovery.models",
    "cor": "recovery.measures",
    "best_cor": "recovery.measures",
    "closeness": "recovery.measures",
    "overcompleteness": "recovery.measures",
    "niceness": "recovery.measures",
    "prove": "prover.proving",
    "prove_all": "prover.batch",
    "minimize": "prover.bounds",
    "find": "prover.finding",
    "sum_of_squares": "prover.squares",
    "decompose": "recovery.decomposition",
    "learn_dictionary": "recovery.dictionary",
    "erspud_conditions": "recovery.erspud.conditions",
    "erspud_dc": "recovery.erspud.printed",
    "erspud_dcv2": "recovery.erspud.printed",
    "ERSpUD": "recovery.estimators",
    "SOSDictionaryLearning": "recovery.estimators",
}
__all__ = sorted(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'sosproof' has no attribute {name!r}")
    module = import_module(f"sosproof.{_EXPORTS[name]}")
    return module if _EXPORTS[name].endswith(f".{name}") else getattr(module, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
