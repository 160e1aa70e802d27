"""The errors that sosproof raises on purpose."""


class SosproofError(Exception):
    """The base of every error below."""


class InputError(SosproofError, ValueError):
    """The input is malformed, unsupported or past a stated limit."""


class CertificateError(SosproofError):
    """A certificate or a proof step does not check."""


class SolverError(SosproofError):
    """A relaxation was not solved. `status` is "infeasible", "unbounded" or "stalled"."""

    def __init__(self, message: str, status: str = "stalled") -> None:
        super().__init__(message)
        self.status = status


class RecoveryError(SosproofError):
    """The data do not determine the components, or the method could not find them."""
