"""The final rewrite: what it is shown, and when it replaces the plan that was voted for."""

from collections.abc import Sequence

from slow_thinker.models.proposal import Flaw, Plan, Proposal, Vote


def flaws_of(proposal_id: str, votes: Sequence[Vote]) -> list[tuple[Vote, Flaw]]:
    """In the order in which the rewrite is given them, numbered from 1."""
    in_order = sorted(votes, key=lambda vote: vote.slot)
    return [(vote, flaw) for vote in in_order for flaw in vote.flaws if flaw.proposal_id == proposal_id]


def rewrite_order(plan: Plan, candidates: Sequence[Proposal]) -> list[Proposal]:
    """The winner, then the others by their points."""
    return sorted(candidates, key=lambda each: (each.id != plan.proposal_id, -plan.tally.get(each.id, 0)))


def with_rewrite(plan: Plan, rewrite: Proposal) -> Plan:
    return plan.model_copy(update={"steps": rewrite.steps, "rewrite_id": rewrite.id, "rewrite_error": None})


def without_rewrite(plan: Plan, cause: str) -> Plan:
    return plan.model_copy(update={"rewrite_error": cause})
