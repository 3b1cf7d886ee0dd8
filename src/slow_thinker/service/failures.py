"""Turning any exception into an error that a user can read."""

from slow_thinker.models.errors import Interrupted, SlowThinkerError


def expected_error(error: BaseException) -> SlowThinkerError | None:
    """None for what can only be a bug."""
    if isinstance(error, SlowThinkerError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return Interrupted()
    if isinstance(error, OSError):
        return SlowThinkerError(f"{error}. Check the path, its permissions and the free space.")

    import httpx

    if not isinstance(error, httpx.HTTPError):
        return None
    # A model's errors are stored with its call, so this is Prefect's. Its address may hold a password.
    response = getattr(error, "response", None)
    cause = type(error).__name__ if response is None else f"status {response.status_code}"
    return SlowThinkerError(
        f"The Prefect server failed ({cause}). Check that it is up and that its disk isn't full."
        " `slow-thinker list` shows what was stored."
    )


def plain_error(error: BaseException) -> SlowThinkerError:
    return expected_error(error) or SlowThinkerError(f"Unexpected {type(error).__name__}: {error}")
