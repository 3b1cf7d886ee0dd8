"""The errors of a run. A SlowThinkerError is shown as a plain message, without a traceback."""


class SlowThinkerError(Exception):
    """The message names the cause and the fix."""

    exit_code = 1


class InputError(SlowThinkerError):
    """Bad input, found before anything was spent."""

    exit_code = 2


class StoreError(SlowThinkerError):
    """The database or the home folder can't be used."""


class RunFailed(SlowThinkerError):
    """The protocol can't go on."""


class Outage(SlowThinkerError):
    """A model gave a study's run no answer. Going on without it would measure another panel."""


class EvaluatorOutage(Outage):
    """A judge or the checker gave a study's run no answer."""


class BudgetReached(SlowThinkerError):
    """The next call's worst case doesn't fit in the budget."""

    exit_code = 4


class Interrupted(SlowThinkerError):
    """Ctrl-C, SIGTERM or Cancel in the Prefect UI."""

    exit_code = 130

    def __init__(self, message: str = "Interrupted.") -> None:
        super().__init__(message)


class NoAnswer(Exception):
    """A call has ended without a valid answer. The run goes on without it."""


class TransientFailure(NoAnswer):
    """A call failed in a way that may pass, and has an attempt left."""
