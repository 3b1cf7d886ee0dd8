"""What `serve` tells the processes that it starts, through their environment."""

import os

from slow_thinker.models.base import Record

VARIABLE = "SLOW_THINKER_SERVED"


class Served(Record):
    base: str | None = None  # For a flow run that names none.
    monthly_budget_usd: float | None = None


def served() -> Served | None:
    """None outside `serve`."""
    return Served.model_validate_json(text) if (text := os.environ.get(VARIABLE)) else None


def monthly_budget_usd() -> float | None:
    return settings.monthly_budget_usd if (settings := served()) else None
