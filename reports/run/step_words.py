"""A plan's steps in words, the same in the console and in exports."""

from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.reports.run.mentions import ById, named, shown_for


def plan_text(text: str, plan: Proposal | None, by_id: ById) -> str:
    """Text from a plan, with its references to other plans replaced by their names."""
    return named(text, shown_for(text, plan), by_id) if plan else text


def owner_and_days(step: Step) -> str:
    """Such as "Owner: SRE lead · Days 1 to 5"; empty if the step has neither."""
    start, end = step.start_day, step.end_day
    if start and end:
        days = f"Day {start}" if start == end else f"Days {start} to {end}"
    else:
        days = f"From day {start}" if start else f"By day {end}" if end else ""
    return " · ".join(filter(None, [step.owner and f"Owner: {step.owner}", days]))
