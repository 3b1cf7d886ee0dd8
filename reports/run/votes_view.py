"""Who voted for what, and how firm the result is."""

from dataclasses import dataclass

from slow_thinker.models.call import Call
from slow_thinker.models.config import VotingRule
from slow_thinker.models.proposal import Vote
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import labels, tally
from slow_thinker.protocol.fragility import fragility
from slow_thinker.reports.formatting import counted
from slow_thinker.reports.run.candidates import Candidates
from slow_thinker.reports.run.verdict import RULE_NAMES

RANKED_RULES: list[VotingRule] = ["plurality", "borda", "condorcet"]


@dataclass(frozen=True)
class Voter:
    slot: int
    calls: list[Call]
    call: Call | None  # The one that gave the vote, or else the last.
    vote: Vote | None
    backs: list[str]  # Its choice, or all that it approved.
    self_vote: bool


@dataclass(frozen=True)
class RuleResult:
    name: str
    used: bool
    leaders: list[str]  # The winner first.
    points: dict[str, float]


def voters(run: RunRecord) -> list[Voter]:
    votes = {vote.slot: vote for vote in run.votes}
    ordered = sorted(run.calls, key=lambda call: (call.started_at, call.attempt))
    found = []
    for slot in range(1, run.config.num_voters + 1):
        calls = [call for call in ordered if call.stage == "vote" and call.slot == slot]
        vote = votes.get(slot)
        deciding = [call for call in calls if call.id == vote.call_id] if vote else calls
        backs = (vote.approved or [vote.proposal_id]) if vote else []
        own = any(run.config.is_own_plan(slot, each.slot) for each in run.proposals if each.id in backs)
        found.append(Voter(slot, calls, deciding[-1] if deciding else None, vote, backs, own))
    return found


def under_each_rule(run: RunRecord, candidates: Candidates) -> list[RuleResult]:
    """Ranked ballots can be counted in every way; others can't."""
    if run.plan is None or not any(vote.ranking for vote in run.votes):
        return []
    counts = {rule: tally.count(rule, candidates.ballot, run.votes) for rule in RANKED_RULES}
    return [
        RuleResult(RULE_NAMES[rule], rule == run.plan.rule, tally.leaders(points, run.votes), points)
        for rule, points in counts.items()
    ]


def firmness(run: RunRecord, candidates: Candidates) -> str | None:
    """How many changed votes would overturn the result, in a sentence or two."""
    if run.plan is None or run.plan.decided_by not in ("votes", "tie_break"):
        return None
    if len(candidates.ballot) == 1:
        return "There was one plan on the ballot, so no change of votes could overturn the result."
    found = fragility(run.plan.rule, candidates.ballot, run.votes)
    if found is None:
        return None
    number = ("" if found.fewest else "At most ") + counted(len(found.voters), "changed vote")
    # Skipped voters would have been asked had the count been closer.
    effect = "reopen" if run.plan.skipped_voters else "overturn"
    outcome = "lead among the votes cast" if run.plan.skipped_voters else "win"
    return (
        f"{number} would {effect} the result: had {', '.join(map(labels.voter, found.voters))} voted"
        f" otherwise, {candidates.name(found.rival_id)} could {outcome}."
    )
