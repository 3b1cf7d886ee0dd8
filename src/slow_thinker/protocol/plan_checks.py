"""What the program itself can find wrong with a plan. The next readers are told, and so is the user."""

from collections.abc import Iterator, Sequence

from slow_thinker.models.proposal import Proposal, Step


def plan_faults(proposal: Proposal, constraints: Sequence[str]) -> list[str]:
    return [*_unclaimed_constraints(proposal, constraints), *_date_conflicts(proposal.steps)]


def steps_meeting(proposal: Proposal, constraint: int) -> list[Step]:
    """The steps that the plan says meet the constraint with this number."""
    claims = [each for each in proposal.constraints_met or [] if each.constraint == constraint]
    numbers = {number for claim in claims for number in claim.steps}
    return [step for step in proposal.steps if step.number in numbers]


def _unclaimed_constraints(proposal: Proposal, constraints: Sequence[str]) -> Iterator[str]:
    if proposal.constraints_met is None:  # Its prompt may not have asked.
        return
    for number, text in enumerate(constraints, 1):
        if not steps_meeting(proposal, number):
            yield f"No step claims to meet constraint {number} (“{text}”)."


def _date_conflicts(steps: Sequence[Step]) -> Iterator[str]:
    by_id = {step.id: step for step in steps}
    for step in steps:
        start, end = step.start_day, step.end_day
        if start and end and end < start:
            yield f"Step {step.number} ends on day {end}, before it starts on day {start}."
            continue
        last = max(
            (by_id[each] for each in step.depends_on), key=lambda each: each.end_day or 0, default=None
        )
        if last is None or last.end_day is None:
            continue
        for verb, day in (("ends", end), ("starts", start)):
            if day and day < last.end_day:
                yield (
                    f"Step {step.number} {verb} on day {day}, before its prerequisite, step {last.number}, ends on"
                    f" day {last.end_day}."
                )
                break
