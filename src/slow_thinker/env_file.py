"""The `.env` file in the working folder."""

from pathlib import Path

from dotenv import load_dotenv

from slow_thinker.models.errors import InputError


def read_dotenv() -> None:
    """Read `.env` in the working folder. Variables that are already set win."""
    try:
        load_dotenv(Path(".env"), encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it isn't UTF-8 text"
        raise InputError(f"Can't read .env: {cause}. Save it as UTF-8, with one NAME=value a line.") from None
